"""A report's text and plots as one offline page, and for a terminal."""

import base64
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from ... import atomic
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


def images(
    plots: Iterable[tuple[str, Plot]], folder: Path | None, pictured: Iterable[str] = ()
) -> dict[str, list[dict[str, str]]]:
    """Each plot for the page, by its heading. In ``folder``, as a PDF; if named, as a picture."""
    if folder:
        shutil.rmtree(folder / "plots", ignore_errors=True)
    found: dict[str, list[dict[str, str]]] = {}
    for heading, plot in plots:
        own, svg = found.setdefault(heading, []), render(plot.figure, "svg")
        plot.figure.set_layout_engine("none")  # it has been laid out
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        own.append({"title": plot.title, "reading": plot.reading, "source": source})
        if folder:
            atomic.write(folder / f"plots/{len(found)}-{plot.name}.pdf", render(plot.figure, "pdf"))
        if folder and plot.name in pictured:
            atomic.write(folder / f"{plot.name}.svg", svg)
            atomic.write(folder / f"{plot.name}.png", render(plot.figure, "png"))
    return found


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
