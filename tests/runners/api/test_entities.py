"""Rows that belong to patients or customers: the score for known ones is not the only answer."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, median_absolute_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import tabtranselu
from tabtranselu import InputError, Predictor, TableWarning, TabTranSELURegressor, Validation
from tests.entity_tables import orders, visits

pytestmark = pytest.mark.filterwarnings("ignore::tabtranselu.TableWarning")


def fitted(table, **options):
    return tabtranselu.fit(
        table, "score", model="linear", protocol="default", verbose=False, **options
    )


def rmse(predictor, table):
    return np.sqrt(np.mean((predictor.predict(table)["prediction"] - table["score"]) ** 2))


def test_fit_expects_and_covers_for_new_patients(tmp_path):
    table = visits(100, patients=60, rows_each=12)
    later_visits = table[600:]
    new_patients = visits(101, patients=300, rows_each=2)
    with pytest.warns(TableWarning, match="60 patients .* split_column='patient_id'"):
        fitted(table[:600], out=tmp_path / "m.tts")
    predictor = Predictor.load(tmp_path / "m.tts")

    known = predictor.entities.expected_known["rmse"]
    assert known == pytest.approx(rmse(predictor, later_visits), rel=0.5)
    assert predictor.expected["rmse"] == pytest.approx(rmse(predictor, new_patients), rel=0.3)
    assert predictor.expected["rmse"] > 4 * known
    ends = predictor.predict(new_patients, interval=0.9)
    assert new_patients["score"].between(ends["lower"], ends["upper"]).mean() > 0.8

    of_known = tabtranselu.evaluate(predictor, later_visits)
    assert f"{known:.4f} expected" in of_known.answer
    assert "of known patients" in of_known.answer
    of_new = tabtranselu.evaluate(predictor, new_patients)
    assert f"{predictor.expected['rmse']:.4f} expected" in of_new.answer
    of_both = tabtranselu.evaluate(predictor, pd.concat([later_visits, new_patients[:120]]))
    assert of_both.verdict in ("as good", "cannot tell")
    percent = int(of_both.answer.partition("About ")[2].partition("%")[0])
    assert 42 <= percent <= 58


def test_the_model_is_the_same_as_with_a_random_split():
    table = visits(100, rows_each=6)
    options = {"model": DecisionTreeRegressor(), "protocol": "default", "verbose": False}
    searched = tabtranselu.fit(table, "score", **options)
    at_random = tabtranselu.fit(table, "score", split="random", **options)
    assert at_random.entities is None
    assert searched.entities.expected_known == at_random.expected
    assert searched.predict(table).equals(at_random.predict(table))


def test_compare_gives_both_answers_and_a_flag_to_paste(cli, tmp_path):
    path = tmp_path / "orders.csv"
    orders(100, customers=80).rename(columns={"plan": "it's plan"}).to_csv(path, index=False)
    command = ["compare", str(path), "--target", "left", "--models", "lightgbm,majority"]
    command += ["--protocol", "default", "--folds", "2", "--workers", "1", "--no-mlflow"]
    text = cli(*command)
    joined = " ".join(text.split())
    assert "For known entities: lightgbm is best" in joined
    assert "majority is best" in joined.partition("For new entities:")[2]

    flags = text.partition("To train for new ones, use ")[2].partition("\n")[0]
    assert {"age", "region", "it's plan", "months"} < set(shlex.split(flags))
    assert "4 finished, 0 to run" in cli(*command, *shlex.split(flags), "--repeats", "1")


def test_a_comparison_keeps_both_answers():
    table = visits(100, rows_each=8)
    options = {"protocol": "default", "folds": 2, "workers": 1, "verbose": False}
    options["metric"] = make_scorer(median_absolute_error, greater_is_better=False)
    comparison = tabtranselu.compare(table, "score", models=["linear"], **options)
    assert comparison.entity_columns == ("patient_id",)
    scores = comparison.scores.loc["linear"]
    assert scores["rmse"] > 7 > 4 > scores["known_rmse"]
    assert "for new patients" in comparison._repr_html_()
    predictor = comparison.fit()
    assert predictor.expected["rmse"] > 7
    assert predictor.entities.expected_known["rmse"] == pytest.approx(scores["known_rmse"])
    assert next(iter(predictor.expected)) == "median_absolute_error"
    assert predictor.expected["median_absolute_error"] > 2 * scores["known_median_absolute_error"]


def test_an_estimator_may_name_the_id():
    def pipeline(id_column, dose_column):
        columns = make_column_transformer(
            (OneHotEncoder(), [id_column]), ("passthrough", [dose_column])
        )
        return make_pipeline(columns, Ridge(alpha=0.01))

    models = {
        "by_name": pipeline("patient_id", "dose"),
        "by_position": pipeline(0, 3),
        "ours": TabTranSELURegressor(categorical_features=["patient_id"], members=1, epochs=2),
    }
    table = visits(100, patients=12, rows_each=20)
    options = {"protocol": "default", "folds": 2, "workers": 1, "verbose": False}
    comparison = tabtranselu.compare(table, "score", models=models, **options)
    assert comparison.complete
    scores = comparison.scores[["rmse", "known_rmse"]]
    assert scores.loc["by_name"].equals(scores.loc["by_position"])
    assert scores.loc["by_name", "rmse"] > 4 > 0.5 > scores.loc["by_name", "known_rmse"]

    # Its encoder refuses an unknown id, so it can only ever serve the known patients.
    with pytest.warns(UserWarning, match="cannot predict for new patients: Found unknown"):
        predictor = comparison.fit("by_name")
    assert rmse(predictor, table) < 0.5


def test_a_threshold_is_refused_if_new_entities_cannot_be_tested():
    table = orders(100, customers=60)
    params = {"cv": Validation.by_group(table["age"]), "members": 1, "epochs": 2}
    with pytest.raises(InputError, match="could not be tested on new entities.* split="):
        tabtranselu.fit(table, "left", params=params, threshold="f1", verbose=False)


def test_copies_stay_together_in_the_answer_for_known_entities(results):
    table = orders(100, customers=80)
    table = pd.concat([table, table[:100]], ignore_index=True)
    options = {"protocol": "default", "seeds": 1, "workers": 1, "verbose": False}
    assert tabtranselu.compare(table, "left", models=["majority"], **options).entity_columns
    paths = list(results.rglob("*.npz"))
    assert len(paths) == 2
    for path in paths:
        with np.load(path) as arrays:
            is_tested = np.isin(np.arange(500), arrays["test_rows"])
        assert np.array_equal(is_tested[:100], is_tested[400:])
