"""What each MLflow run holds: a parent for a cell, a child for a trial, and one summary."""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...metrics import names as metric_names
from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..records import keys
from ..records.specs import Cell
from ..records.store import Record
from .writing import Run, curves

SUMMARY = "summary"
_TRAINING = ("fit_seconds", "tuning_seconds")
_FAILED = "failed: "  # how a failure starts in `CellResult.problems`
_FIGURES = (*metric_names(), *_TRAINING, "predict_seconds", "cpu_seconds", "published")
_STANDING_METRICS = ["mean", "std", "rank", "wins", "p", "p_holm"]
_DIFFERENCE_METRICS = ["difference", "difference_low", "difference_high"]
_FIGURE_METRICS = [f"{name}_{part}" for name in _FIGURES for part in ("mean", "std")]
_CELL_METRICS = frozenset(_STANDING_METRICS + _DIFFERENCE_METRICS + _FIGURE_METRICS)


def identity(cell: Cell) -> str:
    return json.dumps([keys.cell_id(cell), cell.dataset, cell.model])


def number(text: str) -> float | None:
    try:
        return value if math.isfinite(value := float(text)) else None
    except ValueError:
        return None


def _seconds(*records: Record) -> float:
    return sum(record.times.get(name, 0) for record in records for name in _TRAINING)


def _state(finished: int, problems: Mapping[Any, str]) -> tuple[str, str]:
    """MLflow's status, and the reason for any but FINISHED. One failed trial fails the cell."""
    failures = [why.removeprefix(_FAILED) for why in problems.values() if why.startswith(_FAILED)]
    total = finished + len(problems)
    if failures:
        return "FAILED", f"{len(failures)} of {total} failed: {'; '.join(dict.fromkeys(failures))}"
    return ("SCHEDULED", f"{len(problems)} of {total} not run") if problems else ("FINISHED", "")


def _tags(kind: str, cell: Cell) -> dict[str, str]:
    """Of a cell and of its trials."""
    labels = {"kind": kind, "dataset": cell.dataset, "model": cell.model}
    return labels | {"protocol": cell.setup.protocol, "dataset_fingerprint": cell.data.fingerprint}


def _standing(result: CellResult, results: Results) -> tuple[dict[str, str], dict[str, Any]]:
    """The tags and metrics that depend on the other cells."""
    ranked = results.ranked(result.cell.dataset)
    tags: dict[str, str] = {}
    metrics: dict[str, Any] = {"rank": ranked.index(result) + 1}
    if len(ranked) > 1:
        tags["note"] = results.standings[result].mark
    if results.lacks_seeds(result):
        tags["rank_rule"] = f"on its own {len(result.values())} seeds"
    if comparison := results.against_each.get(result):
        tags["difference"] = f"{results.against} minus {result.cell.model}"
        low, high = comparison.estimate.interval or (None, None)
        metrics |= {"difference": comparison.estimate.mean, "wins": comparison.wins}
        metrics |= {"difference_low": low, "difference_high": high}
        metrics |= {"p": comparison.estimate.p, "p_holm": comparison.p_holm}
    return tags, metrics


def cell_run(result: CellResult, results: Results | None) -> Run:
    """Without ``results``, while other cells are still running, it has no rank or difference."""
    cell = result.cell
    metrics = {"mean": result.mean(), "std": result.std(), "n": len(result.records)}
    for name in dict.fromkeys(name for record in result.records for name in record.metrics):
        metrics |= {f"{name}_mean": result.mean(name), f"{name}_std": result.std(name)}
    for name in result.records[0].times if result.records else ():
        metrics[f"{name}_mean"] = result.seconds(name)
    if cell.published:
        metrics |= {"published_mean": cell.published[0], "published_std": cell.published[1]}
    swept = {f"swept.{name}": text for name, text in cell.swept.items()}
    metrics |= {name: number(text) for name, text in swept.items()}  # parameters sort as text
    tags = _tags("cell", cell) | {"metric": result.metric, "verdict": result.verdict}
    problems = {seed: why[:500] for seed, why in result.problems.items()}
    tags |= {"seeds": str(list(result.values())), "problems": json.dumps(problems)}
    tags |= dict.fromkeys(("note", "rank_rule", "difference"), "")
    if results and result.values():
        more_tags, more_metrics = _standing(result, results)
        tags, metrics = tags | more_tags, metrics | more_metrics
    status, reason = _state(len(result.records), result.problems)
    return Run(
        identity=identity(cell),
        name=f"{cell.dataset} / {cell.model}",
        tags=tags | {"note": "; ".join(filter(None, [tags["note"], reason or tags["rank_rule"]]))},
        params={"dataset": cell.dataset, "model": cell.model, **swept, **cell.setup.estimator},
        metrics=[(name, value, 0) for name, value in metrics.items() if value is not None],
        status=status,
        seconds=_seconds(*result.records),
        start=min((r.finished_at - _seconds(r) for r in result.records), default=time.time()),
        retractable=_CELL_METRICS,
    )


