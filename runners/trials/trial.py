"""Run one trial: split, tune, fit and predict. All the code that this reaches is in its key."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...splits import Validation, inner_folds
from ..data.dataset import Dataset
from ..data.splits import rows_of, split_of
from ..data.tabarena_splits import bag_folds
from ..records.specs import Cell
from .fitting import Fit, Training, fit
from .limits import NO_LIMIT, HardLimit

_ACTIVITY_ROWS = 2_048
_MOST_EMBEDDINGS = 100  # of one column, to be stored


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a record is made from."""

    fit: Fit
    times: dict[str, float]
    tuning: dict[str, Any] | None
    diagnostics: dict[str, float]
    arrays: dict[str, np.ndarray]


def run_trial(
    cell: Cell,
    seed: int,
    dataset: Dataset,
    *,
    study: Path | None = None,
    device: str = "cpu",
    training_limit: HardLimit = NO_LIMIT,
    predicting_limit: HardLimit = NO_LIMIT,
) -> Outcome:
    """Train on the seed's training rows, and predict its test rows.

    ``study`` is the file in which tuning keeps its progress. The limits end this process.
    """
    rows = rows_of(dataset, cell.split)
    split = split_of(dataset, cell.split, seed)
    train = rows.take(split.train)
    test = rows.take(split.held_out)
    validation = inner_folds(train, seed)
    if cell.tabarena_table and cell.setup.protocol != "default":
        folds = bag_folds(train.target, stratify=bool(dataset.classes))
        validation = Validation.explicit(folds)
    training = Training(
        rows=train,
        class_count=len(dataset.classes),
        validation=validation,
        seed=seed,
        texts=dataset.texts,
        device=device,
    )

    tuning = None
    with training_limit.enforced():
        if cell.setup.tune:
            from .tuning import tune  # Optuna is optional

            fitted, tuning = tune(
                cell.setup, training, fraction=cell.split.test_size, progress_file=study
            )
        else:
            fitted = fit(cell.setup, training)
    with predicting_limit.enforced():
        predictions = fitted.predict(test.features)

    arrays = {
        "test_rows": split.held_out,
        "y_true": test.target,
        "predictions": predictions,
    }
    if test.weights is not None:
        arrays["test_weights"] = test.weights
    if test.groups is not None:
        arrays["test_groups"] = test.groups
    if test.copies is not None:
        arrays["test_copies"] = test.copies
    if test.times is not None:
        arrays["test_times"] = test.times
    if fitted.bag.out_of_fold is not None:
        arrays["train_rows"] = split.train
        arrays["y_train"] = train.target
        arrays["out_of_fold"] = fitted.bag.out_of_fold
        if train.weights is not None:
            arrays["train_weights"] = train.weights

    diagnostics = {}
    if _can_inspect(fitted):
        diagnostics = _unit_activity(fitted)
        arrays |= _embeddings(fitted.estimator)
    return Outcome(
        fit=fitted,
        times=fitted.monitor.times,
        tuning=tuning,
        diagnostics=diagnostics,
        arrays=arrays,
    )


def _can_inspect(fitted: Fit) -> bool:
    """Whether it is a network that reads the table itself, and can tell about its units."""
    estimator = fitted.estimator
    has_methods = hasattr(estimator, "unit_activity") and hasattr(estimator, "network_")
    return has_methods and fitted.encoder is None


def _unit_activity(fitted: Fit) -> dict[str, float]:
    step = max(1, len(fitted.features) // _ACTIVITY_ROWS)
    with warnings.catch_warnings(action="ignore"):  # a sample may look unlike the training rows
        return fitted.estimator.unit_activity(fitted.features.iloc[::step])


def _embeddings(estimator: Any) -> dict[str, np.ndarray]:
    arrays = {}
    for name, frame in estimator.all_embeddings().items():
        if len(frame) <= _MOST_EMBEDDINGS:
            arrays[f"embeddings/{name}"] = frame.to_numpy(np.float32)
            arrays[f"labels/{name}"] = frame.index.to_numpy(str)
    return arrays
