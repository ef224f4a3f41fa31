"""Under a metric that has its own loss, the rivals train on that loss too."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance

import tabtranselu
from tabtranselu.baselines.linear import QuantileRidge
from tabtranselu.deploy import formats
from tabtranselu.losses import Loss
from tabtranselu.rows import Rows
from tabtranselu.runners.analysis.blends import greedy_weights
from tabtranselu.runners.trials import config, fitting, models
from tabtranselu.splits import Validation

RANDOM = np.random.default_rng(100)
X = pd.DataFrame({"x": RANDOM.normal(size=600)})
SKEWED = (X["x"] / 2 + RANDOM.lognormal(size=600)).to_numpy()
COUNTS = RANDOM.poisson(np.exp(6 + X["x"] / 2)).astype(float)
QUICK = {
    "catboost": {"iterations": 40, "depth": 2, "learning_rate": 0.3},
    "lightgbm": {"n_estimators": 40, "num_leaves": 4, "learning_rate": 0.3},
    "xgboost": {"n_estimators": 40, "max_depth": 2},
    "linear": {},
    "majority": {},
}


@pytest.fixture(scope="module")
def specs():
    with config.composer() as composer:
        return {name: composer.model(name) for name in QUICK}


def fitted(spec, target, metric):
    budget = models.Budget(stop_on=metric, time_limit=600)
    setup = models.resolve(spec, "regression", budget).with_params(QUICK[spec.name])
    models.check(spec, setup, "regression")
    rows = Rows(features=X, target=target)
    training = fitting.Training(rows=rows, class_count=0, validation=Validation.random(), seed=100)
    return fitting.fit(setup, training)


@pytest.mark.parametrize("name", QUICK)
def test_a_rival_predicts_the_quantile_that_it_is_scored_on(specs, name):
    for metric, level in {"mae": 0.5, "pinball_0.2": 0.2}.items():
        predictions = fitted(specs[name], SKEWED, metric).predict(X)
        assert np.mean(predictions > SKEWED) == pytest.approx(level, abs=0.05)


@pytest.mark.parametrize("name", ["catboost", "lightgbm", "xgboost", "linear"])
def test_a_rival_learns_large_counts_and_is_saved(specs, name):
    fit = fitted(specs[name], COUNTS, "poisson_deviance")
    predictions = fit.predict(X)
    assert "poisson" in repr(fit.estimator.get_params() | {"class": type(fit.estimator)}).lower()
    assert mean_poisson_deviance(COUNTS, predictions) < 10  # a constant's is above 100
    file_format = formats.FORMATS[formats.format_of(fit.estimator)]
    loaded = file_format.read(file_format.write(fit.estimator), "regression")
    np.testing.assert_allclose(loaded.predict(fit.encoder.transform(X)), predictions)


def test_the_linear_quantile_is_that_of_the_linear_programme():
    weights = np.where(X["x"] > 0, 1.8, 0.2)
    exact, ours = (
        model.fit(X, 1e6 * SKEWED, weights).predict(X)
        for model in (QuantileRegressor(quantile=0.9, alpha=0), QuantileRidge(quantile=0.9))
    )
    losses = [
        mean_pinball_loss(1e6 * SKEWED, p, sample_weight=weights, alpha=0.9) for p in (exact, ours)
    ]
    assert losses[1] == pytest.approx(losses[0], rel=2e-3)


def test_a_blend_is_chosen_by_the_same_loss():
    rows = Rows(features=None, target=np.arange(101.0))
    constants = np.array([[50.0], [100.0]]).repeat(101, axis=1)
    weights = greedy_weights(rows, constants, loss=Loss.named("quantile", 0.9))
    assert weights == pytest.approx([0.2, 0.8], abs=0.02)


def test_a_comparison_by_a_pinball_loss_keeps_a_model_of_that_quantile():
    table = X.assign(y=SKEWED)
    options = {"metric": "pinball_0.9", "seeds": 2, "workers": 1, "verbose": False}
    comparison = tabtranselu.compare(table, "y", models=["majority", "linear"], **options)
    assert comparison.scores["pinball_0.9"].is_monotonic_increasing
    predictor = comparison.fit()
    assert next(iter(predictor.expected)) == "pinball_0.9"
    assert np.mean(predictor.predict(X)["prediction"] > SKEWED) == pytest.approx(0.9, abs=0.02)


def test_a_negative_target_is_refused_before_any_trial():
    with pytest.raises(tabtranselu.InputError, match="target is negative"):
        tabtranselu.compare(X.assign(y=SKEWED), "y", models=["linear"], metric="poisson_deviance")
