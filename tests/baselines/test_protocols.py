import time

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict, cross_validate

from tabtranselu import Validation
from tabtranselu.baselines.protocols import Learner, bagged, shared_folds
from tabtranselu.rows import Rows
from tabtranselu.runners.trials import config
from tabtranselu.runners.trials.fitting import Training, fit
from tabtranselu.runners.trials.models import Budget, resolve

RANDOM = np.random.default_rng(100)
X = RANDOM.normal(size=(160, 3))
NUMBER = 100 + X[:, 0] + RANDOM.normal(size=160)
CLASS, CV = (NUMBER > 100).astype(int), Validation.stratified(100)


def test_a_bag_is_the_mean_of_a_fit_a_fold():
    bag = bagged(
        Learner(make=lambda *_: LinearRegression(), class_count=0, scale_target=True),
        Rows(features=X, target=NUMBER),
        CV,
    )
    folds = shared_folds(CV, NUMBER)
    fits = cross_validate(LinearRegression(), X, NUMBER, cv=folds, return_estimator=True)
    assert len(folds) == 8 and not bag.timed_out
    np.testing.assert_allclose(bag.answer(X), np.mean([m.predict(X) for m in fits["estimator"]], 0))
    np.testing.assert_allclose(
        bag.out_of_fold, cross_val_predict(LinearRegression(), X, NUMBER, cv=folds)
    )


def test_a_class_that_one_fold_holds_alone():
    y = np.where(np.arange(160) == 0, 0, CLASS + 1)
    bag = bagged(
        Learner(make=lambda *_: LogisticRegression(), class_count=3), Rows(features=X, target=y), CV
    )
    assert bag.out_of_fold[0, 0] == 0 < bag.answer(X)[0, 0]
    np.testing.assert_allclose(bag.answer(X).sum(1), 1)


class Slow(BaseEstimator):
    def fit(self, X, y):
        time.sleep(0.02)

    def predict(self, X):
        return np.zeros(len(X))


def test_a_model_that_cannot_stop_goes_without_its_last_folds():
    bag = bagged(
        Learner(make=lambda *_: Slow(), class_count=0),
        Rows(features=X, target=NUMBER),
        CV,
        seconds=0.01,
    )
    assert bag.timed_out and len(bag.members) == 1 and np.isfinite(bag.out_of_fold).sum() == 20


def fitted(name, y, limit=None, **params):
    with config.composer() as composer:
        model = composer.job([f"model={name}"]).model
    classes = 2 * (y is CLASS)
    setup = resolve(
        model,
        "classification" if classes else "regression",
        Budget(protocol="bagged", time_limit=limit),
    )
    table = pd.DataFrame(X, columns=list("abc")).assign(d=pd.Categorical(list("uv") * 80))
    table.loc[:9, "b"] = np.nan
    rows = Rows(features=table, target=y)
    training = Training(rows=rows, class_count=classes, validation=CV, seed=100)
    return fit(setup.with_params(params), training), table


ROUNDS = {
    "catboost": lambda model: model.tree_count_,
    "lightgbm": lambda model: model.best_iteration_,
    "xgboost_native": lambda model: model.get_booster().num_boosted_rounds(),
}


@pytest.mark.parametrize("name", ROUNDS)
def test_boosters_stop_on_their_fold_and_at_the_limit(name):
    whole, hurried = fitted(name, CLASS)[0].bag, fitted(name, NUMBER, 1e-9)[0].bag
    rounds = [ROUNDS[name](member.estimator) for member in whole.members]
    assert not whole.timed_out and 1 < max(rounds) < 500 and len(set(rounds)) > 1
    assert (whole.out_of_fold.argmax(1) == CLASS).mean() > 0.65
    assert hurried.timed_out and ROUNDS[name](hurried.members[0].estimator) == 1


def test_every_model_of_a_trial_holds_out_the_same_rows(monkeypatch):
    drawn, real = [], Validation.folds
    monkeypatch.setattr(
        Validation, "folds", lambda *a, **k: drawn.append(real(*a, **k)) or drawn[-1]
    )
    ours = fitted("tabtranselu", CLASS, epochs=1, width=8)[0]
    fitted("linear", CLASS)
    assert len({str([sorted(fold.held_out) for fold in folds]) for folds in drawn}) == 1
    assert ours.estimator.n_members_ == 8 and np.isfinite(ours.bag.out_of_fold).all()


def test_realmlp_learns_through_gaps_and_stops_at_the_limit():
    hurried, table = fitted("realmlp", CLASS, 1e-9)
    assert hurried.bag.timed_out and hurried.estimator.timed_out_
    model = hurried.estimator.set_params(epochs=15, time_limit=None).fit(table, y := X[:, 0] > 0)
    assert not model.timed_out_ and (model.predict_proba(table).argmax(1) == y).mean() > 0.85
