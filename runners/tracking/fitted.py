"""What the MLflow run of a fitted model holds."""

import time
import uuid
from typing import Any

import numpy as np

from ...errors import InputError
from ...table import target
from ..records.metrics import score
from .writing import Run, curves


def _out_of_fold(model: Any, y: Any) -> dict[str, float]:
    """Scores on the rows that some member held out. Early stopping chose on them: they are kind."""
    predictions = getattr(model, "oof_predictions_", None)  # a loaded model has none
    if y is None or predictions is None:
        return {}
    if len(y := np.asarray(y)) != len(predictions):
        raise InputError(f"y has {len(y)} rows, and `oof_predictions_` has {len(predictions)}.")
    held = np.isfinite(predictions.reshape(len(y), -1)).all(1)
    if not held.any():
        return {}
    classes = getattr(model, "classes_", None)
    truth = target.as_numbers(y[held]) if classes is None else target.codes_among(classes, y[held])
    scores = score(truth, predictions[held]) | {"rows": float(held.sum())}
    return {f"oof_{name}": value for name, value in scores.items()}


def model_run(model: Any, name: str, y: Any, seconds: float, params: dict[str, Any]) -> Run:
    own = model.recipe_.params() | {"random_state": model.random_state} | params
    history = getattr(model, "history_", [])  # an old file may lack it
    figures = _out_of_fold(model, y) | {"epochs_run": len(history)}
    return Run(
        identity=uuid.uuid4().hex,
        name=name,
        tags={"kind": "model", **getattr(model, "runtime_", {})},
        params={key: value for key, value in own.items() if value is not None},
        metrics=[(key, value, 0) for key, value in figures.items()] + curves(history),
        seconds=seconds,
        start=time.time() - seconds,
    )
