"""What ``evaluate`` concludes from rows whose truth is known by construction."""

import base64
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import tabtranselu
from tabtranselu import Predictor, TabTranSELUClassifier, TabTranSELURegressor
from tabtranselu.deploy.sketch import Sketch
from tabtranselu.runners.analysis import evaluation

SHOPS = [f"shop {number}" for number in range(40)]


def table(size, seed, *, noise=1.0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"a": random.normal(size=size), "shop": random.choice(SHOPS, size)})
    rows["amount"] = 2 * rows["a"] + noise * random.normal(size=size)
    return rows


def labelled(size, seed, **options):
    rows = table(size, seed, **options)
    return rows.assign(y=np.where(rows.pop("amount") > 1.5, "bad", "good"))


def fitted(rows, target, folder, **options):
    options = {"model": "linear", "protocol": "default", "verbose": False} | options
    return tabtranselu.fit(
        rows, target, folder=folder, column_types={"shop": "category"}, **options
    )


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(evaluation, "_RESAMPLES", 24)


@pytest.fixture(scope="module")
def regressor(tmp_path_factory):
    return fitted(table(800, 100), "amount", tmp_path_factory.mktemp("results"))


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return fitted(labelled(800, 100), "y", tmp_path_factory.mktemp("results"))


def test_a_single_fit_expects_the_noise_of_the_target(regressor):
    assert regressor.expected["rmse"] == pytest.approx(1.0, abs=0.1)
    assert regressor.basis.rows == 800


@pytest.mark.parametrize(
    ("rows", "verdict", "opening"),
    [
        (table(600, 101), "as good", "As good as in training"),
        (table(600, 101, noise=1.4), "worse", "Worse than in training"),
        (table(12, 101), "cannot tell", "Too few rows"),
        (table(600, 101).assign(a=lambda rows: -rows["a"]), "broken", "Broken, with predictions"),
        (table(600, 101).assign(a=0.0), "broken", "Broken, no better than a constant"),
    ],
)
def test_the_first_sentence_is_the_verdict(regressor, rows, verdict, opening):
    result = tabtranselu.evaluate(regressor, rows)
    assert result.verdict == verdict and result.answer.startswith(opening)


def test_the_noise_of_the_expected_score_counts(regressor):
    rows = table(2000, 101, noise=1.2)
    assert tabtranselu.evaluate(regressor, rows).verdict == "worse"
    barely_tested = replace(regressor, basis=replace(regressor.basis, rows=20))
    assert tabtranselu.evaluate(barely_tested, rows).verdict == "cannot tell"


def test_inverted_labels_and_one_class_are_broken_and_shifted(classifier):
    rows = labelled(300, 101)
    inverted = rows.assign(y=rows["y"].map({"bad": "good", "good": "bad"}))
    answer = tabtranselu.evaluate(classifier, inverted).answer
    assert "inverted" in answer and "The target has shifted: 'bad' is" in answer
    without_summary = replace(classifier, expected={}, basis=None, profile=None)
    for model in (classifier, without_summary):
        result = tabtranselu.evaluate(model, rows.assign(y="good"))
        assert result.verdict == "broken" and "'bad' is 0.0%" in result.answer
        assert "-0.0000" not in repr(result)
    assert tabtranselu.evaluate(without_summary, rows).verdict == "better than a constant"


@pytest.mark.filterwarnings("ignore::tabtranselu.errors.TableWarning")
def test_a_small_new_shop_is_named_unasked(regressor):
    rows = table(600, 101)
    rows.loc[:7, "shop"] = "airport"
    rows.loc[:7, "amount"] += 8
    assert "weakest on 'airport'" in tabtranselu.evaluate(regressor, rows, by="shop").answer
    rows.loc[:40, "shop"] = "airport"
    rows.loc[8:40, "amount"] += 8
    assert "weakest on 'airport'" in tabtranselu.evaluate(regressor, rows).answer


@pytest.mark.filterwarnings("ignore::tabtranselu.errors.TableWarning")
def test_drift_into_unseen_and_rare_categories(regressor):
    rows = table(600, 101)
    assert not tabtranselu.evaluate(regressor, rows).drift["drifted"].any()
    is_rare = ~rows["shop"].isin(regressor.profile.cuts["shop"])  # their total stays the same
    for shop in ("airport", rows["shop"][is_rare].iloc[0]):
        moved = rows.assign(shop=rows["shop"].mask(is_rare, shop))
        drift = tabtranselu.evaluate(regressor, moved).drift
        assert list(drift.index[drift["drifted"]]) == ["shop"]


