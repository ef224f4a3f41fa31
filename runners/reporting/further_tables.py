"""The tables that follow the main one. Each is left out of a report if it has no rows."""

import numpy as np

from ..analysis.cells import Comparison
from ..analysis.results import Results
from .effects import Effects, tuning_effects
from .main_table import standing_meanings
from .names import Names
from .tables import Table, number, p_text

_TEST_OF_SPLITS = "The test is a paired t-test, corrected for the rows that splits share."
_TEST_OF_ROWS = (
    "The test is a paired t-test, whose noise is measured on both the test rows and the splits."
)
_GAP_NEEDED = (
    "the smallest difference that would be significant. It is larger for a model whose scores vary "
    "more"
)
_DIFFERENCE_HEADER = ["model", "dataset", "difference", "95% interval", "adjusted p", "splits lost"]


def differences_tables(results: Results, names: Names) -> list[Table]:
    """The evidence behind the marks; and, if one model was singled out, the same for that model."""
    rows = []
    for dataset in results.by_dataset:
        for result in results.ranked(dataset):
            standing = results.standings[result]
            if standing.comparison is not None:
                needed = number(standing.gap_needed, like=standing.comparison.first.mean())
                rows.append([*_difference_row(standing.comparison, names), needed, standing.mark])
    key = _differences_key("the best model", rows) | {"gap needed": _GAP_NEEDED}
    key |= standing_meanings(results)
    deciding = (2, 7) if len(results.by_dataset) == 1 else (1, 7)
    caption = _test_text(results.comparisons)
    tables = [
        Table(
            "Each model's gap to the best",
            [*_DIFFERENCE_HEADER, "gap needed", "standing"],
            rows,
            caption,
            key=key,
            deciding=deciding,
            in_terminal=False,
        )
    ]

    if results.experiment.against:
        rows = [_difference_row(comparison, names) for comparison in results.against_each.values()]
        model = names.model(results.against)
        key = _differences_key(model, rows)
        title = f"Each model's gap to {model}"
        tables.append(Table(title, _DIFFERENCE_HEADER, rows, caption, key=key, deciding=(1, 2, 4)))
    return tables


def effect_tests_table(measured: Effects, names: Names) -> Table:
    """The evidence behind each effect, signed as the effect is: the change minus the baseline."""
    header = ["variant", "dataset", "difference", "95% interval", "adjusted p", "finding"]
    rows = []
    for effect in measured.effects:
        score = effect.comparison.first.mean()
        row = [
            names.model(effect.model),
            names.dataset(effect.dataset),
            number(effect.change.mean, like=score, signed=True),
            _interval_text(effect.change.interval, like=score),
        ]
        if measured.is_adjusted:
            row.append(p_text(effect.comparison.p_holm))
        rows.append([*row, effect.finding])

    key = {
        "difference": f"the variant's score minus that of {names.model(measured.baseline)}",
        "better, worse": f"the effect is clear: {measured.rule}",
        "cannot tell": "the difference could be chance",
    }
    if measured.is_adjusted:
        key["95% interval"] = (
            "it is not adjusted, so it can exclude zero although the finding is “cannot tell”"
        )
    else:
        header.remove("adjusted p")
    key |= _untested_key(rows)
    deciding = (1, len(header) - 1)
    title = "The test of each effect"
    caption = _test_text([effect.comparison for effect in measured.effects])
    return Table(title, header, rows, caption, key=key, deciding=deciding, in_terminal=False)


def _test_text(comparisons: list[Comparison]) -> str:
    if any(comparison.gap is not None for comparison in comparisons):
        return _TEST_OF_ROWS
    return _TEST_OF_SPLITS


def _differences_key(other_model: str, rows: list[list[str]]) -> dict[str, str]:
    key = {
        "difference": f"the score of {other_model} minus this model's",
        "adjusted p": (
            "the p-value, adjusted for the number of models. Under 0.05, the gap is significant. "
            "The interval is not adjusted, so it can exclude zero for a gap that is not significant"
        ),
        "splits lost": f"the splits on which {other_model} has the better score",
    }
    return key | _untested_key(rows)


def _untested_key(rows: list[list[str]]) -> dict[str, str]:
    if any("n/a" in row for row in rows):
        return {"n/a": "no test is possible, with one test set or the same gap throughout"}
    return {}


def _difference_row(comparison: Comparison, names: Names) -> list[str]:
    estimate = comparison.estimate
    score = comparison.first.mean()
    return [
        names.model(comparison.second.cell.model),
        names.dataset(comparison.first.cell.dataset),
        number(estimate.mean, like=score, signed=True),
        _interval_text(estimate.interval, like=score),
        p_text(comparison.p_holm),
        f"{comparison.wins} of {estimate.n}",
    ]


def _interval_text(interval: tuple[float, float] | None, *, like: float | None) -> str:
    if interval is None:
        return "n/a"
    return " to ".join(number(end, like=like, signed=True) for end in interval)


def blends_table(results: Results, names: Names) -> Table:
    rows = []
    for result, blend in results.blends.items():
        dataset = names.dataset(result.cell.dataset)
        for model, weight in blend.weights.items():
            if weight > 0:
                rows.append([names.model(model), dataset, f"{weight:.0%}"])
    caption = "Each split chooses its weights on its training rows alone. These are their means."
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
        "An activation is flat where its slope is below 0.01. A unit is dead if it is flat for "
        "every input, over about 2,000 training rows."
    )
    title = "Dead units in the feed-forward layers"
    return Table(title, header, rows, caption, deciding=(1, 2, 3))


def tuning_table(results: Results, names: Names) -> Table:
    effects = tuning_effects(results)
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
                effects[result].marked_text if result in effects else "",
                f"{mean_tries:.3g}",
                f"{result.seconds('tuning_seconds'):.1f}",
                f"{kept_defaults} of {len(studies)}",
            ]
        )
    header = ["model", "dataset", "effect", "settings tried", "seconds", "kept the defaults"]
    key = {
        "effect": "its score against the same model untuned, where that was run too",
        "?": "the difference could be chance: its 95% interval includes zero",
        "seconds": "the processor time of the tuning on one split",
        "kept the defaults": "the splits on which no other setting did better",
    }
    deciding = (2, 4) if len(results.by_dataset) == 1 else (1, 2, 4)
    caption = "Each split is tuned on its own training rows."
    return Table("What tuning gains and costs", header, rows, caption, key=key, deciding=deciding)


def datasets_table(results: Results, names: Names) -> Table:
    rows = []
    for dataset, cells in results.by_dataset.items():
        data = cells[0].cell.data
        task = "regression"
        if data.classes:
            task = f"{len(data.classes)} classes"
        majority_rate = ""
        if data.majority_rate is not None:
            majority_rate = f"{data.majority_rate:.3f}"
        size = [f"{data.rows:,}", str(data.features)]
        rows.append([names.dataset(dataset), *size, task, majority_rate])

    title = "The data"
    if results.experiment.name == "table2":
        title = "Table 1: the data"  # as the paper numbers it
    header = ["dataset", "rows", "features", "task", "majority rate"]
    key = {"majority rate": "the accuracy of always predicting the commonest class"}
    return Table(title, header, rows, key=key, deciding=(1, 2, 3), in_terminal=False)
