import re
import shutil
import sqlite3
import tarfile
from collections import Counter
from contextlib import closing

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import fbeta_score, make_scorer

import tabtranselu
from tabtranselu.runners.reporting.content import Content
from tabtranselu.runners.tracking import connection
from tabtranselu.runners.tracking.tracker import Tracker
from tests.logged import Logged, label, scores_in
from tests.processes import SAMPLES

WORDS = ["run", "-m", "dataset=wine_cultivars", "model=mlp,majority", "seeds=2"]
EXPECTED = {"cell": 2, "trial": 4, "summary": 1}


def dump(folder):
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        return list(database.iterdump())


def test_local_store(cli, tmp_path, monkeypatch):
    folder = tmp_path / "100%20 mine"
    monkeypatch.setenv("TABTRANSELU_RESULTS", str(folder))
    cli(*WORDS, "seeds=1")
    cli(*WORDS)
    logged = Logged(folder)
    assert logged.kinds == EXPECTED
    parent, children = logged["mlp"], [logged[f"mlp / seed {seed}"] for seed in (0, 1)]
    assert parent.data.metrics["mean"] == sum(c.data.metrics["accuracy"] for c in children) / 2
    assert "difference" in logged["majority"].data.metrics
    assert children[0].data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert {"dataset_fingerprint", "version.sklearn", "git_commit"} <= set(children[0].data.tags)
    assert len(logged.client.get_metric_history(children[0].info.run_id, "train_loss")) > 1
    logged.check_durations()
    first, second = (child.data.metrics["accuracy"] for child in children)
    score = f"{(first + second) / 2:.4f} ± {abs(first - second) / 2**0.5:.4f}"
    assert parent.info.run_name == f"mlp: {score} (wine_cultivars)"
    assert children[0].info.run_name == f"seed 0: {first:.4f} accuracy (wine_cultivars / mlp)"
    assert {"protocol": "default", "split.test_size": "0.2"}.items() <= parent.data.params.items()
    assert "random_state" in set(children[0].data.params) - set(parent.data.params)

    moved = folder.rename(tmp_path / "moved")
    fresh = shutil.copytree(moved, tmp_path / "fresh", ignore=shutil.ignore_patterns("ml*"))
    for place in (moved, fresh):
        monkeypatch.setenv("TABTRANSELU_RESULTS", str(place))
        printed = cli("sync")
        assert (logged := Logged(place)).kinds == EXPECTED and not folder.exists()
        report = logged.file("report.html", tmp_path).read_bytes()
        assert report == (place / "run" / "report.html").read_bytes()
        assert f"/runs/{logged['summary'].info.run_id}/artifacts/results.md" in printed
        assert score in logged.file("results.md", tmp_path).read_text()


