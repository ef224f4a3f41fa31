"""A trial's key, ``<config>-<code>-<seed>``, covers all that can change its predictions.

Scores have a key of their own, ``scoring_key``, because they can be computed again from the stored
predictions.
"""

import functools
import hashlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from ... import metrics
from .code import Reach, reach
from .definitions import PACKAGE, metric_entry
from .specs import Cell, Code, Experiment, Setup

# The harness's code that every trial depends on. A tuned trial also depends on `_TUNING`.
_HARNESS = {
    f"{PACKAGE}.runners.trials.trial.run_trial",
    f"{PACKAGE}.runners.data.dataset.Dataset",
    # Copies of a row decide the split, and a table's fingerprint does not cover them.
    f"{PACKAGE}.runners.data.splits.with_copies_found",
}
_TUNING = f"{PACKAGE}.runners.trials.tuning.tune"
_METRICS = f"{PACKAGE}.metrics"
# In a config as JSON, the module before the name of a class of ours.
_MODULE_OF_OUR_CLASS = re.compile(rf'(?<="_target_": "){PACKAGE}(\.[a-z_\d]+)*\.(?=[A-Z])')


def _digest(text: str, *, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def computed_id(cell: Cell) -> str:
    """Return the key without its seed."""
    split = cell.split.model_dump(mode="json", exclude_defaults=True)
    setup = cell.setup.model_dump(mode="json", exclude_defaults=True)
    config = json.dumps([cell.data.fingerprint, split, setup], sort_keys=True)
    config = _MODULE_OF_OUR_CLASS.sub("", config)  # a class of ours is the same class in any file
    code = json.dumps([cell.code.source, cell.code.libraries, cell.code.device], sort_keys=True)
    return f"{_digest(config, length=16)}-{_digest(code, length=12)}"


def keyed(cell: Cell) -> Cell:
    """Return the cell with its ``id`` filled in."""
    return cell.model_copy(update={"id": computed_id(cell)})


def trial_keys(cell: Cell) -> dict[int, str]:
    """Return the key of each of the cell's trials, by seed."""
    return {seed: f"{cell.id}-{seed}" for seed in cell.seeds}


def experiment_keys(*experiments: Experiment) -> set[str]:
    """Return the keys of all trials of these experiments."""
    all_keys: set[str] = set()
    for experiment in experiments:
        for cell in experiment.cells:
            all_keys.update(trial_keys(cell).values())
    return all_keys


def model_reach(*configs: Any) -> Reach:
    """Return the code and the libraries that the classes in these configs use."""
    return reach(frozenset(_targets(list(configs))))


def current_code(setup: Setup, device: str = "cpu") -> Code:
    """Describe the code that would run this setup now.

    ``device`` counts only for a model that runs on torch and leaves the choice of device open.
    """
    model_roots = set(_targets([setup.estimator, setup.input]))
    if setup.stopping:
        model_roots.add(setup.stopping)
    roots = model_roots | _HARNESS | _metric_roots(_steering_metrics(setup, model_roots))
    if setup.tune:
        roots.add(_TUNING)
    reached = reach(frozenset(roots))

    libraries = dict(sorted(reached.libraries.items()))
    if reached.compiled and os.environ.get("TABTRANSELU_KERNELS") == "torch":
        libraries["kernels"] = "torch"

    models_device = str(setup.estimator.get("device", "auto"))
    if models_device != "auto":
        device = models_device
    elif "torch" not in libraries:
        device = "cpu"
    kind_of_device = device.partition(":")[0]
    return Code(source=reached.digest, libraries=libraries, device=kind_of_device)


def _steering_metrics(setup: Setup, model_roots: set[str]) -> set[str]:
    """Return the metrics that can change the trial's predictions, by stopping or tuning it."""
    names = {str(name) for name in (setup.stop_on, setup.estimator.get("stop_on")) if name}
    unkeyed = reach(frozenset(model_roots)).unkeyed
    if setup.is_object and f"{_METRICS}.get" in unkeyed:
        return set(metrics.choices())  # its own ``stop_on`` is hidden in its pickle
    stops_on_usual_loss = f"{_METRICS}.usual_loss" in unkeyed
    # The usual loss also stands in for a metric that the validation rows do not define.
    if names or stops_on_usual_loss or setup.tune:
        names.add(metrics.usual_loss("classification").name)
        names.add(metrics.usual_loss("regression").name)
    return names


def _metric_roots(names: set[str]) -> set[str]:
    roots = set()
    for name in names:
        if name.startswith("pinball_"):  # one function makes the metric of each level
            roots.add(f"{_METRICS}.pinball")
        else:
            roots.add(f"{_METRICS}.{metric_entry(name)}")
    return roots


def today(cell: Cell) -> Cell:
    """Return the cell as the present code and libraries would run it."""
    code = current_code(cell.setup, cell.code.device)
    return keyed(cell.model_copy(update={"code": code}))


@functools.cache
def scoring_key() -> str:
    """Return the key of the code that turns predictions into scores."""
    roots = {f"{_METRICS}.score_all"} | _metric_roots(set(metrics.names()))
    reached = reach(frozenset(roots))
    return _digest(json.dumps([reached.digest, reached.libraries], sort_keys=True), length=12)


def _targets(config: Any) -> Iterator[str]:
    """Yield the dotted name of every class that a config builds, at any depth."""
    if isinstance(config, dict):
        if "_target_" in config:
            yield str(config["_target_"])
        config = list(config.values())
    if isinstance(config, list):
        for value in config:
            yield from _targets(value)
