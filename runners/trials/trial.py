"""Run one trial: split, tune, fit and predict. All that this reaches is in the trial's key."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.splits import inner_folds, split_of
from ..records.specs import Cell
from .fitting import Fit, Training, fit


@dataclass(frozen=True)
class Outcome:
    fit: Fit
    times: dict[str, float]
    tuning: dict[str, Any] | None
    diagnostics: dict[str, float]
    arrays: dict[str, np.ndarray]


def run_trial(
    cell: Cell, seed: int, dataset: Dataset, study: Path | None = None, device: str = "cpu"
) -> Outcome:
    """``study`` is where tuning keeps its progress."""
    train, test = split_of(dataset, cell.split, seed)
    folds, classes = inner_folds(dataset, cell.split, seed), len(dataset.classes)
    whole = Training(dataset.X, dataset.y, classes, folds, seed, dataset.texts, device)
    setup, training, tuning = cell.setup.model_dump(), whole.take(train), None
    if cell.setup.tune:
        from .tuning import tune

        fitted, tuning = tune(setup, training, cell.split.test_size, study)
    else:
        fitted = fit(setup, training)
    predictions, times = fitted.predict(dataset.X.iloc[test])
    diagnostics, arrays = ({}, {}) if setup["input"] else _inspect(fitted.estimator, fitted.X)
    arrays |= {"test_rows": test, "y_true": dataset.y[test], "predictions": predictions}
    if (out_of_fold := fitted.bag.out_of_fold) is not None:
        arrays |= {"train_rows": train, "y_train": training.y, "out_of_fold": out_of_fold}
    return Outcome(fitted, times, tuning, diagnostics, arrays)


def _inspect(estimator: Any, X: Any) -> tuple[dict[str, float], dict[str, Any]]:
    """What a model can tell about itself, if it has the methods: unit activity and embeddings."""
    diagnostics, arrays = {}, {}
    if hasattr(estimator, "unit_activity") and hasattr(estimator, "network_"):
        with warnings.catch_warnings(action="ignore"):  # the gate's doubts about a sample
            diagnostics = estimator.unit_activity(X.iloc[:: max(1, len(X) // 2_048)])
        for name, frame in estimator.all_embeddings().items():
            if len(frame) <= 100:
                arrays[f"embeddings/{name}"] = frame.to_numpy(np.float32)
                arrays[f"labels/{name}"] = frame.index.to_numpy(str)
    return diagnostics, arrays
