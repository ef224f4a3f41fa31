"""Score predictions. Models return predictions; only the harness scores them."""

import numpy as np
from sklearn import metrics

KEYED = False  # an edit rescores the stored predictions, and retrains nothing: see keys.py
CLASSIFICATION = (
    "accuracy",
    "balanced_accuracy",
    "roc_auc",
    "log_loss",
    "average_precision",
    "brier",
)
REGRESSION = ("rmse", "mae", "r2")
LOWER_IS_BETTER = ("log_loss", "brier", "rmse", "mae")


def score(
    y: np.ndarray,
    predictions: np.ndarray,
    guesses: np.ndarray | None = None,
    positive: int | None = None,
) -> dict[str, float]:
    """Metrics for probabilities (rows, classes) or values (rows,). Undefined ones are left out.

    Unless given, the ``guesses`` are the likeliest classes, and the ``positive`` of two the rarer.
    """
    if predictions.ndim == 1:
        scores = {
            "rmse": metrics.root_mean_squared_error(y, predictions),
            "mae": metrics.mean_absolute_error(y, predictions),
        }
        if np.ptp(y) > 0:
            scores["r2"] = metrics.r2_score(y, predictions)
    else:
        right = (predictions.argmax(1) if guesses is None else guesses) == y
        present = np.unique(y)
        scores = {
            "accuracy": right.mean(),
            "log_loss": -np.log(predictions[np.arange(len(y)), y].clip(1e-15)).mean(),
        }
        squares = np.square(predictions - np.eye(predictions.shape[1])[y]).sum(1)
        scores["brier"] = squares.mean() / (2 if predictions.shape[1] == 2 else 1)
        if len(present) > 1:  # each class against the rest, averaged over the classes
            scores["balanced_accuracy"] = np.mean([right[y == c].mean() for c in present])
            labels = present[1:] if predictions.shape[1] == 2 else present
            areas = [metrics.roc_auc_score(y == c, predictions[:, c]) for c in labels]
            scores["roc_auc"] = np.mean(areas)
            positive = int(y.mean() <= 0.5) if positive is None else positive
            labels = np.array([positive]) if predictions.shape[1] == 2 else present
            areas = [metrics.average_precision_score(y == c, predictions[:, c]) for c in labels]
            scores["average_precision"] = np.mean(areas)
    return {name: float(value) for name, value in scores.items()}


def error_metric(classes: int) -> str:
    """The metric behind TabArena's error, for a table of so many classes."""
    return "rmse" if not classes else "roc_auc" if classes == 2 else "log_loss"


def error(scores: dict[str, float], classes: int) -> float | None:
    value = scores.get(error_metric(classes))
    return 1 - value if classes == 2 and value is not None else value
