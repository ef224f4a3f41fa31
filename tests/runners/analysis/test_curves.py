import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tabtranselu.runners.analysis.curves import Pooled


def test_curves_are_of_the_rarer_class():
    random = np.random.default_rng(100)
    risk = random.beta(1, 3, 20_000)
    y = (random.random(20_000) > risk).astype(int)  # class 0 is the rare one
    pooled = Pooled(y, np.column_stack([risk, 1 - risk]))
    assert pooled.rare_class == 0 and pooled.base_rate == pytest.approx(0.25, abs=0.01)
    area = np.trapezoid(*pooled.roc()[::-1])
    assert area == pytest.approx(roc_auc_score(y == 0, risk), abs=0.002)
    np.testing.assert_allclose(*pooled.calibration(), atol=0.03)
    assert pooled.confusion()[0, 0] == (risk[y == 0] > 0.5).mean()
