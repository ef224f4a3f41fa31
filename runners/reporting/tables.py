"""Tables as plain text cells, built once and written out in each format."""

from dataclasses import dataclass, field

import numpy as np

from ..analysis.cells import CellResult, Comparison
from ..analysis.results import Results
from .names import Names

_SIGNS = {"as good": " ≈", "cannot tell": " ?"}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column)
    in_terminal: bool = True


def number(value: float | None, like: float | None = None, sign: str = "") -> str:
    """Four decimals for scores near 1; about five figures of ``like`` for others."""
    if value is None:
        return "n/a"
    size = abs(like or value or 1)
    if size < 1e-3 or size >= 1e9:
        return f"{value:{sign}.3e}"
    return f"{value:{sign}.{min(max(4 - int(np.log10(max(size, 1))), 0), 4)}f}"


def score_text(result: CellResult | None, metric: str | None = None) -> str:
    if result is None:
        return "-"
    metric = metric or result.metric
    mean, std, n = result.mean(metric), result.std(metric), len(result.values(metric))
    if mean is None:
        return "n/a" if result.records else "failed" if result.failed else "not run"
    return number(mean) + ("" if std is None else f" ± {number(std, mean)}") + f" (n={n})"


def datasets_table(results: Results, names: Names) -> Table:
    rows = []
    for name, cells in results.by_dataset.items():
        data = cells[0].cell.data
        rate = "-" if data.majority_rate is None else f"{data.majority_rate:.3f}"
        task = f"{len(data.classes)} classes" if data.classes else "regression"
        rows.append([names.dataset(name), f"{data.rows:,}", str(data.features), task, rate])
    title = "Table 1: the data" if results.experiment.name == "table2" else "The data"
    return Table(
        title, ["dataset", "rows", "features", "task", "majority rate"], rows, in_terminal=False
    )


def splits_text(results: Results) -> str:
    cells = results.experiment.cells
    count = max((len(cell.seeds) for cell in cells), default=0)
    kinds = {(cell.split.kind == "time", cell.split.folds) for cell in cells}
    by_time, folds = kinds.pop() if len(kinds) == 1 else (False, None)
    if not folds:
        return f"{count} seed{'s' * (count != 1)}"
    how = f"a rolling backtest in {folds} windows" if by_time else f"{folds}-fold cross-validation"
    return f"{count} split{'s' * (count != 1)} of {how}"


def protocol_text(results: Results) -> str:
    setups = [cell.setup for cell in results.experiment.cells]
    meanings = {
        "default": "default, one fit as each library ships it",
        "bagged": "bagged, a fit on each of 8 shared folds, stopped early on it",
        "tuned": "tuned, the bag with the lowest out-of-fold loss",
    }
    used = [text for name, text in meanings.items() if any(s.protocol == name for s in setups)]
    text = f"Protocol: {'; or '.join(used)}." * bool(used)
    if watched := sorted({setup.stop_on or "" for setup in setups} - {""}):
        text += f" Early stopping and tuning watch {' or '.join(watched)}."
    budgets: dict[str, list[float]] = {
        "Tries": sorted({setup.tune for setup in setups} - {0}),
        "Processor seconds a trial": sorted({setup.time_limit or 0 for setup in setups} - {0}),
    }
    for name, values in budgets.items():
        text += f" {name}: at most {' or '.join(f'{v:g}' for v in values)}." * bool(values)
    return text


def _marked(results: Results, result: CellResult | None, seeds: int) -> str:
    text = score_text(result).removesuffix(f" (n={seeds})")
    if result is None or result not in results.standings:
        return text
    return text + _SIGNS.get(results.standings[result].mark, "") + " †" * bool(result.timed_out)


