"""What the MLflow run of a fitted model holds."""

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


def _out_of_fold(classes: np.ndarray | None, y: Any, predictions: Any) -> dict[str, float]:
    """Scores on the rows that some member held out. Early stopping chose on them: they are kind."""
    if y is None or predictions is None:
        return {}
    if len(y := np.asarray(y)) != len(predictions):
        raise InputError(f"y has {len(y)} rows, and `oof_predictions_` has {len(predictions)}.")
    held = np.isfinite(predictions.reshape(len(y), -1)).all(1)
    if not held.any():
        return {}
    truth = target.as_numbers(y[held]) if classes is None else target.codes_among(classes, y[held])
    scores = score_all(truth, predictions[held]) | {"rows": float(held.sum())}
    return {f"oof_{name}": value for name, value in scores.items()}


def model_run(
    predictor: Predictor,
    name: str,
    y: Any,
    out_of_fold: Any,
    seconds: float,
    params: dict[str, Any],
) -> Run:
    model, own = predictor.model, {"threshold": predictor.threshold and predictor.threshold.goal}
    if isinstance(model, Model):
        own |= model.recipe_.params() | {"random_state": model.random_state}
    history = getattr(model, "history_", [])  # an old file may lack it
    if out_of_fold is None:
        out_of_fold = getattr(model, "oof_predictions_", None)  # a loaded model has none
    figures = _out_of_fold(predictor.classes, y, out_of_fold)
    figures |= {f"expected_{key}": value for key, value in predictor.expected.items()}
    figures |= {"epochs_run": len(history)} if isinstance(model, Model) else {}
    return Run(
        identity=uuid.uuid4().hex,
        name=name,
        tags={"kind": "model", **getattr(model, "runtime_", {})},
        params={key: value for key, value in (own | params).items() if value is not None},
        metrics=[(key, value, 0) for key, value in figures.items()] + curves(history),
        seconds=seconds,
        start=time.time() - seconds,
    )
