import json
import shutil

import numpy as np
import pandas as pd
import pytest

from tabtranselu.runners.analysis import elo
from tabtranselu.runners.data import tabarena
from tabtranselu.runners.records.store import Store

# A regression's splits depend only on its number of rows, so made-up tables can stand in for these.
TABLES = ["airfoil_self_noise", "concrete_compressive_strength", "QSAR_fish_toxicity"]
QUICK = ["protocol=default", "mlflow=false", "workers=1"]
ARENA = ["reproduce", "arena", *QUICK]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    """A linear model beats every published error on these, and a constant loses to every one."""
    folder = tmp_path / "data" / "tabarena"
    folder.mkdir(parents=True)
    monkeypatch.setenv("TABTRANSELU_DATA", str(folder.parent))
    monkeypatch.setattr(elo, "_RESAMPLES", 10)
    monkeypatch.setattr(elo, "FEWEST_TABLES_TO_RESAMPLE", 3)
    for name in TABLES:
        table = tabarena.tables()[name]
        values = np.random.default_rng(100).normal(size=(table.rows, table.columns))
        rows = pd.DataFrame(values).add_prefix("x").assign(target=100 * values[:, 0])
        rows.to_parquet(folder / f"{name}.parquet")


@pytest.fixture
def reference(cli, results, tmp_path):
    cli(*ARENA, "models=[linear,majority]")
    folder = shutil.copytree(results / "arena", tmp_path / "my reference")
    shutil.rmtree(results)
    return folder


def places(folder):
    rated = pd.read_csv(folder / "ratings.csv", index_col="model")
    return rated.loc[~rated["published"], "place"].to_dict()


@pytest.mark.plots
def test_a_model_is_placed_without_training_a_rival(cli, results):
    printed = cli("rank", "linear", *QUICK)
    assert len(Store(results).all_keys()) == 3
    assert "linear is in place 1 of 85" in printed and "3 of the 51 tables (split 0)" in printed
    assert "lead over tuned CatBoost is +" in printed and "on 3 of 3 tables" in printed
    assert "Elo (95% interval +" in printed and "intervals may be too narrow" in printed
    assert all(name in printed for name in TABLES) and "covers only 3 tables" in printed
    assert "it gets the default random forest's" in printed

    folder = results / "rank-linear"
    assert sorted(pd.read_csv(folder / "trials.csv")["tabarena_table"]) == sorted(TABLES)
    rated = pd.read_csv(folder / "ratings.csv", index_col="model")
    assert len(rated) == 85 and rated.loc["RF (default)", "elo"] == pytest.approx(1000)
    page = (folder / "report.html").read_text()
    assert "Elo against time" in page and "published times from other machines" in page


def test_later_splits_say_that_their_pool_is_small(cli):
    printed = cli("rank", "majority", *QUICK, "seeds=[1]", "datasets=[tabarena:QSAR_fish_toxicity]")
    assert "place 5 of 5" in printed and "Only 4 methods are published" in printed


def test_a_trial_that_is_lost_takes_the_last_place(cli, results):
    cli("rank", "linear", *QUICK)
    shutil.rmtree(next((results / "trials").iterdir()))
    printed = cli("report")
    assert "takes the last place on its table: 1 of linear" in printed
    assert "wins on 2 of 3 tables" in printed


def test_the_manuals_example_takes_both_tasks_and_only_tabarenas_tables_are_rated(own, cli):
    words = ["rank", "bagged_neighbours", *QUICK, "-cd", own]
    printed = cli(*words, "datasets=[wine_cultivars,tabarena:QSAR_fish_toxicity]")
    assert "1 of the 51 tables" in printed and "no rating on wine_cultivars" in printed
    printed = cli(*words, "datasets=[tabarena:QSAR_fish_toxicity]", "split.kind=random")
    assert "There is no rating" in printed and "Elo" not in printed


def test_an_arena_from_before_tabarena_still_reports_and_keeps_its_ratings(cli, results):
    cli(*ARENA, "models=[linear,majority]", "datasets=[breast_cancer,wine_cultivars]")
    folder = results / "arena"
    path = folder / "experiment.json"
    earlier = {"anchor": "majority", "reference": "a folder that is gone", "fills_reference": True}
    path.write_text(json.dumps(json.loads(path.read_text()) | earlier))
    ratings = "tables,model,protocol,elo,low\nall,linear,default,1400,1300\n"
    (folder / "ratings.csv").write_text(ratings)
    (folder / ".tabtranselu-outputs").unlink()  # that release kept no ledger
    page = (folder / "report.html").read_bytes()

    printed = cli("report")
    (kept,) = (folder / "earlier").iterdir()
    assert "mean rank" in printed and f"That report is kept in {kept}" in printed
    assert (kept / "ratings.csv").read_text() == ratings
    assert (kept / "report.html").read_bytes() == page


