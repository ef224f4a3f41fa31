from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tabtranselu import Predictor, evaluate
from tabtranselu.runners.analysis import evaluation


def rows(size, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(size, 2)), columns=["a", "b"])
    X["shop"] = random.choice(["<b>north", "=south"], size)
    noise = random.normal(size=size) * np.where(X["shop"] == "=south", 3, 0.3)
    return X.assign(y=np.where(X["a"] + noise > 0.8, "fraud", "fine"))


@pytest.fixture
def model(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "_RESAMPLES", 45)
    rows(400, 100).to_csv("train.csv", index=False)
    cli("fit", "train.csv", "--target", "y", "--model", "linear", "--threshold", 0.2, "--out", "m")
    return Predictor.load("m")


def test_scores_segments_and_drift(model, cli, tmp_path):
    (new := rows(400, 101).assign(b=lambda X: X["b"] + 1)).to_csv("new.csv", index=False)
    printed = cli("evaluate", "m", "new.csv", "--by", "shop", "--metric", "roc_auc")
    assert "weakest on '=south'" in printed and "\n'b' has drifted" in printed
    scores, given = pd.read_csv("m-evaluated/scores.csv", index_col=0), model.predict(new)
    y, alarm, risk = new["y"] == "fraud", given["prediction"] == "fraud", given["probability_fraud"]
    oracle = {
        "accuracy": metrics.accuracy_score(y, alarm),
        "precision": metrics.precision_score(y, alarm),
        "recall": metrics.recall_score(y, alarm),
        "average_precision": metrics.average_precision_score(y, risk),
        "brier": metrics.brier_score_loss(y, risk),
    }
    assert scores["score"][list(oracle)].to_dict() == pytest.approx(oracle)
    share = oracle["accuracy"]
    width = scores["high"]["accuracy"] - scores["low"]["accuracy"]
    assert width == pytest.approx(2 * 1.96 * np.sqrt(share * (1 - share) / 400), rel=0.35)
    page = (tmp_path / "m-evaluated" / "report.html").read_text()
    assert page.count("<img") == 5 and "<b>north" not in page
    assert "'=south" in (tmp_path / "m-evaluated" / "by.csv").read_text()


def test_what_would_mislead_is_told(model, cli, monkeypatch):
    monkeypatch.setattr("tabtranselu.runners.reporting.evaluation._plots", lambda found: ())
    printed = cli("evaluate", "m", "train.csv", "--by", "a")
    assert "the model was trained on them" in printed and "No column has drifted" in printed
    assert pd.read_csv("m-evaluated/by.csv")["rows"].tolist() == [80] * 5
    new = rows(60, 101)
    new.assign(y=["maybe", None, *new["y"][2:]]).to_csv("new.csv", index=False)
    assert "2 rows are left out" in cli("evaluate", "m", "new.csv")
    new.assign(y=1).to_csv("new.csv", index=False)
    assert "The classes are 'fine', 'fraud'" in cli("evaluate", "m", "new.csv", status=2)
    assert "Unknown target column" in cli("evaluate", "m", "new.csv", "--target", "z", status=2)


def test_the_answer_says_whether_the_promise_was_kept(model, monkeypatch):
    monkeypatch.setattr(evaluation, "_RESAMPLES", 9)
    new = rows(300, 101)

    def promising(least):
        threshold = replace(model.threshold, goal=f"recall={least}", promised=least)
        return replace(model, threshold=threshold)

    kept = evaluate(promising(0.5), new, metric="recall")
    assert (kept.promise, kept.verdict) == ("kept", evaluate(model, new).verdict)
    recall = kept.scores.loc["recall", "score"]
    assert f"promised recall of 0.5 was kept: these rows have {recall:.4f}" in kept.answer
    assert "The verdict is by log loss" in kept.answer
    assert "that predicts 'fraud' for every row" in " ".join(str(kept).split())

    broken = evaluate(promising(0.99), new, metric="precision")
    assert "recall of 0.99 was not kept" in broken.answer and "Its precision is 0." in broken.answer