@pytest.mark.slow
def test_one_experiment_over_several_commands(own, churn, cli, results, tmp_path, monkeypatch):
    shared = ["run", "-m", "-cd", own, "workers=1"]
    dataset = "path: t.csv\ntarget: {}\n"
    for target in ("Churn", "amount"):
        (own / "dataset" / f"by_{target}.yaml").write_text(dataset.format(target))
    churn.assign(leak=churn["Churn"]).to_csv(own / "t.csv", index=False)
    cli(*shared, "dataset=by_Churn", "model=linear", "seeds=1")
    leaked = Logged(results)["linear"]
    first_table = (results / "run" / "summary.csv").read_text()
    assert leaked.data.metrics["accuracy_mean"] == 1

    # The leak is mended, and a regression joins in.
    churn.to_csv(own / "t.csv", index=False)
    cli(*shared, "dataset=by_amount,by_Churn", "model=linear", "seeds=1")
    logged = Logged(results)
    assert logged.shown == ["summary", "linear", "linear"]
    scores = [c.split("`")[1] for c in logged.view["selectedColumns"] if "mean" in c]
    assert [[s for s in scores if s in run.data.metrics] for run in logged.rows] == [
        [],
        ["rmse_mean"],
        ["accuracy_mean"],
    ]
    kept = logged.client.get_run(leaked.info.run_id)
    assert kept.data.tags["kind"] == "superseded" and kept.data.metrics == leaked.data.metrics
    assert [p.read_text() for p in logged.file("earlier", tmp_path).glob("*/summary.csv")] == [
        first_table
    ]

    # A sweep in which seed 1 fails. `sync` finds both tables' trials, and has them already.
    sweep = [*shared, "dataset=wine_cultivars", "model=moody", "seeds=2"]
    sweep += ["model.params.max_depth=1,10,null"]
    monkeypatch.setenv("MOODY", "raise")
    cli(*sweep, status=1)
    before = dump(results)
    cli("sync")
    assert dump(results) == before
    logged = Logged(results)
    assert {run.info.status for run in logged.rows} == {"FAILED"}
    assert "1 of 2 failed: RuntimeError: not today" in logged["moody max_depth=1"].data.tags["note"]
    assert logged["moody max_depth=1 / seed 1"].info.status == "FAILED"
    assert "; 1 of 2 failed: RuntimeError" in logged.file("results.md", tmp_path).read_text()
    assert "params.`swept.max_depth`" in logged.view["selectedColumns"]  # null is no number

    monkeypatch.delenv("MOODY")
    cli(*sweep[:-1], "model.params.max_depth=1,10")
    logged = Logged(results)
    assert logged.shown == ["summary", "moody max_depth=10", "moody max_depth=1"]
    assert [run.data.tags.get("note") for run in logged.rows[1:]] == ["best", "worse"]
    assert [run.data.metrics["swept.max_depth"] for run in logged.rows[1:]] == [10, 1]
    assert logged.view["compareRunCharts"][0]["xaxis"]["key"] == "swept.max_depth"
    assert "swept settings&#58; max&#95;depth=10" in logged.description
    unfinished = {label(run) for run in logged.runs if run.info.status != "FINISHED"}
    assert unfinished == {f"moody max_depth=null{s}" for s in ("", " / seed 1")}
    assert logged.kinds == {"summary": 1, "cell": 2, "superseded": 4, "trial": 3 + 6}
    logged.check_durations()


