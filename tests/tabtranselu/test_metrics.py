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
