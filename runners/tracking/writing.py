"""Make an MLflow run hold what it should, sending only what differs. A repeat changes nothing."""

import hashlib
import math
import re
import time
from dataclasses import dataclass, field
from typing import Any

_METRICS, _PARAMS = 800, 100  # in one request; with the tags, under MLflow's 1,000 entries


@dataclass(frozen=True)
class Run:
    identity: str  # the same run is never made twice
    name: str
    tags: dict[str, str]  # an empty one is removed
    params: dict[str, Any] = field(default_factory=dict)
    metrics: list[tuple[str, float, int]] = field(default_factory=list)  # name, value, step
    status: str = "FINISHED"
    seconds: float = 0.0  # of training, which MLflow shows as the duration
    start: float = field(default_factory=time.time)

    @property
    def key(self) -> str:
        return digest(self.identity)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def safe_key(name: str) -> str:
    return re.sub(r"[^\w. -]", "_", name, flags=re.ASCII)[:200]


def create(client: Any, experiment: str, run: Run) -> Any:
    """An empty run that a later command can find, should this one get no further."""
    tags = {k: v for k, v in run.tags.items() if k in ("kind", "mlflow.parentRunId")}
    tags["identity"] = run.key
    return client.create_run(experiment, int(run.start * 1000), tags, run.name[:250])


def update(client: Any, old: Any, run: Run) -> None:
    """The tags go last, so a tag vouches for the metrics and parameters."""
    from mlflow.entities import Param, RunTag

    run_id, metrics = old.info.run_id, _new_metrics(old, run)
    named = {safe_key(name): str(value)[:6000] for name, value in run.params.items()}
    params = [Param(k, v) for k, v in named.items() if k not in old.data.params]  # they are final
    texts = {name: text[:5000] for name, text in run.tags.items()}
    changed = {name: text for name, text in texts.items() if text != old.data.tags.get(name, "")}
    while len(metrics) > _METRICS or len(params) > _PARAMS:
        client.log_batch(run_id, metrics[:_METRICS], params[:_PARAMS])
        metrics, params = metrics[_METRICS:], params[_PARAMS:]
    for name in (name for name, text in changed.items() if not text):
        client.delete_tag(run_id, name)
    tags = [RunTag(name, text) for name, text in changed.items() if text]
    if metrics or params or tags:
        client.log_batch(run_id, metrics, params, tags)
    end = old.info.start_time + round(run.seconds * 1000)  # a start cannot be changed
    if (old.info.status, old.info.end_time) != (run.status, end):
        client.set_terminated(run_id, run.status, end)


def _new_metrics(old: Any, run: Run) -> list[Any]:
    from mlflow.entities import Metric

    held = old.data.metrics
    points = [(safe_key(name), value, step) for name, value, step in run.metrics]
    last = {name: value for name, value, _ in points}
    points = [point for point in points if held.get(point[0]) != last[point[0]]]
    # A metric cannot be deleted. Its history keeps the earlier value.
    points += [(k, math.nan, 0) for k, v in held.items() if k not in last and not math.isnan(v)]
    # MLflow shows a metric's newest value, and drops a point that it already has at that time.
    now, start = int(time.time() * 1000), old.info.start_time
    return [Metric(k, v, now if k in held and not step else start, step) for k, v, step in points]


def curves(history: list[dict[str, float]]) -> list[tuple[str, float, int]]:
    return [(k, v, int(one["epoch"])) for one in history for k, v in one.items() if k != "epoch"]
