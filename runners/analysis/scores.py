"""An experiment's trials as one tidy table, with those of its reference."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ... import metrics
from ..data import tabarena
from ..records import reference
from ..records.specs import Cell, Experiment, find_label, label
from ..records.store import Record
from .cells import CellResult
from .results import Results

_USUAL_TIMES = ("fit_seconds", "predict_seconds", "cpu_seconds")
_LAST_COLUMNS = (
    "protocol",
    "fold",  # the seed again, under the name that ratings use for what decides the split
    "error",
    "status",
    "time_limit",
    "tables",
    "ours",
    "fingerprint",
    "split",
    "processor",
    "key",
    "predictions",  # their digest
    "tabarena_table",
)


def trials_table(results: Results, *, with_unscored: bool = False) -> pd.DataFrame:
    """A row for each of the experiment's own trials, with the columns of trials.csv."""
    rows = []
    for result in results.cells:
        rows += _trial_rows(result, results.experiment, with_unscored=with_unscored)

    present = set(_USUAL_TIMES)
    for row in rows:
        present.update(row)
    measures = [*results.metric_names, *_USUAL_TIMES, "tuning_seconds"]
    measured = [name for name in measures if name in present]
    return pd.DataFrame(rows, columns=["dataset", "model", "seed", *measured, *_LAST_COLUMNS])


def _trial_rows(
    result: CellResult, experiment: Experiment, *, with_unscored: bool
) -> list[dict[str, Any]]:
    cell = result.cell
    by_seed = {record.seed: _record_columns(record) for record in result.records}
    if with_unscored:
        by_seed |= {seed: {"status": "not run"} for seed in result.problems}
        by_seed |= {seed: {"status": "failed"} for seed in result.failed}
    cell_columns = {
        "dataset": cell.dataset,
        "model": cell.bare_model,
        "protocol": cell.setup.protocol,
        "time_limit": cell.setup.time_limit,
        "tables": _tier(cell),
        "ours": cell.ours,
        "fingerprint": cell.data.fingerprint,
        "tabarena_table": cell.tabarena_table,
    }
    split_digests = experiment.splits.get(cell.dataset, {})
    rows = []
    for seed in sorted(by_seed):
        seed_columns = {"seed": seed, "fold": seed, "split": split_digests.get(seed, "")}
        rows.append(cell_columns | by_seed[seed] | seed_columns)
    return rows


def _tier(cell: Cell) -> str:
    if cell.tabarena_table:
        return tabarena.tables()[cell.tabarena_table].tier or "other"
    if cell.spec.confirmation:
        return "confirmation"
    return "development"


def _record_columns(record: Record) -> dict[str, Any]:
    return {
        **record.metrics,
        **record.times,
        "error": _arena_error(record),
        "key": record.key,
        "predictions": record.predictions_digest,
        "status": "timed out" if record.timed_out else "finished",
        "processor": record.runtime.get("processor", ""),
    }


def _arena_error(record: Record) -> float | None:
    metric = metrics.arena_metric(len(record.cell.data.classes))
    if metric.name not in record.metrics:
        return None
    return metric.as_error(record.metrics[metric.name])


@dataclass(frozen=True)
class Scores:
    """All of the trials that a report draws on.

    Attributes
    ----------
    rows : DataFrame
        The columns of trials.csv, with each trial's ``source`` and its model's ``label``.
    borrowed : int
        How many of the rows come from the reference.
    refused : tuple of str
        The datasets whose data or splits differ from the reference's.
    """

    rows: pd.DataFrame
    borrowed: int = 0
    refused: tuple[str, ...] = ()


def with_reference(results: Results) -> Scores:
    """Join the experiment's trials with those of its reference that have the same data and split.

    A model that was run here replaces the reference's, unless the experiment only fills its gaps.
    """
    experiment = results.experiment
    run_here = trials_table(results, with_unscored=True).assign(source="this run")
    parts = [run_here]
    refused = []
    if experiment.reference:
        stored = reference.read(experiment.reference)
        replaced = set()
        if not experiment.fills_reference:
            replaced = set(map(label, run_here["model"], run_here["protocol"]))
        for dataset, cells in results.by_dataset.items():
            agreeing = reference.agreeing(stored, cells[0].cell, experiment.splits)
            if _is_refused(stored, agreeing, dataset, experiment):
                refused.append(dataset)
            labels = pd.Index(map(label, agreeing["model"], agreeing["protocol"]))
            parts.append(agreeing[~labels.isin(replaced)].assign(source="reference"))

    parts_with_rows = [part for part in parts if len(part)]
    rows = pd.concat(parts_with_rows or [run_here], ignore_index=True)
    rows = rows.drop_duplicates(reference.TRIAL)
    rows = rows.reindex(columns=run_here.columns.union(rows.columns, sort=False))
    rows["label"] = list(map(label, rows["model"], rows["protocol"]))
    borrowed = int((rows["source"] == "reference").sum())
    return Scores(rows, borrowed=borrowed, refused=tuple(refused))


def against(results: Results, scores: Scores) -> str:
    """As ``Results.against``, but it may be a model that only the reference has."""
    labels = dict.fromkeys([*results.models, *scores.rows["label"]])
    return find_label(results.experiment.against or "", labels) or ""


def _is_refused(
    stored: pd.DataFrame, agreeing: pd.DataFrame, dataset: str, experiment: Experiment
) -> bool:
    """Whether the reference lacks this dataset, or has other rows for some of its splits."""
    if agreeing.empty:
        return not stored.empty
    seeds = experiment.splits.get(dataset, {})
    is_asked_for = (stored["dataset"] == dataset) & stored["fold"].isin(seeds)
    return len(agreeing) < is_asked_for.sum()
