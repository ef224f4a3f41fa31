"""What the default recipe adds to one network: chosen features, companions and a cool-down."""

import json
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from sklearn.metrics import root_mean_squared_error

from tabtranselu import (
    InputError,
    TabTranSELUClassifier,
    TabTranSELURegressor,
    Validation,
    export_onnx,
    load_model,
    save_model,
)
from tabtranselu.blending import Blend
from tabtranselu.inspect.embeddings import category_embeddings, column_embeddings
from tabtranselu.losses import USUAL
from tabtranselu.training import members, stages
from tabtranselu.training.shares import choose_blend
from tests.processes import SAMPLES
from tests.tables import listings

QUICK = {"members": 2, "epochs": 8, "random_state": 100}


def accounts(seed, rows=600):
    """The target depends on a small gap between two large numbers, and on a pair of categories."""
    random = np.random.default_rng(seed)
    income = random.lognormal(10, 1, rows)
    gap = random.normal(size=rows)
    region, plan = random.integers(4, size=(2, rows))
    table = pd.DataFrame(
        {
            "income": income,
            "costs": income - gap,
            "age": random.uniform(18, 80, rows),
            "region": np.array(list("NESW"))[region],
            "plan": np.array(["basic", "plus", "max", "team"])[plan],
        }
    )
    return table, gap + (region + plan) % 2 + random.normal(0, 0.1, rows)


def noisy_classes(table, target):
    """They are noisy and partly linear, so that several networks get a share of the blend."""
    noise = np.random.default_rng(100).normal(size=len(table))
    return np.digitize(0.3 * target + table["age"] / 20 + 0.5 * noise, [2, 3])


def random_words(rows):
    random = np.random.default_rng(100)
    words = ["".join(random.choice(list("abcdefgh"), 6)) for _ in range(200)]
    return [" ".join(random.choice(words, 6)) for _ in range(rows)]


X, Y = accounts(100)
X_NEW, Y_NEW = accounts(101)


@pytest.fixture(scope="module")
def model():
    return TabTranSELURegressor(**QUICK).fit(X, Y)


