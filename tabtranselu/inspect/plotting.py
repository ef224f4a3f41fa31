"""Matplotlib figures that need no display and change no global setting."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..quoting import printable

BLUE = "#1f6fb2"
COLUMN = 3.5  # inches: a column of a paper


def literal(text: object, most: int = 60) -> str:
    """A name as matplotlib must be given it, so that ``$`` starts no formula.

    A control character is spelled out, since it would make an SVG file invalid.
    """
    name = printable(text)
    return (name if len(name) <= most else name[: most - 1] + "…").replace("$", r"\$")


def new_axes(title: str, height: float = 3.6, width: float = 6.0) -> Any:
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    if title:
        figure.suptitle(literal(title, 80), fontsize=10, wrap=True)
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return axes


def render(figure: Figure, kind: str) -> bytes:
    """PNG, SVG or PDF bytes, the same for the same figure."""
    buffer = io.BytesIO()
    style: Any = {"svg.hashsalt": "tabtranselu", "svg.fonttype": "none", "pdf.fonttype": 42}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(
            buffer,
            format=kind,
            dpi=200,
            metadata={"CreationDate" if kind == "pdf" else "Date": None},
        )
    return buffer.getvalue()
