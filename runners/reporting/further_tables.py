"""The tables that follow the main one. Each is left out of a report if it has no rows."""

import numpy as np

from ..analysis.cells import Comparison
from ..analysis.results import Results
from .names import Names
from .tables import Table, number, p_text


def differences_tables(results: Results, names: Names) -> list[Table]:
    """The evidence behind the marks; and, if one model was singled out, the same for that model."""
    header = ["model", "dataset", "difference", "95% interval", "adjusted p", "splits lost"]
    caption = (
        "A paired t-test, corrected for the rows that splits share. The p-value is adjusted for "
        "the number of models; the interval is not. n/a: one test set, or the same gap on each."
    )
    rows = []
    for dataset in results.by_dataset:
        for result in results.ranked(dataset):
            standing = results.standings[result]
            if standing.duel is not None:
                rows.append([*_difference_row(standing.duel, names), standing.mark])
    title = "The best minus each model"
    tables = [Table(title, [*header, "standing"], rows, caption, in_terminal=False)]

    if results.experiment.against or "changes" in results.experiment.sections:
        rows = [_difference_row(duel, names) for duel in results.against_each.values()]
        title = f"{names.model(results.against)} minus each model"
        tables.append(Table(title, header, rows, caption))
    return tables


def _difference_row(comparison: Comparison, names: Names) -> list[str]:
    estimate = comparison.estimate
    score = comparison.first.mean()
    interval = "n/a"
    if estimate.interval is not None:
        interval = " to ".join(number(end, like=score, signed=True) for end in estimate.interval)
    return [
        names.model(comparison.second.cell.model),
        names.dataset(comparison.first.cell.dataset),
        number(estimate.mean, like=score, signed=True),
        interval,
        p_text(comparison.p_holm),
        f"{comparison.wins} of {estimate.n}",
    ]


def blends_table(results: Results, names: Names) -> Table:
    rows = []
    for result, blend in results.blends.items():
        dataset = names.dataset(result.cell.dataset)
        for model, weight in blend.weights.items():
            if weight > 0:
                rows.append([names.model(model), dataset, f"{weight:.0%}"])
    caption = (
        "The mean over the splits. Each split's weights are chosen on its training rows alone."
    )
    return Table("The blend", ["model", "dataset", "weight"], rows, caption)


def units_table(results: Results, names: Names) -> Table:
    rows = []
    for result in results.cells:
        if not result.records or not result.records[0].diagnostics:
            continue
        row = [names.model(result.cell.model), names.dataset(result.cell.dataset)]
        for measure in ("dead_units", "flat_activations"):
            share = np.mean([record.diagnostics[measure] for record in result.records])
            row.append(f"{share:.1%}")
        rows.append(row)
    header = ["model", "dataset", "dead units", "flat activations"]
    caption = (
        "An activation is flat where its slope is below 0.01. A unit is dead if it is flat on "
        "every token of about 2,000 training rows."
    )
    return Table("Dead units in the feed-forward layers", header, rows, caption)


def tuning_table(results: Results, names: Names) -> Table:
    rows = []
    for result in results.cells:
        studies = [record.tuning for record in result.records if record.tuning]
        if not result.cell.setup.tune or not studies:
            continue
        mean_tries = np.mean([len(study["candidates"]) for study in studies])
        kept_defaults = sum(not study["best"] for study in studies)
        rows.append(
            [
                names.model(result.cell.model),
                names.dataset(result.cell.dataset),
                f"{mean_tries:.3g}",
                f"{result.seconds('tuning_seconds'):.1f}",
                f"{kept_defaults} of {len(studies)}",
            ]
        )
    header = ["model", "dataset", "settings tried", "seconds a study", "kept the defaults"]
    return Table("The cost of tuning", header, rows, "Each seed has a study of its own.")


def datasets_table(results: Results, names: Names) -> Table:
    rows = []
    for dataset, cells in results.by_dataset.items():
        data = cells[0].cell.data
        task = "regression"
        if data.classes:
            task = f"{len(data.classes)} classes"
        majority_rate = "-"
        if data.majority_rate is not None:
            majority_rate = f"{data.majority_rate:.3f}"
        size = [f"{data.rows:,}", str(data.features)]
        rows.append([names.dataset(dataset), *size, task, majority_rate])

    title = "The data"
    if results.experiment.name == "table2":
        title = "Table 1: the data"  # as the paper numbers it
    header = ["dataset", "rows", "features", "task", "majority rate"]
    return Table(title, header, rows, in_terminal=False)
