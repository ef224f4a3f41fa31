"""The expected score of an estimator that held out too few rows to be scored on them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, PredefinedSplit, TimeSeriesSplit

import tabtranselu
from tabtranselu import Predictor, TabTranSELUClassifier, TabTranSELURegressor, Validation

QUICK = {"members": 2, "companions": (), "generated_features": 0, "random_state": 0}


def noise(row_count, seed):
    generator = np.random.default_rng(seed)
    features = pd.DataFrame(generator.normal(size=(row_count, 4)), columns=list("abcd"))
    return features, generator.permutation(row_count) % 2


def test_coin_flips_are_not_expected_to_be_predictable():
    """The out-of-fold predictions chose the epoch and the temperature, and so beat the coin."""
    out_of_fold = []
    expected = []
    for seed in range(100, 103):
        features, flips = noise(60, seed)
        model = TabTranSELUClassifier(**QUICK, validation_fraction=0.2, most_epochs=12)
        model.fit(features, flips)
        is_held_out = ~np.isnan(model.oof_predictions_[:, 0])
        out_of_fold.append(log_loss(flips[is_held_out], model.oof_predictions_[is_held_out, 1]))
        expected.append(Predictor.of(model).expected["log_loss"])
    assert np.mean(out_of_fold) < np.log(2) < np.mean(expected)


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)], ids=["default", "number", "splitter"])
def test_further_fits_are_tested_on_groups_that_they_have_not_seen(cv):
    groups = np.repeat(np.arange(12), 10)
    levels = np.random.default_rng(100).normal(size=12)
    features = pd.DataFrame({"shop": pd.Categorical(groups), "day": np.tile(np.arange(10), 12)})
    model = TabTranSELURegressor(**QUICK, epochs=15, cv=cv)
    model.fit(features, levels[groups], groups=groups)
    predictor = Predictor.of(model)
    assert "more fits" in predictor.basis.source
    assert predictor.expected["r2"] < 0.2


@pytest.mark.parametrize(
    ("cv", "tested_rows"),
    [
        (Validation.forward(np.arange(100)), 20),
        (TimeSeriesSplit(3), 25),
        (PredefinedSplit([-1] * 70 + [0] * 30), 30),
    ],
    ids=["forward", "splitter", "single fold"],
)
def test_only_the_latest_or_the_given_rows_are_tested(cv, tested_rows):
    """Those rows are far from all others, so a test on any other rows would look better."""
    features, _ = noise(100, 100)
    target = features["a"] + 50 * (np.arange(100) >= 100 - tested_rows)
    model = TabTranSELURegressor(**QUICK, epochs=2, cv=cv).fit(features, target)
    predictor = Predictor.of(model)
    assert predictor.basis.rows == tested_rows
    assert "one more fit" in predictor.basis.source
    assert predictor.expected["rmse"] == pytest.approx(50, abs=2)


@pytest.mark.parametrize(
    ("row_count", "copies", "source"),
    [(1000, 1, "out-of-fold"), (990, 1, "more fits"), (500, 2, "more fits")],
)
def test_fit_trains_again_only_for_under_a_thousand_distinct_rows(row_count, copies, source):
    features, flips = noise(row_count, 100)
    table = pd.concat([features.assign(y=flips)] * copies)
    params = {"members": 2, "validation_fraction": 0.5, "companions": (), "epochs": 1}
    predictor = tabtranselu.fit(table, "y", params=params, verbose=False)
    assert source in predictor.basis.source
