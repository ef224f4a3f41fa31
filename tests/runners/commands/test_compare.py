from functools import partial

import numpy as np
import pandas as pd
import pytest

from tabtranselu import load_model
from tests.tables import customers, drifting


def test_compare_answers(own, cli, results):
    words = ["compare", own / "churn.csv", "--target", "churn", "--seeds", 2, "--no-mlflow"]
    printed = cli(*words, "--models", "tabtranselu_plus,linear,majority")
    assert "an identifier" in printed and "is best, with log loss" in printed
    summary = pd.read_csv(results / "compare-churn" / "summary.csv", index_col=["metric", "model"])
    assert summary.loc[("accuracy", "tabtranselu_plus"), "mean"] > 0.75
    by_time = cli(
        *words, "--models", "linear,majority", "--split", "time", "--split-column", "Joined"
    )
    assert "one test set" in by_time


def test_documented_example(own, cli, results):
    cli(
        "run",
        "-m",
        "--config-dir",
        own,
        "dataset=my_churn",
        "model=bagged_neighbours,linear",
        "seeds=3",
        "mlflow=false",
    )
    assert len(pd.read_csv(results / "run" / "trials.csv")) == 6


SPLITS = {"group": (partial(customers, count=400, visits=8), "customer"), "time": (drifting, "day")}


@pytest.mark.slow
@pytest.mark.parametrize("kind", SPLITS)
def test_recipe_keeps_up_where_test_rows_are_new_groups_or_later(kind, cli, results, tmp_path):
    make, column = SPLITS[kind]
    make(100).to_csv(tmp_path / "t.csv", index=False)
    words = ["--target", "left", "--split", kind, "--split-column", column, "--seeds", "[100,101]"]
    words += ["--protocol", "default"]
    models = "tabtranselu_plus,linear,lightgbm,mlp_scaled,majority"
    cli("compare", tmp_path / "t.csv", *words, "--models", models, "--no-mlflow")
    losses = pd.read_csv(results / "compare-t" / "trials.csv").groupby("model")["log_loss"].mean()
    ours = losses.pop("tabtranselu_plus")
    assert ours < losses["majority"] and ours < 1.1 * losses.min()


@pytest.mark.usefixtures("one_further_fit")
def test_fit_takes_the_split_flags(cli, tmp_path):
    customers(100, 100).to_csv(tmp_path / "t.csv", index=False)
    words = ["fit", tmp_path / "t.csv", "--target", "left", "--out", tmp_path / "m"]
    words += ["--set", "members=4", "--set", "companions=[]"]
    printed = cli(*words, "--split", "group", "--split-column", "Customer")
    assert "left out: the groups" in printed and "Warning" not in printed
    new = customers(101).drop(columns="customer")
    right = load_model(tmp_path / "m").predict_proba(new)[new.index, (new["left"] == "yes") * 1]
    assert -np.log(right).mean() < 0.55
    assert "needs a date" in cli(*words, "--split", "time", "--split-column", "plan", status=2)
    assert "column" in cli(*words, "--split", "group", status=2)


def test_config_with_a_path_applies_drop_and_fingerprint(own, churn, cli):
    churn.assign(leak=churn["Churn"]).to_csv(own / "churn.csv", index=False)
    words = ["run", "-cd", own, "dataset=my_churn", "model=majority", "seeds=1", "mlflow=false"]
    assert "'leak' alone gives" in cli(*words)
    assert "Warning" not in cli(*words, "dataset.drop=[leak]")
    assert "Did you mean 'leak'" in cli(*words, "dataset.drop=[leek]", status=2)
    found = cli(*words, "dataset.fingerprint=abc", status=2).split("fingerprint ")[1][:32]
    cli(*words, f"dataset.fingerprint='{found}'")
    assert "has no effect" in cli(*words, "dataset.sort_rows=true", status=2)
    assert "Did you mean" in cli(
        *words, "dataset=wine_cultivars", "dataset.drop=[alcohl]", status=2
    )
