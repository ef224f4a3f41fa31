"""Make an MLflow run hold what it should, by sending only what differs. A repeat changes nothing.

Throughout this folder, ``run`` is a ``Run``, which says what a run should hold, and ``logged`` is
MLflow's own object, which says what it holds now.
"""

import hashlib
import json
import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..records import migrations

PARENT_TAG = "mlflow.parentRunId"
DESCRIPTION_TAG = "mlflow.note.content"
_NAME_TAG = "mlflow.runName"  # setting it renames the run

# MLflow's limits on the length of a text.
_NAME_LENGTH = 250
_KEY_LENGTH = 200
_PARAM_LENGTH = 6000
_TAG_LENGTH = 5000
# A request may have 1,000 entries. These leave room for the tags.
_METRICS_PER_REQUEST = 800
_PARAMS_PER_REQUEST = 100

# A run's tag that has a digest of each other tag as we last wrote it. It shows up a user's edits.
_WRITTEN_TAG = "tabtranselu.written"
# The tracker finds and orders runs by these tags, so a user's edit to one is set back.
_BOOKKEEPING_TAGS = {"kind", "identity", "latest", "row", "children", "files", "page", PARENT_TAG}
# The dashboard invites users to write these, so one that we did not write is theirs.
_USERS_TAGS = {"note", DESCRIPTION_TAG, _NAME_TAG}


class Point(NamedTuple):
    """One value of a metric. A curve has a point for each step."""

    name: str
    value: float
    step: int = 0


@dataclass(frozen=True, kw_only=True)
class Run:
    """What an MLflow run should hold.

    Attributes
    ----------
    identity : str
        What the run stands for. No second run is created with the same identity.
    name : str
        It replaces the logged name, unless it is empty or a user has renamed the run.
    tags : dict
        A tag whose text is empty is removed.
    params, metrics, status
        As in MLflow.
    seconds : float
        The training time, which MLflow shows as the duration.
    start : float
        When training began, in seconds since the epoch.
    retractable : frozenset of str
        Metrics that are set to NaN if they were logged before and are not in ``metrics``.
    """

    identity: str = ""
    name: str = ""
    tags: dict[str, str]
    params: dict[str, Any] = field(default_factory=dict)
    metrics: list[Point] = field(default_factory=list)
    status: str = "FINISHED"
    seconds: float = 0.0
    start: float = field(default_factory=time.time)
    retractable: frozenset[str] = frozenset()

    @property
    def key(self) -> str:
        """The run's tag ``identity``, which is short enough and safe to search by."""
        return digest(self.identity)

    def with_tags(self, **tags: str) -> "Run":
        return replace(self, tags=self.tags | tags)


def points(metrics: dict[str, Any]) -> list[Point]:
    """Return a point for each metric that has a value."""
    return [Point(name, value) for name, value in metrics.items() if value is not None]


def curves(history: list[dict[str, float]]) -> list[Point]:
    """Return a model's learning curves, with the epoch as the step."""
    curve_points = []
    for entry in history:
        epoch = int(entry["epoch"])
        for name, value in entry.items():
            if name != "epoch":
                curve_points.append(Point(name, value, step=epoch))
    return curve_points


