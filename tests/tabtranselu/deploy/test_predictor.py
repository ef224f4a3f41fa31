from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabtranselu import Predictor, TabTranSELUClassifier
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
