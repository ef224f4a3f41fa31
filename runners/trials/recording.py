"""Describe a finished trial as a record."""

import hashlib
import json
import math
import platform
import time
from typing import Any

import numpy as np

from ... import __version__
from .. import environment
from ..records.specs import Cell
from ..records.store import Record, scores_of
from .trial import Outcome


def record_of(outcome: Outcome, cell: Cell, *, seed: int, key: str, experiment: str) -> Record:
    """Return the record to store with ``outcome.arrays``."""
    fit = outcome.fit
    times = dict(outcome.times)
    if outcome.tuning:
        candidates = outcome.tuning["candidates"]
        times["tuning_seconds"] = sum(candidate["seconds"] for candidate in candidates)
    return Record(
        key=key,
        seed=seed,
        experiment=experiment,
        cell=cell.model_copy(update={"seeds": ()}),
        metrics=scores_of(outcome.arrays),
        times=times,
        train_rows=len(fit.features),
        test_rows=len(outcome.arrays["predictions"]),
        timed_out=fit.bag.timed_out,
        params=_params(fit.estimator),
        history=_history(fit.estimator),
        diagnostics=outcome.diagnostics,
        tuning=outcome.tuning,
        warnings=sorted(fit.monitor.warnings),
        runtime=_runtime(fit.estimator),
        predictions_digest=_digest(outcome.arrays["predictions"]),
        finished_at=time.time(),
    )


def _digest(predictions: np.ndarray) -> str:
    return hashlib.sha256(predictions.astype("<f8").tobytes()).hexdigest()[:16]


def _params(estimator: Any) -> dict[str, Any]:
    """Return the estimator's parameters. Those that JSON cannot hold, such as NaN, become text."""
    params = estimator.get_params(deep=False)
    params.pop("column_types", None)  # the harness sets it, and it is as long as the table is wide
    return json.loads(json.dumps(params, default=repr), parse_constant=str)


def _runtime(estimator: Any) -> dict[str, str]:
    return {
        **environment.hardware(),
        "blas": environment.blas_kernel(),
        "device": "cpu",
        "reproducible": "no",  # unless the model says that our engine has trained it
        **getattr(estimator, "runtime_", {}),
        "python": platform.python_version(),
        "tabtranselu": __version__,
        "git_commit": environment.git_commit(),
    }


def _history(estimator: Any) -> list[dict[str, float]]:
    """Return the figures of each epoch, if the estimator keeps them in a form that we know."""
    history = getattr(estimator, "history_", [])
    if hasattr(estimator, "loss_curve_"):  # scikit-learn's networks
        losses = enumerate(estimator.loss_curve_, start=1)
        history = [{"epoch": epoch, "train_loss": loss} for epoch, loss in losses]
    if not isinstance(history, list):
        return []
    if not all(isinstance(entry, dict) and "epoch" in entry for entry in history):
        return []
    return [_finite_numbers(entry) for entry in history]


def _finite_numbers(entry: dict[str, Any]) -> dict[str, float]:
    numbers = {}
    for name, value in entry.items():
        if isinstance(value, int | float) and math.isfinite(value):
            numbers[name] = float(value)
    return numbers
