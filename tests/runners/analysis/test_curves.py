import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tabtranselu.metrics import Predictions
from tabtranselu.runners.analysis import curves


def test_curves_are_of_the_rarer_class():
    random = np.random.default_rng(100)
    risk = random.beta(1, 3, 20_000)
    y = (random.random(20_000) > risk).astype(int)  # class 0 is the rare one
    pooled = Predictions(target=y, values=np.column_stack([risk, 1 - risk]))
    assert pooled.positive == 0 and curves.base_rate(pooled) == pytest.approx(0.25, abs=0.01)
    area = np.trapezoid(*curves.roc(pooled)[::-1])
    assert area == pytest.approx(roc_auc_score(y == 0, risk), abs=0.002)
    np.testing.assert_allclose(*curves.calibration(pooled), atol=0.03)
    assert curves.confusion(pooled)[0, 0] == (risk[y == 0] > 0.5).mean()


@pytest.mark.parametrize("class_count", [2, 3])
def test_a_weight_counts_as_that_many_rows(class_count):
    random = np.random.default_rng(100)
    probabilities = random.dirichlet(np.ones(class_count), 40)
    y = random.integers(class_count, size=40)
    weights = random.integers(0, 3, 40)
    trial = {"y_true": y, "predictions": probabilities}
    weighted = curves.pooled([trial | {"test_weights": weights}])
    repeated = curves.pooled([{name: rows.repeat(weights, axis=0) for name, rows in trial.items()}])
    for measure in (curves.roc, curves.precision_recall, curves.confusion, curves.base_rate):
        np.testing.assert_allclose(measure(weighted), measure(repeated))


def test_calibration_has_bins_of_equal_weight():
    # The first ten rows weigh as much as the other twenty, and the first five of all are positive.
    risk = np.repeat([0.1, 0.2, 0.6], 10)
    trial = {
        "y_true": (np.arange(30) < 5).astype(int),
        "predictions": np.column_stack([1 - risk, risk]),
        "test_weights": np.repeat([4.0, 3.0, 1.0], 10),
    }
    predicted, observed = curves.calibration(curves.pooled([trial]))
    assert predicted == pytest.approx([0.1, (3 * 0.2 + 0.6) / 4])
    assert observed == pytest.approx([0.5, 0])
