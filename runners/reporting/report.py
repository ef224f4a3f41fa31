"""Write all of an experiment's outputs from its records."""

import json

from ..analysis.results import Results
from ..analysis.scores import own_trials
from ..paper import claims, embeddings
from ..records.seal import Seal
from . import formats, outputs, page
from .content import Content
from .names import Names
from .page import Text
from .tables import Table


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


def write(results: Results, extra_warnings: tuple[str, ...] = (), anew: bool = True) -> str:
    """Write the files, and return the text for the terminal.

    Unless ``anew``, a report that would come out the same is left alone: its plots take seconds.
    """
    experiment, content = results.experiment, Content(results, extra_warnings)
    folder, names = results.store.folder / experiment.name, Names(experiment, readable=True)
    plain, readable = content.text(Names(results.experiment, readable=False)), content.text(names)
    provenance = outputs.provenance(results)
    files = {
        "summary.csv": outputs.summary_csv(results, content.scores),
        "trials.csv": formats.as_csv(own_trials(results)),
        "comparisons.csv": outputs.comparisons_csv(results),
        "provenance.json": json.dumps(provenance, indent=1) + "\n",
        "table.md": _markdown(plain, content.claims),
        "table.tex": formats.as_latex(readable.tables[0]),
        "answer.txt": "".join(f"{formats.one_line(sentence)}\n" for sentence in plain.headline),
    } | (content.arena.files() if content.arena else {})
    inputs = experiment.model_dump_json(), files
    seal = Seal(folder / ".drawn", inputs, lambda: results.store.outputs(experiment.name))
    if anew or not seal.holds:
        shown = {"provenance": provenance, "readings": experiment.readings, "rule": claims.RULE}
        images = page.images(content.plots(names), pictured=embeddings.CAPTIONS)
        shown |= {"plots": images.by_heading}
        title = experiment.title or experiment.name
        html = page.html(title, readable, claims=content.claims, **shown)
        destination = results.store.report_folder(experiment)
        destination.write({**images.files, **files, "report.html": html}, remove_stale=True)
        seal.renew()
    return page.terminal(plain, folder / "report.html")
