"""What each MLflow run holds: a parent for a cell, a child for a trial, and one summary."""

import hashlib
import json
import re
import time
from dataclasses import dataclass, field
from typing import Any

from ..analysis.results import CellResult, Results
from ..records import keys
from ..records.store import Record

VIEW = "results"


@dataclass(frozen=True)
class Run:
    identity: str  # the same run is never made twice
    name: str
    tags: dict[str, str]
    params: dict[str, Any] = field(default_factory=dict)
    metrics: list[tuple[str, float, int]] = field(default_factory=list)  # name, value, step
    time: float = field(default_factory=time.time)

    @property
    def digest(self) -> str:
        content = json.dumps([self.tags, self.metrics], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]


def safe_key(name: str) -> str:
    return re.sub(r"[^\w. -]", "_", name, flags=re.ASCII)[:200]


def _tags(kind: str, result: CellResult) -> dict[str, str]:
    cell = result.cell
    labels = {"kind": kind, "dataset": cell.dataset, "model": cell.model}
    return labels | {"dataset_fingerprint": cell.data.fingerprint}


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
    tags = _tags("cell", result) | {"metric": result.metric, "verdict": result.verdict}
    tags |= {"seeds": str(list(result.values())), "problems": json.dumps(result.problems)}
    if results and result.values():
        metrics["rank"] = results.ranked(cell.dataset).index(result) + 1
        if results.lacks_seeds(result):
            tags["rank_rule"] = f"on its own {len(result.values())} seeds"
        if comparison := results.against_each.get(result):
            tags["difference"] = f"{results.against} minus {cell.model}"
            low, high = comparison.estimate.interval or (None, None)
            metrics |= {"difference": comparison.estimate.mean, "wins": comparison.wins}
            metrics |= {"difference_low": low, "difference_high": high}
            metrics |= {"p": comparison.estimate.p, "p_holm": comparison.p_holm}
    return Run(
        identity=json.dumps([keys.cell_id(cell), cell.dataset, cell.model]),
        name=f"{cell.dataset} / {cell.model}",
        tags=tags,
        params={"dataset": cell.dataset, "model": cell.model, **cell.setup.estimator},
        metrics=[(name, value, 0) for name, value in metrics.items() if value is not None],
    )


def trial_run(record: Record, result: CellResult, parent: str) -> Run:
    cell = result.cell
    metrics = [(k, v, 0) for k, v in (record.metrics | record.times | record.diagnostics).items()]
    for entry in record.history:
        metrics += [(k, v, int(entry["epoch"])) for k, v in entry.items() if k != "epoch"]
    for step, candidate in enumerate((record.tuning or {}).get("candidates", [])):
        if candidate["loss"] is not None:
            metrics.append(("tuning_validation_loss", candidate["loss"], step))
    tags = _tags("trial", result) | record.runtime | {"key": record.key}
    tags |= {f"version.{name}": version for name, version in cell.code.libraries.items()}
    tags |= {"mlflow.parentRunId": parent}
    tags |= {"mlflow.source.git.commit": record.runtime.get("git_commit", "")}
    split = {f"split.{name}": value for name, value in cell.split.model_dump().items()}
    labels = {"dataset": cell.dataset, "model": cell.model, "seed": record.seed}
    params = {name: value for name, value in record.params.items() if value is not None}
    name = f"{cell.dataset} / {cell.model} / seed {record.seed}"
    return Run(
        f"{parent} {record.key}", name, tags, params | split | labels, metrics, record.finished_at
    )


def view(results: Results) -> str:
    """The dashboard's state: a row a cell, best first. A browser test guards this format."""
    kinds = {(result.metric, result.sign) for result in results.cells}
    columns = ["tags.`dataset`", "tags.`model`", "metrics.`mean`", "metrics.`std`"]
    columns += ["tags.`verdict`"] + ["tags.`metric`", "metrics.`rank`"] * (len(kinds) > 1)
    if any(result.values() and results.lacks_seeds(result) for result in results.cells):
        columns += ["metrics.`rank`"] * (len(kinds) == 1) + ["tags.`rank_rule`"]
    return json.dumps(
        {
            "selectedColumns": columns,
            "orderByKey": "metrics.`mean`" if len(kinds) == 1 else "metrics.`rank`",
            "orderByAsc": len(kinds) != 1 or min(kinds)[1] < 0,
            "searchFilter": "tags.kind = 'cell'",
            "runListHidden": False,
        }
    )
