"""Rows that belong to patients or customers: the score for known ones is not the only answer."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import tabtranselu
from tabtranselu import Predictor, TableWarning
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
    comparison = tabtranselu.compare(table, "score", models=["linear"], **options)
    assert comparison.entity_columns == ("patient_id",)
    scores = comparison.scores.loc["linear"]
    assert scores["rmse"] > 7 > 4 > scores["known_rmse"]
    assert "for new patients" in comparison._repr_html_()
    predictor = comparison.fit()
    assert predictor.expected["rmse"] > 7
    assert predictor.entities.expected_known["rmse"] == pytest.approx(scores["known_rmse"])
