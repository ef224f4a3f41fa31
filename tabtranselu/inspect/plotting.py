"""Matplotlib figures that need no display and change no global setting."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..quoting import printable

BLUE = "#1f6fb2"
COLUMN = 3.5  # the width of a paper's column, in inches
# These keep text as text, and an SVG file's ids the same from run to run.
_FILE_SETTINGS: Any = {"svg.hashsalt": "tabtranselu", "svg.fonttype": "none", "pdf.fonttype": 42}


def literal(text: object, most: int = 60) -> str:
    """Shorten a name to ``most`` characters, and escape it so that ``$`` starts no formula.

    A control character is spelled out, since it would make an SVG file invalid.
    """
    name = printable(text)
    if len(name) > most:
        name = name[: most - 1] + "…"
    return name.replace("$", r"\$")


def new_axes(title: str, height: float = 3.6, width: float = 6.0) -> Any:
    """Make the axes of a new figure, whose size is given in inches."""
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    if title:
        figure.suptitle(literal(title, most=80), fontsize=10, wrap=True)
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return axes


def render(figure: Figure, kind: str) -> bytes:
    """Draw a figure as "png", "svg" or "pdf". The same figure always gives the same bytes."""
    without_date = {"Date": None}
    if kind == "pdf":
        without_date = {"CreationDate": None}
    buffer = io.BytesIO()
    with matplotlib.rc_context(_FILE_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # of characters that the font lacks
        figure.savefig(buffer, format=kind, dpi=200, metadata=without_date)
    return buffer.getvalue()
