"""A report's text and plots as one offline page, and for a terminal."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from ...inspect.plotting import render
from . import formats
from .plots import Plot
from .tables import Table

_MOST_TERMINAL_ROWS = 24


@dataclass(frozen=True)
class Text:
    headline: list[str]
    steps: list[tuple[str, str]]  # a reason, and a command
    warnings: list[str]
    tables: list[Table]  # the main one first
    notes: list[str]


@dataclass(frozen=True)
class Images:
    by_heading: dict[str, list[dict[str, str]]]  # as the page shows them
    files: dict[str, bytes]  # by their paths in the report's folder


def images(plots: Iterable[tuple[str, Plot]], pictured: Iterable[str] = ()) -> Images:
    """Draw each plot for the page and as a PDF. Those named in ``pictured`` are pictures too."""
    drawn = Images({}, {})
    for heading, plot in plots:
        svg = render(plot.figure, "svg")
        plot.figure.set_layout_engine("none")  # it has been laid out
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        image = {"title": plot.title, "reading": plot.reading, "source": source}
        drawn.by_heading.setdefault(heading, []).append(image)
        drawn.files[f"plots/{len(drawn.by_heading)}-{plot.name}.pdf"] = render(plot.figure, "pdf")
        if plot.name in pictured:
            drawn.files[f"{plot.name}.svg"] = svg
            drawn.files[f"{plot.name}.png"] = render(plot.figure, "png")
    return drawn


def html(title: str, text: Text, **values: Any) -> str:
    source = Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    return template.render({"readings": {}, "provenance": {}} | values, title=title, text=text)


def terminal(text: Text, page: Path | None) -> str:
    main, *further = text.tables
    shown = [own for own in further if own.in_terminal and len(own.rows) <= _MOST_TERMINAL_ROWS]
    parts = [
        list(map(formats.wrapped, text.headline)),
        [f"{why}:\n  {command}" for why, command in text.steps],
        [formats.wrapped(f"Warning: {warning}") for warning in text.warnings],
        *([formats.as_text(table).rstrip()] for table in (main, *shown)),
        list(map(formats.wrapped, text.notes)),
        [f"Report: {page}"] * bool(page),
    ]
    return "\n\n".join("\n".join(part) for part in parts if part)
