"""Tables as plain text cells, built once and written out in each format."""

from dataclasses import dataclass, field

import numpy as np

from ..analysis.results import CellResult, Comparison, Results
from ..records import metrics


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column)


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
        failed = any(why.startswith("failed") for why in result.problems.values())
        return "n/a" if result.records else "failed" if failed else "not run"
    return number(mean) + ("" if std is None else f" ± {number(std, mean)}") + f" (n={n})"


def datasets_table(results: Results) -> Table:
    rows = []
    for name, cells in results.by_dataset.items():
        data = cells[0].cell.data
        rate = "-" if data.majority_rate is None else f"{data.majority_rate:.3f}"
        task = f"{len(data.classes)} classes" if data.classes else "regression"
        rows.append([name, f"{data.rows:,}", str(data.features), task, rate])
    title = "Table 1: the data" if results.experiment.name == "table2" else "The data"
    return Table(title, ["dataset", "rows", "features", "task", "majority rate"], rows)


def main_table(results: Results) -> Table:
    """A row a model. Columns are datasets; for a single dataset, its metrics."""
    header, columns, bold = ["model"], [results.models], set()
    usual = max((len(result.cell.seeds) for result in results.cells), default=0)
    for dataset, present in results.by_dataset.items():
        cells = [results.by_label.get((dataset, model)) for model in results.models]
        metric = present[0].metric
        bold |= {(row, len(header)) for row, result in enumerate(cells) if result in results.bold}
        header.append(f"{dataset} {metric}")
        columns.append([score_text(result) for result in cells])
        if metric == "accuracy" and any(result.cell.published for result in present):
            header += ["paper", "verdict"]
            figures = [result.cell.published if result else None for result in cells]
            columns.append([f"{f[0]:.3f} ± {f[1]:.3f}" if f else "" for f in figures])
            columns.append([result.verdict if result else "" for result in cells])
        if len(results.by_dataset) == 1:
            others = metrics.CLASSIFICATION if present[0].cell.data.classes else metrics.REGRESSION
            for other in (name for name in others if name != metric):
                header.append(other)
                columns.append([number(result.mean(other)) if result else "" for result in cells])
            header.append("seconds")
            columns.append([f"{r.seconds():.1f}" if r and r.records else "" for r in cells])
    for dataset in results.experiment.unavailable:
        header.append(dataset)
        columns.append(["unavailable"] * len(results.models))
    rows = [[t.removesuffix(f" (n={usual})") for t in row] for row in zip(*columns, strict=True)]
    caption = (
        f"Mean ± sample standard deviation over {usual} seed{'s' * (usual != 1)}. "
        "Bold: the best, or not distinguishable from the best (corrected paired t-test, Holm, 5%)."
    )
    verdicts = [r.verdict for r in results.cells if r.verdict and r.metric == "accuracy"]
    if verdicts:
        caption += f" {verdicts.count('matches')} of {len(verdicts)} published cells match."
    return Table(results.experiment.title or results.experiment.name, header, rows, caption, bold)


def p_text(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _comparison_row(comparison: Comparison) -> list[str]:
    estimate, like = comparison.estimate, comparison.first.mean()
    interval = " to ".join(number(end, like, "+") for end in estimate.interval or ())
    return [
        comparison.first.cell.dataset,
        comparison.second.cell.model,
        number(estimate.mean, like, "+"),
        interval or "n/a",
        p_text(estimate.p),
        p_text(comparison.p_holm),
        f"{comparison.wins} of {estimate.n}",
    ]


def differences_table(results: Results) -> Table:
    return Table(
        f"Paired differences: {results.against} minus each other model",
        ["dataset", "other model", "difference", "95% interval", "p", "p (Holm)", "wins"],
        [_comparison_row(c) for c in results.against_each.values()],
        "Nadeau-Bengio corrected resampled t-test; Holm's correction is over all pairs in "
        "comparisons.csv. n/a: one seed, one test set, or the same difference on every seed.",
    )


def units_table(results: Results) -> Table:
    names = ("dead_units", "flat_activations")
    rows = [
        [result.cell.dataset, result.cell.model]
        + [
            f"{np.mean([record.diagnostics[name] for record in result.records]):.1%}"
            for name in names
        ]
        for result in results.cells
        if result.records and result.records[0].diagnostics
    ]
    return Table(
        "Dead units in the feed-forward layers",
        ["dataset", "model", "dead units", "flat activations"],
        rows,
        "An activation is flat where its slope is below 0.01. A unit is dead if it is flat on "
        "every token of about 2,000 training rows.",
    )


def tuning_table(results: Results) -> Table:
    rows = [
        [
            result.cell.dataset,
            result.cell.model,
            str(result.cell.setup.tune),
            f"{result.seconds('tuning_seconds'):.1f}",
            f"{sum(not (r.tuning or {})['best'] for r in result.records)} of {len(result.records)}",
        ]
        for result in results.cells
        if result.cell.setup.tune and result.records
    ]
    header = ["dataset", "model", "settings tried", "seconds a study", "kept the defaults"]
    return Table("The cost of tuning", header, rows, "Each seed has a study of its own.")
