from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabtranselu import Predictor, TabTranSELUClassifier, TabTranSELURegressor, fit
from tabtranselu.deploy.thresholds import Goal
from tabtranselu.rows import Rows

FRAME = pd.DataFrame({"size": [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], "shop": list("aaaabb")})
TARGET = np.array([0, 1, 0, 0, 1, 1])
RISK = np.array([0.1, 0.2, 0.4, 0.6, 0.8, 0.9])


@pytest.fixture(scope="module")
def predictor():
    model = TabTranSELUClassifier(epochs=1, random_state=100).fit(FRAME, TARGET)
    return Predictor.of(model)


def calibrate(predictor, weights):
    rows = Rows(features=predictor.schema.apply(FRAME), target=TARGET, weights=weights)
    out_of_fold = np.column_stack([1 - RISK, RISK])
    return predictor.with_calibration(rows, out_of_fold, Goal.parse("accuracy"))


@pytest.mark.parametrize(
    ("weights", "threshold", "typical"),
    [
        (None, 0.7, {"size": 3.5, "shop": "a"}),
        (np.array([1.0, 9, 1, 1, 1, 1]), 0.15, {"size": 2.0, "shop": "a"}),
        (np.array([1.0, 1, 1, 0, 1, 9]), 0.6, {"size": 6.0, "shop": "b"}),
    ],
)
def test_calibration_follows_the_weights(predictor, weights, threshold, typical):
    calibrated = calibrate(predictor, weights)
    assert calibrated.threshold.probability == pytest.approx(threshold)
    assert calibrated.profile.typical == typical


def test_the_weight_column_is_saved(predictor, tmp_path):
    replace(predictor, weight_column="exposure").save(tmp_path / "model.tts")
    assert Predictor.load(tmp_path / "model.tts").weight_column == "exposure"


def test_the_expected_score_is_weighted(tmp_path):
    """A quarter of the rows say yes, and they have three quarters of the weight."""
    says_yes = np.arange(80) % 4 == 0
    table = pd.DataFrame({"size": np.arange(80) / 7, "y": says_yes})
    table["exposure"] = np.where(says_yes, 9, 1)
    options = {"weight_column": "exposure", "folder": tmp_path, "verbose": False}
    best = fit(table, "y", model="best", models=["majority"], metric="log_loss", **options)
    assert best.predict(table)["prediction"].all()
    assert best.expected["accuracy"] == pytest.approx(0.75, abs=0.15)  # 0.25 without weights
    assert best.weight_column == "exposure"


def test_a_regressors_intervals_follow_the_weights():
    is_heavy = np.arange(400) % 2 == 0
    frame = pd.DataFrame({"size": np.ones(400)})
    errors = np.where(is_heavy, 10.0, 1.0) * np.where(np.arange(400) % 4 < 2, 1, -1)
    model = TabTranSELURegressor(epochs=1, members=1, random_state=100).fit(frame, errors)

    def width(weights):
        rows = Rows(features=model.schema_.apply(frame), target=errors, weights=weights)
        calibrated = Predictor.of(model).with_calibration(rows, np.zeros(400))
        answer = calibrated.predict(frame[:1], interval=0.8).iloc[0]
        return answer["upper"] - answer["lower"]

    assert width(np.where(is_heavy, 99.0, 1.0)) == pytest.approx(20, rel=0.05)
    assert width(np.where(is_heavy, 1.0, 99.0)) == pytest.approx(2, rel=0.05)
