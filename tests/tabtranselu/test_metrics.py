import numpy as np
import pytest
from sklearn import metrics

from tabtranselu.metrics import score_all


def test_metrics_equal_scikit_learn():
    generator = np.random.default_rng(0)
    y, p = generator.integers(0, 3, 50), generator.dirichlet([1] * 3, 50)
    assert score_all(y, p) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, p.argmax(1)),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p.argmax(1)),
            "log_loss": metrics.log_loss(y, p),
            "roc_auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
            "average_precision": metrics.average_precision_score(np.eye(3)[y], p),
            "brier": np.square(np.eye(3)[y] - p).sum(1).mean(),
        }
    )
    assert set(score_all(y * 0, p)) == {"accuracy", "log_loss", "brier"}


def test_two_classes_and_weights_equal_scikit_learn():
    generator = np.random.default_rng(100)
    y, p = (generator.random(80) < 0.3).astype(int), generator.random(80)
    weights = {"sample_weight": generator.random(80)}
    scores = score_all(y, np.column_stack([1 - p, p]), weights=weights["sample_weight"])
    assert scores == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, p > 0.5, **weights),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p > 0.5, **weights),
            "log_loss": metrics.log_loss(y, p, **weights),
            "roc_auc": metrics.roc_auc_score(y, p, **weights),
            "average_precision": metrics.average_precision_score(y, p, **weights),
            "brier": metrics.brier_score_loss(y, p, **weights),
        }
    )


def test_regression_by_hand():
    y, predicted, weights = np.array([1.0, 2, 6]), np.array([2.0, 2, 3]), np.array([2.0, 1, 1])
    expected = {"rmse": (11 / 4) ** 0.5, "mae": 5 / 4, "r2": 1 - 11 / 17}
    assert score_all(y, predicted, weights=weights) == pytest.approx(expected)
