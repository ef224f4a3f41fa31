"""Each loss, against scikit-learn's booster and the best constant."""

from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from sklearn import metrics as sklearn_metrics
from sklearn.ensemble import HistGradientBoostingRegressor

from tabtranselu import (
    InputError,
    Predictor,
    TabTranSELUClassifier,
    TabTranSELURegressor,
    evaluate,
    export_onnx,
    load_model,
    metrics,
    save_model,
)
from tabtranselu.inspect.importance import permutation_importance
from tabtranselu.losses import Loss
from tabtranselu.nn import rates
from tabtranselu.nn.memory import Neighbours
from tabtranselu.training.losses import answer_losses, row_losses

SMALL = {"members": 2, "head_copies": 1, "random_state": 100}
TRAIN = slice(1_000)
TEST = slice(1_000, None)
RANDOM = np.random.default_rng(100)
X = pd.DataFrame(RANDOM.normal(size=(5_000, 3)), columns=["size", "risk", "noise"])
SKEWED = np.exp(0.7 * X["size"] + (1 + 0.3 * np.tanh(X["risk"])) * RANDOM.normal(size=5_000))
EXPOSURE = RANDOM.uniform(0.05, 1, size=5_000)
TRUE_RATE = np.exp(0.8 * X["size"] - 0.5)
RATE = RANDOM.poisson(TRUE_RATE * EXPOSURE) / EXPOSURE
WAVY_COUNTS = np.round(5 * np.exp(np.sin(3 * X["size"])))


def fitted(target, weights=None, **params):
    return TabTranSELURegressor(**SMALL | params).fit(X[TRAIN], target[TRAIN], weights)


def boosted(target, weights=None, **params):
    booster = HistGradientBoostingRegressor(early_stopping=True, random_state=100, **params)
    return booster.fit(X[TRAIN], target[TRAIN], weights).predict(X[TEST])


@pytest.fixture(scope="module")
def upper():
    return fitted(SKEWED, loss="quantile", quantile=0.9)


def test_stopping_on_mae_trains_on_the_absolute_error():
    def mae(predictions):
        return np.abs(SKEWED[TEST] - predictions).mean()

    model = fitted(SKEWED, stop_on="mae")
    predictions = model.predict(X[TEST])
    assert model.recipe_.loss == "absolute_error"
    assert np.mean(SKEWED[TEST] < predictions) == pytest.approx(0.5, abs=0.05)
    assert mae(predictions) < 0.95 * mae(SKEWED[TRAIN].median())
    assert mae(predictions) < 1.01 * mae(boosted(SKEWED, loss="absolute_error"))


def test_a_quantile_covers_its_share_of_new_rows(upper):
    def pinball(predictions):
        return sklearn_metrics.mean_pinball_loss(SKEWED[TEST], predictions, alpha=0.9)

    predictions = upper.predict(X[TEST])
    assert np.mean(SKEWED[TEST] < predictions) == pytest.approx(0.9, abs=0.03)
    assert pinball(predictions) < 1.01 * pinball(boosted(SKEWED, loss="quantile", quantile=0.9))


@pytest.mark.filterwarnings("ignore:.*far outside its training range")
def test_counts_with_an_exposure_give_the_true_rate():
    def distance(predictions):
        return sklearn_metrics.mean_poisson_deviance(TRUE_RATE[TEST], predictions)

    model = fitted(RATE, EXPOSURE[TRAIN], loss="poisson", members=4, validation_fraction=0.25)
    predictions = model.predict(X[TEST])
    assert distance(predictions) < distance(boosted(RATE, EXPOSURE[TRAIN], loss="poisson"))
    assert predictions.mean() == pytest.approx(TRUE_RATE[TEST].mean(), rel=0.12)
    claims = EXPOSURE[TRAIN] @ RATE[TRAIN]
    assert EXPOSURE[TRAIN] @ model.oof_predictions_ == pytest.approx(claims, rel=1e-3)
    far_out = model.predict(pd.DataFrame({"size": [-1e3, 1e3], "risk": 0.0, "noise": 0.0}))
    assert far_out.min() > 0 and far_out.max() < 1e6


def test_a_wild_target_does_not_spoil_a_median():
    target = X["size"].to_numpy().copy()
    target[:3] = 1e9
    predictions = fitted(target, loss="absolute_error", epochs=8).predict(X[TEST])
    assert np.abs(predictions - target[TEST]).mean() < 0.15


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"stop_on": "pinball_0.25"}, "pinball_0.25"),
        ({"stop_on": "poisson_deviance"}, "poisson_deviance"),
        ({"quantile": 0.75, "stop_on": "mae"}, "pinball_0.75"),
        ({"loss": "squared_error", "quantile": 0.75, "stop_on": "mae"}, "rmse"),
    ],
)
def test_an_untrained_model_is_near_the_best_constant_for_its_loss(params, expected):
    constants = {"pinball_0.25": 25, "pinball_0.75": 75, "poisson_deviance": 50, "rmse": 50}
    model = TabTranSELURegressor(epochs=0, **SMALL, **params).fit(X[:101], np.arange(101.0))
    assert model.loss_metric.name == expected
    assert model.predict(X[:50]).mean() == pytest.approx(constants[expected], abs=5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TabTranSELURegressor(loss="poisson"), r"negative in 2 of 4 rows \(down to -2\)"),
        (TabTranSELURegressor(loss="quantile"), "such as quantile=0.9"),
        (TabTranSELURegressor(quantile=90), "above 0 and below 1"),
        (TabTranSELURegressor(loss="mae"), "'absolute_error'"),
        (TabTranSELURegressor(stop_on="pinball"), "pinball_0.9"),
        (TabTranSELUClassifier(loss="poisson"), "for a regressor"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X[:4], [-2, -1, 0, 1])


