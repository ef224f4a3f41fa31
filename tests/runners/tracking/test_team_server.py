"""A team's tracking server: one real `mlflow server` on loopback, which these tests share."""

import os
import shlex
import signal
import sys
from contextlib import ExitStack

import pytest
import requests
from mlflow import MlflowClient

from tabtranselu import Predictor
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.tracking.tracker import Tracker
from tests.logged import Logged
from tests.processes import Command, free_port, listening, serving, wait_for

pytestmark = pytest.mark.slow

WORDS = ["run", "-m", "dataset=wine_cultivars", "seeds=2", "workers=1"]
EXPECTED = {"cell": 2, "trial": 4, "summary": 1}
# A model whose second seed ends only once the test lets it.
HELD_MODEL = """
import os, time
from moody import Moody

class Held(Moody):
    def fit(self, X, y):
        while self.random_state and not os.path.exists(os.environ["GO"]):
            time.sleep(0.05)
        return super().fit(X, y)
"""


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.uri = f"http://127.0.0.1:{self.port}"
        self.running = ExitStack()

    def start(self):
        command = [sys.executable, "-m", "mlflow", "server", "--workers", 1, "--port", self.port]
        command += ["--backend-store-uri", f"sqlite:///{self.folder}/team.db"]
        command += ["--artifacts-destination", self.folder / "artifacts"]
        settings = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        started = serving(command, self.port, cwd=self.folder, env=settings)
        self.process = self.running.enter_context(started)

    def stop(self):
        self.running.close()
        wait_for(lambda: not listening(self.port))


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("team"))
    yield server
    server.stop()


@pytest.fixture
def server(shared_server, results, monkeypatch):
    if not listening(shared_server.port):
        shared_server.start()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", shared_server.uri)
    yield shared_server
    assert not (results / "mlflow.db").exists()


def test_the_server_goes_away_in_mid_run_and_sync_fills_the_gap(
    server, own, results, tmp_path, monkeypatch
):
    (own / "model" / "held.yaml").write_text("classifier: {_target_: held.Held}\ncost: 1.0e-9\n")
    (own / "held.py").write_text(HELD_MODEL)
    monkeypatch.setenv("GO", str(tmp_path / "go"))

    def start(*words):
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", server.uri.replace("//", "//ann:s3cret@"))
            return Command(*words)

    def has_begun():
        experiment = MlflowClient(server.uri).get_experiment_by_name("run")
        return experiment and "tabtranselu.shows" in experiment.tags

    command = start(*WORDS, "-cd", own, "model=held,majority")
    try:
        wait_for(has_begun)
        states = {run.data.tags["model"]: run.info.status for run in Logged(server.uri).rows}
        assert states == {"majority": "FINISHED", "held": "SCHEDULED"}
        server.stop()
    finally:
        (tmp_path / "go").touch()
    status, printed = command.finish(seconds=60)
    assert status == 0 and printed.count("Warning: MLflow") == 1
    assert "s3cret" not in printed and "Dashboard" not in printed
    assert len(list(Store(results).all_keys())) == 4
    assert start("sync").finish()[0] == 1

    server.start()
    status, printed = start("sync").finish()
    logged = Logged(server.uri)
    assert status == 0 and logged.kinds == EXPECTED
    assert {run.info.status for run in logged.runs} == {"FINISHED"}
    summary = logged["summary"].info
    link = f"{server.uri}/#/experiments/{summary.experiment_id}/runs/{summary.run_id}/artifacts/"
    assert link in printed and link in start("ui").finish()[1]

    assert summary.artifact_uri.startswith("mlflow-artifacts:")
    stored = server.folder / "artifacts" / summary.experiment_id
    reports = [path.read_bytes() for path in stored.glob("**/report.html")]
    assert reports == [(results / "run" / "report.html").read_bytes()]
    assert len(list(stored.glob("**/results.md"))) == 1 + 2
    scores = logged["majority"].data.metrics
    score = f"{scores['accuracy_mean']:.4f} ± {scores['accuracy_std']:.4f}"
    assert score in logged.file("results.md", tmp_path).read_text()
    assert not any(b"s3cret" in path.read_bytes() for path in results.rglob("*") if path.is_file())


def test_a_silent_server_is_waited_for_once(server, cli, results, tmp_path, monkeypatch):
    assert f"Dashboard: {server.uri}/#/" in cli(*WORDS, "name=silent", "model=linear,majority")
    report = (results / "silent" / "report.html").read_bytes()
    finished = Results(Store(results).experiment("silent"), Store(results))
    tracker = Tracker(results, "silent")

    os.killpg(server.process.pid, signal.SIGSTOP)  # it takes connections, and never answers
    try:
        with monkeypatch.context() as patch, pytest.warns(match="logging stopped") as caught:
            patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
            for result in finished.cells:
                tracker.log_cell(result)
    finally:
        os.killpg(server.process.pid, signal.SIGCONT)
    assert tracker.failed and len(caught) == 1

    (results / "silent" / "report.html").write_text("a later report")
    with pytest.warns(match="has caught up"):
        tracker.log(finished)
    logged = Logged(server.uri, "silent")
    assert not tracker.failed and logged.kinds == EXPECTED
    assert logged.file("report.html", tmp_path).read_text() == "a later report"
    assert next(logged.file("earlier", tmp_path).glob("*/report.html")).read_bytes() == report


def test_the_printed_command_serves_a_model_from_the_server(
    server, own, churn, cli, tmp_path, monkeypatch
):
    words = ["--target", "Churn", "--model", "linear", "--out", tmp_path / "m.tts", "--mlflow"]
    printed = cli("fit", own / "churn.csv", *words)
    assert f"Dashboard: {server.uri}/#/" in printed
    command = shlex.split(printed.partition("To serve it: ")[2].splitlines()[0])
    assert command[-1].startswith("runs:/")

    for name in ("mlflow", "uvicorn"):  # the commands of an activated environment
        (tmp_path / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -m {name} "$@"\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    rows = churn[:3].drop(columns="Churn").astype({"joined": str})
    port = free_port()
    with serving([*command, "-p", port], port, cwd="/"):
        request = {"dataframe_records": rows.to_dict("records")}
        answer = requests.post(f"http://127.0.0.1:{port}/invocations", json=request, timeout=60)
    expected = Predictor.load(tmp_path / "m.tts").predict(rows)
    assert answer.json()["predictions"] == expected.to_dict("records")
