"""All that a release stores. `samples/store_release.py` wrote each sample, at its release."""

import json
import pickle
import shutil
import subprocess
import sys
import tarfile

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

from tabtranselu import Predictor, load_model
from tabtranselu.runners.tracking.connection import local_uri
from tests.logged import scores_in
from tests.processes import SAMPLES

# The parts that scikit-learn stores do not open in a version before theirs.
pytest.importorskip("sklearn", "1.9")

ASKED = {
    "threshold": {"reasons": 2},
    "intervals": {"interval": 0.87},
    "plain": {"interval": 0.87},
    "memory": {"interval": 0.87},
}


def only_for(release):
    return pytest.mark.parametrize("unpacked", [release], indirect=True)


@pytest.fixture(scope="module", params=["0.3.0", "0.4.0"])
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with tarfile.open(SAMPLES / f"release-{request.param}" / "stored.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def stored(unpacked, tmp_path, monkeypatch):
    shutil.copytree(unpacked, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def rows(stored):
    return pd.read_csv("rows.csv", keep_default_na=False)


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def assert_same_answers(answers, given):
    """The tolerance is for other processors, whose kernels round differently."""
    for name in given.select_dtypes("number"):
        np.testing.assert_allclose(answers[name], given[name], rtol=1e-4, atol=1e-5)
    for name in given.select_dtypes(exclude="number"):
        assert list(answers[name].fillna("")) == list(given[name].fillna(""))


@pytest.mark.parametrize("name", ASKED)
def test_a_saved_model_answers_as_it_did_also_once_saved_again(name, rows):
    predictor = Predictor.load(f"{name}.tts")
    predictor.save("again.tts")
    for opened in (predictor, Predictor.load("again.tts")):
        assert_same_answers(opened.predict(rows, **ASKED[name]), pd.read_csv(f"{name}.csv"))


def test_the_samples_hold_what_their_names_say(stored):
    assert load_model("memory.tts").n_rows_held_ == 600
    assert load_model("plain.tts").n_rows_held_ == 0
    assert Predictor.load("threshold.tts").threshold.goal == "recall=0.9"
    assert len(Predictor.load("threshold.tts").model.parts) > 1
    assert len(Predictor.load("intervals.tts").model.parts) > 1


@only_for("0.4.0")
def test_a_model_keeps_its_answers_for_known_and_new_entities(rows):
    predictor = Predictor.load("entities.tts")
    assert predictor.entities.columns == ["agent"]
    assert predictor.entities.expected_known["rmse"] < predictor.expected["rmse"]
    assert_same_answers(predictor.predict(rows, interval=0.87), pd.read_csv("entities.csv"))


@only_for("0.3.0")
def test_a_pickle_keeps_the_out_of_fold_predictions_that_it_has(stored):
    regressor = pickle.loads((stored / "regressor.pkl").read_bytes())
    assert len(regressor.oof_predictions_) == 600


def test_pickles(stored, rows, expected):
    regressor = pickle.loads((stored / "regressor.pkl").read_bytes())
    assert regressor.n_rows_held_ == 600
    np.testing.assert_allclose(regressor.predict(rows), expected["regressor"], rtol=1e-4)
    classifier = pickle.loads((stored / "classifier.pkl").read_bytes())
    probabilities = classifier.predict_proba(rows)[:, 1]
    np.testing.assert_allclose(probabilities, expected["classifier"], atol=1e-5)
    predictor = pickle.loads((stored / "predictor.pkl").read_bytes())
    assert_same_answers(predictor.predict(rows, interval=0.87), pd.read_csv("intervals.csv"))


@pytest.mark.slow
def test_a_logged_model_with_this_code_and_with_its_own(stored, rows, expected):
    given = pd.read_csv("plain.csv")
    shutil.copytree(expected["logged"], "logged")
    program = (
        "import mlflow.pyfunc, pandas\n"
        "rows = pandas.read_csv('rows.csv', keep_default_na=False)\n"
        "answers = mlflow.pyfunc.load_model('logged').predict(rows, {'interval': 0.87})\n"
        "answers.to_csv('served.csv', index=False)\n"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert_same_answers(pd.read_csv("served.csv"), given)

    shutil.rmtree("logged/code/tabtranselu")
    answers = mlflow.pyfunc.load_model("logged").predict(rows, {"interval": 0.87})
    assert_same_answers(answers, given)


def test_records_and_the_mlflow_store(stored, cli, results):
    name = "compare-train-bagged"
    reported = pd.read_csv(results / name / "summary.csv")
    client = MlflowClient(local_uri(results))
    experiment_id = client.get_experiment_by_name(name).experiment_id
    before = {run.info.run_id: run.data.metrics for run in client.search_runs([experiment_id])}
    edited = client.get_experiment(experiment_id).tags["mlflow.note.content"] + "\nA user's line."
    client.set_experiment_tag(experiment_id, "mlflow.note.content", edited)
    cli("sync", name)
    runs = client.search_runs([experiment_id])
    assert {run.info.run_id for run in runs} == set(before)
    for run in runs:
        earlier_scores = scores_in(before[run.info.run_id])
        assert scores_in(run.data.metrics) == pytest.approx(earlier_scores, nan_ok=True)
    description = client.get_experiment(experiment_id).tags["mlflow.note.content"]
    assert description.count("[Open the ") == 1 and description.endswith("A user's line.")
    (summary,) = (run for run in runs if run.info.run_name == "summary")
    assert "report.html" in [file.path for file in client.list_artifacts(summary.info.run_id)]

    cli("report", name)
    now = pd.read_csv(results / name / "summary.csv")
    by_todays_test = ["standing"]
    pd.testing.assert_frame_equal(
        now.drop(columns=by_todays_test), reported.drop(columns=by_todays_test)
    )


@pytest.fixture
def moved_records(stored, results, expected):
    """The records name the table where it stood when they were made."""
    for path in results.glob("**/*.json"):
        path.write_text(path.read_text().replace(expected["folder"], str(stored)))


@only_for("0.4.0")
@pytest.mark.usefixtures("moved_records")
def test_its_records_give_their_scores_again(cli):
    assert cli("verify").startswith("8 records checked")


@only_for("0.3.0")
@pytest.mark.usefixtures("moved_records")
def test_verify_names_the_table_that_is_now_read_differently(cli):
    """The table has amounts such as $5K, which that release misread."""
    *faults, total = cli("verify", status=1).splitlines()
    assert total.startswith("8 records checked")
    assert len(faults) == 8 and all(fault.endswith("or is read differently") for fault in faults)


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures")
def test_the_same_commands_replace_its_outputs(stored, cli):
    given = pd.read_csv("threshold.csv")
    cli("predict", "threshold.tts", "rows.csv", "--reasons", 2, "--out", "threshold.csv")
    assert_same_answers(pd.read_csv("threshold.csv"), given)
    scores = pd.read_csv("threshold-evaluated/scores.csv", index_col=0)
    cli("evaluate", "threshold.tts", "rows.csv")
    new_scores = pd.read_csv("threshold-evaluated/scores.csv", index_col=0)
    assert set(new_scores.index) == set(scores.index)
    assert_same_answers(new_scores.loc[scores.index], scores)
    assert not (stored / "threshold-evaluated" / "by.csv").exists()
    cli("explain", "memory.tts", "rows.csv")
    cli("fit", "places.csv", "--target", "price", "--set", "epochs=1", "--out", "memory.tts")
