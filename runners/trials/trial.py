"""Run one trial and describe it as a record."""

import json
import math
import platform
import time
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__
from .. import environment
from ..data.dataset import Dataset
from ..data.splits import split_rows
from ..records.metrics import score
from ..records.specs import Cell
from ..records.store import Record
from .fitting import fit_and_predict


def split_of(cell: Cell, dataset: Dataset, seed: int) -> tuple[np.ndarray, np.ndarray]:
    column = dataset.table[cell.split.column] if cell.split.column else None
    return split_rows(cell.split.kind, cell.split.test_size, seed, dataset.y, column)


def run_trial(
    cell: Cell, seed: int, key: str, dataset: Dataset, experiment: str, study: Path | None
) -> tuple[Record, dict[str, Any]]:
    """The record and its arrays. ``study`` is where tuning keeps its progress."""
    train, test = split_of(cell, dataset, seed)
    X, y, classes = dataset.X.iloc[train], dataset.y[train], len(dataset.classes)
    setup, tuning, times = cell.setup.model_dump(), None, {}
    if cell.setup.tune:
        from .tuning import tune

        column = dataset.table[cell.split.column].iloc[train] if cell.split.column else None
        inner = split_rows(cell.split.kind, cell.split.test_size, seed, y, column)
        tuning = tune(setup, seed, X, y, classes, inner, study)
        setup["estimator"] |= tuning["best"]
        times["tuning_seconds"] = sum(step["seconds"] for step in tuning["candidates"])
    fit = fit_and_predict(setup, seed, X, y, dataset.X.iloc[test], classes)
    diagnostics, arrays = _inspect(fit.estimator, X)
    record = Record(
        key=key,
        seed=seed,
        experiment=experiment,
        cell=cell.model_copy(update={"seeds": ()}),
        metrics=score(dataset.y[test], fit.predictions),
        times=fit.times | times,
        train_rows=len(train),
        test_rows=len(test),
        params=json.loads(
            json.dumps(fit.estimator.get_params(deep=False), default=repr), parse_constant=str
        ),
        history=_history(fit.estimator),
        diagnostics=diagnostics,
        tuning=tuning,
        warnings=fit.warnings,
        runtime={
            **environment.hardware(),
            **getattr(fit.estimator, "runtime_", {}),
            "python": platform.python_version(),
            "tabtranselu": __version__,
            "git_commit": environment.git_commit(),
        },
        finished_at=time.time(),
    )
    predictions = {"test_rows": test, "y_true": dataset.y[test], "predictions": fit.predictions}
    return record, predictions | arrays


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


def _inspect(estimator: Any, X: Any) -> tuple[dict[str, float], dict[str, Any]]:
    """What a model can tell about itself, if it has the methods: unit activity and embeddings."""
    diagnostics, arrays = {}, {}
    if hasattr(estimator, "unit_activity") and hasattr(estimator, "network_"):
        diagnostics = estimator.unit_activity(X.iloc[:: max(1, len(X) // 2_048)])
        for name, frame in estimator.all_embeddings().items():
            if len(frame) <= 100:
                arrays[f"embeddings/{name}"] = frame.to_numpy(np.float32)
                arrays[f"labels/{name}"] = frame.index.to_numpy(str)
    return diagnostics, arrays
