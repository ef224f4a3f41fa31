"""A time limit holds for every model, or its fit is refused."""

import os
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

import tabtranselu
from tabtranselu import InputError
from tabtranselu.baselines.protocols import Learner, bagged, one_fit
from tabtranselu.rows import Rows
from tests.tables import listings

GENERATOR = np.random.default_rng(100)
TABLE = pd.DataFrame(GENERATOR.normal(size=(300, 4)), columns=list("abcy"))
ROWS = Rows(features=TABLE[list("abc")], target=TABLE["y"].to_numpy())
CV = tabtranselu.Validation.random(100)
ENDLESS = SVR(kernel="poly", C=1e12, tol=1e-12)  # it never leaves libsvm's compiled code


def processor_seconds():
    return sum(os.times()[:4])


def test_a_forest_keeps_the_trees_that_it_had_time_for():
    start = processor_seconds()
    with pytest.warns(UserWarning, match="The time limit stopped random_forest"):
        predictor = tabtranselu.fit(
            TABLE,
            "y",
            model="random_forest",
            params={"n_estimators": 5_000},
            protocol="default",
            time_limit=0.2,
            verbose=False,
        )
    forest = predictor.model.parts[0].members[0].estimator
    assert 1 < len(forest.estimators_) < 1_000
    assert processor_seconds() - start < 10


def test_a_limit_that_is_not_reached_changes_no_tree():
    def forest(*_):
        return RandomForestRegressor(12, random_state=100)

    bag = one_fit(Learner(make=forest, class_count=0), ROWS, CV, seconds=60)
    assert not bag.timed_out
    expected = forest().fit(ROWS.features, ROWS.target).predict(ROWS.features)
    np.testing.assert_array_equal(bag.answer(ROWS.features), expected)


def test_a_bag_begins_no_fit_that_it_has_no_time_for(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    class FourSeconds(Ridge):
        def fit(self, X, y):
            clock[0] += 4
            return super().fit(X, y)

    bag = bagged(Learner(make=lambda *_: FourSeconds(), class_count=0), ROWS, CV, seconds=10)
    assert bag.timed_out
    assert clock[0] == 8


def test_fit_refuses_a_model_that_cannot_be_stopped():
    with pytest.raises(InputError, match="did not finish within the time limit"):
        tabtranselu.fit(TABLE, "y", model=ENDLESS, time_limit=0.01, verbose=False)


def test_a_model_that_cannot_be_stopped_is_kept_if_it_is_in_time():
    predictions = []
    for time_limit in (None, 60):
        predictor = tabtranselu.fit(TABLE, "y", model=Ridge(), time_limit=time_limit, verbose=False)
        predictions.append(predictor.predict(TABLE))
    pd.testing.assert_frame_equal(*predictions)


@pytest.mark.parametrize("model", [None, "lightgbm"])
def test_reading_free_text_counts(model):
    texts = listings(100, rows=100)
    with pytest.raises(InputError, match="The time limit ran out while reading"):
        tabtranselu.fit(texts, "price", model=model, time_limit=1e-6, verbose=False)


def test_compare_fails_only_the_model_that_cannot_be_stopped():
    comparison = tabtranselu.compare(
        TABLE,
        "y",
        models=[ENDLESS, "linear"],
        protocol="bagged",
        seeds=1,
        time_limit=0.01,
        workers=1,
        verbose=False,
    )
    assert list(comparison.scores.index) == ["linear (bagged)"]
    assert "ran past time_limit=0.01" in " ".join(str(comparison).split())
