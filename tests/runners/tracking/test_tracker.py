import json
import os
import shutil
import signal
import sqlite3
import sys
import tarfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import MlflowClient
from sklearn.dummy import DummyClassifier
from sklearn.metrics import fbeta_score, make_scorer

import tabtranselu
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.reporting.content import Content
from tabtranselu.runners.tracking import connection
from tabtranselu.runners.tracking.tracker import Tracker
from tests.processes import SAMPLES, Command, free_port, listening, serving, wait_for

WORDS = ["run", "-m", "dataset=wine_cultivars", "model=mlp,majority", "seeds=2"]
EXPECTED = {"cell": 2, "trial": 4, "summary": 1}


class Logged:
    """The experiment `run`, as MLflow holds it now."""

    def __init__(self, place):
        self.client = MlflowClient(place if isinstance(place, str) else connection.local_uri(place))
        experiment = self.client.get_experiment_by_name("run")
        self.runs = self.client.search_runs([experiment.experiment_id])
        self.kinds = Counter(run.data.tags["kind"] for run in self.runs)
        self.description = experiment.tags.get("mlflow.note.content")
        self.view = json.loads(experiment.tags["mlflow.sharedViewState.results"])
        query = {"filter_string": self.view["searchFilter"], "order_by": [self.view["orderByKey"]]}
        self.rows = self.client.search_runs([experiment.experiment_id], **query)
        self.shown = [run.info.run_name.rpartition(" / ")[2] for run in self.rows]

    def __getitem__(self, name):
        (run,) = (run for run in self.runs if f" / {run.info.run_name}".endswith(f" / {name}"))
        return run

    def file(self, name, folder):
        run_id = self["summary"].info.run_id
        return Path(self.client.download_artifacts(run_id, name, str(folder)))

    def check_durations(self):
        """Against the times that the trials logged as metrics."""
        for cell in (run for run in self.runs if run.data.tags["kind"] in ("cell", "superseded")):
            parent, total = cell.info.run_id, 0
            for run in (r for r in self.runs if r.data.tags.get("mlflow.parentRunId") == parent):
                own = sum(run.data.metrics.get(f"{part}_seconds", 0) for part in ("fit", "tuning"))
                assert seconds(run) == pytest.approx(own, abs=0.001)
                total += own
            assert seconds(cell) == pytest.approx(total, abs=0.001) and total > 0


def seconds(run):
    return (run.info.end_time - run.info.start_time) / 1000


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

    moved = folder.rename(tmp_path / "moved")
    fresh = shutil.copytree(moved, tmp_path / "fresh", ignore=shutil.ignore_patterns("ml*"))
    for place in (moved, fresh):
        monkeypatch.setenv("TABTRANSELU_RESULTS", str(place))
        cli("sync")
        assert (logged := Logged(place)).kinds == EXPECTED and not folder.exists()
        report = logged.file("report.html", tmp_path).read_bytes()
        assert report == (place / "run" / "report.html").read_bytes()


def test_one_experiment_over_several_commands(own, churn, cli, results, tmp_path, monkeypatch):
    shared = ["run", "-m", "-cd", own, "workers=1"]
    dataset = "path: t.csv\ntarget: {}\n"
    for target in ("Churn", "amount"):
        (own / "dataset" / f"by_{target}.yaml").write_text(dataset.format(target))
    churn.assign(leak=churn["Churn"]).to_csv(own / "t.csv", index=False)
    cli(*shared, "dataset=by_Churn", "model=linear", "seeds=1")
    leaked, first_table = Logged(results)["linear"], (results / "run" / "summary.csv").read_text()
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
    assert "params.`swept.max_depth`" in logged.view["selectedColumns"]  # null is no number

    monkeypatch.delenv("MOODY")
    cli(*sweep[:-1], "model.params.max_depth=1,10")
    logged = Logged(results)
    assert logged.shown == ["summary", "moody max_depth=10", "moody max_depth=1"]
    assert [run.data.tags.get("note") for run in logged.rows[1:]] == ["best", "worse"]
    assert [run.data.metrics["swept.max_depth"] for run in logged.rows[1:]] == [10, 1]
    assert logged.view["compareRunCharts"][0]["xaxis"]["key"] == "swept.max_depth"
    assert "swept settings&#58; max&#95;depth=10" in logged.description
    unfinished = {run.info.run_name for run in logged.runs if run.info.status != "FINISHED"}
    assert unfinished == {f"wine_cultivars / moody max_depth=null{s}" for s in ("", " / seed 1")}
    assert logged.kinds == {"summary": 1, "cell": 2, "superseded": 4, "trial": 3 + 6}
    logged.check_durations()


