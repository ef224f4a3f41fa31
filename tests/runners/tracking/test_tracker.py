import shutil
import sys
from collections import Counter

from mlflow import MlflowClient

from tabtranselu.runners.tracking import connection
from tests.processes import Command, free_port, listening, serving, wait_for

WORDS = ["run", "-m", "dataset=wine_cultivars", "model=mlp,majority", "seeds=2"]


EXPECTED = {"cell": 2, "trial": 4, "summary": 1}


def logged(uri):
    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name("run").experiment_id])
    named = {run.info.run_name.removeprefix("wine_cultivars / "): run for run in runs}
    files = {artifact.path for artifact in client.list_artifacts(named["summary"].info.run_id)}
    assert {"report.html", "table.tex", "summary.csv"} <= files
    return client, named, Counter(run.data.tags["kind"] for run in runs)


def test_local_store(cli, tmp_path, monkeypatch):
    folder = tmp_path / "100%20 mine"
    monkeypatch.setenv("TABTRANSELU_RESULTS", str(folder))
    cli(*WORDS, "seeds=1")
    cli(*WORDS)
    cli(*WORDS)
    client, runs, kinds = logged(connection.local_uri(folder))
    assert kinds == EXPECTED
    parent, children = runs["mlp"], [runs[f"mlp / seed {seed}"] for seed in (0, 1)]
    assert parent.data.metrics["mean"] == sum(c.data.metrics["accuracy"] for c in children) / 2
    assert "difference" in runs["majority"].data.metrics
    assert children[0].data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert {"dataset_fingerprint", "version.sklearn", "git_commit"} <= set(children[0].data.tags)
    assert len(client.get_metric_history(children[0].info.run_id, "train_loss")) > 1

    moved = folder.rename(tmp_path / "moved")
    monkeypatch.setenv("TABTRANSELU_RESULTS", str(moved))
    cli("sync")
    assert logged(connection.local_uri(moved))[2] == EXPECTED and not folder.exists()

    fresh = shutil.copytree(moved, tmp_path / "fresh", ignore=shutil.ignore_patterns("ml*"))
    monkeypatch.setenv("TABTRANSELU_RESULTS", str(fresh))
    cli("sync")
    assert logged(connection.local_uri(fresh))[2] == EXPECTED


def test_team_server_goes_down_and_sync_fills_the_gap(own, results, tmp_path, monkeypatch):
    port = free_port()
    server = [sys.executable, "-m", "mlflow", "server", "--workers", 1, "--port", port]
    server += ["--backend-store-uri", f"sqlite:///{tmp_path}/team.db"]
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    monkeypatch.setenv("MOODY_LOG", str(tmp_path / "fits"))
    monkeypatch.setenv("MOODY_SECONDS", "2")

    def start(*words):
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", f"http://ann:s3cret@127.0.0.1:{port}")
            return Command(*words)

    words = [*WORDS, "-cd", own, "model=moody,majority", "workers=1"]
    with serving(server, port, cwd=tmp_path):
        assert start(*words, "model=majority", "seeds=1").finish()[0] == 0
        command = start(*words)
        wait_for((tmp_path / "fits").exists)
    assert not listening(port)
    status, printed = command.finish()
    assert status == 0 and printed.count("Warning: MLflow") == 1 and "s3cret" not in printed
    assert start("sync").finish()[0] == 1
    with serving(server, port, cwd=tmp_path):
        assert [start("sync").finish()[0] for _ in range(2)] == [0, 0]
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        assert logged(f"http://127.0.0.1:{port}")[2] == EXPECTED
    assert not (results / "mlflow.db").exists()
    assert not any(b"s3cret" in p.read_bytes() for p in results.rglob("*") if p.is_file())
