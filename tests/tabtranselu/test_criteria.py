import numpy as np
import pandas as pd
import pytest

from tabtranselu import (
    InputError,
    TabTranSELUClassifier,
    TabTranSELURegressor,
    Validation,
    criteria,
)
from tabtranselu.baselines import protocols
from tabtranselu.inspect.learning import plot_learning_curve
from tabtranselu.runners.records.metrics import LOWER_IS_BETTER, score
from tabtranselu.runners.trials import config, models
from tabtranselu.runners.trials.fitting import Training, fit
from tabtranselu.training.validation import Fold

RANDOM = np.random.default_rng(100)
X = pd.DataFrame(RANDOM.normal(size=(240, 3)), columns=["signal", "noise", "more"])
VALUE = X["signal"].to_numpy() + RANDOM.standard_t(2, 240)
RARE = (VALUE > 1.5).astype(int)
SMALL = {"members": 2, "epochs": 6, "random_state": 100}


@pytest.mark.parametrize("name", criteria.FOR_CLASSES)
def test_each_is_the_error_of_the_metric_that_ranks(name):
    y, shares = RANDOM.integers(0, 3, 60), RANDOM.dirichlet([1, 1, 1], 60)
    scored = score(y, shares)[name]
    assert criteria.error(name, y, shares) == pytest.approx(
        scored if name in LOWER_IS_BETTER else 1 - scored
    )
    weights = np.arange(60) % 3
    repeated = criteria.error(name, y.repeat(weights), shares.repeat(weights, 0))
    assert criteria.error(name, y, shares, weights) == pytest.approx(repeated)


def test_our_best_epoch_is_the_metrics():
    model = TabTranSELUClassifier(stop_on="average_precision", **SMALL).fit(X, RARE)
    errors, held = (
        [entry["validation_error"] for entry in model.history_],
        ~np.isnan(model.oof_predictions_[:, 0]),
    )
    kept = criteria.error("average_precision", RARE[held], model.oof_predictions_[held])
    assert kept == pytest.approx(min(errors)) and np.ptp(errors) > 0.01
    marked = plot_learning_curve(model).axes[0].lines[-1].get_xdata()
    assert list(marked) == [np.argmin(errors) + 1]
    with pytest.raises(InputError, match="rmse, r2, mae"):
        TabTranSELURegressor(stop_on="roc_auc").fit(X, VALUE)


@pytest.mark.parametrize("name", ["catboost", "lightgbm", "xgboost_native", "mlp_scaled", "resnet"])
def test_a_rival_stops_where_its_held_out_rows_score_best(name, monkeypatch):
    with config.composer() as composer:
        spec = composer.job([f"model={name}"]).model
    monkeypatch.setattr(
        protocols, "shared_folds", lambda *_: [Fold(*np.arange(240).reshape(2, -1))]
    )
    folds, errors = Validation.stratified(0), {}
    for watched in (None, "roc_auc"):
        setup = models.resolve(spec, "classification", 0, "bagged", None, watched)
        rounds = spec.dry_run or ("epochs" if name == "resnet" else "max_iter")
        setup.estimator.update({rounds: 15} | ({"learning_rate": 0.3} if spec.dry_run else {}))
        setup.estimator.update(
            {"learning_rate_init": 0.01, "max_iter": 60} if rounds == "max_iter" else {}
        )
        answers = fit(setup.model_dump(), Training(X, RARE, 2, folds, 100)).bag.out_of_fold[120:]
        errors[watched] = [
            criteria.error(own, RARE[120:], answers) for own in ("roc_auc", "log_loss")
        ]
    assert errors["roc_auc"][0] < errors[None][0] and errors["roc_auc"][1] > errors[None][1]


def test_class_weights_categories_and_importances():
    table = X.assign(shop=np.arange(240) % 3)
    plain = TabTranSELUClassifier(categorical_features=[3], **SMALL).fit(table, X["signal"] > 1)
    assert plain.schema_.kinds["shop"] == "category"
    assert plain.feature_importances_[
        0
    ] > 0.6 and plain.feature_importances_.sum() == pytest.approx(1)
    weighted = TabTranSELUClassifier(class_weight="balanced", **SMALL).fit(X, RARE)
    assert weighted.predict_proba(X)[:, 1].mean() > RARE.mean() + 0.15
    for wrong, message in (
        ({"class_weight": {"1": 2}}, "Unknown class"),
        ({"class_weight": {1: -2}}, "above 0"),
        ({"categorical_features": [7]}, "of the 3 columns"),
        ({"categorical_features": ["shop"]}, "Unknown column"),
    ):
        with pytest.raises(InputError, match=message):
            TabTranSELUClassifier(**wrong).fit(X, RARE)
