"""Describe an experiment's MLflow runs: a parent for each cell, its trials, and one summary."""

import json
import math
import re
import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from ...metrics import names as metric_names
from ..analysis.cells import FAILED, CellResult
from ..analysis.results import Results
from ..records import keys
from ..records.specs import Cell
from ..records.store import Record, with_tuning
from ..reporting.tables import number
from .writing import PARENT_TAG, Point, Run, curves, points, without_none

_TIMES = ("fit_seconds", "tuning_seconds", "predict_seconds", "cpu_seconds")
_PROBLEM_LENGTH = 500
_SEEDED_PARAMS = ("random_state", "random_seed", "seed", "cv")


def identity(cell: Cell) -> str:
    """Return the identity of a cell's run. The same trials under other labels get another run."""
    return json.dumps([cell.id, cell.dataset, cell.model])


def as_number(text: str) -> float | None:
    """Return the finite number that a swept setting's text stands for, or None."""
    try:
        value = float(text)
    except ValueError:
        return None
    if not math.isfinite(value):
        return None
    return value


def score_text(result: CellResult) -> str:
    """Return the cell's mean and std, such as "0.9737 ± 0.0152"."""
    mean = result.mean()
    if mean is None:
        return "no score"
    if result.std() is None:
        return number(mean)
    return f"{number(mean)} ± {number(result.std(), like=mean)}"


def swept_text(cell: Cell) -> str:
    return " ".join(f"{name}={text}" for name, text in cell.swept.items())


def reason(result: CellResult) -> str:
    """Say why the cell is not finished. The text is empty if it is."""
    _, text = _status_and_reason(len(result.records), result.problems.values())
    return text


def config(cell: Cell) -> dict[str, Any]:
    """Return what the cell's config sets: the estimator, how it is trained, and the split."""
    setup = cell.setup
    settings = setup.estimator | {
        "protocol": setup.protocol,
        "tune": setup.tune or None,
        "stop_on": setup.stop_on,
        "time_limit": setup.time_limit,
    }
    if setup.input is not None:
        settings["input"] = setup.input.get("_target_")
    for name, value in cell.split.model_dump().items():
        settings[f"split.{name}"] = value
    return without_none(settings) | setup.estimator


def params(result: CellResult) -> dict[str, Any]:
    """Return the cell's config, and the estimator's other parameters that all seeds share."""
    shared: dict[str, Any] = {}
    if result.records:
        by_seed = set(_SEEDED_PARAMS)
        if result.cell.setup.tune:
            by_seed |= set(result.cell.setup.search)
        for name, value in without_none(result.records[0].params).items():
            is_shared = all(record.params.get(name) == value for record in result.records)
            if is_shared and name not in by_seed:
                shared[name] = value
    return shared | config(result.cell)


def _cell_name(result: CellResult) -> str:
    """Start with what differs between cells, since MLflow's table shows few of a name's letters."""
    cell = result.cell
    if not cell.swept:
        return f"{cell.model}: {score_text(result)} ({cell.dataset})"
    settings = swept_text(cell)
    model_words = [word for word in cell.model.split() if word not in settings.split()]
    return f"{settings}: {score_text(result)} ({cell.dataset} / {' '.join(model_words)})"


def _trial_name(result: CellResult, seed: int, score: float | None) -> str:
    labels = f"({result.cell.dataset} / {result.cell.model})"
    if score is None:
        return f"seed {seed}: no score {labels}"
    return f"seed {seed}: {number(score)} {result.metric} {labels}"


def cell_run(result: CellResult, results: Results | None = None) -> Run:
    """Return the run of a cell. Without the experiment's ``results``, it has no standing."""
    cell = result.cell
    status, _ = _status_and_reason(len(result.records), result.problems.values())
    tags = _cell_tags(result)
    metrics = _cell_metrics(result)
    if results is not None and result.values():
        tags |= _standing_tags(result, results)
        metrics |= _standing_metrics(result, results)
    note_parts = [tags["note"], reason(result) or tags["rank_rule"]]
    tags["note"] = "; ".join(part for part in note_parts if part)

    labels = {"dataset": cell.dataset, "model": cell.model}
    for name, text in cell.swept.items():
        labels[f"swept.{name}"] = text
        metrics[f"swept.{name}"] = as_number(text)  # MLflow would sort the parameter as text

    return Run(
        identity=identity(cell),
        name=_cell_name(result),
        tags=tags,
        params=params(result) | labels,
        metrics=points(metrics),
        status=status,
        seconds=sum(map(training_seconds, result.records)),
        start=min(map(_start, result.records), default=time.time()),
        retractable=_retractable_metrics(result),
    )


