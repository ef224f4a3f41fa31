"""What a fit can stop on, in place of its own loss. Each is an error: 0 is perfect."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import metrics

from .errors import InputError

Criterion = Callable[[np.ndarray, np.ndarray, Any], float]  # targets, answers, weights or None


def _log_loss(y: np.ndarray, shares: np.ndarray, weights: Any) -> float:
    return np.average(-np.log(shares[np.arange(len(y)), y].clip(1e-15)), weights=weights)


def _brier(y: np.ndarray, shares: np.ndarray, weights: Any) -> float:
    return np.average(np.square(shares - np.eye(shares.shape[1])[y]).sum(1), weights=weights)


def _mistakes(y: np.ndarray, shares: np.ndarray, weights: Any) -> float:
    return np.average(shares.argmax(1) != y, weights=weights)


def _balanced_mistakes(y: np.ndarray, shares: np.ndarray, weights: Any) -> float:
    weights = np.ones(len(y)) if weights is None else weights
    return _mistakes(y, shares, weights / np.bincount(y, weights)[y])


def _area(area: Callable[..., float]) -> Criterion:
    def missed(y: np.ndarray, shares: np.ndarray, weights: Any) -> float:
        if len(present := np.unique(y)) == 1:  # such rows cannot be ranked
            return _log_loss(y, shares, weights)
        labels = [int(y.mean() <= 0.5)] if shares.shape[1] == 2 else present
        return 1 - np.mean([area(y == c, shares[:, c], sample_weight=weights) for c in labels])

    return missed


def _power(power: int) -> Criterion:
    return lambda y, values, weights: np.average(
        np.abs(values.reshape(len(y)) - y) ** power, weights=weights
    )


FOR_CLASSES: dict[str, Criterion] = {
    "log_loss": _log_loss,
    "accuracy": _mistakes,
    "balanced_accuracy": _balanced_mistakes,
    "roc_auc": _area(metrics.roc_auc_score),
    "average_precision": _area(metrics.average_precision_score),
    "brier": _brier,
}
FOR_NUMBERS: dict[str, Criterion] = {"rmse": _power(2), "r2": _power(2), "mae": _power(1)}
OWN_LOSS = ("log_loss", "rmse", "r2")  # what every model stops on unless told


def check(name: Any, classifier: bool) -> None:
    offered = FOR_CLASSES if classifier else FOR_NUMBERS
    if name is not None and str(name) not in offered:
        raise InputError(f"stop_on must be None or one of {', '.join(offered)}; got {name!r}.")


def error(name: str, y: Any, answers: Any, weights: Any = None) -> float:
    """``y`` holds numbers, or positions among the columns of ``answers``."""
    y, answers = np.asarray(y), np.asarray(answers, float)
    if weights is not None:
        y, answers, weights = (own[np.asarray(weights) > 0] for own in (y, answers, weights))
    if name in FOR_NUMBERS:
        return float(FOR_NUMBERS[name](y, answers, weights))
    shares = np.column_stack([1 - answers, answers]) if answers.ndim == 1 else answers
    return float(FOR_CLASSES[name](y.astype(int), shares, weights))
