"""Score predictions. Models return predictions; only the harness scores them."""

import numpy as np
from sklearn import metrics

KEYED = False  # an edit rescores the stored predictions, and retrains nothing: see keys.py
CLASSIFICATION = ("accuracy", "balanced_accuracy", "roc_auc", "log_loss")
REGRESSION = ("rmse", "mae", "r2")
LOWER_IS_BETTER = ("log_loss", "rmse", "mae")


def score(y: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
    """Metrics for probabilities (rows, classes) or values (rows,). Undefined ones are left out."""
    if predictions.ndim == 1:
        scores = {
            "rmse": metrics.root_mean_squared_error(y, predictions),
            "mae": metrics.mean_absolute_error(y, predictions),
        }
        if np.ptp(y) > 0:
            scores["r2"] = metrics.r2_score(y, predictions)
    else:
        right, present = predictions.argmax(1) == y, np.unique(y)
        scores = {
            "accuracy": right.mean(),
            "balanced_accuracy": np.mean([right[y == label].mean() for label in present]),
            "log_loss": -np.log(predictions[np.arange(len(y)), y].clip(1e-15)).mean(),
        }
        if len(present) > 1:  # one class against the rest, averaged over the classes
            labels = present[1:] if predictions.shape[1] == 2 else present
            areas = [metrics.roc_auc_score(y == c, predictions[:, c]) for c in labels]
            scores["roc_auc"] = np.mean(areas)
    return {name: float(value) for name, value in scores.items()}


def error_metric(classes: int) -> str:
    """The metric behind TabArena's error, for a table of so many classes."""
    return "rmse" if not classes else "roc_auc" if classes == 2 else "log_loss"


def error(scores: dict[str, float], classes: int) -> float | None:
    value = scores.get(error_metric(classes))
    return 1 - value if classes == 2 and value is not None else value
