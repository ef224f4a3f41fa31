"""What the arguments of a rival's ``fit`` mean: its weights, validation rows and ``stop_on``."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .. import metrics
from ..errors import InputError
from ..rows import Rows, without_unit
from ..splits import Validation
from ..table.frames import as_frame
from ..table.target import check_targets, check_weights


def weighted_rows(X: Any, y: Any, sample_weight: Any) -> Rows:
    """Return the rows that have any weight, with their weights scaled to a mean of 1.

    Without that scaling, the unit of the weights would change the strength of regularisation.
    """
    if not isinstance(X, np.ndarray | pd.DataFrame):
        X = as_frame(X)
    rows = Rows(features=X, target=check_targets(y, len(X)))
    if sample_weight is None:
        return rows
    weights = check_weights(sample_weight, len(rows))
    positions = np.flatnonzero(weights)
    return replace(rows, weights=without_unit(weights)).take(positions)


def validation_rows(X_val: Any, y_val: Any, sample_weight_val: Any) -> Rows | None:
    """Return the rows that the caller gave for early stopping, or None if there are none."""
    if (X_val is None) != (y_val is None):
        raise InputError("Give X_val and y_val together.")
    if X_val is not None:
        return weighted_rows(X_val, y_val, sample_weight_val)
    if sample_weight_val is not None:
        raise InputError("sample_weight_val needs X_val and y_val.")
    return None


def validation_rule(cv: Any, X: Any, y: Any, sample_weight: Any, *, classifier: bool) -> Validation:
    """Return the rule that ``cv`` asks for, on the rows that ``weighted_rows`` keeps."""
    rule = Validation.of(cv, X, np.asarray(y), groups=None, classifier=classifier)
    if sample_weight is None or np.all(sample_weight):
        return rule
    return rule.take(np.flatnonzero(sample_weight))


def validation_loss(
    target: np.ndarray,
    predictions: np.ndarray,
    *,
    weights: np.ndarray | None,
    task: metrics.Task,
    stop_on: str | None,
) -> float:
    """Return the error by ``stop_on``, or else the training loss: log loss or squared error."""
    if stop_on:
        return metrics.get(stop_on).error(target, predictions, weights=weights)
    error = metrics.usual_loss(task).error(target, predictions, weights=weights)
    if task == "regression":
        return error**2
    return error