@pytest.mark.parametrize(
    ("name", "stock", "factor"),
    [
        ("mae", sklearn_metrics.mean_absolute_error, 1),
        ("pinball_0.8", partial(sklearn_metrics.mean_pinball_loss, alpha=0.8), 2),
        ("poisson_deviance", sklearn_metrics.mean_poisson_deviance, 1),
    ],
)
def test_training_validation_and_scores_agree_with_scikit_learn(name, stock, factor):
    metric = metrics.get(name)
    targets = torch.tensor([[0.0, 1.0, 7.0, 90.0]])
    answers = torch.tensor([[[0.5], [3.0], [2.0], [60.0]]])
    outputs = answers[:, :, None]
    if name == "poisson_deviance":
        outputs = rates.outputs_for(outputs)
    expected = stock(targets.ravel(), answers.ravel())
    assert metric.score(targets.ravel(), answers.ravel()) == pytest.approx(expected)
    weights = [3, 0, 1, 2]
    weighted = metric.score(targets.ravel(), answers.ravel(), weights=weights)
    assert weighted == pytest.approx(stock(targets.ravel(), answers.ravel(), sample_weight=weights))
    for losses in (
        row_losses(outputs, targets, metric.loss),
        answer_losses(answers, targets, metric.loss),
    ):
        assert float(losses.mean()) == pytest.approx(factor * expected, rel=1e-4)


def test_a_saved_model_keeps_its_loss(upper, tmp_path):
    save_model(upper, tmp_path / "m.tts")
    assert load_model(tmp_path / "m.tts").get_params()["quantile"] == 0.9
    predictor = Predictor.load(tmp_path / "m.tts")
    rows = X[1_000:1_300]
    target = SKEWED[1_000:1_300]
    evaluation = evaluate(predictor, rows.assign(y=target), target="y")
    best_constant = np.full(300, np.quantile(target, 0.9, method="inverted_cdf"))
    assert next(iter(predictor.expected)) == "pinball_0.9"
    assert "pinball loss at 0.9" in evaluation.answer.lower()
    assert evaluation.scores.loc["pinball_0.9", "constant"] == pytest.approx(
        sklearn_metrics.mean_pinball_loss(target, best_constant, alpha=0.9)
    )


def test_importance_is_measured_by_the_loss(upper):
    rows = X[1_000:1_300].assign(risk=0.0, noise=0.0)
    target = SKEWED[1_000:1_300]
    shuffled = rows.assign(size=rows["size"].to_numpy()[np.random.default_rng(0).permutation(300)])
    before, after = (
        sklearn_metrics.mean_pinball_loss(target, upper.predict(table), alpha=0.9)
        for table in (rows, shuffled)
    )
    importance = permutation_importance(upper, rows, target, repeats=1)
    assert importance.loc["size", "importance"] == pytest.approx(after - before)


def test_the_memory_moves_a_quantile_to_that_of_the_neighbours():
    targets = torch.arange(100.0).square().flip(0).view(1, 1, 100, 1)
    unused = torch.ones(1, 1, 100)
    neighbours = Neighbours(distances=unused, weights=unused, targets=targets, residuals=targets)
    attention = torch.full((1, 1, 1, 100), 0.01)
    answers = torch.full((1, 1, 1), 1_000.0)
    correction = neighbours.correction(1, attention, answers, Loss.named("quantile", 0.9))
    assert float(answers + correction) == pytest.approx(np.quantile(targets, 0.9), rel=0.02)


@pytest.fixture(scope="module", params=[{"loss": "poisson"}, {"quantile": 0.8}])
def with_memory(request):
    model = TabTranSELURegressor(neighbours=8, epochs=1, encoder=False, **SMALL, **request.param)
    return model.fit(X[["size"]][:400], WAVY_COUNTS[:400])


def test_a_model_with_a_memory_is_saved(with_memory, tmp_path):
    rows = X[["size"]][400:500]
    predictions = with_memory.predict(rows)
    assert with_memory.n_rows_held_ > 0
    assert predictions.mean() == pytest.approx(WAVY_COUNTS[400:500].mean(), rel=0.35)
    save_model(with_memory, tmp_path / "m.tts")
    assert (load_model(tmp_path / "m.tts").predict(rows) == predictions).all()


@pytest.mark.slow
def test_a_model_with_a_memory_is_exported(with_memory, tmp_path):
    rows = X[["size"]][400:500]
    export_onnx(with_memory, tmp_path / "m.onnx")
    numbers, codes = with_memory.encode(rows)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (exported,) = session.run(None, {"numbers": numbers, "codes": codes})
    np.testing.assert_allclose(exported[:, 0], with_memory.predict(rows), rtol=2e-3)