def _label_tags(cell: Cell, kind: str) -> dict[str, str]:
    """Return the tags that a cell shares with its trials."""
    return {
        "kind": kind,
        "dataset": cell.dataset,
        "model": cell.model,
        "protocol": cell.setup.protocol,
        "dataset_fingerprint": cell.data.fingerprint,
    }


def _cell_tags(result: CellResult) -> dict[str, str]:
    problems = {seed: problem[:_PROBLEM_LENGTH] for seed, problem in result.problems.items()}
    return _label_tags(result.cell, kind="cell") | {
        "metric": result.metric,
        "verdict": result.verdict,
        "seeds": str(list(result.values())),
        "problems": json.dumps(problems),
        # These remove an earlier standing, unless `_standing_tags` fills them in.
        "note": "",
        "rank_rule": "",
        "difference": "",
    }


def _cell_metrics(result: CellResult) -> dict[str, Any]:
    """Return the mean and std of every score that the records have, and their mean times."""
    metrics = {"mean": result.mean(), "std": result.std(), "n": len(result.records)}
    score_names = {name for record in result.records for name in record.metrics}
    for name in sorted(score_names):
        metrics[f"{name}_mean"] = result.mean(name)
        metrics[f"{name}_std"] = result.std(name)
    if result.records:
        for name in result.records[0].times:
            metrics[f"{name}_mean"] = result.seconds(name)
    if result.cell.published:
        published_mean, published_std = result.cell.published
        metrics["published_mean"] = published_mean
        metrics["published_std"] = published_std
    return metrics


def _standing_tags(result: CellResult, results: Results) -> dict[str, str]:
    """Return the tags that depend on the other cells."""
    tags: dict[str, str] = {}
    if len(results.ranked(result.cell.dataset)) > 1:
        tags["note"] = results.standings[result].mark
    if results.lacks_seeds(result):
        tags["rank_rule"] = f"on its own {len(result.values())} seeds"
    if result in results.against_each:
        tags["difference"] = f"{results.against} minus {result.cell.model}"
    return tags


def _standing_metrics(result: CellResult, results: Results) -> dict[str, Any]:
    """Return the metrics that depend on the other cells."""
    metrics: dict[str, Any] = {"rank": results.ranked(result.cell.dataset).index(result) + 1}
    comparison = results.against_each.get(result)
    if comparison is None:
        return metrics
    estimate = comparison.estimate
    metrics["difference"] = estimate.mean
    metrics["wins"] = comparison.wins
    metrics["p"] = estimate.p
    metrics["p_holm"] = comparison.p_holm
    if estimate.interval is not None:
        low, high = estimate.interval
        metrics["difference_low"] = low
        metrics["difference_high"] = high
    return metrics


def _retractable_metrics(result: CellResult) -> frozenset[str]:
    """Return the metrics of a cell that are ours to take back. Any other may be a user's."""
    names = {"mean", "std", "rank", "wins", "p", "p_holm"}
    names |= {"difference", "difference_low", "difference_high"}
    for name in [*metric_names(), result.metric, *_TIMES, "published"]:
        names |= {f"{name}_mean", f"{name}_std"}
    return frozenset(names)


def trial_runs(result: CellResult, parent_id: str) -> Iterator[Run]:
    """Yield the runs of the cell's trials that have finished or failed.

    A trial has one identity either way, so a rerun turns its failed run into a finished one.
    """
    cell = result.cell
    tags = _label_tags(cell, kind="trial")
    tags[PARENT_TAG] = parent_id
    for library, version in cell.code.libraries.items():
        tags[f"version.{library}"] = version
    cell_params = {f"split.{name}": value for name, value in cell.split.model_dump().items()}
    cell_params["dataset"] = cell.dataset
    cell_params["model"] = cell.model

    scores = result.values()
    records_by_seed = {record.seed: record for record in result.records}
    for seed, key in keys.trial_keys(cell).items():
        problem = result.problems.get(seed, "")
        run = Run(
            identity=f"{parent_id} {key}",
            name=_trial_name(result, seed, scores.get(seed)),
            tags=tags | {"key": key, "note": problem},
            params=cell_params | {"seed": seed},
        )
        if seed in records_by_seed:
            yield _with_record(run, records_by_seed[seed])
        elif problem.startswith(FAILED):
            yield replace(run, status="FAILED")


