from types import SimpleNamespace

import numpy as np
import pytest

from tabtranselu import InputError, Predictor
from tabtranselu.runners.tracking.fitted import model_run


def figures(y, weights=None, **fitted):
    model = SimpleNamespace(**fitted)
    predictor = Predictor(model, fitted.get("classes_"))
    run = model_run(predictor, "m", y=y, weights=weights)
    return {name: value for name, value, _ in run.metrics}


def test_only_rows_that_were_held_out_are_scored():
    odds = np.array([[0.2, 0.8], [np.nan, np.nan], [0.4, 0.6]])
    found = figures(["yes", "yes", "no"], classes_=np.array(["no", "yes"]), oof_predictions_=odds)
    assert (found["oof_rows"], found["oof_accuracy"]) == (2, 0.5)
    assert found["oof_log_loss"] == pytest.approx(-np.log(0.8 * 0.4) / 2)
    assert figures([1, 5, 9], oof_predictions_=np.array([2, np.nan, 6]))["oof_mae"] == 2
    assert figures([1, 5], oof_predictions_=np.full(2, np.nan)) == figures([1, 5])
    assert figures([1, 5]) == {}


def test_each_held_out_row_counts_by_its_own_weight():
    predictions = np.array([2, np.nan, 6])  # the errors are 1 and 3
    scores = figures([1, 5, 9], weights=[1, 100, 3], oof_predictions_=predictions)
    assert scores["oof_mae"] == (1 * 1 + 3 * 3) / 4
    assert scores["oof_rows"] == 2


@pytest.mark.parametrize("weights", [[1, 2], [1, -1, 1], [1, np.nan, 1]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(InputError, match="weight"):
        figures([1, 5, 9], weights=weights, oof_predictions_=np.array([2.0, 4.0, 6.0]))
