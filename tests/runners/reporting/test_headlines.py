"""The opening sentences, from records whose scores and times are set by hand."""

import json
import shlex

import numpy as np
import pytest

from tabtranselu.runners.analysis.cells import CellResult
from tabtranselu.runners.records.store import Store

WOBBLE = np.tile([1.0, -1.0], 2)


@pytest.fixture
def opening(own, cli, results, monkeypatch):
    (own / "model" / "mine.yaml").write_text("defaults: [majority, _self_]\nours: true\n" + RECIPE)
    monkeypatch.chdir(own)
    words = ["compare", "churn.csv", "--target", "Churn", "--seeds", 4, "--config-dir", own]
    cli(*words, "--models", "mine,linear,knn", "--protocol", "default", "--no-mlflow")
    monkeypatch.setattr(CellResult, "influences", None)  # the rows know nothing of these scores

    def rewritten(**models):
        for key in Store(results).all_keys():
            record = json.loads((path := results / "trials" / key / "record.json").read_text())
            mean, noise, seconds = models[record["cell"]["model"]]
            record["metrics"]["log_loss"] = mean + noise * WOBBLE[record["seed"]]
            record["times"]["cpu_seconds"] = seconds
            path.write_text(json.dumps(record))
        printed = cli("report")
        assert printed.startswith((results / "compare-churn" / "answer.txt").read_text())
        return printed

    return rewritten


RECIPE = "params: {strategy: prior}"


def test_what_compare_says(opening):
    printed = opening(mine=(0.4, 0, 9), linear=(0.5, 0.001, 0.1), knn=(0.6, 0.001, 9))
    assert printed.startswith("mine is best, with log loss 0.4000; its lead over linear, 20.0% (")
    assert "is clear.\nTabTranSELU helps on this table: mine is 20.0% ahead of linear.\n" in printed
    assert (
        "None of the much faster models" in printed
        and "tabtranselu fit churn.csv --target" in printed
    )

    printed = opening(mine=(0.4, 0, 9), linear=(0.401, 0.001, 0.1), knn=(0.6, 0.001, 9))
    assert "as good as linear here" in printed and "linear is as good, and 90 times" in printed

    printed = opening(mine=(0.6, 0.001, 9), linear=(0.5, 0.001, 1), knn=(0.4, 0, 1))
    assert "does not help on this table: mine is 33.3% behind knn" in printed
    assert "--model best --models knn,linear" in printed and "--protocol bagged" in printed
    assert printed.index("\nknn ") < printed.index("\nlinear ") < printed.index("\nmine ")

    printed = opening(mine=(0.4, 0, 9), linear=(0.45, 0.1, 1), knn=(0.5, 0.2, 1))
    assert "could be chance" in printed and "TabTranSELU may help" in printed
    assert printed.index("Warning: These splits cannot tell mine from linear") < printed.index(
        "standing"
    )


def test_noise_is_called_noise(churn, cli, tmp_path):
    churn[["branch", "country", "amount"]].to_csv(tmp_path / "t.csv", index=False)
    words = ["--target", "amount", "--models", "linear,knn", "--metric", "roc_auc", "--repeats", 1]
    printed = cli("compare", tmp_path / "t.csv", *words, "--no-mlflow")
    assert "\nNo model is shown to beat guessing" in printed and "To keep" not in printed
    assert "roc_auc does not apply to t, which is ranked by rmse" in printed


def test_the_suggested_commands_run_and_a_leak_stands_above_the_table(
    churn, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    churn[["branch", "country", "Churn"]].assign(leak=churn["Churn"]).to_csv(
        "my table.csv", sep=";", index=False
    )
    words = ["my table.csv", "--target", "Churn", "--separator", ";", "--type", "branch=category"]
    printed = cli(
        "compare",
        *words,
        "--folds",
        2,
        "--repeats",
        1,
        "--models",
        "tabtranselu,linear,majority",
        "--protocol",
        "default",
        "--no-mlflow",
    )
    summary = printed[printed.index(" is best") :]
    assert summary.index("'leak' alone gives the target away") < summary.index("standing")
    *_, bag, keep = (
        shlex.split(line) for line in summary.splitlines() if line.startswith("  tabtr")
    )
    assert "--model best --protocol default" in shlex.join(keep)
    assert "saved it as my table.tts" in cli(*keep[1:])
    printed = cli(*bag[1:], "--seeds", 1, "--time-limit", 0.5, "--no-mlflow")
    assert "majority" not in printed
    assert "linear (bagged)" in printed and "blend of the models" in printed