def test_a_store_from_release_0_2_0(cli, results, tmp_path):
    with tarfile.open(SAMPLES / "release-0.2.0" / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    client = connection.connect(results)
    before = {run.info.run_id: run.data for run in client.search_runs(["1"])}
    client.set_experiment_tag("1", "mlflow.note.content", "My own words")
    (annotated,) = client.search_runs(["1"], "tags.kind = 'cell' and tags.model = 'linear'")
    client.update_run(annotated.info.run_id, name="our pick")
    client.set_tag(annotated.info.run_id, "mlflow.note.content", "Cheap.")
    cli("sync")
    logged = Logged(results)
    assert {run.info.run_id for run in logged.runs} == set(before) and len(logged.rows) == 4
    for run in logged.runs:
        old = scores_in(before[run.info.run_id].metrics)
        assert run.data.metrics == pytest.approx(run.data.metrics | old)
    logged.check_durations()
    assert logged.description == "My own words"
    assert logged["linear"].info.run_name == "our pick"
    assert logged["linear"].data.tags["mlflow.note.content"] == "Cheap."
    assert sum(" ± " in run.info.run_name for run in logged.rows) == 2
    assert logged["linear / seed 100"].info.run_name.startswith("seed 100: 1.0000 accuracy")
    assert " ± " in logged.file("results.md", tmp_path).read_text()
    trial = logged["tabtranselu_plus epochs=2 members=2 / seed 100"].info.run_id
    assert len(client.get_metric_history(trial, "train_loss")) == 2
    synced = dump(results)
    cli("sync")
    assert dump(results) == synced

    # That release showed a failed cell as finished, and cut a long tag in mid-word.
    failed = logged["linear"].info.run_id
    client.set_tag(failed, "problems", '{"7": "failed: no \\"memory\\"", "8": "failed: no mem')
    cli(*WORDS, "model=majority", "seeds=1")
    logged, failed = Logged(results), client.get_run(failed)
    assert logged.shown == ["summary", "majority"] and logged.kinds["superseded"] == 3
    assert (failed.info.status, failed.data.tags["note"]) == (
        "FAILED",
        '1 of 3 failed: no "memory"',
    )


def test_a_finished_command_redoes_only_what_was_disturbed(cli, results, monkeypatch):
    done, log = Counter(), Tracker.log
    monkeypatch.setattr(Content, "plots", lambda *_: done.update(["drawn"]) or iter(()))
    monkeypatch.setattr(Tracker, "log", lambda *own: done.update(["logged"]) or log(*own))

    def work(*words):
        done.clear()
        printed = cli(*words)
        assert "Report: " in printed
        assert (words[0] == "run") == bool(re.search(r"Dashboard.*/results\.md", printed))
        return set(done)

    words, both = (
        ["run", "dataset=wine_cultivars", "model=majority", "seeds=2"],
        {"drawn", "logged"},
    )
    assert work(*words) == both and not work(*words)
    logged = Logged(results)
    logged.client.delete_run(logged["summary"].info.run_id)
    assert work(*words) == {"logged"} and Logged(results).kinds["summary"] == 1
    (results / "run" / "report.html").unlink()
    assert work(*words) == both and not work(*words)
    assert work(*words, "seeds=1") == both
    assert "drawn" in work("report", "run")


@pytest.mark.slow
def test_what_a_user_edits_survives_sync_and_later_commands(cli, results):
    cli(*WORDS)
    logged = Logged(results)
    client = logged.client
    experiment = logged["mlp"].info.experiment_id
    mlp = logged["mlp"].info.run_id
    edited = f"Ann's line above.\n{logged.description} More on its line.\n\nAnd one below."
    client.set_experiment_tag(experiment, "mlflow.note.content", edited)
    client.set_tag(mlp, "note", "best, but see the ticket")
    client.set_tag(mlp, "owner", "Ann")
    client.set_tag(mlp, "mlflow.note.content", "Ask Ann.")
    client.log_metric(mlp, "cost_mean", 3.5)
    client.update_run(mlp, name="our pick")
    client.delete_run(logged["majority"].info.run_id)
    client.delete_run(logged["mlp / seed 0"].info.run_id)
    client.rename_experiment(experiment, "wine study")
    (results / "run" / "private.txt").write_text("not for the team")
    before = dump(results)
    cli("sync")
    assert dump(results) == before

    cli(*WORDS, "seeds=3")
    assert client.get_experiment_by_name("run") is None
    description = client.get_experiment(experiment).tags["mlflow.note.content"]
    assert description.startswith("Ann's line above.\n[Open the results]") and description != edited
    assert description.endswith(" More on its line.\n\nAnd one below.")
    run = client.get_run(mlp)
    assert (run.info.run_name, run.data.tags["note"]) == ("our pick", "best, but see the ticket")
    assert (run.data.tags["owner"], run.data.metrics["cost_mean"]) == ("Ann", 3.5)
    assert run.data.metrics["n"] == 3 and run.data.tags["mlflow.note.content"] == "Ask Ann."
    assert len(client.search_runs([experiment], run_view_type=connection.ALL_STAGES)) == 1 + 2 + 6
    assert not list(results.glob("mlartifacts/**/private.txt"))

    client.delete_experiment(experiment)
    assert "deleted in MLflow" in cli("sync")
    assert client.get_experiment(experiment).lifecycle_stage == "deleted"


def test_sync_keeps_the_scores_in_the_names_of_earlier_trials(cli, results):
    words = ["run", "dataset=wine_cultivars", "seeds=1"]
    cli(*words, "model=majority", "metric=log_loss")
    cli(*words, "model=linear")
    cli("sync")
    assert " log_loss " in Logged(results)["majority / seed 0"].info.run_name


def test_sync_keeps_the_ranking_by_a_scorer_that_is_not_stored(churn, cli, results):
    comparison = tabtranselu.compare(
        churn[["amount", "Churn"]],
        "Churn",
        models={"always": DummyClassifier(strategy="constant", constant=1)},
        metric=make_scorer(fbeta_score, beta=2, pos_label="Yes"),
        seeds=2,
        experiment_name="run",
        mlflow=True,
    )
    assert Logged(results)["always"].data.tags["metric"] == "fbeta_score"
    assert "results.md" in comparison.dashboard and comparison.dashboard in str(comparison)
    before = dump(results)
    assert comparison.dashboard in cli("sync")
    assert dump(results) == before

    cli("report")  # this ranks by a metric that it has, and MLflow follows the report
    cli("sync")
    assert Logged(results)["always"].data.tags["metric"] == "accuracy"
