"""Describe the MLflow run of a fitted model: its parameters, scores and learning curves."""

import time
import uuid
from typing import Any

import numpy as np

from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...errors import InputError
from ...metrics import score_all
from ...table import target
from .writing import Run, curves


def model_run(
    predictor: Predictor,
    name: str,
    *,
    y: Any = None,
    out_of_fold: Any = None,
    weights: Any = None,
    seconds: float = 0.0,
    params: dict[str, Any] | None = None,
) -> Run:
    """Return the run that ``serving.log_model`` writes. That function describes the arguments."""
    model = predictor.model
    # Only our own estimators have these attributes, and a saved one keeps no predictions.
    history = getattr(model, "history_", [])
    runtime = getattr(model, "runtime_", {})
    if out_of_fold is None:
        out_of_fold = getattr(model, "oof_predictions_", None)

    metrics: dict[str, float] = {}
    if y is not None and out_of_fold is not None:
        metrics = _out_of_fold_scores(y, out_of_fold, weights=weights, classes=predictor.classes)
    for metric, score in predictor.expected.items():
        metrics[f"expected_{metric}"] = score
    if isinstance(model, Model):
        metrics["epochs_run"] = len(history)

    all_params = _model_params(predictor) | (params or {})
    return Run(
        identity=uuid.uuid4().hex,
        name=name,
        tags={"kind": "model", **runtime},
        params={key: value for key, value in all_params.items() if value is not None},
        metrics=[(key, value, 0) for key, value in metrics.items()] + curves(history),
        seconds=seconds,
        start=time.time() - seconds,
    )


def _model_params(predictor: Predictor) -> dict[str, Any]:
    params: dict[str, Any] = {}
    if predictor.threshold is not None:
        params["threshold"] = predictor.threshold.goal
    if isinstance(predictor.model, Model):
        params |= predictor.model.recipe_.params()
        params["random_state"] = predictor.model.random_state
    return params


def _out_of_fold_scores(
    y: Any, predictions: np.ndarray, *, weights: Any, classes: np.ndarray | None
) -> dict[str, float]:
    """Score the rows that some member held out. The predictions of all other rows are NaN.

    Early stopping was decided on the same rows, so these scores are a little optimistic.
    """
    y = np.asarray(y)
    if len(y) != len(predictions):
        raise InputError(f"y has {len(y)} rows, and `oof_predictions_` has {len(predictions)}.")
    is_held_out = np.isfinite(predictions.reshape(len(y), -1)).all(axis=1)
    if weights is not None:
        weights = _checked_weights(weights, len(y))[is_held_out]
    if not is_held_out.any():
        return {}

    if classes is None:
        truth = target.as_numbers(y[is_held_out])
    else:
        truth = target.codes_among(classes, y[is_held_out])
    scores = score_all(truth, predictions[is_held_out], weights=weights)
    scores["rows"] = float(is_held_out.sum())
    return {f"oof_{name}": score for name, score in scores.items()}


def _checked_weights(weights: Any, row_count: int) -> np.ndarray:
    weights = np.asarray(weights, dtype=np.float64)
    if weights.shape != (row_count,):
        raise InputError(f"y has {row_count} rows, and weights has the shape {weights.shape}.")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError("Every weight must be a finite number, 0 or more.")
    return weights
