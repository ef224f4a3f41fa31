"""A real `mlflow models serve`, on loopback."""

import re
import sys

import numpy as np
import pytest
import requests
from mlflow import MlflowClient

from tabtranselu import TableWarning, load_model
from tabtranselu.runners.tracking.connection import local_uri
from tests.processes import free_port, serving


def test_a_served_model_answers_as_a_loaded_one(own, churn, cli, results, tmp_path, monkeypatch):
    words = ["--target", "Churn", "--out", tmp_path / "m", "--set", "epochs=2", "--mlflow"]
    uri = re.search(r"-m (\S+)", cli("fit", own / "churn.csv", *words))[1]
    monkeypatch.setenv("PATH", sys.executable.rpartition("/")[0], prepend=":")
    model, port = load_model(tmp_path / "m"), free_port()
    client = MlflowClient(local_uri(results))
    (run,) = client.search_runs([client.get_experiment_by_name("models").experiment_id])
    asked = {"epochs": "2", "file": "churn.csv", "target": "Churn", "width": str(model.width)}
    assert asked.items() <= run.data.params.items() and run.info.status == "FINISHED"
    assert run.data.metrics["oof_roc_auc"] > 0.6 and "roc_auc" not in run.data.metrics
    curve = client.get_metric_history(run.info.run_id, "train_loss")
    assert [point.value for point in curve] == [entry["train_loss"] for entry in model.history_]
    rows = churn[:4].drop(columns="Churn").astype({"joined": str, "amount": object})
    rows = rows.assign(country=["NA", "de", None, "NA"], code="007")
    rows.loc[1, "amount"] = None

    def ask(rows, form):
        csv = {"data": rows.to_csv(index=False), "headers": {"Content-Type": "text/csv"}}
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
        body = csv if form == "csv" else {"json": {"dataframe_records": records}}
        return requests.post(f"http://127.0.0.1:{port}/invocations", timeout=60, **body)

    command = ["mlflow", "models", "serve", "--env-manager", "local", "-m", uri, "-p", port]
    with serving(command, port):
        for form in ("json", "csv"):
            answers = ask(rows, form).json()["predictions"]
            assert list(answers[0]) == ["prediction", "probability_No", "probability_Yes"]
            served = [row["probability_Yes"] for row in answers]
            np.testing.assert_allclose(served, model.predict_proba(rows)[:, 1], atol=1e-9)
            strange = ask(rows.assign(country="Atlantis"), form).json()["predictions"][0]
            with pytest.warns(TableWarning) as told:
                model.predict(rows.assign(country="Atlantis"))
            assert strange["warning"] == str(told[0].message)
            refusal = ask(rows.assign(amount="lots"), form)
            assert refusal.status_code == 400 and "'lots' is not a number" in refusal.text
            assert "Traceback" not in refusal.text
