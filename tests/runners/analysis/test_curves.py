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
