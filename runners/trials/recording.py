"""Describe a finished fit as a record and its arrays."""

import json
import math
import platform
import time
from typing import Any

from ... import __version__
from ...metrics import score_all
from .. import environment
from ..records.specs import Cell
from ..records.store import Record
from .trial import Outcome


def record_of(
    outcome: Outcome, cell: Cell, seed: int, key: str, experiment: str
) -> tuple[Record, dict[str, Any]]:
    fit, tuning = outcome.fit, outcome.tuning
    tuned = {"tuning_seconds": sum(s["seconds"] for s in tuning["candidates"])} if tuning else {}
    predictions = outcome.arrays["predictions"]
    params = fit.estimator.get_params(deep=False)
    params.pop("column_types", None)  # the harness's own, and as long as the table is wide
    record = Record(
        key=key,
        seed=seed,
        experiment=experiment,
        cell=cell.model_copy(update={"seeds": ()}),
        metrics=score_all(outcome.arrays["y_true"], predictions),
        times=outcome.times | tuned,
        train_rows=len(fit.X),
        test_rows=len(predictions),
        timed_out=fit.bag.timed_out,
        params=json.loads(json.dumps(params, default=repr), parse_constant=str),
        history=_history(fit.estimator),
        diagnostics=outcome.diagnostics,
        tuning=tuning,
        warnings=sorted(fit.warnings),
        runtime={
            **environment.hardware(),
            "device": "cpu",
            **getattr(fit.estimator, "runtime_", {}),
            "python": platform.python_version(),
            "tabtranselu": __version__,
            "git_commit": environment.git_commit(),
        },
        finished_at=time.time(),
    )
    return record, outcome.arrays


def _history(estimator: Any) -> list[dict[str, float]]:
    if hasattr(estimator, "loss_curve_"):  # scikit-learn's networks
        history = [{"epoch": i, "train_loss": v} for i, v in enumerate(estimator.loss_curve_, 1)]
    else:
        history = getattr(estimator, "history_", [])
    if not (
        isinstance(history, list) and all(isinstance(e, dict) and "epoch" in e for e in history)
    ):
        return []
    return [
        {k: float(v) for k, v in entry.items() if isinstance(v, int | float) and math.isfinite(v)}
        for entry in history
    ]
