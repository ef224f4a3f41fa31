"""Weighted scores and scorers in ``evaluate``, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tabtranselu import Predictor
from tabtranselu.runners.analysis import evaluation
from tabtranselu.runners.cli import main
from tabtranselu.runners.reporting.evaluation import answer, terminal_text
from tabtranselu.table.reading import Reading


def rows(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"a": random.normal(size=200), "shop": random.choice(["n", "s"], 200)})
    table["amount"] = table["a"] + random.normal(size=200)
    table["y"] = np.where(table["amount"] > 0.8, "fraud", "fine")
    table["w"] = random.integers(0, 3, 200) * np.where(table["y"] == "fraud", 4, 1)
    return table


NEW = rows(101)


@pytest.fixture
def fitted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "_RESAMPLES", 9)

    def fit(target, *flags):
        rows(100)[["a", target]].to_csv("train.csv", index=False)
        main(["fit", "train.csv", "--target", target, "--model", "linear", *flags, "--out", "m"])
        return Predictor.load("m")

    return fit


def test_weights_reach_the_scores_the_constant_and_the_segments(fitted):
    model = fitted("y", "--threshold", "0.3")
    result = evaluation.evaluate(model, NEW, Reading(), by="shop", weight_column="w")
    predicted = model.predict(NEW[["a"]])
    risk = predicted["probability_fraud"]
    is_flagged = predicted["prediction"] == "fraud"
    is_fraud = NEW["y"] == "fraud"
    weights = NEW["w"]
    expected = {
        "accuracy": metrics.accuracy_score(is_fraud, is_flagged, sample_weight=weights),
        "precision": metrics.precision_score(is_fraud, is_flagged, sample_weight=weights),
        "recall": metrics.recall_score(is_fraud, is_flagged, sample_weight=weights),
        "log_loss": metrics.log_loss(is_fraud, risk, sample_weight=weights),
    }
    assert result.scores["score"][list(expected)].to_dict() == pytest.approx(expected)
    share = np.average(is_fraud, weights=weights)
    assert result.scores.loc["brier", "constant"] == pytest.approx(share * (1 - share))
    north = NEW["shop"] == "n"
    area = metrics.roc_auc_score(is_fraud[north], risk[north], sample_weight=weights[north])
    assert result.by.loc["n", "roc_auc"] == pytest.approx(area)
    assert "Scores are weighted by 'w'." in terminal_text(result)

    f2 = metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="fraud")
    result = evaluation.evaluate(model, NEW, Reading(), metric=f2, weight_column="w")
    score = metrics.fbeta_score(is_fraud, is_flagged, beta=2, sample_weight=weights)
    assert f"has fbeta score {score:.4f}" in answer(result)


def test_the_weight_column_of_training_is_used_where_the_rows_have_it(fitted):
    model = replace(fitted("amount"), weight_column="w", expected={"rmse": 1.0})
    predicted = model.predict(NEW[["a"]], interval=evaluation.LEVEL)
    _, low, high = predicted.to_numpy().T
    is_covered = NEW["amount"].between(low, high)

    result = evaluation.evaluate(model, NEW, Reading())
    coverage = np.average(is_covered, weights=NEW["w"])
    assert result.scores.loc["coverage", "score"] == pytest.approx(coverage)
    assert "against 1.0000 expected" in answer(result)

    result = evaluation.evaluate(model, NEW.drop(columns="w"), Reading())
    assert result.scores.loc["coverage", "score"] == pytest.approx(is_covered.mean())
    assert "These scores are unweighted" in terminal_text(result)
    assert "expected" not in answer(result)


def test_a_metric_that_the_rows_do_not_define_is_not_replaced_in_silence(fitted):
    one_class = NEW[NEW["y"] == "fine"]
    result = evaluation.evaluate(fitted("y"), one_class, Reading(), metric="roc_auc")
    assert result.metric.name != "roc_auc"
    assert result.warnings[0].startswith("These rows do not define ROC AUC")
