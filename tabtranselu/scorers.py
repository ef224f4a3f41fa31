"""Use a scikit-learn scorer as a metric.

A scorer asks an estimator for its predictions. Ours are stored already, so it is given a stand-in
that repeats them.
"""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from . import metrics
from .errors import InputError
from .metrics import Metric, Predictions

Scorer = Callable[..., float]


class _StoredRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, predictions: Predictions) -> None:
        self.predictions = predictions

    def predict(self, X: Any) -> np.ndarray:
        return self.predictions.values


class _StoredClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, predictions: Predictions, labels: np.ndarray) -> None:
        self.predictions = predictions
        self.labels = labels
        self.classes_ = np.sort(labels)  # scikit-learn's order, which need not be ours

    def predict(self, X: Any) -> np.ndarray:
        return self.labels[self.predictions.decisions]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.predictions.values[:, np.argsort(self.labels)]


def as_metric(
    scorer: Scorer, *, labels: np.ndarray | None, target: np.ndarray, weights: np.ndarray | None
) -> Metric:
    """The scorer as a metric. It is tried at once, so that a fault shows before any training.

    Parameters
    ----------
    scorer : callable
        As ``sklearn.metrics.make_scorer`` or ``get_scorer`` gives it.
    labels : ndarray or None
        The classes as the user spells them, which is how the scorer sees them. None for regression.
    target, weights : ndarray
        Of rows like those that will be scored, to find the score of perfect predictions.
    """
    perfect_values = target
    if labels is not None:
        perfect_values = np.eye(len(labels))[target]
    perfect = Predictions(target=target, values=perfect_values, weights=weights)
    try:
        best = _call(scorer, perfect, labels)
    except Exception as error:  # whatever the user's function raises
        reason = " ".join(str(error).split())
        raise InputError(
            f"The scorer {scorer!r} cannot score this target: {reason} It is given the labels, the "
            "predictions and any weights, but no features. Set its options with make_scorer."
        ) from None
    is_negated_error = math.isclose(best, 0, abs_tol=1e-9)  # as "neg_mean_squared_error" is

    def function(predictions: Predictions) -> float:
        try:
            score = _call(scorer, predictions, labels)
        except ValueError:  # these rows do not define it, as one class does not define an area
            return math.nan
        if is_negated_error:
            return -score
        return score

    name = _name_of(scorer)
    return Metric(
        name=name,
        title=name.replace("_", " "),
        task="regression" if labels is None else "classification",
        function=function,
        greater_is_better=not is_negated_error,
        best=best,
    )


def _call(scorer: Scorer, predictions: Predictions, labels: np.ndarray | None) -> float:
    if labels is None:
        estimator: BaseEstimator = _StoredRegressor(predictions)
        target = predictions.target
    else:
        estimator = _StoredClassifier(predictions, labels)
        target = labels[predictions.target]
    no_features = np.empty((len(target), 0))
    if predictions.weights is None:
        return float(scorer(estimator, no_features, target))
    return float(scorer(estimator, no_features, target, sample_weight=predictions.weights))


def _name_of(scorer: Scorer) -> str:
    """Its function's name: ``f1_score`` for ``make_scorer(f1_score)``. It is none of ours."""
    wrapped = re.match(r"make_scorer\((\w+)", repr(scorer))
    name = wrapped[1] if wrapped else getattr(scorer, "__name__", "")
    if not name.isidentifier():
        return "scorer"
    if metrics.find(name):
        return f"{name}_scorer"
    return name