def without_none(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def safe_key(name: str) -> str:
    """Return the name in a form that MLflow accepts for a metric or a parameter."""
    return re.sub(r"[^\w. -]", "_", name, flags=re.ASCII)[:_KEY_LENGTH]


def is_deleted(logged: Any) -> bool:
    return logged.info.lifecycle_stage == "deleted"


def create(client: Any, experiment_id: str, run: Run) -> Any:
    """Create the run with only its name and the tags that find it again. ``update`` fills it in."""
    name = run.name[:_NAME_LENGTH]
    tags = {"kind": run.tags["kind"], "identity": run.key}
    tags[_WRITTEN_TAG] = json.dumps({_NAME_TAG: _tag_digest(name)})
    if PARENT_TAG in run.tags:
        tags[PARENT_TAG] = run.tags[PARENT_TAG]
    start_time = int(run.start * 1000)
    return client.create_run(experiment_id, start_time=start_time, tags=tags, run_name=name)


def update(client: Any, logged: Any, run: Run) -> None:
    """Send MLflow whatever ``run`` has that ``logged`` lacks.

    What a user has done to the run stands: its deletion, its name, and their tags and metrics.
    The tags are sent last, so a logged tag shows that the metrics and parameters have arrived.
    """
    from mlflow.entities import RunTag

    if is_deleted(logged):
        return
    run_id = logged.info.run_id
    metrics = _new_metrics(logged, run)
    params = _new_params(logged, run)
    while len(metrics) > _METRICS_PER_REQUEST or len(params) > _PARAMS_PER_REQUEST:
        client.log_batch(
            run_id, metrics=metrics[:_METRICS_PER_REQUEST], params=params[:_PARAMS_PER_REQUEST]
        )
        metrics = metrics[_METRICS_PER_REQUEST:]
        params = params[_PARAMS_PER_REQUEST:]

    texts = dict(run.tags)
    if run.name:
        texts[_NAME_TAG] = run.name[:_NAME_LENGTH]
    tags = []
    for name, text in _changed_tags(logged.data.tags, texts).items():
        if text:
            tags.append(RunTag(name, text))
        else:
            client.delete_tag(run_id, name)
    if metrics or params or tags:
        client.log_batch(run_id, metrics=metrics, params=params, tags=tags)

    # The start cannot be changed, so the end is placed to give the right duration.
    end_time = logged.info.start_time + round(run.seconds * 1000)
    if logged.info.status != run.status or logged.info.end_time != end_time:
        client.set_terminated(run_id, status=run.status, end_time=end_time)


def _new_params(logged: Any, run: Run) -> list[Any]:
    """Return the parameters that are not logged yet. MLflow never lets a logged one change."""
    from mlflow.entities import Param

    texts = {safe_key(name): str(value)[:_PARAM_LENGTH] for name, value in run.params.items()}
    return [Param(name, text) for name, text in texts.items() if name not in logged.data.params]


def _new_metrics(logged: Any, run: Run) -> list[Any]:
    """Return every point of each metric whose last value differs from the logged one."""
    from mlflow.entities import Metric

    logged_values = logged.data.metrics
    all_points = [point._replace(name=safe_key(point.name)) for point in run.metrics]
    last_values = {point.name: point.value for point in all_points}
    new_points = []
    for point in all_points:
        if logged_values.get(point.name) != last_values[point.name]:
            new_points.append(point)

    # A metric cannot be deleted, so one that no longer applies is set to NaN.
    for name in sorted(map(safe_key, run.retractable)):
        has_value = not math.isnan(logged_values.get(name, math.nan))
        if has_value and name not in last_values:
            new_points.append(Point(name, math.nan))

    # MLflow drops a point that it already has with the same timestamp, so the run's start keeps a
    # repeated curve from doubling. It shows the newest value, so a correction needs a later time.
    now = int(time.time() * 1000)
    metrics = []
    for point in new_points:
        timestamp = logged.info.start_time
        if point.step == 0 and point.name in logged_values:
            timestamp = now
        metrics.append(Metric(point.name, point.value, timestamp=timestamp, step=point.step))
    return metrics


def _changed_tags(logged_tags: dict[str, str], tags: dict[str, str]) -> dict[str, str]:
    """Return the tags to set or, where the text is empty, to remove. Users' edits are left."""
    digests = _written_digests(logged_tags)
    new_tags = {}
    for name, whole_text in tags.items():
        text = whole_text[:_TAG_LENGTH]
        if text != logged_tags.get(name, "") and _is_edited(name, logged_tags, digests):
            continue
        new_tags[name] = text
        if text and name not in _BOOKKEEPING_TAGS:
            digests[name] = _tag_digest(text)
        else:
            digests.pop(name, None)
    new_tags[_WRITTEN_TAG] = json.dumps(digests, sort_keys=True)
    return {name: text for name, text in new_tags.items() if text != logged_tags.get(name, "")}


def _written_digests(logged_tags: dict[str, str]) -> dict[str, str]:
    """Return a digest of each tag as we last wrote it."""
    our_tags = migrations.mlflow_tags_written(logged_tags)
    digests = {name: _tag_digest(text) for name, text in our_tags.items()}
    with suppress(KeyError, ValueError, TypeError):
        digests |= json.loads(logged_tags[_WRITTEN_TAG])
    return digests


def _is_edited(name: str, logged_tags: dict[str, str], digests: dict[str, str]) -> bool:
    """Tell whether a user has changed or removed a tag of ours, or has written their own text."""
    if name in _BOOKKEEPING_TAGS:
        return False
    if name in digests:
        return digests[name] != _tag_digest(logged_tags.get(name, ""))
    return name in _USERS_TAGS and name in logged_tags


def _tag_digest(text: str) -> str:
    return digest(text)[:6]
