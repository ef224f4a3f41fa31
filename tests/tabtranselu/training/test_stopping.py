"""Early stopping, checked by scoring the fitted model's own predictions with scikit-learn."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn_metrics

from tabtranselu import InputError, TabTranSELUClassifier, TabTranSELURegressor, metrics

RANDOM = np.random.default_rng(100)
X = pd.DataFrame(RANDOM.normal(size=(200, 3)), columns=["signal", "noise", "more noise"])
PRICE = 5_000 + 300 * (X["signal"].to_numpy() + RANDOM.normal(size=200))
IS_DEAR = (PRICE > 5_200).astype(int)
X_VAL = X[120:]
WEIGHTS_VAL = RANDOM.random(80) ** 3


def fitted(estimator_class, y, weights_val=WEIGHTS_VAL, **params):
    model = estimator_class.from_recipe(
        "compact", **({"members": 1, "epochs": 8, "random_state": 100} | params)
    )
    return model.fit(X[:120], y[:120], X_val=X_VAL, y_val=y[120:], sample_weight_val=weights_val)


def curve(model, name):
    return np.array([entry.get(name, math.nan) for entry in model.history_])


@pytest.fixture
def add_metric(monkeypatch):
    """Add a regression metric called "new", as an edit to ``METRICS`` would."""

    def add(function, *, greater_is_better=False):
        metric = metrics.Metric(
            name="new",
            title="new",
            task="regression",
            function=function,
            greater_is_better=greater_is_better,
        )
        monkeypatch.setattr(metrics, "METRICS", [*metrics.METRICS, metric])

    return add


def test_the_model_is_left_at_the_epoch_of_the_lowest_weighted_loss():
    model = fitted(TabTranSELUClassifier, IS_DEAR, epochs=40)
    losses = curve(model, "validation_loss")
    assert losses[-1] > 1.01 * losses.min()  # it trained on past its best
    kept_loss = sklearn_metrics.log_loss(
        IS_DEAR[120:], model.predict_proba(X_VAL), sample_weight=WEIGHTS_VAL
    )
    assert kept_loss == pytest.approx(losses.min(), rel=1e-4)


def test_calibration_chooses_the_temperature_with_the_lowest_loss():
    plain = fitted(TabTranSELUClassifier, IS_DEAR, epochs=1, calibrate=False)
    calibrated = fitted(TabTranSELUClassifier, IS_DEAR, epochs=1)
    probabilities = plain.predict_proba(X_VAL)

    def loss_at(temperature):
        powers = probabilities ** (1 / temperature)
        rescaled = powers / powers.sum(axis=1, keepdims=True)
        return sklearn_metrics.log_loss(IS_DEAR[120:], rescaled, sample_weight=WEIGHTS_VAL)

    best_temperature = min(np.geomspace(0.5, 4, 31), key=loss_at)
    assert plain.temperature_ == 1
    assert best_temperature != pytest.approx(1)
    assert calibrated.temperature_ == pytest.approx(best_temperature)


def test_class_weights_multiply_the_weights_of_validation_rows():
    model = fitted(TabTranSELUClassifier, IS_DEAR, epochs=2, class_weight={0: 1, 1: 5})
    weights = WEIGHTS_VAL * np.where(IS_DEAR[120:] == 1, 5, 1)
    loss = sklearn_metrics.log_loss(
        IS_DEAR[120:], model.predict_proba(X_VAL), sample_weight=weights
    )
    assert loss == pytest.approx(curve(model, "validation_loss").min(), rel=1e-4)


def test_a_validation_row_of_weight_zero_is_left_out():
    weights = np.r_[np.zeros(30), np.ones(50)]
    spoiled = PRICE.copy()
    spoiled[120:150] = 1e9
    clean_model = fitted(TabTranSELURegressor, PRICE, weights)
    spoiled_model = fitted(TabTranSELURegressor, spoiled, weights)
    assert spoiled_model.history_ == clean_model.history_
    assert np.isnan(clean_model.oof_predictions_[:30]).all()
    np.testing.assert_allclose(
        clean_model.oof_predictions_[30:], clean_model.predict(X_VAL[30:]), rtol=1e-5
    )


def test_weights_must_match_the_validation_rows():
    with pytest.raises(InputError, match="validation rows.* 80 rows"):
        fitted(TabTranSELURegressor, PRICE, np.ones(79))
    with pytest.raises(InputError, match="Give X_val"):
        TabTranSELURegressor().fit(X, PRICE, sample_weight_val=np.ones(200))


def test_a_new_metric_stops_a_fit_in_the_targets_own_units(add_metric):
    """A percentage error would be quite another number on the standardised target."""
    percentage_error = sklearn_metrics.mean_absolute_percentage_error
    add_metric(lambda rows: percentage_error(rows.target, rows.values, sample_weight=rows.weights))
    model = fitted(TabTranSELURegressor, PRICE, stop_on="new")
    error = percentage_error(PRICE[120:], model.predict(X_VAL), sample_weight=WEIGHTS_VAL)
    assert error == pytest.approx(curve(model, "validation_error").min(), rel=1e-4)


@pytest.mark.parametrize(
    ("scores", "best_epoch"),
    [
        ([0.2, 0.6, 0.6, 0.4], 2),  # the first of a tie
        ([0.5, 1.0, 1.0, 0.9], 2),  # a perfect score, whose error is 0
        ([2.0, 3.0, 5.0, 4.0], 3),  # above the metric's ``best``, so the errors are negative
        ([math.nan, -9.0, math.nan, -10.0], 2),  # an undefined score never wins
    ],
)
def test_the_metric_alone_picks_the_epoch(scores, best_epoch, add_metric):
    predictions_by_epoch = []

    def scripted(predictions):
        predictions_by_epoch.append(predictions.values)
        return scores[len(predictions_by_epoch) - 1]

    add_metric(scripted, greater_is_better=True)
    model = fitted(TabTranSELURegressor, PRICE, stop_on="new", epochs=4)
    distances = [abs(model.predict(X_VAL) - values).max() for values in predictions_by_epoch]
    assert np.argmin(distances) + 1 == best_epoch


def test_patience_runs_out_after_the_last_clear_gain(add_metric):
    """An epoch has 15 steps, so a patience of 1 is 4 epochs, and 5 after 4 epochs of progress."""
    errors = iter([9.0, 8.0, 7.0, 6.0, *(6 - 1e-4 * np.arange(1, 30))])
    add_metric(lambda predictions: next(errors))
    model = fitted(TabTranSELURegressor, PRICE, stop_on="new", epochs=30, patience=1, batch_size=8)
    assert len(model.history_) == 9


def test_the_loss_stands_in_where_the_rows_never_define_the_metric():
    one_class_held_out = np.r_[IS_DEAR[:120], np.zeros(80, int)]
    by_auc = fitted(TabTranSELUClassifier, one_class_held_out, stop_on="roc_auc")
    by_loss = fitted(TabTranSELUClassifier, one_class_held_out)
    assert by_auc.history_ == by_loss.history_
    assert (by_auc.predict_proba(X) == by_loss.predict_proba(X)).all()
