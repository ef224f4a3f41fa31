import numpy as np
import pandas as pd
import pytest

from tabtranselu import (
    InputError,
    TabTranSELUClassifier,
    TabTranSELURegressor,
    Validation,
    metrics,
)
from tabtranselu.baselines import protocols
from tabtranselu.inspect.learning import plot_learning_curve
from tabtranselu.rows import Rows
from tabtranselu.runners.trials import config, models
from tabtranselu.runners.trials.fitting import Training, fit
from tabtranselu.splits import Fold

RANDOM = np.random.default_rng(100)
X = pd.DataFrame(RANDOM.normal(size=(240, 3)), columns=["signal", "noise", "more"])
VALUE = X["signal"].to_numpy() + RANDOM.standard_t(2, 240)
RARE = (VALUE > 1.5).astype(int)
SMALL = {"members": 2, "epochs": 6, "random_state": 100}


def test_our_best_epoch_is_the_metrics():
    model = TabTranSELUClassifier(stop_on="average_precision", companions=(), **SMALL).fit(X, RARE)
    errors, held = (
        [entry["validation_error"] for entry in model.history_],
        ~np.isnan(model.oof_predictions_[:, 0]),
    )
    kept = metrics.get("average_precision").error(RARE[held], model.oof_predictions_[held])
    assert kept == pytest.approx(min(errors)) and np.ptp(errors) > 0.01
    marked = plot_learning_curve(model).axes[0].lines[-1].get_xdata()
    assert list(marked) == [np.argmin(errors) + 1]
    with pytest.raises(InputError, match="rmse, mae, r2"):
        TabTranSELURegressor(stop_on="roc_auc").fit(X, VALUE)


@pytest.mark.parametrize("name", ["catboost", "lightgbm", "xgboost_native", "mlp_scaled", "resnet"])
def test_a_rival_stops_where_its_held_out_rows_score_best(name, monkeypatch):
    with config.composer() as composer:
        spec = composer.job([f"model={name}"]).model

    def errors(watched, seed):
        fold = Fold(*np.random.default_rng(seed).permutation(240).reshape(2, -1))
        monkeypatch.setattr(protocols, "shared_folds", lambda *_: [fold])
        setup = models.resolve(
            spec, "classification", models.Budget(protocol="bagged", stop_on=watched)
        )
        rounds = spec.dry_run or ("epochs" if name == "resnet" else "max_iter")
        setup.estimator.update({rounds: 15} | ({"learning_rate": 0.3} if spec.dry_run else {}))
        setup.estimator.update(
            {"learning_rate_init": 0.01, "max_iter": 60} if rounds == "max_iter" else {}
        )
        training = Training(
            rows=Rows(features=X, target=RARE),
            class_count=2,
            validation=Validation.stratified(0),
            seed=seed,
        )
        answers = fit(setup, training).bag.out_of_fold[fold.held_out]
        return [
            metrics.get(own).error(RARE[fold.held_out], answers) for own in ("roc_auc", "log_loss")
        ]

    for seed in range(100, 105):  # on some, one round is the best by both
        if (by_auc := errors("roc_auc", seed)) != (by_loss := errors(None, seed)):
            break
    assert by_auc[0] < by_loss[0] and by_auc[1] > by_loss[1]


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


def test_it_warns_where_there_is_nothing_to_stop_on():
    with pytest.warns(UserWarning, match="stop_on has no effect"):
        TabTranSELUClassifier.paper(epochs=1, width=8, stop_on="roc_auc").fit(X, RARE)
