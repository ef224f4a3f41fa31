"""All that 0.2.0 let users call or store. The samples were written by that release, 9611ec6."""

import json
import pickle
import shutil
import subprocess
import sys
import tarfile

import joblib
import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from hydra.utils import get_object
from mlflow import MlflowClient

from tabtranselu import load_model, save_model
from tabtranselu.runners.command_line import parsers
from tabtranselu.runners.tracking.connection import local_uri
from tabtranselu.runners.trials import config
from tests.processes import SAMPLES

INTERFACE = json.loads((SAMPLES / "release-0.2.0" / "interface.json").read_text())
RETIRED = {"leaderboard"}  # the changelog names its successor


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with tarfile.open(SAMPLES / "release-0.2.0" / "stored.tar.xz") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("stored"), filter="data")
    return folder


def same_answers(stored, name, answers):
    expected = json.loads((stored / "expected.json").read_text())[name]
    np.testing.assert_allclose(answers, expected, atol=1e-5)


def answers_of(model, stored):
    rows = pd.read_parquet(stored / "rows.parquet")
    return model.predict_proba(rows)[:, 1] if hasattr(model, "classes_") else model.predict(rows)


def test_the_targets_that_its_configs_name():
    assert all(callable(get_object(target)) for target in INTERFACE["targets"])


def test_flags_and_config_keys():
    for command, flags in INTERFACE["flags"].items():
        assert set(flags) <= set(parsers()[1][command].format_help().replace(",", " ").split())
    with config.composer() as composer:
        for group, names in INTERFACE["configs"].items():
            assert set(names) - RETIRED <= set(composer.options(group))
    assert set(INTERFACE["settings"]) <= set(config.Settings.model_fields)


@pytest.mark.parametrize("name", ["recipe", "paper", "tabtransformer", "mlp", "svm", "catboost"])
def test_pickles(stored, name):
    if name == "svm":
        pytest.importorskip("sklearn", "1.9")  # its parts do not open in a version before theirs
    model = pickle.loads((stored / f"{name}.pkl").read_bytes())
    same_answers(stored, name, answers_of(model, stored))
    same_answers(stored, name, answers_of(pickle.loads(pickle.dumps(model)), stored))
    assert model.get_params()


def test_its_models_keep_their_values_where_the_defaults_have_changed(stored):
    as_built = {"encoder": True, "full_heads": False, "embedding_gain": 1.0, "layer_dropout": 0.0}
    as_built |= {"neighbours": 0, "most_tokens": 0}
    unpickled = joblib.load(stored / "recipe.pkl")
    for model in (unpickled, load_model(stored / "recipe.tts")):
        assert as_built.items() <= model.get_params().items()
        assert as_built.items() <= model.recipe_.params().items()


@pytest.mark.slow
def test_a_pickle_opens_in_a_program_that_has_not_imported_the_package(stored):
    program = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).n_members_)"
    assert int(subprocess.check_output([sys.executable, "-c", program, stored / "recipe.pkl"])) > 0


def test_pickles_that_were_not_fitted_still_train(stored, churn):
    ours, rival = (pickle.loads((stored / f"unfitted{n}.pkl").read_bytes()) for n in ("", "_rtdl"))
    assert ours.set_params(epochs=1).fit(churn[["amount"]], churn["branch"]).recipe_.width == 16
    assert len(rival.set_params(epochs=1).fit(churn[["amount"]], churn["Churn"]).history_) == 1


@pytest.mark.parametrize("name", ["recipe", "paper"])
def test_saved_models_and_their_migration(stored, name, tmp_path):
    save_model(pickle.loads((stored / f"{name}.pkl").read_bytes()), tmp_path / "from pickle")
    save_model(load_model(stored / f"{name}.tts"), tmp_path / "again")
    for path in (stored / f"{name}.tts", tmp_path / "again", tmp_path / "from pickle"):
        same_answers(stored, name, answers_of(load_model(path), stored))


def test_model_fitted_from_a_file(stored, cli, tmp_path):
    cli("predict", stored / "file.tts", stored / "rows.csv", "--out", tmp_path / "out.csv")
    same_answers(stored, "file", pd.read_csv(tmp_path / "out.csv")["probability_Yes"])


def test_logged_mlflow_model(stored):
    rows = pd.DataFrame(json.loads((stored / "request.json").read_text()))
    answers = mlflow.pyfunc.load_model(str(stored / "logged")).predict(rows)
    same_answers(stored, "logged", answers["probability_Yes"])


def test_records_and_mlflow_store(stored, cli, results):
    shutil.copytree(stored / "results", results)
    reported = pd.read_csv(results / "run" / "summary.csv")
    assert "6 records checked, 0 retrained, 0 with faults" in cli("verify")
    assert "6 stale" in cli("status")
    assert "tabtranselu_plus epochs=2 members=2 is" in cli("report")
    now = pd.read_csv(results / "run" / "summary.csv")[list(reported)]
    now = now[now["metric"].isin(reported["metric"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(now, reported)
    cli("sync")
    client = MlflowClient(local_uri(results))
    runs = client.search_runs([client.get_experiment_by_name("run").experiment_id])
    assert len(runs) == 6 + 3 + 1
    (summary,) = (run for run in runs if run.info.run_name == "summary")
    assert "report.html" in [file.path for file in client.list_artifacts(summary.info.run_id)]
