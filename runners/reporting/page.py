"""Lay out a report's text as one offline page, for a terminal, or as Markdown."""

import base64
import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from ...inspect.plotting import render
from . import formats
from .plots import Plot
from .tables import Table

_TEMPLATE = Path(__file__).with_name("report.html.j2")
_MOST_TERMINAL_ROWS = 24
_SPACE_BESIDE_A_MARK = re.compile(r"(?<=±) | (?=[?≈=†‡])")


@dataclass(frozen=True)
class Step:
    """A command that the report suggests."""

    reason: str
    command: str


@dataclass(frozen=True, kw_only=True)
class StatedClaim:
    text: str
    status: str
    evidence: list[str]


@dataclass(frozen=True, kw_only=True)
class ClaimsText:
    """The paper's claims, with what each status means and the rule that gives it."""

    claims: list[StatedClaim]
    key: dict[str, str]
    rule: str


@dataclass(frozen=True, kw_only=True)
class Text:
    """All that a report says, apart from its plots."""

    headline: list[str]  # its opening sentences
    steps: list[Step] = field(default_factory=list)
    warnings: list[str]
    opening_table: Table | None = None  # one that holds the answer, if the main table does not
    main_table: Table
    further_tables: list[Table]
    notes: list[str]
    claims: ClaimsText | None = None
    opening_plots: str = ""  # the heading of plots that, with the claims, stand before the tables

    @property
    def first_tables(self) -> list[Table]:
        if self.opening_table is None:
            return [self.main_table]
        return [self.opening_table, self.main_table]


@dataclass(frozen=True)
class Image:
    """A plot as the page shows it."""

    title: str
    caption: str
    source: str  # a data URL


@dataclass(frozen=True)
class Drawings:
    """Plots that have been drawn, for the page and as files."""

    by_heading: dict[str, list[Image]]
    files: dict[str, bytes]  # by their paths in the report's folder


def draw(
    plots: Iterable[tuple[str, Plot]], *, with_files: bool, as_pictures: Collection[str] = ()
) -> Drawings:
    """Draw each plot under its heading.

    ``with_files`` adds a PDF of each, and an SVG and a PNG of those named in ``as_pictures``.
    """
    by_heading: dict[str, list[Image]] = {}
    files = {}
    for heading, plot in plots:
        svg = render(plot.figure, "svg")
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        by_heading.setdefault(heading, []).append(Image(plot.title, plot.caption, source))
        if not with_files:
            continue
        plot.figure.set_layout_engine("none")  # the first rendering has laid it out
        section_number = len(by_heading)
        path = f"plots/{section_number}-{plot.name}.pdf"
        if path in files:  # as with two rankings of equally many models
            path = f"plots/{section_number}-{plot.name}-{len(by_heading[heading])}.pdf"
        files[path] = render(plot.figure, "pdf")
        if plot.name in as_pictures:
            files[f"{plot.name}.svg"] = svg
            files[f"{plot.name}.png"] = render(plot.figure, "png")
    return Drawings(by_heading, files)


def html(
    title: str,
    text: Text,
    drawings: Drawings,
    *,
    readings: Mapping[str, Sequence[str]] | None = None,
    provenance: Mapping[str, Any] | None = None,
    against_reference: Sequence[str] = (),
) -> str:
    """Fill in the page's template, which escapes all text."""
    return _template().render(
        unbroken=_unbroken,
        title=title,
        text=text,
        plots=drawings.by_heading,
        readings=readings or {},
        provenance=provenance or {},
        against_reference=against_reference,
    )


@functools.cache
def _template() -> jinja2.Template:
    source = _TEMPLATE.read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True)


def _unbroken(text: str) -> str:
    """Keep each mark on the line of its number, where a narrow cell wraps."""
    return _SPACE_BESIDE_A_MARK.sub("\N{NO-BREAK SPACE}", text)


def terminal(text: Text, page: Path | None) -> str:
    """The text for a terminal. It leaves out long tables, and ends with the path of the page."""
    tables = text.first_tables
    for table in text.further_tables:
        if table.in_terminal and len(table.rows) <= _MOST_TERMINAL_ROWS:
            tables.append(table)

    paragraphs = [
        [formats.wrapped(sentence) for sentence in text.headline],
        [f"{step.reason}:\n  {step.command}" for step in text.steps],
        [formats.wrapped(f"Warning: {warning}") for warning in text.warnings],
    ]
    paragraphs += [[formats.as_text(table).rstrip()] for table in tables]
    paragraphs.append([formats.wrapped(note) for note in text.notes])
    if page is not None:
        paragraphs.append([f"Report: {page}"])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def markdown(text: Text) -> str:
    blocks = [_markdown_paragraph(" ".join(text.headline))]
    for step in text.steps:
        indented_command = "".join(f"    {line}\n" for line in step.command.splitlines())
        blocks += [f"{step.reason}:\n", indented_command]
    blocks += [_markdown_paragraph(f"Warning: {warning}") for warning in text.warnings]
    blocks += [formats.as_markdown(table) for table in text.first_tables]
    blocks += [_markdown_paragraph(note) for note in text.notes]
    if text.claims is not None:
        blocks.append(formats.as_markdown(_claims_table(text.claims)))
    blocks += [formats.as_markdown(table) for table in text.further_tables]
    return "\n".join(blocks)


def _claims_table(judged: ClaimsText) -> Table:
    rows = [[claim.text, claim.status, "; ".join(claim.evidence)] for claim in judged.claims]
    header = ["claim", "status", "evidence"]
    return Table("The paper's claims", header, rows, judged.rule, key=judged.key)


def _markdown_paragraph(text: str) -> str:
    return f"{formats.markdown_text(text)}\n"
