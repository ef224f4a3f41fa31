"""Row weights count in a rival's training and early stopping, unless it does not take them."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_absolute_error
from sklearn.neural_network import MLPClassifier
from sklearn.utils.validation import has_fit_parameter

from tabtranselu import InputError
from tabtranselu.baselines.catboost import CatBoostClassifier
from tabtranselu.baselines.excelformer import ExcelFormerClassifier, ExcelFormerRegressor
from tabtranselu.baselines.mlp import StoppedMLPClassifier, StoppedMLPRegressor
from tabtranselu.baselines.realmlp import RealMLPClassifier, RealMLPRegressor
from tabtranselu.baselines.rtdl import RtdlClassifier, RtdlRegressor
from tabtranselu.baselines.saint import SaintClassifier
from tabtranselu.baselines.svm import CalibratedSVC
from tabtranselu.baselines.tabicl import TabICLClassifier
from tabtranselu.baselines.tabpfn import TabPFNClassifier
from tabtranselu.baselines.tabtransformer import TabTransformerClassifier
from tabtranselu.baselines.transtab import TransTabClassifier

QUICK = {"epochs": 20, "learning_rate": 0.01, "random_state": 0}
SMALL = {"width": 8, "blocks": 1, "heads": 2, "dropout": 0.0}
MLP = {"max_iter": 40, "learning_rate_init": 0.01, "random_state": 0}
REALMLP = {"epochs": 20, "dropout": 0, "random_state": 1}
REALMLP["settings"] = {"hidden_sizes": [32], "batch_size": 128}
# These take validation rows.
STOPPED = {
    "resnet": partial(RtdlClassifier, **QUICK),
    "resnet regressor": partial(RtdlRegressor, **QUICK | {"learning_rate": 0.001}),
    "saint": partial(SaintClassifier, width=8, dropout=0.0, **QUICK),
    "transtab": partial(TransTabClassifier, width=8, blocks=1, heads=2, patience=20, **QUICK),
    "tabtransformer": partial(TabTransformerClassifier, scaling="standard", **SMALL, **QUICK),
    "excelformer": partial(ExcelFormerClassifier, batch_size=64, **SMALL, **QUICK),
    "excelformer regressor": partial(ExcelFormerRegressor, batch_size=64, **SMALL, **QUICK),
    "mlp": partial(StoppedMLPClassifier, **MLP),
    "mlp regressor": partial(StoppedMLPRegressor, **MLP),
    "realmlp": partial(RealMLPClassifier, **REALMLP),
    "realmlp regressor": partial(RealMLPRegressor, **REALMLP),
}
RIVALS = STOPPED | {
    "svm": partial(CalibratedSVC, random_state=0),
    "catboost": partial(
        CatBoostClassifier, iterations=30, learning_rate=0.3, verbose=0, allow_writing_files=False
    ),
}


def contradictory_rows(count):
    """On each side, half of the rows follow the rule y = (side > 0), and half oppose it."""
    side = np.tile([-1.0, 1.0], count // 2)
    follows_rule = np.arange(count) % 4 < 2
    y = ((side > 0) == follows_rule).astype(int)
    jitter = np.random.default_rng(0).normal(scale=0.1, size=count)
    return pd.DataFrame({"side": side + jitter}), y, follows_rule


def expected_target(model):
    """Return the mean probability of class 1, or the mean predicted number, on each side."""
    X, _, _ = contradictory_rows(200)
    if isinstance(model, StoppedMLPClassifier | StoppedMLPRegressor | CalibratedSVC):
        X = X.to_numpy()
    if hasattr(model, "predict_proba"):
        predictions = model.predict_proba(X)[:, 1]
    else:
        predictions = model.predict(X)
    return predictions.reshape(-1, 2).mean(axis=0)


@pytest.mark.parametrize("name", RIVALS)
def test_training_finds_the_weighted_mean(name):
    X, y, follows_rule = contradictory_rows(512)
    if name.startswith("mlp") and not has_fit_parameter(MLPClassifier(), "sample_weight"):
        pytest.skip("scikit-learn's MLP takes weights from version 1.7")
    model = RIVALS[name]().fit(X, y, sample_weight=np.where(follows_rule, 9.0, 1.0))
    assert expected_target(model) == pytest.approx([0.1, 0.9], abs=0.09)


@pytest.mark.parametrize("name", ["resnet", "mlp", "mlp regressor", "realmlp"])
def test_validation_weights_choose_the_epoch(name):
    X, y, follows_rule = contradictory_rows(128)

    def rule_learned(weights):
        model = STOPPED[name]()
        model.fit(X[follows_rule], y[follows_rule], X_val=X, y_val=y, sample_weight_val=weights)
        left, right = expected_target(model)
        return right - left

    trusting = rule_learned(np.where(follows_rule, 1000, 1))
    doubting = rule_learned(np.where(follows_rule, 1, 1000))
    assert trusting > 0.9
    assert doubting < trusting - 0.05


def test_the_validation_loss_is_scikit_learns_weighted_one(planted):
    X, y = planted
    weights = np.random.default_rng(0).integers(0, 9, size=40)
    validation = {"X_val": X[200:], "sample_weight_val": weights}

    model = RtdlClassifier(epochs=1).fit(X[:200], y[:200] > 0, y_val=y[200:] > 0, **validation)
    expected = log_loss(y[200:] > 0, model.predict_proba(X[200:]), sample_weight=weights)
    assert model.history_[0]["validation_loss"] == pytest.approx(expected, rel=1e-5)

    model = RtdlRegressor(epochs=1)
    model.fit(X[:200], y[:200], y_val=y[200:], stop_on="mae", **validation)
    expected = mean_absolute_error(y[200:], model.predict(X[200:]), sample_weight=weights)
    assert model.history_[0]["validation_loss"] == pytest.approx(expected / y[:200].std(), rel=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["resnet", "mlp", "svm"])
def test_a_row_of_no_weight_is_absent_and_the_unit_of_weight_is_free(name):
    X, y, follows_rule = contradictory_rows(64)
    weighted = RIVALS[name]().fit(X, y, sample_weight=follows_rule * 1000)
    without = RIVALS[name]().fit(X[follows_rule], y[follows_rule])
    assert expected_target(weighted) == pytest.approx(expected_target(without))


@pytest.mark.parametrize("name", ["resnet", "mlp", "realmlp"])
def test_bad_weights_are_refused(name):
    X, y, _ = contradictory_rows(8)
    with pytest.raises(InputError, match="not negative"):
        RIVALS[name]().fit(X, y, sample_weight=-np.ones(8))
    with pytest.raises(InputError, match="each of 8 rows"):
        RIVALS[name]().fit(X, y, X_val=X, y_val=y, sample_weight_val=np.ones(3))
    with pytest.raises(InputError, match="needs X_val"):
        RIVALS[name]().fit(X, y, sample_weight_val=np.ones(8))


@pytest.mark.parametrize("rival", [TabPFNClassifier, TabICLClassifier])
def test_pretrained_rivals_do_not_claim_to_take_weights(rival):
    assert not has_fit_parameter(rival(), "sample_weight")
