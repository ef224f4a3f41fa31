"""From a comparison to a saved model, and what can be asked of it."""

import os
import re
import shlex
import signal

import numpy as np
import pandas as pd
import pytest

from tabtranselu import Predictor, load_model
from tabtranselu.runners.tracking import serving
from tests.processes import Command

QUICK = ["--repeats", 1, "--no-mlflow", "--workers", 1]


@pytest.fixture
def file(own):
    return own / "churn.csv"


def test_the_suggested_command_keeps_the_winner_and_reuses_the_comparison(
    file, cli, results, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    printed = cli("compare", file, "--target", "Churn", "--models", "majority,linear", *QUICK)
    trials = set(results.glob("trials/*"))
    told = cli(*shlex.split(re.search(r"tabtranselu (fit .*)", printed)[1]))
    assert "finished comparison 'compare-churn'" in told and "Trained linear" in told
    told = cli(
        "fit",
        file,
        "--target",
        "Churn",
        "--model",
        "best",
        "--out",
        "b",
        "--threshold",
        "recall=0.99",
    )
    assert "Expected on new rows: log_loss 0." in told and set(results.glob("trials/*")) == trials
    best = Predictor.load("b")
    assert best.name == "linear" and best.threshold.probability < 0.3
    cli("predict", "b", file, "--out", "p.csv", "--reasons", 2, "--id", "id")
    rows = pd.read_csv("p.csv")
    label = best.classes[best.positive]
    shares = rows[f"probability_{label}"]
    assert ((rows["prediction"] == label) == (shares >= best.threshold.probability)).all()
    parts = rows[["base_value", "contribution_1", "contribution_2", "other_contributions"]]
    np.testing.assert_allclose(parts.sum(axis=1), shares, atol=1e-9)
    assert rows["reason_1"].mode()[0] == "amount"
    assert "amount" in cli("explain", "b", file).split("rows:")[1].splitlines()[2]
    assert "Wrote b.onnx" in cli("export", "b")
    assert "for regression" in cli(
        "predict", "b", file, "--out", "q.csv", "--interval", 0.9, status=2
    )


def test_a_blend_with_no_comparison_to_reuse(file, cli, tmp_path):
    words = ["--target", "amount", "--split", "group", "--split-column", "branch"]
    words += ["--model", "blend", "--models", "linear,knn,majority", "--out", tmp_path / "m"]
    assert "compared on one hold-out" in cli("fit", file, *words)
    predictor = Predictor.load(tmp_path / "m")
    assert sum(part.weight for part in predictor.model.parts) == pytest.approx(1)
    assert "branch" not in predictor.schema.used and len(predictor.model.parts[0].members) == 8
    cli("predict", tmp_path / "m", file, "--out", tmp_path / "p.parquet", "--interval", 0.8)
    rows, y = pd.read_parquet(tmp_path / "p.parquet"), pd.read_csv(file)["amount"]
    assert 0.75 < y.between(rows["lower"], rows["upper"]).mean() < 0.95


def test_ours_by_name_stays_an_estimator(file, churn, cli, tmp_path):
    words = ["--model", "tabtranselu_plus", "--set", "epochs=2", "--metric", "roc_auc"]
    cli("fit", file, "--target", "Churn", *words, "--out", tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert list(model.classes_) == ["No", "Yes"] and "validation_error" in model.history_[0]
    assert len(model.feature_importances_) == len(model.feature_names_in_) == 6
    kept = Predictor.load(tmp_path / "m").predict(churn)["probability_Yes"]
    assert (model.predict_proba(churn)[:, 1] == kept).all() and kept.std() > 0


def test_only_a_comparison_that_still_holds_is_reused(own, file, cli, tmp_path):
    text = "defaults: [linear, _self_]\nparams: {max_iter: %d}\n"
    (own / "model" / "mine.yaml").write_text(text % 50)
    table = [file, "--target", "Churn", "--config-dir", own]
    cli(
        "compare",
        *table,
        "--models",
        "mine,lightgbm,majority",
        "--time-limit",
        1e-4,
        "--protocol",
        "bagged",
        "--folds",
        2,
        *QUICK,
    )
    fit = ["fit", *table, "--out", tmp_path / "m"]
    told = cli(*fit, "--models", "lightgbm,majority", "--metric", "log_loss")
    assert "Using the finished" in told and "time limit" not in told
    (own / "model" / "mine.yaml").write_text(text % 70)
    assert "Using the finished" not in cli(*fit, "--model", "mine")
    assert Predictor.load(tmp_path / "m").model.parts[0].members[0].estimator.max_iter == 70


def test_settings_mean_what_they_say(file, churn, cli, tmp_path):
    words = ["--model", "lightgbm", "--protocol", "default", "--tune", 2, "--out", tmp_path / "m"]
    words += ["--set", "n_estimators=7", "--set", "class_weight={'No': 30}"]
    cli("fit", file, "--target", "Churn", *words)
    predictor = Predictor.load(tmp_path / "m")
    assert predictor.model.parts[0].members[0].estimator.booster_.num_trees() == 7
    assert predictor.predict(churn)["probability_No"].mean() > (churn["Churn"] == "No").mean() + 0.1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--model catbost", "Did you mean 'catboost'"),
        ("--model linear --set class_weight={{1:2}}", "class_weight"),
        ("--model tabtranselu --set categorical_features=[branch]", "Use --type"),
        ("--model linear --paper", "cannot be combined with --model"),
        ("--model best --set C=2", "--set applies to one model"),
        ("--model linear --time-limit -1", "above 0"),
        ("--model linear --protocol default --threshold f1", "too few out-of-fold"),
        ("--model bagged_neighbours --config-dir {own}", "cannot be saved"),
        ("--paper --threshold f1", "holds out no rows"),
        ("--threshold f1 --positive Maybe", "Unknown positive class"),
        ("--threshold f1 --target country", "two classes"),
        ("--metric mae", "must be None or one of"),
    ],
)
def test_refusals(words, message, own, file, cli, tmp_path):
    words = [word.format(own=own) for word in words.split()]
    assert message in cli(
        "fit", file, "--target", "Churn", "--out", tmp_path / "m", *words, status=2
    )
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("command", ["fit", "predict"])
def test_ctrl_c_while_writing_leaves_the_earlier_file(command, file, cli, tmp_path):
    (folder := tmp_path / "out").mkdir()
    fit = ["fit", file, "--target", "Churn", "--model", "linear", "--out", folder / "m.tts"]
    predict = ["predict", folder / "m.tts", file, "--out", folder / "p.csv"]
    cli(*fit)
    cli(*predict, "--id", "id")
    before = {path: path.read_bytes() for path in folder.iterdir()}

    def interrupt_before_the_rename():
        os.fsync = lambda _: signal.raise_signal(signal.SIGINT)

    words = fit + ["--seed", 1] if command == "fit" else predict
    status, printed = Command(*words, prepare=interrupt_before_the_rename).finish()
    assert status == 130 and "Traceback" not in printed
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_it_names_the_flags_for_a_left_out_column_and_a_shared_port(file, cli, monkeypatch):
    logged = serving.LoggedModel(uri="somewhere", link="page")
    monkeypatch.setattr(serving, "log_run", lambda *_: logged)
    words = ["fit", file, "--target", "Churn", "--model", "majority", "--protocol", "default"]
    printed = cli(*words, "--mlflow", "--out", file.with_name("m.tts"))
    assert "an identifier (to change that, use --type COLUMN=TYPE)" in printed
    *_, advice, command = printed.splitlines()
    assert "--port 5001" in advice and command.startswith("To serve it: ")