def test_a_store_from_release_0_2_0(cli, results, tmp_path):
    with tarfile.open(SAMPLES / "release-0.2.0" / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    client = connection.connect(results)
    before = {run.info.run_id: run.data for run in client.search_runs(["1"])}
    client.set_experiment_tag("1", "mlflow.note.content", "My own words")
    cli("sync")
    logged = Logged(results)
    assert {run.info.run_id for run in logged.runs} == set(before) and len(logged.rows) == 4
    for run in logged.runs:
        old = {k: v for k, v in before[run.info.run_id].metrics.items() if k != "p_holm"}
        assert run.data.metrics == pytest.approx(run.data.metrics | old)  # that is by today's rule
    logged.check_durations()
    assert logged.description == "My own words"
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


def test_team_server_goes_down_and_sync_fills_the_gap(own, results, tmp_path, monkeypatch, capsys):
    uri = f"http://127.0.0.1:{(port := free_port())}"
    server = [sys.executable, "-m", "mlflow", "server", "--workers", 1, "--port", port]
    server += ["--backend-store-uri", f"sqlite:///{tmp_path}/team.db"]
    server += ["--artifacts-destination", tmp_path / "team"]
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    # A model whose second seed ends only once the test lets it.
    (own / "model" / "held.yaml").write_text("classifier: {_target_: held.Held}\ncost: 1.0e-9\n")
    (own / "held.py").write_text(
        "import os, time\nfrom moody import Moody\n\nclass Held(Moody):\n"
        "    def fit(self, X, y):\n"
        "        while self.random_state and not os.path.exists(os.environ['GO']):\n"
        "            time.sleep(0.05)\n"
        "        return super().fit(X, y)\n"
    )
    monkeypatch.setenv("GO", str(tmp_path / "go"))

    def start(*words):
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", uri.replace("//", "//ann:s3cret@"))
            return Command(*words)

    def has_begun():
        found = MlflowClient(uri).get_experiment_by_name("run")
        return found and "tabtranselu.shows" in found.tags

    with serving(server, port, cwd=tmp_path):
        command = start(*WORDS, "-cd", own, "model=held,majority", "workers=1")
        try:
            wait_for(has_begun)
            states = {r.data.tags["model"]: r.info.status for r in Logged(uri).rows}
            assert states == {"majority": "FINISHED", "held": "SCHEDULED"}
        except BaseException:
            os.killpg(command.pid, signal.SIGKILL)
            raise
    assert not listening(port)
    (tmp_path / "go").touch()
    status, printed = command.finish()
    assert status == 0 and printed.count("Warning: MLflow") == 1 and "s3cret" not in printed
    assert start("sync").finish()[0] == 1

    with serving(server, port, cwd=tmp_path) as process:
        assert start("sync").finish()[0] == 0
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        logged = Logged(uri)
        assert logged.kinds == EXPECTED and {run.info.status for run in logged.runs} == {"FINISHED"}
        report = (results / "run" / "report.html").read_bytes()
        assert logged["summary"].info.artifact_uri.startswith("mlflow-artifacts:")
        assert [path.read_bytes() for path in tmp_path.glob("team/**/report.html")] == [report]

        # A server that takes connections and never answers, and is back by the command's end.
        found = Results(Store(results).experiment("run"), Store(results))
        tracker = Tracker(results, "run")
        os.killpg(process.pid, signal.SIGSTOP)
        with monkeypatch.context() as patch, pytest.warns(match="logging stopped") as caught:
            patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
            for result in found.cells:
                tracker.log_cell(result)
        os.killpg(process.pid, signal.SIGCONT)
        assert tracker.failed and len(caught) == 1
        (results / "run" / "report.html").write_text("a later report")
        with pytest.warns(match="has caught up"):
            tracker.log(found)
        assert capsys.readouterr() == ("", "")
        assert not tracker.failed and (logged := Logged(uri)).kinds == EXPECTED
        assert logged.file("report.html", tmp_path).read_text() == "a later report"
        assert next(logged.file("earlier", tmp_path).glob("*/report.html")).read_bytes() == report
    assert not (results / "mlflow.db").exists()
    assert not any(b"s3cret" in p.read_bytes() for p in results.rglob("*") if p.is_file())


def test_a_finished_command_redoes_only_what_was_disturbed(cli, results, monkeypatch):
    done, log = Counter(), Tracker.log
    monkeypatch.setattr(Content, "plots", lambda *_: done.update(["drawn"]) or iter(()))
    monkeypatch.setattr(Tracker, "log", lambda *own: done.update(["logged"]) or log(*own))

    def work(*words):
        done.clear()
        assert "Report: " in cli(*words)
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
    assert description.startswith("Ann's line above.\n[Open the report]") and description != edited
    assert description.endswith(" More on its line.\n\nAnd one below.")
    run = client.get_run(mlp)
    assert (run.info.run_name, run.data.tags["note"]) == ("our pick", "best, but see the ticket")
    assert (run.data.tags["owner"], run.data.metrics["cost_mean"]) == ("Ann", 3.5)
    assert run.data.metrics["n"] == 3
    assert len(client.search_runs([experiment], run_view_type=connection.ALL_STAGES)) == 1 + 2 + 6
    assert not list(results.glob("mlartifacts/**/private.txt"))

    client.delete_experiment(experiment)
    assert "deleted in MLflow" in cli("sync")
    assert client.get_experiment(experiment).lifecycle_stage == "deleted"


def test_sync_keeps_the_ranking_by_a_scorer_that_is_not_stored(churn, cli, results):
    tabtranselu.compare(
        churn[["amount", "Churn"]],
        "Churn",
        models={"always": DummyClassifier(strategy="constant", constant=1)},
        metric=make_scorer(fbeta_score, beta=2, pos_label="Yes"),
        seeds=2,
        experiment_name="run",
        mlflow=True,
    )
    assert Logged(results)["always"].data.tags["metric"] == "fbeta_score"
    before = dump(results)
    cli("sync")
    assert dump(results) == before

    cli("report")  # this ranks by a metric that it has, and MLflow follows the report
    cli("sync")
    assert Logged(results)["always"].data.tags["metric"] == "accuracy"