@pytest.mark.filterwarnings("ignore::tabtranselu.errors.TableWarning")
def test_another_sample_of_customers_is_no_drift(regressor):
    customers = table(40, 101).rename_axis("customer_id").reset_index()
    visits = customers.loc[customers.index.repeat(15)]
    assert not tabtranselu.evaluate(regressor, visits).drift["drifted"].any()
    moved = visits.assign(a=visits["a"] + 2)
    assert tabtranselu.evaluate(regressor, moved).drift.loc["a", "drifted"]
    # The groups' own column is still judged by its rows.
    one_shop = table(600, 101)
    one_shop.loc[:400, "shop"] = SHOPS[0]
    drift = tabtranselu.evaluate(regressor, one_shop, group_column="shop").drift
    assert list(drift.index[drift["drifted"]]) == ["shop"]


def test_training_rows_are_not_scored(regressor):
    training = table(800, 100)
    for rows in (training[::2], pd.concat([training, table(1, 101)])):
        result = tabtranselu.evaluate(regressor, rows)
        assert result.answer.startswith("No verdict") and result.scores["score"].isna().all()
    mixed = pd.concat([training[:400].assign(amount=100.0), table(400, 101)])
    result = tabtranselu.evaluate(regressor, mixed)
    assert result.scores.loc["rmse", "score"] == pytest.approx(1.0, abs=0.15)
    assert "rows that the model was trained on" in repr(result)


def test_the_sketch_has_one_size_and_matches_one_guess_in_eight():
    for size in (30, 20_000):
        sketch = Sketch.of(table(size, 100)[["a"]])
        bits = np.unpackbits(np.frombuffer(base64.b64decode(sketch.bits), np.uint8))
        assert len(bits) == 2**18 and bits.mean() == 1 / 8
        assert sketch.overlap(table(5000, 101)[["a"]]) is None
    shops = [table(400, seed)[["shop"]].astype("category") for seed in (100, 101)]
    assert Sketch.of(shops[0]).overlap(shops[1]) is None  # equal by nature


def test_rows_of_one_customer_are_resampled_together(regressor):
    customers = table(60, 101).rename_axis("customer_id").reset_index()
    visits = customers.loc[customers.index.repeat(9)]

    def width(rows, **options):
        scores = tabtranselu.evaluate(regressor, rows, **options).scores.loc["mae"]
        return scores["high"] - scores["low"]

    assert width(visits) == pytest.approx(width(customers))
    assert width(visits.assign(tags=[["new"]] * len(visits))) == width(visits)
    unnamed = visits.rename(columns={"customer_id": "k"})
    assert width(unnamed, group_column="k") == pytest.approx(width(customers))
    assert width(unnamed) < 0.6 * width(customers)


def test_an_estimator_keeps_its_expectation_and_its_rare_class(tmp_path):
    rows = labelled(2000, 100)[["a", "y"]]
    model = TabTranSELUClassifier(members=2, validation_fraction=0.3, epochs=2, random_state=0)
    model.fit(rows[["a"]], rows["y"])
    assert not hasattr(pickle.loads(pickle.dumps(model)), "_seen_rows_")
    tabtranselu.save_model(model, tmp_path / "m.tts")
    is_held_out = ~np.isnan(model.oof_predictions_[:, 0])
    loss = metrics.log_loss(rows["y"][is_held_out], model.oof_predictions_[is_held_out, 1])
    assert Predictor.load(tmp_path / "m.tts").expected["log_loss"] == pytest.approx(loss, abs=1e-5)

    new = labelled(200, 101)[["a", "y"]]
    area = metrics.average_precision_score(new["y"] == "bad", model.predict_proba(new[["a"]])[:, 0])
    scores = tabtranselu.evaluate(model, new, "y").scores
    assert scores.loc["average_precision", "score"] == pytest.approx(area)


def test_estimators_without_folds_are_tested_by_further_fits():
    rows = table(200, 100)
    new = table(2000, 101)
    paper = TabTranSELURegressor.paper(random_state=0).fit(rows[["a"]], rows["amount"])
    stopped = TabTranSELURegressor(members=1, epochs=3, random_state=0)
    validation = table(200, 102)
    stopped.fit(rows[["a"]], rows["amount"], X_val=validation[["a"]], y_val=validation["amount"])
    for model in (paper, stopped):
        error = metrics.root_mean_squared_error(new["amount"], model.predict(new[["a"]]))
        predictor = Predictor.of(model)
        assert predictor.expected["rmse"] == pytest.approx(error, rel=0.2)
        assert "more fits" in predictor.basis.source
