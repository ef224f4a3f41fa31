"""A booster's own parameters are passed on, and a misspelt one is refused."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor

import tabtranselu
from tabtranselu import InputError
from tabtranselu.runners.trials.final import FinalFit

GENERATOR = np.random.default_rng(100)
TABLE = pd.DataFrame({"shop": GENERATOR.choice(["a", "b"], 300), "price": GENERATOR.random(300)})
TABLE["y"] = np.sin(9 * TABLE["price"]) + GENERATOR.normal(size=300)
RISING_PRICES = pd.DataFrame({"shop": "a", "price": np.linspace(0, 1, 50)})


@pytest.fixture(autouse=True)
def no_further_fits(monkeypatch):
    monkeypatch.setattr(FinalFit, "_cross_validated", lambda *_: None)


def fit(model, protocol="default", **params):
    return tabtranselu.fit(TABLE, "y", model=model, params=params, protocol=protocol, verbose=False)


@pytest.mark.parametrize("signs", [{"price": 1}, [0, 1]])
@pytest.mark.parametrize("model", ["lightgbm", "xgboost_native", "catboost"])
def test_monotone_constraints(model, signs):
    predictor = fit(model, monotone_constraints=signs, n_estimators=20, eta=0.3)
    steps = np.diff(predictor.predict(RISING_PRICES)["prediction"])
    assert steps.min() >= 0
    assert steps.max() > 0


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("lightgbm", {"objective": "quantile", "alpha": 0.9}),
        ("xgboost_native", {"objective": "reg:quantileerror", "quantile_alpha": 0.9}),
        ("catboost", {"loss_function": "Quantile:alpha=0.9"}),
    ],
)
def test_a_quantile(model, params):
    predictor = fit(model, "bagged", n_estimators=10, max_depth=2, **params)
    assert (TABLE["y"] <= predictor.predict(TABLE)["prediction"]).mean() == pytest.approx(0.9, 0.06)


@pytest.mark.parametrize("model", ["lightgbm", "xgboost_native", "catboost"])
def test_what_is_misspelt_is_refused(model):
    with pytest.raises(InputError, match="Unknown parameter 'monotone_constrains'. Did you mean"):
        fit(model, monotone_constrains=[0, 1])
    with pytest.raises(InputError, match="Did you mean 'price'"):
        fit(model, monotone_constraints={"prize": 1})


@pytest.mark.parametrize("signs", [{"shop": 1}, "1,0"])
def test_a_category_cannot_be_monotone(signs):
    with pytest.raises(InputError, match="cannot apply to 'shop'"):
        fit("lightgbm", monotone_constraints=signs)


def test_a_booster_that_is_given_as_an_object_is_stopped_early_too():
    predictor = fit(LGBMRegressor(n_estimators=40, learning_rate=0.5, verbose=-1), "bagged")
    members = predictor.model.parts[0].members
    assert np.median([member.estimator.booster_.num_trees() for member in members]) < 20
