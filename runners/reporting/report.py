"""Turn an experiment's results into its report, with or without its files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import warn
from ..analysis.results import Results
from ..analysis.scores import trials_table
from ..paper import embeddings
from ..records import migrations
from ..records.seal import Seal
from ..records.specs import Experiment
from . import agreement, formats, outputs, page
from .content import Content
from .names import Names
from .page import Drawings, Text
from .wording import listed

_PAGE = "report.html"


@dataclass(frozen=True)
class Report:
    """An experiment's report.

    Attributes
    ----------
    text : str
        The summary for a terminal.
    answer : str
        Its opening sentences, on one line.
    html : str
        The whole page, which needs no other file.
    folder : Path or None
        Where its files are, if it was published.
    """

    text: str
    answer: str
    html: str = field(repr=False)
    folder: Path | None


def build(results: Results, *, extra_warnings: Sequence[str] = ()) -> Report:
    """Make the report in memory. No file is written."""
    content = Content(results, extra_warnings)
    plain_text = content.text(Names(results.experiment, readable=False))
    drawings = _draw(content, with_files=False)
    return _report(plain_text, html=_html(content, drawings), folder=None)


def publish(
    results: Results, *, extra_warnings: Sequence[str] = (), keep_unchanged: bool = False
) -> Report:
    """Make the report, and write its files in the experiment's folder.

    Plots take seconds to draw. So with ``keep_unchanged``, a report that an earlier run left, and
    that would come out the same, stays as it is.
    """
    experiment = results.experiment
    store = results.store
    folder = store.folder / experiment.name
    content = Content(results, extra_warnings)
    plain_text = content.text(Names(experiment, readable=False))
    files = _text_files(content, plain_text)

    inputs = (experiment.model_dump_json(), files, content.against_reference)
    seal = Seal(folder / ".drawn", inputs, lambda: store.outputs(experiment.name))
    if keep_unchanged and seal.holds:
        earlier_html = (folder / _PAGE).read_text(encoding="utf-8")
        return _report(plain_text, html=earlier_html, folder=folder)

    drawings = _draw(content, with_files=True)
    html = _html(content, drawings)
    destination = store.report_folder(experiment)
    if migrations.has_retired_ratings(folder) and "ratings.csv" in destination.names():
        warn(
            f"{experiment.name} has ratings from an earlier release, which cannot be computed "
            f"again. That report is kept in {destination.keep_copy()}."
        )
    destination.write({**drawings.files, **files, _PAGE: html}, remove_stale=True)
    seal.renew()
    return _report(plain_text, html=html, folder=folder)


def _report(plain_text: Text, *, html: str, folder: Path | None) -> Report:
    page_path = None
    if folder is not None:
        page_path = folder / _PAGE
    return Report(
        text=page.terminal(plain_text, page_path),
        answer=" ".join(formats.one_line(sentence) for sentence in plain_text.headline),
        html=html,
        folder=folder,
    )


def _draw(content: Content, *, with_files: bool) -> Drawings:
    plots = content.plots(content.readable_names)
    return page.draw(plots, with_files=with_files, as_pictures=embeddings.CAPTIONS)


def _html(content: Content, drawings: Drawings) -> str:
    experiment = content.results.experiment
    return page.html(
        experiment.title or _default_title(experiment),
        content.readable_text,
        drawings,
        readings=experiment.readings,
        provenance=content.provenance,
        against_reference=content.against_reference,
    )


def _default_title(experiment: Experiment) -> str:
    settings = dict.fromkeys(setting for cell in experiment.cells for setting in cell.swept)
    if settings:
        return f"A sweep over {listed(list(settings))}"
    return f"Results of “{experiment.name}”"


def _text_files(content: Content, plain_text: Text) -> dict[str, str]:
    """Every file but the page and the plots, by its name."""
    results = content.results
    answer_lines = [f"{formats.one_line(sentence)}\n" for sentence in plain_text.headline]
    files = {
        "summary.csv": outputs.summary_csv(results, content.scores),
        "trials.csv": formats.as_csv(trials_table(results)),
        "comparisons.csv": outputs.comparisons_csv(results),
        "provenance.json": json.dumps(content.provenance, indent=1) + "\n",
        "table.md": page.markdown(plain_text),
        "table.tex": formats.as_latex(content.readable_text.main_table),
        "answer.txt": "".join(answer_lines),
    }
    if content.arena is not None:
        files |= content.arena.files()
    if content.agreements:
        files["gaps.csv"] = agreement.gaps_csv(content.agreements)
    return files
