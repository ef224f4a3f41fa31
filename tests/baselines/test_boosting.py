import pickle
import time

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

from tabtranselu.baselines import boosting
from tabtranselu.baselines.catboost import CatBoostClassifier, CatBoostRegressor
from tabtranselu.deadline import Deadline
from tabtranselu.rows import Rows

RANDOM = np.random.default_rng(100)
X = pd.DataFrame({"a": RANDOM.normal(size=200), "b": pd.Categorical(RANDOM.integers(0, 4, 200))})
NUMBER = X["a"].to_numpy() + RANDOM.normal(size=200) / 2
WEIGHTS = RANDOM.uniform(0.1, 3, size=200)
CATBOOST = {"depth": 2, "thread_count": 1, "verbose": 0, "allow_writing_files": False}


def halves(target):
    rows = Rows(features=X, target=target, weights=WEIGHTS)
    return rows.take(np.arange(100)), rows.take(np.arange(100, 200))


@pytest.mark.parametrize(
    ("estimator", "target", "params"),
    [
        (CatBoostRegressor, NUMBER, {}),
        # With weights and no method named, we would choose one that uses the weights.
        (
            CatBoostRegressor,
            NUMBER,
            {"loss_function": "Quantile:alpha=0.8", "leaf_estimation_method": "Exact"},
        ),
        (CatBoostClassifier, np.digitize(NUMBER, [0]), {}),
        (CatBoostClassifier, np.digitize(NUMBER, [0]), {"eval_metric": "AUC:use_weights=true"}),
        (CatBoostClassifier, np.digitize(NUMBER, [-1, 1]), {}),
    ],
)
def test_catboost_keeps_the_trees_of_its_own_early_stopping(estimator, target, params):
    from catboost import Pool

    train, held_out = halves(target)
    params = CATBOOST | params | {"iterations": 2000, "learning_rate": 0.1}
    ours = estimator(**params)
    assert not boosting.fit_catboost(ours, train, held_out, Deadline(600), stop_on=None)
    pool = Pool(held_out.features, held_out.target, cat_features=["b"], weight=held_out.weights)
    theirs = estimator(**params).fit(
        train.features, train.target, train.weights, eval_set=pool, early_stopping_rounds=300
    )
    ours = pickle.loads(pickle.dumps(ours))
    assert 1 < ours.tree_count_ == theirs.tree_count_
    np.testing.assert_array_equal(
        ours.predict(X, "RawFormulaVal"), theirs.predict(X, "RawFormulaVal")
    )


def test_a_limit_that_does_not_bind_leaves_catboost_its_model_and_its_speed():
    rows = Rows(features=X, target=NUMBER)
    limited = CatBoostRegressor(iterations=3000, **CATBOOST)
    start = time.process_time()
    free = CatBoostRegressor(iterations=3000, **CATBOOST).fit(X, NUMBER)
    middle = time.process_time()
    assert not boosting.fit_catboost(limited, rows, None, Deadline(600), stop_on=None)
    assert time.process_time() - middle < 4 * (middle - start)  # a callback takes far longer
    np.testing.assert_array_equal(limited.predict(X), free.predict(X))


@pytest.mark.parametrize("metric", ["binary_logloss", "auc"])
def test_lightgbm_keeps_the_trees_of_its_own_early_stopping(metric):
    train, held_out = halves(np.digitize(NUMBER, [0]))
    params = {"n_estimators": 2000, "metric": metric, "n_jobs": 1, "verbose": -1}
    ours = lightgbm.LGBMClassifier(**params)
    boosting.fit_lightgbm(ours, train, held_out, Deadline(600), stop_on=None)
    theirs = lightgbm.LGBMClassifier(early_stopping_round=300, **params).fit(
        train.features,
        train.target,
        sample_weight=train.weights,
        eval_X=held_out.features,
        eval_y=held_out.target,
        eval_sample_weight=[held_out.weights],
    )
    np.testing.assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize("metric", ["logloss", "auc"])
def test_xgboost_keeps_the_trees_of_its_own_early_stopping(metric):
    train, held_out = halves(np.digitize(NUMBER, [0]))
    params = {"n_estimators": 2000, "eval_metric": metric, "n_jobs": 1, "enable_categorical": True}
    ours = xgboost.XGBClassifier(**params)
    boosting.fit_xgboost(ours, train, held_out, Deadline(600), stop_on=None)
    theirs = xgboost.XGBClassifier(early_stopping_rounds=300, **params).fit(
        train.features,
        train.target,
        sample_weight=train.weights,
        eval_set=[(held_out.features, held_out.target)],
        sample_weight_eval_set=[held_out.weights],
        verbose=False,
    )
    np.testing.assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize(
    ("row_count", "best_round", "rounds"),
    [(500, 40, 300), (30_000, 40, 100), (500, 2000, 620), (1_000_000, 0, 20)],
)
def test_the_patience_shrinks_with_the_rows_and_grows_with_the_best_round(
    row_count, best_round, rounds
):
    assert boosting.patience(row_count=row_count, best_round=best_round) == rounds