def test_parts_are_joined_from_their_records(cli, results):
    words = [*ARENA, "datasets=[tabarena:QSAR_fish_toxicity]"]
    cli(*words, "models=[majority]", "name=first")
    cli(*words, "models=[linear]", "name=second")
    assert "majority is in place 85" in cli("report", "first", "second", "--join", "arena")
    assert places(results / "arena") == {"majority": 85, "linear": 1}
    assert "linear is in place 1" in cli("report", "arena", "--against", "linear")
    assert "plain folder name" in cli("report", "first", "--join", "trials", status=2)
    assert "needs two experiments" in cli("report", "--join", "first", "second", status=2)
    assert "drop its linear" in cli("report", "first", "first", "--join", "arena", status=2)

    path = results / "second" / "experiment.json"
    stored = json.loads(path.read_text())
    stored["cells"][0]["data"]["fingerprint"] = "other"
    path.write_text(json.dumps(stored))
    assert "cannot be joined" in cli("report", "first", "second", "--join", "both", status=2)


def test_a_model_that_ran_here_replaces_the_references(reference, cli, results):
    words = ["rank", "linear", *QUICK, "--reference", reference]
    assert "3 of the 6 scores were not run here" in cli(*words)
    assert places(results / "rank-linear") == {"linear": 1, "majority": 85}

    trials = pd.read_csv(reference / "trials.csv")
    trials["fingerprint"] = "other"  # which is no obstacle to a copy of TabArena's table
    trials.loc[trials["tabarena_table"] == TABLES[0], "tabarena_table"] = None
    trials.loc[trials["tabarena_table"] == TABLES[1], "split"] = "other"
    trials.loc[trials["model"] == "linear", "fold"] = 1
    trials.to_csv(reference / "trials.csv", index=False)
    printed = cli(*words)
    assert "1 of the 4 scores" in printed and "other data or splits" in printed
    trials.drop(columns="split").to_csv(reference / "trials.csv")
    assert "no column 'split'" in cli(*words, status=2)


def test_against_may_name_a_model_of_the_reference(reference, cli):
    words = ["rank", "majority", *QUICK, "datasets=[tabarena:QSAR_fish_toxicity]"]
    words.append(f"reference='{reference}'")
    assert "Did you mean 'linear'" in cli(*words, "against=linaer", status=2)
    printed = cli(*words, "against=linear")
    assert "majority is in place 85" in printed and "Its lead over linear is -" in printed
    assert "Each model against linear" in cli("report", "--against", "lin")
    assert "Choose from: majority, linear" in cli("report", "--against", "knn", status=2)


def test_against_says_if_the_reference_has_only_other_splits(reference, cli):
    words = ["rank", "majority", *QUICK, f"reference='{reference}'", "seeds=[1]", "against=linear"]
    assert "no score of 'linear' on these tables and splits" in cli(*words, status=2)


def test_a_rating_on_other_splits_keeps_the_earlier_report(cli, results):
    words = ["rank", "majority", *QUICK, "datasets=[tabarena:QSAR_fish_toxicity]"]
    cli(*words)
    first_answer = (results / "rank-majority" / "answer.txt").read_text()
    assert "whose report is kept in" in cli(*words, "seeds=[1]")
    (kept,) = results.glob("rank-majority/earlier/*/answer.txt")
    assert kept.read_text() == first_answer


def test_filling_a_reference_trains_only_what_it_lacks(reference, cli, results):
    trials = pd.read_csv(reference / "trials.csv")
    trials.loc[trials["model"] == "majority", "status"] = "timed out"
    trials.iloc[1:].to_csv(reference / "trials.csv")
    words = [*ARENA, "models=[linear]", f"reference='{reference}'", "fill_reference=true"]
    printed = cli(*words)
    assert "1 to run" in printed and "so far: 3 of majority." in printed
    assert places(results / "arena") == places(reference)
    whole, filled = (
        pd.read_csv(folder / "summary.csv", index_col=["dataset", "model", "metric"]).sort_index()
        for folder in (reference, results / "arena")
    )
    pd.testing.assert_frame_equal(filled[["mean", "n"]], whole[["mean", "n"]])

    shutil.copytree(results / "arena", reference, dirs_exist_ok=True)
    assert "0 to run" in cli(*words)
    provenance = json.loads((results / "arena" / "provenance.json").read_text())
    first, second = provenance["reference"].values()
    assert "fill_reference" not in first and "fill_reference" in second and "sklearn" in first
    assert "majority (regression)" in provenance["models"]

    assert "only for ratings" in cli(*words, "sections=[]", status=2)
    (reference / "provenance.json").write_text("{")
    assert "Restore it" in cli(*words, status=2)
