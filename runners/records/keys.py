"""A trial's key: ``<config>-<code>-<seed>``, covering all that can change its predictions.

Scores have a key of their own, ``scoring_key``, since the stored predictions give them again.
"""

import functools
import hashlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from .code import PACKAGE, Reach, reach
from .specs import Cell, Code, Experiment, Setup

# The harness's own share in every result, and in a tuned one.
_HARNESS = [
    f"{PACKAGE}.runners.{name}" for name in ("trials.trial.run_trial", "data.dataset.Dataset")
]
_SCORING = f"{PACKAGE}.metrics.score_all"
_TUNING = [f"{PACKAGE}.runners.trials.tuning.tune", _SCORING]
_OWN_MODULE = re.compile(rf'(?<="_target_": "){PACKAGE}(\.[a-z_\d]+)*\.(?=[A-Z])')


def _digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def computed_id(cell: Cell) -> str:
    """The key without its seed."""
    parts = [own.model_dump(mode="json", exclude_defaults=True) for own in (cell.split, cell.setup)]
    config = json.dumps([cell.data.fingerprint, *parts], sort_keys=True)
    config = _OWN_MODULE.sub("", config)  # a class of ours is the same class in any file
    code = [cell.code.source, cell.code.libraries, cell.code.device]
    return f"{_digest(config, 16)}-{_digest(json.dumps(code, sort_keys=True), 12)}"


def keyed(cell: Cell) -> Cell:
    return cell.model_copy(update={"id": computed_id(cell)})


def trial_keys(cell: Cell) -> dict[int, str]:
    return {seed: f"{cell.id}-{seed}" for seed in cell.seeds}


def experiment_keys(*experiments: Experiment) -> set[str]:
    cells = (cell for experiment in experiments for cell in experiment.cells)
    return {key for cell in cells for key in trial_keys(cell).values()}


def model_reach(*configs: Any) -> Reach:
    return reach(frozenset(_targets(list(configs))))


def current_code(setup: Setup, device: str = "cpu") -> Code:
    """``device`` counts only for a model that runs on torch and leaves the choice open."""
    roots = {*_targets([setup.estimator, setup.input]), *_HARNESS, *(_TUNING if setup.tune else ())}
    if setup.stop_on or setup.estimator.get("stop_on"):
        roots.add(_SCORING)
    found = reach(frozenset(roots | ({setup.stopping} if setup.stopping else set())))
    libraries = dict(sorted(found.libraries.items()))
    if found.compiled and os.environ.get("TABTRANSELU_KERNELS") == "torch":
        libraries["kernels"] = "torch"
    own = str(setup.estimator.get("device", "auto"))
    device = own if own != "auto" else device if "torch" in libraries else "cpu"
    return Code(source=found.digest, libraries=libraries, device=device.partition(":")[0])


def today(cell: Cell) -> Cell:
    """The cell as the present code and libraries would run it."""
    return keyed(cell.model_copy(update={"code": current_code(cell.setup, cell.code.device)}))


@functools.cache
def scoring_key() -> str:
    found = reach(frozenset([_SCORING]))
    return _digest(json.dumps([found.digest, found.libraries], sort_keys=True), 12)


def _targets(config: Any) -> Iterator[str]:
    if isinstance(config, dict):
        if "_target_" in config:
            yield str(config["_target_"])
        config = list(config.values())
    if isinstance(config, list):
        for value in config:
            yield from _targets(value)
