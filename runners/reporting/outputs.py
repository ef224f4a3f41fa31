"""The tidy files of an experiment: summary.csv, comparisons.csv and provenance.json."""

import json
from collections import defaultdict
from typing import Any

import pandas as pd

from ... import metrics
from ..analysis.cells import PUBLISHED_METRIC, CellResult, Comparison
from ..analysis.results import Results
from ..analysis.scores import Scores
from ..records import reference
from ..records.specs import Cell
from .formats import as_csv

_SUMMARY_COLUMNS = [
    "dataset",
    "model",
    "metric",
    "mean",
    "std",
    "n",
    "published_mean",
    "published_std",
    "verdict",
    "protocol",
    "standing",
]
_COMPARISON_COLUMNS = [
    "dataset",
    "metric",
    "model",
    "other",
    "difference",
    "low",
    "high",
    "p",
    "p_holm",
    "wins",
    "n",
]
_CELL_COLUMNS = ["dataset", "model", "protocol"]  # together they name a cell


def summary_csv(results: Results, scores: Scores) -> str:
    """A row for each metric of each cell, with a further column for each swept setting."""
    columns = list(_SUMMARY_COLUMNS)
    rows = []
    for result in results.cells:
        settings = {_setting_column(name): value for name, value in result.cell.swept.items()}
        columns += [column for column in settings if column not in columns]
        for metric in result.reported_metrics:
            rows.append(_summary_row(results, result, metric.name) | settings)
    summary = pd.DataFrame(rows, columns=columns)
    if scores.borrowed:
        summary = _with_borrowed(summary, scores.rows)
    return as_csv(summary)


def _setting_column(setting: str) -> str:
    if setting in _SUMMARY_COLUMNS:  # as the `metric` of nearest neighbours is
        return f"params.{setting}"
    return setting


def _summary_row(results: Results, result: CellResult, metric: str) -> dict[str, Any]:
    cell = result.cell
    row = {
        "dataset": cell.dataset,
        "model": cell.bare_model,
        "metric": metric,
        "mean": result.mean(metric),
        "std": result.std(metric),
        "n": len(result.values(metric)),
        "verdict": "",
        "protocol": cell.setup.protocol,
        "standing": "",
    }
    if metric == PUBLISHED_METRIC and cell.published:
        row["published_mean"], row["published_std"] = cell.published
        row["verdict"] = result.verdict
    if metric == result.metric and result in results.standings:
        row["standing"] = results.standings[result].mark
    return row


def _with_borrowed(summary: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Sum up again, from ``trials``, each cell that has some of a reference's.

    Standings need the records, so the datasets of such cells have none.
    """
    is_borrowed = trials["source"] == "reference"
    borrowing_cells = trials.loc[is_borrowed, _CELL_COLUMNS].drop_duplicates()
    their_trials = trials.merge(borrowing_cells)

    measured = [name for name in metrics.names() if name in their_trials]
    scores = their_trials.melt(id_vars=_CELL_COLUMNS, value_vars=measured, var_name="metric")
    scores = scores.dropna().astype({"value": float})
    by_cell_and_metric = scores.groupby([*_CELL_COLUMNS, "metric"])["value"]
    summed_up = by_cell_and_metric.agg(mean="mean", std="std", n="size").reset_index()

    summary_cells = pd.MultiIndex.from_frame(summary[_CELL_COLUMNS])
    is_replaced = summary_cells.isin(pd.MultiIndex.from_frame(borrowing_cells))
    rows = summary[~is_replaced].to_dict("records") + summed_up.to_dict("records")
    joined = pd.DataFrame(rows, columns=summary.columns).astype({"standing": object})
    joined.loc[joined["dataset"].isin(borrowing_cells["dataset"]), "standing"] = ""
    return joined.sort_values(_CELL_COLUMNS, kind="stable")


def comparisons_csv(results: Results) -> str:
    rows = [_comparison_row(comparison) for comparison in results.comparisons]
    return as_csv(pd.DataFrame(rows, columns=_COMPARISON_COLUMNS))


def _comparison_row(comparison: Comparison) -> dict[str, Any]:
    estimate = comparison.estimate
    low, high = estimate.interval or (None, None)
    return {
        "dataset": comparison.first.cell.dataset,
        "metric": comparison.first.metric,
        "model": comparison.first.cell.model,
        "other": comparison.second.cell.model,
        "difference": estimate.mean,
        "low": low,
        "high": high,
        "p": estimate.p,
        "p_holm": comparison.p_holm,
        "wins": comparison.wins,
        "n": estimate.n,
    }


def provenance(results: Results) -> dict[str, Any]:
    """Say what was run, on what and with which code; and the same of any reference."""
    experiment = results.experiment
    parts: dict[str, Any] = {
        "command": experiment.command,
        "environment": _environment(results),
        "datasets": {cell.dataset: _dataset_text(cell) for cell in experiment.cells},
        "models": {
            f"{cell.model} ({cell.data.task})": _model_text(cell)
            for cell in experiment.cells
            if cell.seeds
        },
        "warnings": _warnings_by_model(results),
    }
    if not experiment.reference:
        return parts

    stored = reference.provenance(experiment.reference)
    if experiment.fills_reference:
        parts["models"] = stored.get("models", {}) | parts["models"]
        parts["warnings"] = stored.get("warnings", {}) | parts["warnings"]
    parts["reference"] = _reference_runs(stored)
    return parts


def _environment(results: Results) -> dict[str, str]:
    """Every value that any trial had, for the hardware and for each library's version."""
    values_by_name = defaultdict(set)
    for result in results.cells:
        for record in result.records:
            for name, value in (record.runtime | result.cell.code.libraries).items():
                values_by_name[name].add(value)
    values_by_name.pop("reproducible", None)  # it is a model's, and the report's notes give it
    return {name: ", ".join(sorted(values_by_name[name])) for name in sorted(values_by_name)}


def _dataset_text(cell: Cell) -> str:
    test_rows = f"test size {cell.split.test_size}"
    if cell.split.folds:
        test_rows = f"{cell.split.folds} folds"
    elif cell.split.kind == "given":
        test_rows = "as the task defines it"
    text = f"fingerprint {cell.data.fingerprint}; {cell.split.kind} split, {test_rows}."
    return f"{text} {cell.spec.credit}".rstrip()


def _model_text(cell: Cell) -> str:
    setup = json.dumps(cell.setup.model_dump(exclude_defaults=True))
    return f"{setup}; source {cell.code.source}; seeds {list(cell.seeds)}"


def _warnings_by_model(results: Results) -> dict[str, str]:
    by_model = defaultdict(set)
    for result in results.cells:
        for record in result.records:
            by_model[result.cell.model].update(record.warnings)
    return {model: " | ".join(sorted(texts)) for model, texts in by_model.items() if texts}


def _reference_runs(stored: dict[str, Any]) -> dict[str, str]:
    """The runs that the reference itself borrowed from, and then its own."""
    runs = list(stored.get("reference", {}).values())
    if stored.get("environment"):
        environment = [f"{name} {value}" for name, value in stored["environment"].items()]
        runs.append("; ".join([stored["command"], *environment]))
    return {f"run {number}": run for number, run in enumerate(runs, start=1)}
