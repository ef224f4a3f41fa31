"""A real `mlflow models serve`, on loopback."""

import re
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pandas as pd
import pytest
import requests
from mlflow import MlflowClient

from tabtranselu import Predictor, TableWarning
from tabtranselu.errors import InputError
from tabtranselu.runners.data.labelled import own_frame
from tabtranselu.runners.data.own import FRAME
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
from tabtranselu.runners.tracking.connection import local_uri
from tabtranselu.runners.tracking.serving import _read_csv, log_model
from tabtranselu.runners.trials import config, models
from tabtranselu.runners.trials.final import Candidate, FinalFit
from tests.processes import environment_of, free_port, serving


def test_a_fit_is_logged_with_its_settings_and_curve(own, cli, results, tmp_path):
    words = ["--target", "Churn", "--out", tmp_path / "m", "--set", "epochs=2", "--mlflow"]
    printed = cli("fit", own / "churn.csv", *words)
    assert re.search(r"models serve .*-m \S+", printed)
    model, client = Predictor.load(tmp_path / "m").model, MlflowClient(local_uri(results))
    (run,) = client.search_runs([client.get_experiment_by_name("models").experiment_id])
    asked = {"epochs": "2", "file": "churn.csv", "target": "Churn", "width": str(model.width)}
    assert asked.items() <= run.data.params.items() and run.info.status == "FINISHED"
    assert run.data.metrics["oof_roc_auc"] > 0.6 and "roc_auc" not in run.data.metrics
    assert f"/runs/{run.info.run_id}/artifacts/model.md" in printed
    page = Path(client.download_artifacts(run.info.run_id, "model.md", str(tmp_path))).read_text()
    assert f"| oof_roc_auc | {run.data.metrics['oof_roc_auc']:.4f} |" in page
    curve = client.get_metric_history(run.info.run_id, "train_loss")
    assert [point.value for point in curve] == [entry["train_loss"] for entry in model.history_]


def test_a_csv_request_may_have_titles_and_empty_lines_but_no_row_that_would_be_lost():
    rows = _read_csv(b"Orders\na,b,c\n1,2,3\n\n4,5,6\n", known_columns=["a", "b", "c"])
    assert rows["a"].tolist() == ["1", "4"]
    with pytest.raises(InputError, match="line 3 as the header again"):
        _read_csv(b"a,b,c\n1,2,3\na,b,c\n4,5,6\n", known_columns=["a", "b", "c"])


@pytest.fixture
def blend(churn):
    spec = DatasetSpec(name="t", path=FRAME, target="Churn")
    final = FinalFit(table=own_frame(churn, spec, SplitSpec()), split=SplitSpec())
    with config.composer() as composer:
        specs = [composer.job([f"model={n}"]).model for n in ("tabtranselu", "lightgbm", "linear")]
    parts = [
        Candidate(name=own.name, setup=models.resolve(own, "classification"), weight=1 / 3)
        for own in specs
    ]
    return final.train(parts).predictor


@pytest.mark.slow
def test_served_from_its_own_requirements(blend, churn, results, tmp_path, monkeypatch):
    folder, port = Path(unquote(urlparse(log_model(blend, results)).path)), free_port()
    python = environment_of((folder / "requirements.txt").read_text().split(), tmp_path / "fresh")
    for absent in ("tabtranselu", "catboost"):
        tried = subprocess.run([python, "-c", f"import {absent}"], cwd="/", capture_output=True)
        assert b"No module named" in tried.stderr
    for name in ("mlflow", "uvicorn"):  # the commands that pip would have made
        (python.parent / name).write_text(f'#!/bin/sh\nexec "{python}" -m {name} "$@"\n')
        (python.parent / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(python.parent), prepend=":")
    rows = churn[:4].drop(columns="Churn").astype({"joined": str, "amount": object})
    rows = rows.assign(country=["NA", "de", "DE", "NA"], code=["007", None, "007", "012"])
    rows.loc[1, "amount"] = None

    def ask(rows, form, **more):
        csv = {"data": rows.to_csv(index=False), "headers": {"Content-Type": "text/csv"}}
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
        body = csv if form == "csv" else {"json": {"dataframe_records": records} | more}
        return requests.post(f"http://127.0.0.1:{port}/invocations", timeout=60, **body)

    command = ["mlflow", "models", "serve", "--env-manager", "local", "-m", folder, "-p", port]
    with serving(command, port, cwd="/"):
        for form in ("json", "csv"):
            answers = ask(rows, form).json()["predictions"]
            assert answers == blend.predict(rows).to_dict("records")
            strange = ask(rows.assign(country="Atlantis"), form).json()["predictions"][0]
            with pytest.warns(TableWarning) as told:
                blend.predict(rows.assign(country="Atlantis"))
            assert strange["warning"] == str(told[0].message)
            refusal = ask(rows.assign(amount="lots"), form)
            assert refusal.status_code == 400 and "'lots' is not a number" in refusal.text
            assert "Traceback" not in refusal.text
        explained = ask(rows, "json", params={"reasons": 6}).json()["predictions"]
        expected = blend.predict(rows, reasons=1)["contribution_1"]
        np.testing.assert_allclose([row["contribution_1"] for row in explained], expected)
        total = {"id": "Total", "amount": rows["amount"].sum()}
        totalled = pd.concat([rows, pd.DataFrame([total, {}])], ignore_index=True)
        for form in ("json", "csv"):
            answers = ask(totalled, form).json()["predictions"]
            assert [row["prediction"] is None for row in answers] == [False] * 4 + [True] * 2
            assert "Row 5 is a 'Total' row" in answers[0]["warning"]
