"""A model that is validated on the latest rows learns them too, and is not scored on them so."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit

import tabtranselu
from tabtranselu import TabTranSELURegressor, Validation
from tabtranselu.baselines import protocols
from tabtranselu.rows import Rows
from tabtranselu.runners.trials import config
from tabtranselu.runners.trials.fitting import Training, fit
from tabtranselu.runners.trials.models import Budget, resolve

# A shop that sells 10 more than the others opens on the last of four days. No fold trains on it.
GENERATOR = np.random.default_rng(100)
DAYS = np.repeat([1, 2, 3, 4], [100, 100, 100, 40])
IS_NEW = DAYS == 4
SHOPS = np.where(IS_NEW, "new", GENERATOR.choice(["north", "south"], len(DAYS)))
X = pd.DataFrame({"shop": pd.Categorical(SHOPS), "price": GENERATOR.normal(size=len(DAYS))})
SALES = 3 * X["price"].to_numpy() + 10 * IS_NEW + GENERATOR.normal(size=len(DAYS))
BY_TIME = Validation.forward(DAYS)


def shortfall(predictions):
    return (SALES - predictions)[IS_NEW].mean()


@pytest.mark.parametrize("cv", [BY_TIME, TimeSeriesSplit(2, test_size=40)])
def test_the_estimator(cv):
    model = TabTranSELURegressor(cv=cv, members=2, epochs=12, random_state=100).fit(X, SALES)
    assert abs(shortfall(model.predict(X))) < 2.5
    assert shortfall(model.oof_predictions_) > 7


def test_the_estimator_does_not_go_on_to_learn_noise():
    features = GENERATOR.normal(size=(len(DAYS), 10))
    noise = GENERATOR.normal(size=len(DAYS))
    model = TabTranSELURegressor(cv=BY_TIME, members=2, random_state=100).fit(features, noise)
    assert model.score(features, noise) < 0.35


def test_a_memory_holds_the_latest_rows_too():
    generator = np.random.default_rng(100)
    places = generator.random((600, 2))
    prices = np.sin(12 * places[:, 0]) * np.sin(12 * places[:, 1])
    cv = Validation.forward(np.arange(600))
    model = TabTranSELURegressor.from_recipe("memory", cv=cv, members=2, epochs=2, random_state=100)
    assert model.fit(places, prices).n_rows_held_ == 600
    assert model.score(places, prices) > 0.3


def test_rows_that_the_caller_sets_aside_are_not_trained_on():
    cv = Validation.explicit([(~IS_NEW, IS_NEW)])
    model = TabTranSELURegressor(cv=cv, members=1, epochs=12, random_state=100).fit(X, SALES)
    assert shortfall(model.predict(X)) > 7


@pytest.mark.parametrize(
    ("name", "protocol", "params"),
    [
        ("lightgbm", "bagged", {"n_estimators": 30, "learning_rate": 0.3}),
        ("xgboost_native", "bagged", {"n_estimators": 30, "learning_rate": 0.3}),
        ("catboost", "bagged", {"iterations": 30, "learning_rate": 0.3}),
        ("linear", "bagged", {}),
        ("mlp_scaled", "default", {"max_iter": 30, "learning_rate_init": 0.02}),
    ],
)
def test_a_rival(name, protocol, params):
    with config.composer() as composer:
        setup = resolve(composer.model(name), "regression", Budget(protocol=protocol))
    rows = Rows(features=X, target=SALES, times=DAYS)
    training = Training(rows=rows, class_count=0, validation=BY_TIME, seed=100)
    fitted = fit(setup.with_params(params), training)
    assert abs(shortfall(fitted.predict(X))) < 4
    if protocol == "bagged":
        assert shortfall(fitted.bag.out_of_fold) > 7


class StopsInItsOwnWay(Ridge):
    def fit(self, X, y, X_val, y_val):
        return super().fit(X, y)


def bag_of(estimator, target):
    features = np.column_stack([X["price"], IS_NEW])
    learner = protocols.Learner(make=lambda *_: estimator(), class_count=0)
    return protocols.bagged(learner, Rows(features=features, target=target), BY_TIME), features


def test_a_model_whose_best_round_cannot_be_read():
    bag, features = bag_of(StopsInItsOwnWay, SALES)
    assert abs(shortfall(bag.answer(features))) < 1


def test_the_second_fit_is_only_as_long_as_the_first_was_at_its_best():
    noise = np.random.default_rng(101).normal(size=len(DAYS))
    bag, features = bag_of(HistGradientBoostingRegressor, noise)
    assert max(member.estimator.max_iter for member in bag.members) < 30
    first = HistGradientBoostingRegressor(early_stopping=True)
    first.fit(features[~IS_NEW], noise[~IS_NEW], X_val=features[IS_NEW], y_val=noise[IS_NEW])
    assert bag.members[-1].estimator.max_iter == max(first.validation_score_.argmax(), 1)


def test_a_new_shop_does_not_stop_a_booster_in_its_first_round():
    """Until it has seen the shop, it takes it for a small one, so each round raises that error."""
    days = np.repeat([1, 2, 3, 4], [100, 100, 100, 100])
    shops = np.tile(["large", "east", "west", "south"], 100)
    shops[-50:] = "new"
    sales = pd.Series(shops).map({"large": 4.0, "new": 30.0}).fillna(0)
    features = pd.DataFrame({"shop": pd.Categorical(shops)})
    rows = Rows(features=features, target=sales.to_numpy(), times=days)
    with config.composer() as composer:
        setup = resolve(composer.model("lightgbm"), "regression", Budget(protocol="bagged"))
    training = Training(rows=rows, class_count=0, validation=Validation.forward(days), seed=100)
    fitted = fit(setup.with_params({"n_estimators": 60, "max_cat_to_onehot": 10}), training)
    assert fitted.predict(rows.features)[-1] > 25


def test_fit_with_a_split_by_time():
    table = X.assign(day=DAYS, sales=SALES)
    predictor = tabtranselu.fit(
        table,
        "sales",
        model="tabtranselu_quartet",
        params={"epochs": 12, "members": 2},
        split="time",
        split_column="day",
        verbose=False,
    )
    assert abs(shortfall(predictor.predict(table)["prediction"].to_numpy())) < 2.5
    assert predictor.expected["rmse"] > 4  # from rows that it had not seen
