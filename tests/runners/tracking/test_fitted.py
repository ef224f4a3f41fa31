from types import SimpleNamespace

import numpy as np
import pytest

from tabtranselu import InputError, Predictor
from tabtranselu.rows import Rows
from tabtranselu.runners.tracking.fitted import model_run, rows_of_labels
from tabtranselu.runners.tracking.serving import log_model


def predictor_of(**fitted):
    return Predictor(SimpleNamespace(**fitted), fitted.get("classes_"))


def scores_of(run):
    return {point.name: point.value for point in run.metrics}


def scores_on_labels(y, **fitted):
    predictor = predictor_of(**fitted)
    return scores_of(model_run(predictor, "m", rows=rows_of_labels(predictor, y)))


def test_only_rows_that_were_held_out_are_scored():
    scores = scores_on_labels(
        ["yes", "yes", "no"],
        classes_=np.array(["no", "yes"]),
        oof_predictions_=np.array([[0.2, 0.8], [np.nan, np.nan], [0.4, 0.6]]),
    )
    assert (scores["oof_rows"], scores["oof_accuracy"]) == (2, 0.5)
    assert scores["oof_log_loss"] == pytest.approx(-np.log(0.8 * 0.4) / 2)
    assert scores_on_labels([1, 5, 9], oof_predictions_=np.array([2, np.nan, 6]))["oof_mae"] == 2
    assert scores_on_labels([1, 5], oof_predictions_=np.full(2, np.nan)) == {}
    assert scores_on_labels([1, 5]) == {}


def test_each_held_out_row_counts_by_its_own_weight():
    predictor = predictor_of(oof_predictions_=np.array([2, np.nan, 6]))  # the errors are 1 and 3
    rows = Rows(features=None, target=np.array([1.0, 5, 9]), weights=np.array([1.0, 100, 3]))
    scores = scores_of(model_run(predictor, "m", rows=rows))
    assert scores["oof_mae"] == (1 * 1 + 3 * 3) / 4
    assert scores["oof_rows"] == 2


def test_targets_that_cannot_be_those_of_the_fit_are_refused(results):
    predictor = predictor_of(oof_predictions_=np.array([2.0, 4.0, 6.0]))
    with pytest.raises(InputError, match="2 targets, and 3 out-of-fold"):
        log_model(predictor, results, y=[1, 5])
    with pytest.raises(InputError, match="not both"):
        log_model(predictor, results, y=[1, 5, 9], rows=rows_of_labels(predictor, [1, 5, 9]))