def trial_runs(result: CellResult, parent: str) -> Iterator[Run]:
    """Of the trials that finished or failed. A rerun turns the failed run into a finished one."""
    cell, records = result.cell, {record.seed: record for record in result.records}
    split = {f"split.{name}": value for name, value in cell.split.model_dump().items()}
    tags = _tags("trial", cell) | {"mlflow.parentRunId": parent}
    tags |= {f"version.{name}": version for name, version in cell.code.libraries.items()}
    for seed, key in keys.trial_keys(cell).items():
        problem = result.problems.get(seed, "")
        run = Run(
            identity=f"{parent} {key}",
            name=f"{cell.dataset} / {cell.model} / seed {seed}",
            tags=tags | {"key": key, "note": problem},
            params=split | {"dataset": cell.dataset, "model": cell.model, "seed": seed},
        )
        if seed in records:
            yield _finished(run, records[seed])
        elif problem.startswith(_FAILED):
            yield replace(run, status="FAILED")


def _finished(run: Run, record: Record) -> Run:
    metrics = [(k, v, 0) for k, v in (record.metrics | record.times | record.diagnostics).items()]
    for step, candidate in enumerate((record.tuning or {}).get("candidates", [])):
        if candidate["loss"] is not None:
            metrics.append(("tuning_validation_loss", candidate["loss"], step))
    tags = record.runtime | {"mlflow.source.git.commit": record.runtime.get("git_commit", "")}
    tags |= {"note": "stopped by the time limit"} if record.timed_out else {}
    return replace(
        run,
        tags=run.tags | tags,
        params={k: v for k, v in record.params.items() if v is not None} | run.params,
        metrics=metrics + curves(record.history),
        seconds=_seconds(record),
        start=record.finished_at - _seconds(record),
    )


def summary_run(results: Results) -> Run:
    """It holds the report, and stands for the whole experiment."""
    records = [record for result in results.cells for record in result.records]
    problems = dict(enumerate(why for result in results.cells for why in result.problems.values()))
    status = "FAILED" if results.experiment.unavailable else _state(len(records), problems)[0]
    tags = {"kind": SUMMARY, "note": "the report"}
    tags["command"] = results.experiment.command
    return Run(SUMMARY, SUMMARY, tags, status=status, seconds=_seconds(*records))


def in_view(run: Run, row: int) -> Run:
    return replace(run, tags=run.tags | {"latest": "yes", "row": f"{row:06}"})


def retired(run: Run) -> Run:
    """Out of the view. If it has not ended, no command is going to end it."""
    status = run.status if run.status in ("FINISHED", "FAILED") else "KILLED"
    tags = run.tags | {"kind": "superseded", "latest": "", "row": ""}
    return replace(run, tags=tags, status=status)


def as_logged(old: Any) -> Run:
    """A cell or the summary, from what MLflow holds: its figures stay as they are."""
    held = {name: value for name, value in old.data.metrics.items() if not math.isnan(value)}
    tags, status = {}, old.info.status
    seconds = ((old.info.end_time or old.info.start_time) - old.info.start_time) / 1000
    if "n" in held:  # a cell. 0.2 logged neither its status nor its duration
        status, tags["note"] = _state(int(held["n"]), logged_problems(old))
        seconds = held["n"] * sum(held.get(f"{name}_mean", 0) for name in _TRAINING)
    return Run("", "", tags, {}, [(k, v, 0) for k, v in held.items()], status, seconds)


def logged_problems(old: Any) -> dict[int, str]:
    """Entry by entry, since a long tag is cut short."""
    entries = re.findall(r'"(\d+)": ("(?:[^"\\]|\\.)*")', old.data.tags.get("problems", ""))
    return {int(seed): json.loads(why) for seed, why in entries}
