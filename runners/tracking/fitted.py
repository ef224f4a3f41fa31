"""Describe the MLflow run of a fitted model: its parameters, scores and learning curves."""

import time
import uuid
from typing import Any

import numpy as np

from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...errors import InputError
from ...metrics import score_all
from ...rows import Rows
from ...table import target
from .writing import Run, curves, points, without_none


def model_run(
    predictor: Predictor,
    name: str,
    *,
    rows: Rows | None = None,
    out_of_fold: np.ndarray | None = None,
    seconds: float = 0.0,
    params: dict[str, Any] | None = None,
) -> Run:
    """Return the run that ``serving.log_model`` writes. That function describes the arguments."""
    model = predictor.model
    # Only our own estimators have these attributes, and a saved one keeps no predictions.
    history = getattr(model, "history_", [])
    runtime = getattr(model, "runtime_", {})
    if out_of_fold is None and predictor.entities is None:  # its own are of known entities
        out_of_fold = getattr(model, "oof_predictions_", None)

    metrics: dict[str, float] = {}
    if rows is not None and out_of_fold is not None:
        metrics = _out_of_fold_scores(rows, out_of_fold)
    for metric, score in predictor.expected.items():
        metrics[f"expected_{metric}"] = score
    if predictor.entities is not None:
        for metric, score in predictor.entities.expected_known.items():
            metrics[f"expected_known_{metric}"] = score
    if isinstance(model, Model):
        metrics["epochs_run"] = len(history)

    all_params = _model_params(predictor) | (params or {})
    return Run(
        identity=uuid.uuid4().hex,
        name=name,
        tags={"kind": "model", **runtime},
        params=without_none(all_params),
        metrics=points(metrics) + curves(history),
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


def rows_of_labels(predictor: Predictor, y: Any) -> Rows:
    """Return unweighted rows with these targets, which are spelled as in the training table."""
    labels = np.asarray(y)
    if predictor.classes is None:
        return Rows(features=None, target=target.as_numbers(labels))
    return Rows(features=None, target=target.codes_among(predictor.classes, labels))


def _out_of_fold_scores(rows: Rows, predictions: np.ndarray) -> dict[str, float]:
    """Score the rows that some member held out. The predictions of all other rows are NaN.

    Early stopping was decided on the same rows, so these scores are a little optimistic.
    """
    if len(rows) != len(predictions):
        raise InputError(
            f"There are {len(rows)} targets, and {len(predictions)} out-of-fold predictions."
        )
    is_finite = np.isfinite(predictions.reshape(len(rows), -1))
    positions = np.flatnonzero(is_finite.all(axis=1))
    if len(positions) == 0:
        return {}
    held_out = rows.take(positions)
    scores = score_all(held_out.target, predictions[positions], weights=held_out.weights)
    scores["rows"] = float(len(held_out))
    return {f"oof_{name}": score for name, score in scores.items()}