@pytest.fixture(scope="module")
def classifier():
    """Its blend is fixed, so that it keeps every network."""
    blend = Blend({"main": 0.125, "plain": 0.25, "smooth": 0.5, "linear": 0.125}, temperature=0.8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(members, "choose_blend", lambda *arguments, **options: blend)
        fitted = TabTranSELUClassifier(**QUICK).fit(X, np.digitize(Y, [0, 1]))
    assert len(fitted.companions_) == 3 and "region & plan" in fitted.generated_features_
    return fitted


def test_it_generates_the_features_that_the_target_was_made_of(model):
    assert {"income - costs", "region & plan"} <= set(model.generated_features_)
    without = TabTranSELURegressor(generated_features=0, **QUICK).fit(X, Y)
    assert root_mean_squared_error(Y_NEW, model.predict(X_NEW)) < 0.35
    assert root_mean_squared_error(Y_NEW, without.predict(X_NEW)) > 0.9


def test_it_generates_next_to_nothing_for_a_target_of_noise():
    counts = []
    for seed in range(100, 105):
        noise = np.random.default_rng(seed).normal(size=len(X))
        fitted = TabTranSELURegressor(epochs=0, members=1, random_state=seed).fit(X, noise)
        counts.append(len(fitted.generated_features_))
    assert sum(counts) <= 2


def test_importances_and_embeddings_are_of_the_tables_own_columns(model):
    importances = dict(zip(X, model.feature_importances_, strict=True))
    assert sum(importances.values()) == pytest.approx(1)
    assert min(importances["income"], importances["costs"]) > 5 * importances["age"]
    assert set(column_embeddings(model).index) == set(X)
    assert set(model.all_embeddings()) == {"columns", "categories/region", "categories/plan"}


def test_zeros_gaps_and_new_categories_get_a_prediction(model):
    odd = X_NEW[:4].assign(income=[0, np.nan, 1e14, -1e14], costs=[0, 1, 1e14, 1e-300])
    with pytest.warns(UserWarning):
        predictions = model.predict(odd.assign(region=["N", None, "Mars", "S"]))
    assert np.abs(predictions).max() < 10


def test_a_column_with_the_name_of_a_generated_feature_is_kept_apart():
    table = X.rename(columns={"age": "income - costs"})
    fitted = TabTranSELURegressor(companions=(), **QUICK).fit(table, Y)
    assert "(income - costs)" in fitted.generated_features_
    assert root_mean_squared_error(Y, fitted.predict(table)) < 0.35


def test_a_generated_feature_stores_no_value_of_a_single_row():
    """With a row's income, costs and their gap, one could tell which two belong together."""
    table = X[:120]
    fitted = TabTranSELURegressor(epochs=0, members=1, random_state=100).fit(table, Y[:120])
    (gap,) = [column for column in fitted.encoding_.numbers if column.name == "income - costs"]
    stored = {*gap.knots, *gap.values, gap.median}
    assert len(stored) > 10 and not stored & set(table["income"] - table["costs"])


def test_pairs_of_large_categories_are_added_but_only_those_of_five_rows():
    random = np.random.default_rng(100)
    codes = pd.DataFrame(random.zipf(1.4, size=(2_000, 2)) % 50, columns=["shop", "item"])
    noise = random.normal(size=2_000)
    fitted = TabTranSELURegressor(categorical_features=[0, 1], epochs=0, members=1).fit(
        codes, noise
    )
    pairs = fitted.encoding_.categories[-1]
    rows_by_pair = codes.value_counts()
    assert sorted(pairs.counts[2:]) == sorted(rows_by_pair[rows_by_pair >= 5])


def test_idle_text_and_ids_change_nothing(model):
    ids = [f"C{number}" for number in np.random.default_rng(100).integers(60, size=len(X))]
    wider = X.assign(note=random_words(len(X)), customer_id=ids)
    fitted = TabTranSELURegressor(**QUICK).fit(wider, Y)
    assert fitted.screened_out_ == ["note", "customer_id"]
    assert np.array_equal(fitted.predict(wider), model.predict(X))
    assert not fitted.feature_importances_[-2:].any()
    with pytest.raises(InputError, match="screening=False"):
        category_embeddings(fitted, "customer_id")


def test_text_and_ids_that_matter_are_kept():
    houses = listings(100, rows=400)
    agents = np.random.default_rng(100).integers(40, size=400)
    table = houses[["area", "description"]].assign(agent_id=[f"A{agent}" for agent in agents])
    prices = houses["price"] + 1e5 * (agents % 2)
    fitted = TabTranSELURegressor(epochs=0, members=1, random_state=100).fit(table, prices)
    assert fitted.schema_.kinds["agent_id"] == "private" and fitted.screened_out_ == []


def test_a_mostly_empty_column_of_common_categories_is_not_screened():
    random = np.random.default_rng(100)
    shops = pd.Series(random.choice(list("abcdefghijkl"), len(X))).mask(random.random(len(X)) < 0.6)
    fitted = TabTranSELURegressor(epochs=0, members=1, random_state=100)
    assert fitted.fit(X.assign(colour=shops), Y).screened_out_ == []


def test_a_poisson_model_that_has_cooled_down_is_not_corrected_again():
    counts = np.random.default_rng(100).poisson(np.exp(Y))
    settings = QUICK | {"loss": "poisson", "companions": (), "epochs": 3, "cooldown": 15}
    fitted = TabTranSELURegressor(**settings).fit(X, counts)
    assert fitted.predict(X).sum() == pytest.approx(counts.sum(), rel=0.02)


def test_a_table_of_only_text_keeps_it():
    table = pd.DataFrame({"note": random_words(len(Y))})
    assert TabTranSELURegressor(epochs=1, members=1).fit(table, Y).screened_out_ == []


def test_the_blend_finds_the_shares_that_cancel_the_errors():
    targets = torch.linspace(-1, 1, 50).double()[None]
    exact = targets[..., None]
    predictions = {"main": exact + 1, "plain": exact - 3, "smooth": -5 * exact + 9}
    weights = torch.ones(1, 50)
    blend = choose_blend(predictions, targets=targets, weights=weights, loss=USUAL, calibrate=True)
    assert blend.shares == {"main": 0.75, "plain": 0.25} and blend.temperature == 1


def test_the_blend_follows_the_rows_that_weigh_most():
    targets = torch.zeros(1, 2).double()
    predictions = {"main": torch.tensor([[[0.0], [1]]]), "plain": torch.tensor([[[1.0], [0]]])}
    weights = torch.tensor([[1.0, 3]])
    blend = choose_blend(predictions, targets=targets, weights=weights, loss=USUAL, calibrate=True)
    assert blend.shares == {"main": 0.25, "plain": 0.75}


def test_without_a_cooldown_the_predictions_for_validation_rows_are_the_out_of_fold_ones():
    fitted = TabTranSELUClassifier(cooldown=0, **QUICK | {"members": 1})
    fitted.fit(X, noisy_classes(X, Y), X_val=X_NEW, y_val=noisy_classes(X_NEW, Y_NEW))
    assert len(fitted.blend_.shares) > 1 and fitted.blend_.temperature != 1
    np.testing.assert_allclose(fitted.oof_predictions_, fitted.predict_proba(X_NEW), atol=1e-5)


def test_the_cooldown_helps_and_learns_no_row_that_every_member_holds_out(monkeypatch):
    trained_on = []
    real_train = stages.train

    def train(network, rows, folds, schedule, **options):
        trained_on.append(max(fold.train.max() for fold in folds))
        return real_train(network, rows, folds, schedule, **options)

    cv = Validation.explicit([(np.arange(500), np.arange(500, 600))])
    settings = QUICK | {"cv": cv, "companions": (), "generated_features": 0, "screening": False}
    table = pd.DataFrame(np.random.default_rng(100).random((1_200, 2)))
    target = np.sin(9 * table[0] * table[1]).to_numpy()
    without = TabTranSELURegressor(cooldown=0, **settings).fit(table[:600], target[:600])
    monkeypatch.setattr(stages, "train", train)
    cooled = TabTranSELURegressor(cooldown=5, **settings).fit(table[:600], target[:600])
    assert trained_on == [499, 499]
    assert np.array_equal(cooled.oof_predictions_, without.oof_predictions_, equal_nan=True)
    errors = [
        root_mean_squared_error(target[600:], fitted.predict(table[600:]))
        for fitted in (cooled, without)
    ]
    assert errors[0] < 0.7 * errors[1]


def test_a_cooldown_that_runs_out_of_time_is_undone():
    settings = QUICK | {"companions": (), "generated_features": 0, "screening": False}
    without = TabTranSELURegressor(cooldown=0, **settings).fit(X, Y)
    stopped = TabTranSELURegressor(cooldown=1e5, time_limit=1.5, **settings).fit(X, Y)
    assert stopped.timed_out_
    assert np.array_equal(stopped.predict(X_NEW), without.predict(X_NEW))


def test_a_saved_or_pickled_blend_predicts_the_same(classifier, tmp_path):
    save_model(classifier, tmp_path / "m.tts")
    expected = classifier.predict_proba(X_NEW)
    for restored in (load_model(tmp_path / "m.tts"), pickle.loads(pickle.dumps(classifier))):
        assert np.array_equal(restored.predict_proba(X_NEW), expected)
        assert restored.generated_features_ == classifier.generated_features_


def test_a_stored_blend_opens():
    """It has all four networks and both kinds of generated feature."""
    rows = pd.read_csv(SAMPLES / "quartet-v4.csv")
    stored = load_model(SAMPLES / "quartet-v4.tts")
    assert len(stored.blend_.shares) == 4
    assert {"income - costs", "region & plan"} <= set(stored.generated_features_)
    np.testing.assert_allclose(stored.predict(rows), rows["prediction"], atol=1e-5)


@pytest.mark.slow
def test_an_exported_blend_predicts_the_same(classifier, tmp_path):
    export_onnx(classifier, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    inputs = dict(zip(["numbers", "codes"], classifier.encode(X_NEW), strict=True))
    (probabilities,) = session.run(None, inputs)
    np.testing.assert_allclose(probabilities, classifier.predict_proba(X_NEW), atol=1e-5)
    metadata = json.loads(session.get_modelmeta().custom_metadata_map["tabtranselu"])
    assert list(metadata["encoding"]["formulas"]) == classifier.generated_features_


@pytest.mark.parametrize("companions", [["plain", "plain"], ["tree"], "plain"])
def test_wrong_companions_are_refused(companions):
    with pytest.raises(InputError, match="companions"):
        TabTranSELURegressor(companions=companions).fit(X, Y)
