from types import SimpleNamespace

import numpy as np
import pytest

from tabtranselu import Predictor
from tabtranselu.runners.tracking.fitted import model_run


def figures(y, **fitted):
    model = SimpleNamespace(**fitted)
    predictor = Predictor(model, fitted.get("classes_"))
    return {name: value for name, value, _ in model_run(predictor, "m", y, None, 1.0, {}).metrics}


def test_only_rows_that_were_held_out_are_scored():
    odds = np.array([[0.2, 0.8], [np.nan, np.nan], [0.4, 0.6]])
    found = figures(["yes", "yes", "no"], classes_=np.array(["no", "yes"]), oof_predictions_=odds)
    assert (found["oof_rows"], found["oof_accuracy"]) == (2, 0.5)
    assert found["oof_log_loss"] == pytest.approx(-np.log(0.8 * 0.4) / 2)
    assert figures([1, 5, 9], oof_predictions_=np.array([2, np.nan, 6]))["oof_mae"] == 2
    assert figures([1, 5], oof_predictions_=np.full(2, np.nan)) == figures([1, 5])
    assert figures([1, 5]) == {}
