"""Write all of an experiment's outputs from its records."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2

from ... import atomic
from ...inspect.plotting import render
from ..analysis import ranks
from ..analysis.results import Results
from ..paper import claims, embeddings
from . import formats, outputs, plots, ranking, tables
from .tables import Table

_MOST_DATASETS, _MOST_MODELS = 12, 30  # that get plots; the tables hold them all


def answer(results: Results) -> str:
    """For one dataset: does the model help, against the best of the other models?"""
    if not (best := ranks.against_best_rival(results)):
        return ""
    side = "ahead of" if best.lead > 0 else "behind" if best.lead < 0 else "level with"
    ours, theirs = best.means()
    weight = "is significant" if best.distinguishable else "could be chance"
    return (
        f"By {best.first.metric}, {results.against} is {side} the best other model, "
        f"{best.second.cell.model}: {tables.number(ours)} against "
        f"{tables.number(theirs)}, winning {best.wins} of {best.estimate.n} seeds. "
        f"The difference {weight} (Holm p: {tables.p_text(best.p_holm)})."
    )


def _tables(results: Results, fields: list[ranks.Field]) -> list[Table]:
    """The main table first."""
    sections = results.experiment.sections
    further = [ranking.duel_table(results, field) for field in fields[:1]]
    further += map(ranking.ranking_table, fields)
    if "units" in sections:
        further.append(tables.units_table(results))
    further += [tables.tuning_table(results), tables.differences_table(results)]
    further.append(tables.datasets_table(results))
    return [tables.main_table(results), *(table for table in further if table.rows)]


def _plots(results: Results, fields: list[ranks.Field], folder: Path) -> Iterator[tuple[str, Any]]:
    sections = results.experiment.sections
    if "embeddings" in sections:
        for name, figure in embeddings.figures(results.by_label, results.store).items():
            for kind in ("png", "svg"):
                atomic.write(folder / f"{name}.{kind}", render(figure, kind))
            yield "Embeddings", figure
    for field in fields:
        yield from (("Ranking", figure) for figure in ranking.ranking_plots(field))
    for dataset in list(results.by_dataset)[:_MOST_DATASETS]:
        if ranked := results.ranked(dataset)[:_MOST_MODELS]:
            figures = [plots.seeds_plot(ranked), plots.time_plot(ranked), plots.curves_plot(ranked)]
            figures += plots.sweep_plots(results.by_dataset[dataset])
            yield from ((f"Plots: {dataset}", figure) for figure in figures if figure)


def _html(results: Results, fields: list[ranks.Field], folder: Path, **values: Any) -> str:
    images: dict[str, list[tuple[str, str]]] = {}
    for heading, figure in _plots(results, fields, folder):
        encoded = base64.b64encode(render(figure, "svg")).decode()
        image = (figure.get_suptitle(), f"data:image/svg+xml;base64,{encoded}")
        images.setdefault(heading, []).append(image)
    source = Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        title=results.experiment.title or results.experiment.name,
        readings=results.experiment.readings,
        rule=claims.RULE,
        plots=images,
        **values,
    )


def write(results: Results, extra_notes: tuple[str, ...] = ()) -> str:
    """Write the files, and return the text for the terminal."""
    folder = results.store.folder / results.experiment.name
    fields = list(ranks.fields(results)) if "ranking" in results.experiment.sections else []
    (main, *further), notes = _tables(results, fields), [*results.notes(), *extra_notes]
    judged = claims.judge(results) if "claims" in results.experiment.sections else []
    provenance, reply = outputs.provenance(results), answer(results)
    page_notes = list(notes)
    if len(results.by_dataset) > _MOST_DATASETS or len(results.models) > _MOST_MODELS:
        page_notes.append(
            f"Plots show {_MOST_DATASETS} datasets and {_MOST_MODELS} models at most."
        )
    listed = [[claim.text, claim.status, "; ".join(claim.evidence)] for claim in judged]
    claim_tables = [Table("The paper's claims", ["claim", "status", "evidence"], listed)] * bool(
        listed
    )
    markdown = [formats.as_markdown(main), *(f"{formats.markdown_text(n)}\n" for n in notes)]
    files = {
        "summary.csv": outputs.summary_csv(results),
        "trials.csv": outputs.trials_csv(results),
        "comparisons.csv": outputs.comparisons_csv(results),
        "provenance.json": json.dumps(provenance, indent=1) + "\n",
        "table.md": "\n".join([*markdown, *map(formats.as_markdown, claim_tables + further)]),
        "table.tex": formats.as_latex(main),
        "report.html": _html(
            results,
            fields,
            folder,
            tables=[main, *further],
            notes=page_notes,
            claims=judged,
            provenance=provenance,
            answer=reply,
        ),
    }
    for name, content in files.items():
        atomic.write(folder / name, content)
    shown = [table for table in further[::-1] if len(table.rows) <= 24]
    lines = [*map(formats.as_text, [*shown, main]), *notes]
    lines += [""] * bool(judged)
    lines += [f"{c.status:>14}: {c.text}" for c in judged if c.status != "not tested"]
    return "\n".join([*lines, *[reply] * bool(reply), f"\nReport: {folder / 'report.html'}"])
