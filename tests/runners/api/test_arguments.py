"""Whatever a flag does, an argument does."""

import doctest
import inspect

import pandas as pd
import pytest

import tabtranselu
from tabtranselu import InputError, Predictor
from tabtranselu.runners.api import comparing, evaluating, fitting
from tabtranselu.runners.api.tables import FileOptions
from tabtranselu.runners.command_line import parsers

OTHER_NAMES = {
    "file": "frame",
    "types": "column_types",
    "no_mlflow": "mlflow",
    "set": "params",
    "seed": "random_state",
}


@pytest.mark.parametrize("command", ["compare", "fit", "evaluate"])
def test_each_flag_has_an_argument(command):
    arguments = {*inspect.signature(getattr(tabtranselu, command)).parameters}
    arguments |= {*FileOptions.__annotations__}
    flags = {action.dest for action in parsers()[1][command]._actions} - {"help"}
    assert {OTHER_NAMES.get(flag, flag) for flag in flags} <= arguments


@pytest.mark.usefixtures("blank_figures")
def test_a_file_gives_what_its_command_gives(churn, cli, tmp_path):
    path = tmp_path / "churn.csv"
    churn.to_csv(path, sep=";", decimal=",", index=False)
    flags = ["--target", "Churn", "--model", "linear", "--threshold", "f1", "--seed", 101]
    cli("fit", path, *flags, "--type", "branch=category", "--out", tmp_path / "command.tts")
    predictor = tabtranselu.fit(
        path,
        "Churn",
        model="linear",
        threshold="f1",
        random_state=101,
        column_types={"branch": "category"},
        decimal=",",
    )
    of_command = Predictor.load(tmp_path / "command.tts")
    pd.testing.assert_frame_equal(predictor.predict(churn), of_command.predict(churn))

    new = churn.assign(amount=churn["amount"] + 0.125)
    new.to_csv(path, sep=";", decimal=",", index=False)
    evaluation = tabtranselu.evaluate(tmp_path / "command.tts", path, out=tmp_path / "report")
    accuracy = (predictor.predict(new)["prediction"] == churn["Churn"]).mean()
    assert evaluation.scores["score"]["accuracy"] == pytest.approx(accuracy)
    assert (tmp_path / "report" / "report.html").exists()


@pytest.mark.usefixtures("one_further_fit")
def test_fit_without_a_model_is_the_estimator_on_that_table(churn, capsys):
    table = churn.assign(Churn=churn["Churn"].map({"No": 2, "Yes": 10}))
    params = {"epochs": 2, "members": 2, "class_weight": {10: 5, 2: 1}}
    predictor = tabtranselu.fit(table, "Churn", params=params, random_state=100, verbose=False)
    assert capsys.readouterr() == ("", "")
    assert set(predictor.predict(table)["prediction"]) <= {2, 10}
    assert predictor.model.class_weight == params["class_weight"]

    table = churn
    params["class_weight"] = {"Yes": 5, "No": 1}
    predictor = tabtranselu.fit(table, "Churn", params=params, random_state=100, verbose=False)
    features = table.drop(columns="Churn")
    estimator = tabtranselu.TabTranSELUClassifier(random_state=100, **params)
    expected = estimator.fit(features, table["Churn"]).predict_proba(features)[:, 1]
    assert predictor.predict(table)["probability_Yes"].to_numpy() == pytest.approx(expected)


def test_fit_reuses_a_comparison_of_the_same_frame(churn, quick, results):
    comparison = tabtranselu.compare(churn, "Churn", models=["majority", "linear"], **quick)
    trials = set(results.glob("trials/*"))
    predictor = tabtranselu.fit(churn, "Churn", model="best", verbose=False)
    assert predictor.name == "linear" and set(results.glob("trials/*")) == trials
    assert predictor.expected["log_loss"] == pytest.approx(comparison.scores["log_loss"]["linear"])


def test_a_quiet_call_still_warns_of_a_leak(churn):
    table = churn.assign(left=churn["Churn"].map({"Yes": "gone", "No": "here"}))
    with pytest.warns(tabtranselu.TableWarning, match="'left' alone gives the target away"):
        tabtranselu.fit(table, "Churn", model="majority", verbose=False)


def test_messages_name_arguments_in_python_and_flags_in_the_shell(churn, cli, tmp_path):
    with pytest.raises(InputError, match="repeats= takes a count"):
        tabtranselu.compare(churn, "Churn", repeats=0)
    assert "--repeats takes" in cli("compare", "t.csv", "--target", "y", "--repeats", 0, status=2)
    with pytest.raises(TypeError, match="'fold'"):
        tabtranselu.compare(churn, "Churn", fold=3)
    with pytest.raises(InputError, match="Leave it out for a dataframe"):
        tabtranselu.fit(churn, "Churn", separator=";")


@pytest.mark.parametrize("module", [comparing, fitting, evaluating])
def test_the_docstrings_examples(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed
