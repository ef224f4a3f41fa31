"""A column of weights counts in training, early stopping, tuning and every score."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tabtranselu
from tabtranselu import InputError, Predictor
from tabtranselu.runners.records.store import Store


@pytest.fixture
def table():
    """The heavy third of the rows has y = x, and the light two thirds have y = -x."""
    generator = np.random.default_rng(100)
    x = generator.normal(size=300)
    is_heavy = np.arange(300) % 3 == 0
    y = np.where(is_heavy, x, -x) + generator.normal(scale=0.05, size=300)
    return pd.DataFrame({"x": x, "exposure": np.where(is_heavy, 50.5, 0.25), "y": y})


def slope(predictor):
    low, high = predictor.predict(pd.DataFrame({"x": [-1.0, 1.0]}))["prediction"]
    return (high - low) / 2


@pytest.mark.parametrize("metric", [None, "mae"])
@pytest.mark.parametrize("model", ["lightgbm", "xgboost_native", "catboost"])
def test_boosters_train_and_stop_by_the_weights(model, metric, table):
    """On unweighted held-out rows the first round would be the best, and the slope near 0."""
    rounds = "iterations" if model == "catboost" else "n_estimators"
    params = {rounds: 12, "learning_rate": 0.3}
    asked = {"model": model, "metric": metric, "params": params, "verbose": False}
    assert slope(tabtranselu.fit(table, "y", weight_column="exposure", **asked)) > 0.6


def test_catboosts_weighted_median_does_not_depend_on_the_targets_unit(table):
    table["y"] *= 1e5
    params = {"iterations": 12, "learning_rate": 0.3}
    asked = {"model": "catboost", "metric": "mae", "params": params, "verbose": False}
    assert slope(tabtranselu.fit(table, "y", weight_column="exposure", **asked)) > 0.6e5


@pytest.mark.usefixtures("one_further_fit")
def test_the_recipe_and_a_pipeline_follow_the_weights(table):
    asked = {"weight_column": "exposure", "verbose": False}
    assert slope(tabtranselu.fit(table, "y", params={"members": 2}, **asked)) > 0.7
    pipeline = make_pipeline(StandardScaler(), LinearRegression())
    predictor = tabtranselu.fit(table, "y", model=pipeline, protocol="default", **asked)
    by_hand = LinearRegression().fit(table[["x"]], table["y"], sample_weight=table["exposure"])
    assert slope(predictor) == pytest.approx(by_hand.coef_[0])


def test_the_unit_of_the_weights_changes_nothing(table):
    in_months = table.assign(exposure=12 * table["exposure"])
    asked = {"model": "linear", "weight_column": "exposure", "verbose": False}
    slopes = [slope(tabtranselu.fit(rows, "y", **asked)) for rows in (table, in_months)]
    assert slopes[0] == pytest.approx(slopes[1])


@pytest.mark.usefixtures("blank_figures")
def test_all_three_commands_take_the_column(table, cli, results, tmp_path):
    path = tmp_path / "claims.csv"
    table.to_csv(path, index=False)
    flags = ["--target", "y", "--weight-column", "exposure"]
    few = ["--models", "linear,knn", "--folds", 3, "--repeats", 1, "--no-mlflow"]
    few += ["--protocol", "default"]
    printed = " ".join(cli("compare", path, *flags, *few).split())
    assert "weighted by 'exposure'" in printed and "--weight-column exposure" in printed
    assert "but not in the training of KNeighborsRegressor" in printed

    store = Store(results)
    for key in store.all_keys():
        arrays = store.arrays(key)
        test = table.loc[arrays["test_rows"]]
        error = root_mean_squared_error(
            test["y"], arrays["predictions"], sample_weight=test["exposure"]
        )
        assert store.read(key).metrics["rmse"] == pytest.approx(error)
    assert "0 with faults" in cli("verify", "--retrain", 2)

    printed = cli("fit", path, *flags, "--model", "best", "--out", tmp_path / "m.tts")
    assert "finished comparison" in printed and "Trained linear" in printed
    table = table.assign(x=table["x"] + 0.125)  # training rows would get no score
    table.to_csv(path, index=False)
    cli("evaluate", tmp_path / "m.tts", path, "--weight-column", "exposure")
    predictions = Predictor.load(tmp_path / "m.tts").predict(table)["prediction"]
    error = root_mean_squared_error(table["y"], predictions, sample_weight=table["exposure"])
    scores = pd.read_csv(tmp_path / "m-evaluated" / "scores.csv", index_col=0)
    assert scores["score"]["rmse"] == pytest.approx(error, rel=1e-3)


def test_tuning_judges_by_the_weights(table, results):
    asked = {"models": ["lightgbm"], "seeds": [100], "tune": 1, "verbose": False}
    tabtranselu.compare(table, "y", protocol="default", weight_column="exposure", **asked)
    (key,) = Store(results).all_keys()
    (attempt,) = Store(results).read(key).tuning["candidates"]
    assert attempt["loss"] < 0.7  # unweighted, the light rows would make it about 1.5


@pytest.mark.parametrize(
    ("weight", "message"),
    [(-1, "a weight must be a number from 0 up"), (None, "a weight must"), ("many", "'many'")],
)
def test_an_unusable_weight_is_refused(weight, message, table):
    table = table.astype({"exposure": object})
    table.loc[7, "exposure"] = weight
    with pytest.raises(InputError, match=message):
        tabtranselu.fit(table, "y", model="linear", weight_column="exposure")


def test_a_row_of_weight_0_is_left_out(table):
    table.loc[table["exposure"] < 1, ["exposure", "y"]] = 0, 1e6
    asked = {"model": "knn", "weight_column": "exposure", "verbose": False}
    with pytest.warns(UserWarning, match="not in the training of"):
        assert slope(tabtranselu.fit(table, "y", **asked)) == pytest.approx(1, abs=0.2)
