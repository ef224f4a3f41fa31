import json
import shutil

import pandas as pd
import pytest

from tabtranselu.runners.records.store import Store

SMALL = ["datasets=[breast_cancer,wine_cultivars]", "protocol=default", "mlflow=false", "seeds=3"]


@pytest.fixture
def reference(cli, results, tmp_path):
    cli("reproduce", "arena", *SMALL, "models=[linear,majority]", "anchor=majority")
    folder = shutil.copytree(results / "arena", tmp_path / "my reference")
    shutil.rmtree(results)
    return folder


def test_a_new_model_is_rated_without_training_a_rival(reference, own, cli, results):
    words = ["rank", "moody", *SMALL, "anchor=majority", "-cd", own, "--reference", reference]
    printed = cli(*words)
    assert len(Store(results).all_keys()) == 6 and "moody is in place 2" in printed
    assert "12 of the 18 scores were not run here" in printed
    rated = pd.read_csv(results / "rank-moody" / "ratings.csv", index_col="model")
    assert rated["times_from_elsewhere"].to_dict() == {
        "linear": True,
        "moody": False,
        "majority": True,
    }
    assert rated.loc["majority", "elo"] == pytest.approx(1000) and "‡" in printed

    trials = pd.read_csv(reference / "trials.csv")
    trials.loc[trials["dataset"] == "wine_cultivars", "fingerprint"] = "other"
    trials.loc[trials["fold"] == 2, "split"] = "other"
    trials.to_csv(reference / "trials.csv", index=False)
    printed = cli(*words)
    assert "4 of the 10 scores" in printed and "other data or splits" in printed
    assert "No ratings" in cli(*words, "split.kind=random")
    assert "linear [reference]" in cli("rank", "linear", *words[2:])
    trials.drop(columns="split").to_csv(reference / "trials.csv")
    assert "no column 'split'" in cli(*words, status=2)


def test_filling_a_reference_trains_only_what_it_lacks(reference, cli, results):
    words = ["reproduce", "arena", *SMALL, "models=[linear,majority,knn]"]
    assert "6 to run" in cli(*words, f"reference='{reference}'", "fill_reference=true")
    trials = pd.read_csv(results / "arena" / "trials.csv")
    assert trials.groupby("model")["source"].agg(set).to_dict() == {
        "knn": {"this run"},
        "linear": {"reference"},
        "majority": {"reference"},
    }


def test_every_output_of_a_filled_reference_covers_all_its_trials(reference, cli, results):
    trials = pd.read_csv(reference / "trials.csv")
    trials.loc[trials["model"] == "majority", "status"] = "timed out"
    trials[(trials["model"] != "linear") | (trials["fold"] > 0)].to_csv(reference / "trials.csv")
    words = ["reproduce", "arena", *SMALL, "models=[linear]", f"reference='{reference}'"]
    assert "so far: 6 of majority." in cli(*words, "fill_reference=true")
    whole, filled = (
        pd.read_csv(folder / "summary.csv", index_col=["dataset", "model", "metric"]).sort_index()
        for folder in (reference, results / "arena")
    )
    pd.testing.assert_frame_equal(filled[["mean", "std", "n"]], whole[["mean", "std", "n"]])
    assert filled["standing"].isna().all()

    shutil.copytree(results / "arena", reference, dirs_exist_ok=True)
    assert "0 to run" in cli(*words, "fill_reference=true")
    provenance = json.loads((results / "arena" / "provenance.json").read_text())
    first, second = provenance["reference"].values()
    assert "fill_reference" not in first and "fill_reference" in second and "sklearn" in first
    assert "majority (classification)" in provenance["models"]

    assert "only for ratings" in cli(*words, "sections=[]", status=2)
    (reference / "provenance.json").write_text("{")
    assert "Restore it" in cli(*words, status=2)


def test_the_manuals_example_takes_both_of_the_arenas_tasks(own, cli, results):
    table = pd.DataFrame({"x": [row % 17 for row in range(90)], "z": [0.5, 1.5] * 45})
    table.eval("y = x * z").to_csv(own / "line.csv", index=False)
    (own / "dataset" / "line.yaml").write_text("path: line.csv\ntarget: y\n")
    words = ["datasets=[wine_cultivars,line]", "protocol=default", "mlflow=false", "-cd", own]
    cli("reproduce", "arena", "models=[linear]", *words)
    cli("rank", "bagged_neighbours", *words, "--reference", results / "arena")
    trials = pd.read_csv(results / "rank-bagged_neighbours" / "trials.csv", index_col="model")
    assert trials.loc["bagged_neighbours", ["log_loss", "rmse"]].count().tolist() == [3, 3]
