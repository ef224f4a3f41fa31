"""Write all of an experiment's outputs from its records."""

import base64
import json
import shutil
from pathlib import Path
from typing import Any

import jinja2

from ... import atomic
from ...inspect.plotting import render
from ..analysis.results import Results
from ..analysis.scores import own_trials
from ..paper import claims, embeddings
from . import formats, outputs
from .content import Content, Text
from .names import Names
from .tables import Table

_MOST_TERMINAL_ROWS = 24


def _images(content: Content, names: Names, folder: Path) -> dict[str, list[dict[str, str]]]:
    """Each plot for the page, by its heading; and as a PDF, for a paper."""
    shutil.rmtree(folder / "plots", ignore_errors=True)
    images: dict[str, list[dict[str, str]]] = {}
    for heading, plot in content.plots(names):
        own, svg = images.setdefault(heading, []), render(plot.figure, "svg")
        plot.figure.set_layout_engine("none")  # it has been laid out
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        file = f"plots/{len(images)}-{plot.name}.pdf"
        own.append({"title": plot.title, "reading": plot.reading, "source": source})
        atomic.write(folder / file, render(plot.figure, "pdf"))
        if plot.name in embeddings.CAPTIONS:
            atomic.write(folder / f"{plot.name}.svg", svg)
            atomic.write(folder / f"{plot.name}.png", render(plot.figure, "png"))
    return images


def _html(content: Content, **values: Any) -> str:
    experiment = content.results.experiment
    source = Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        title=experiment.title or experiment.name,
        readings=experiment.readings,
        claims=content.claims,
        rule=claims.RULE,
        **values,
    )


def _markdown(text: Text, judged: list[claims.Claim]) -> str:
    def paragraphs(texts: list[str]) -> list[str]:
        return [f"{formats.markdown_text(own)}\n" for own in texts]

    listed = [[claim.text, claim.status, "; ".join(claim.evidence)] for claim in judged]
    further = [Table("The paper's claims", ["claim", "status", "evidence"], listed)] * bool(listed)
    parts = paragraphs([" ".join(text.headline)])
    for why, command in text.steps:
        parts += [f"{why}:\n", "".join(f"    {line}\n" for line in command.splitlines())]
    parts += paragraphs([f"Warning: {warning}" for warning in text.warnings])
    parts += [formats.as_markdown(text.tables[0]), *paragraphs(text.notes)]
    return "\n".join([*parts, *map(formats.as_markdown, further + text.tables[1:])])


def _terminal(text: Text, page: Path) -> str:
    main, *further = text.tables
    shown = [own for own in further if own.in_terminal and len(own.rows) <= _MOST_TERMINAL_ROWS]
    parts = [
        list(map(formats.wrapped, text.headline)),
        [f"{why}:\n  {command}" for why, command in text.steps],
        [formats.wrapped(f"Warning: {warning}") for warning in text.warnings],
        *([formats.as_text(table).rstrip()] for table in (main, *shown)),
        list(map(formats.wrapped, text.notes)),
        [f"Report: {page}"],
    ]
    return "\n\n".join("\n".join(part) for part in parts if part)


def write(results: Results, extra_warnings: tuple[str, ...] = ()) -> str:
    """Write the files, and return the text for the terminal."""
    folder, content = (
        results.store.folder / results.experiment.name,
        Content(results, extra_warnings),
    )
    names = Names(results.experiment, readable=True)
    plain, readable = content.text(Names(results.experiment, readable=False)), content.text(names)
    provenance, images = outputs.provenance(results), _images(content, names, folder)
    files = {
        "summary.csv": outputs.summary_csv(results),
        "trials.csv": formats.as_csv(own_trials(results)),
        "comparisons.csv": outputs.comparisons_csv(results),
        "provenance.json": json.dumps(provenance, indent=1) + "\n",
        "table.md": _markdown(plain, content.claims),
        "table.tex": formats.as_latex(readable.tables[0]),
        "report.html": _html(content, text=readable, plots=images, provenance=provenance),
        "answer.txt": "".join(f"{sentence}\n" for sentence in plain.headline),
    }
    for name, text in (files | (content.arena.files() if content.arena else {})).items():
        atomic.write(folder / name, text)
    return _terminal(plain, folder / "report.html")