def main_table(results: Results, names: Names) -> Table:
    """A row a model, best first. Columns are datasets; for a single dataset, its metrics."""
    header, columns, bold = ["model"], [list(map(names.model, results.order))], set()
    usual = max((len(result.cell.seeds) for result in results.cells), default=0)
    for dataset, present in results.by_dataset.items():
        cells = [results.by_label.get((dataset, model)) for model in results.order]
        marks = [results.standings[r].mark if r in results.standings else "" for r in cells]
        metric, alone = present[0].metric, len(results.by_dataset) == 1
        bold |= {(row, len(header)) for row, mark in enumerate(marks) if mark == "best"}
        place = "" if alone else names.dataset(dataset) + (": " if names.readable else " ")
        header.append(place + names.metric(metric))
        columns.append([_marked(results, result, usual) for result in cells])
        if alone and len(cells) > 1:
            header.append("standing")
            columns.append(list(marks))
        if metric == "accuracy" and any(result.cell.published for result in present):
            header += ["paper", "verdict"]
            figures = [result.cell.published if result else None for result in cells]
            columns.append([f"{f[0]:.3f} ± {f[1]:.3f}" if f else "" for f in figures])
            columns.append([result.verdict if result else "" for result in cells])
        if alone:
            header.append("seconds")
            columns.append([f"{r.total_seconds:.1f}" if r and r.records else "" for r in cells])
            others = [other.name for other in present[0].reported_metrics if other.has_column]
            for other in (name for name in others if name != metric):
                if not any(result.values(other) for result in present):
                    continue
                header.append(names.metric(other))
                columns.append([number(result.mean(other)) if result else "" for result in cells])
    for dataset in results.experiment.unavailable:
        header.append(dataset)
        columns.append(["unavailable"] * len(results.models))
    lacking = any(results.lacks_seeds(result) for result in results.standings)
    partial = ", of those with the most splits" * lacking
    caption = (
        f"Mean ± sample standard deviation over {splits_text(results)}. "
        f"Bold: the best mean{partial}. "
        f"≈: shown to be as good, within {100 * results.experiment.margin:g}% of the best's error. "
        "?: cannot tell. No mark: shown to be worse. "
        + "†: stopped by the time limit. " * any(result.timed_out for result in results.cells)
        + protocol_text(results)
    )
    title = results.experiment.title or results.experiment.name
    if len(results.by_dataset) == 1 and (own := names.dataset(*results.by_dataset)) not in title:
        title += f": {own}"
    return Table(title, header, list(map(list, zip(*columns, strict=True))), caption, bold)


def p_text(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _comparison_row(comparison: Comparison, names: Names) -> list[str]:
    estimate, like = comparison.estimate, comparison.first.mean()
    interval = " to ".join(number(end, like, "+") for end in estimate.interval or ())
    return [
        names.model(comparison.second.cell.model),
        names.dataset(comparison.first.cell.dataset),
        number(estimate.mean, like, "+"),
        interval or "n/a",
        p_text(comparison.p_holm),
        f"{comparison.wins} of {estimate.n}",
    ]


def differences_tables(results: Results, names: Names) -> list[Table]:
    """The evidence behind the marks; and, where it says more, the same for one chosen model."""
    header = ["model", "dataset", "difference", "95% interval", "adjusted p", "splits lost"]
    caption = (
        "A paired t-test, corrected for the rows that splits share. The p-value is adjusted for "
        "the number of models; the interval is not. n/a: one test set, or the same gap on each."
    )
    tested = [results.standings[r] for name in results.by_dataset for r in results.ranked(name)]
    rows = [[*_comparison_row(own.duel, names), own.mark] for own in tested if own.duel]
    found = [Table("The best minus each model", [*header, "standing"], rows, caption, set(), False)]
    if results.experiment.against or "changes" in results.experiment.sections:
        rows = [_comparison_row(duel, names) for duel in results.against_each.values()]
        found.append(
            Table(f"{names.model(results.against)} minus each model", header, rows, caption)
        )
    return found


def blends_table(results: Results, names: Names) -> Table:
    rows = [
        [names.model(model), names.dataset(result.cell.dataset), f"{weight:.0%}"]
        for result, blend in results.blends.items()
        for model, weight in blend.weights.items()
        if weight
    ]
    caption = (
        "The mean over the splits. Each split's weights are chosen on its training rows alone."
    )
    return Table("The blend", ["model", "dataset", "weight"], rows, caption)


def units_table(results: Results, names: Names) -> Table:
    measures = ("dead_units", "flat_activations")
    rows = [
        [names.model(result.cell.model), names.dataset(result.cell.dataset)]
        + [
            f"{np.mean([record.diagnostics[name] for record in result.records]):.1%}"
            for name in measures
        ]
        for result in results.cells
        if result.records and result.records[0].diagnostics
    ]
    return Table(
        "Dead units in the feed-forward layers",
        ["model", "dataset", "dead units", "flat activations"],
        rows,
        "An activation is flat where its slope is below 0.01. A unit is dead if it is flat on "
        "every token of about 2,000 training rows.",
    )


def tuning_table(results: Results, names: Names) -> Table:
    rows = [
        [
            names.model(result.cell.model),
            names.dataset(result.cell.dataset),
            f"{np.mean([len((r.tuning or {})['candidates']) for r in result.records]):.3g}",
            f"{result.seconds('tuning_seconds'):.1f}",
            f"{sum(not (r.tuning or {})['best'] for r in result.records)} of {len(result.records)}",
        ]
        for result in results.cells
        if result.cell.setup.tune and result.records
    ]
    header = ["model", "dataset", "settings tried", "seconds a study", "kept the defaults"]
    return Table("The cost of tuning", header, rows, "Each seed has a study of its own.")
