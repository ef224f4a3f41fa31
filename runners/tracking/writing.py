"""Make an MLflow run hold what it should, sending only what differs. A repeat changes nothing."""

import hashlib
import json
import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

_METRICS, _PARAMS = 800, 100  # in one request; with the tags, under MLflow's 1,000 entries
_WRITTEN = "tabtranselu.written"  # a run's tag: a digest of each tag as it was last written here
# The tracker finds and orders runs by these, so an edit to one does not stand.
_BOOKKEEPING = {"kind", "identity", "latest", "row", "children", "files", "mlflow.parentRunId"}
# The notes that the tracker writes, for a run whose `_WRITTEN` lacks its note.
_STANDING = r"(best|as good|cannot tell|worse)"
_FAILED = r"failed: .*"
_SOME_TRIALS_LACKING = rf"\d+ of \d+ (not run|{_FAILED})"
_OTHER_SEEDS = r"on its own \d+ seeds"
_REASON = rf"({_SOME_TRIALS_LACKING}|{_OTHER_SEEDS}|{_FAILED}|not run)"
_NOTE = re.compile(rf"{_STANDING}(; {_REASON})?|{_REASON}|the report|stopped by the time limit")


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
    retractable: frozenset[str] = frozenset()  # metrics that it may have had, and have no more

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
    """The tags go last, so a tag vouches for the metrics and parameters.

    What a user has done to the run stands: its deletion, its name, and their tags and metrics.
    """
    from mlflow.entities import Param, RunTag

    if is_deleted(old):
        return
    run_id, metrics = old.info.run_id, _new_metrics(old, run)
    named = {safe_key(name): str(value)[:6000] for name, value in run.params.items()}
    params = [Param(k, v) for k, v in named.items() if k not in old.data.params]  # they are final
    changed = _changed_tags(old.data.tags, run)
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


def is_deleted(old: Any) -> bool:
    return old.info.lifecycle_stage == "deleted"


def _short_digest(text: str) -> str:
    return digest(text)[:6]


def _is_edited(name: str, held: dict[str, str], written: dict[str, str]) -> bool:
    """Whether a user has set, changed or removed this tag since it was last written here."""
    if name in _BOOKKEEPING:
        return False
    if name in written:
        return written[name] != _short_digest(held.get(name, ""))
    return name == "note" and name in held and not _NOTE.fullmatch(held[name])


def _changed_tags(held: dict[str, str], run: Run) -> dict[str, str]:
    """Those to set or, with an empty text, to remove."""
    written = {}
    with suppress(ValueError, TypeError):
        written = dict(json.loads(held.get(_WRITTEN, "{}")))
    wanted = {}
    for name, text in run.tags.items():
        if text[:5000] == held.get(name, "") or not _is_edited(name, held, written):
            wanted[name] = text[:5000]
            written.pop(name, None)
            if text and name not in _BOOKKEEPING:
                written[name] = _short_digest(text[:5000])
    wanted[_WRITTEN] = json.dumps(written, sort_keys=True)
    return {name: text for name, text in wanted.items() if text != held.get(name, "")}


def _new_metrics(old: Any, run: Run) -> list[Any]:
    from mlflow.entities import Metric

    held = old.data.metrics
    points = [(safe_key(name), value, step) for name, value, step in run.metrics]
    last = {name: value for name, value, _ in points}
    points = [point for point in points if held.get(point[0]) != last[point[0]]]
    # A metric cannot be deleted. Its history keeps the earlier value.
    retracted = sorted((run.retractable & set(held)) - set(last))
    points += [(name, math.nan, 0) for name in retracted if not math.isnan(held[name])]
    # MLflow shows a metric's newest value, and drops a point that it already has at that time.
    now, start = int(time.time() * 1000), old.info.start_time
    return [Metric(k, v, now if k in held and not step else start, step) for k, v, step in points]


def curves(history: list[dict[str, float]]) -> list[tuple[str, float, int]]:
    return [(k, v, int(one["epoch"])) for one in history for k, v in one.items() if k != "epoch"]