def _with_record(run: Run, record: Record) -> Run:
    """Add to a trial's run what its record holds."""
    tags = run.tags | record.runtime
    tags["mlflow.source.git.commit"] = record.runtime.get("git_commit", "")
    if record.timed_out:
        tags["note"] = "stopped by the time limit"
    metrics = points(record.metrics | record.times | record.diagnostics)
    return replace(
        run,
        tags=tags,
        params=without_none(record.params) | run.params,
        metrics=metrics + _tuning_curve(record) + curves(record.history),
        seconds=training_seconds(record),
        start=_start(record),
    )


def _tuning_curve(record: Record) -> list[Point]:
    """Return the validation loss of each candidate that tuning could score."""
    if not record.tuning:
        return []
    curve = []
    for step, candidate in enumerate(record.tuning.get("candidates", [])):
        if candidate["loss"] is not None:
            curve.append(Point("tuning_validation_loss", candidate["loss"], step=step))
    return curve


def summary_run(results: Results) -> Run:
    """Return the run that stands for the whole experiment, and holds its report."""
    records: list[Record] = []
    problems: list[str] = []
    for result in results.cells:
        records.extend(result.records)
        problems.extend(result.problems.values())
    status, _ = _status_and_reason(len(records), problems)
    if results.experiment.unavailable:
        status = "FAILED"
    return Run(
        identity="summary",
        name="summary",
        tags={"kind": "summary", "note": "the report", "command": results.experiment.command},
        status=status,
        seconds=sum(map(training_seconds, records)),
    )


def in_view(run: Run, row: int) -> Run:
    """Place the run in the dashboard's view. Rows are padded, since MLflow sorts tags as text."""
    return run.with_tags(latest="yes", row=f"{row:06}")


def superseded(run: Run) -> Run:
    """Take the run out of the view. If it has not ended, it is killed: no command will end it."""
    if run.status not in ("FINISHED", "FAILED"):
        run = replace(run, status="KILLED")
    return run.with_tags(kind="superseded", latest="", row="")


def as_logged(logged: Any) -> Run:
    """Describe a cell or a summary from what MLflow holds, with its figures as they are.

    A cell's note loses its standing, which was among the cells of an earlier command. Its status
    and duration follow from its figures, so they are right even if logging was interrupted.
    """
    metrics = {name: value for name, value in logged.data.metrics.items() if not math.isnan(value)}
    if "n" not in metrics:  # a summary, or a cell that was created and never filled in
        start_time = logged.info.start_time
        end_time = logged.info.end_time or start_time
        seconds = (end_time - start_time) / 1000
        return Run(tags={}, metrics=points(metrics), status=logged.info.status, seconds=seconds)

    trial_count = int(metrics["n"])
    status, note = _status_and_reason(trial_count, logged_problems(logged).values())
    seconds_per_trial = with_tuning(
        metrics.get("fit_seconds_mean", 0),
        tuning_seconds=metrics.get("tuning_seconds_mean", 0),
        protocol=logged.data.tags.get("protocol", ""),
    )
    return Run(
        tags={"note": note},
        metrics=points(metrics),
        status=status,
        seconds=trial_count * seconds_per_trial,
    )


def logged_problems(logged: Any) -> dict[int, str]:
    """Read a cell's tag ``problems`` entry by entry, since long JSON is cut short in a tag."""
    entries = re.findall(r'"(\d+)": ("(?:[^"\\]|\\.)*")', logged.data.tags.get("problems", ""))
    return {int(seed): json.loads(problem) for seed, problem in entries}


def _status_and_reason(finished_count: int, problems: Collection[str]) -> tuple[str, str]:
    """Return MLflow's status for these trials, and why if it is not FINISHED."""
    total = finished_count + len(problems)
    failures = [problem for problem in problems if problem.startswith(FAILED)]
    if failures:
        causes = dict.fromkeys(failure.removeprefix(FAILED) for failure in failures)
        return "FAILED", f"{len(failures)} of {total} failed: {'; '.join(causes)}"
    if problems:
        return "SCHEDULED", f"{len(problems)} of {total} not run"
    return "FINISHED", ""


def training_seconds(record: Record) -> float:
    return with_tuning(
        record.times.get("fit_seconds", 0),
        tuning_seconds=record.times.get("tuning_seconds", 0),
        protocol=record.cell.setup.protocol,
    )


def _start(record: Record) -> float:
    return record.finished_at - training_seconds(record)
