import doctest
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from torch import nn

from tabtranselu import (
    InputError,
    TabTranSELUClassifier,
    export_onnx,
    load_model,
    save_model,
)
from tabtranselu.deploy import predictor, saving
from tabtranselu.deploy.archive import FORMAT_VERSION
from tabtranselu.table import schema
from tests.processes import SAMPLES


@pytest.fixture
def saved(churn, tmp_path):
    features = churn.drop(columns=["id", "Churn"])
    model = TabTranSELUClassifier(epochs=2).fit(features, churn["Churn"])
    save_model(model, tmp_path / "model")
    return model, tmp_path / "model"


def test_loaded_model_is_bit_identical(saved, churn):
    model, loaded = saved[0], load_model(saved[1])
    assert (loaded.predict_proba(churn) == model.predict_proba(churn)).all()
    assert list(loaded.classes_) == ["No", "Yes"]
    assert loaded.get_params() == model.get_params()


def test_model_that_names_an_absent_gpu_predicts_on_the_cpu(saved, churn):
    model, path = saved
    expected = model.predict(churn)
    save_model(model.set_params(device="cuda"), path)
    assert (load_model(path).predict(churn) == expected).all()


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-99], lambda b: b[:9000] + b"?!" + b[9002:], lambda b: b""]
)
def test_damage_is_reported(saved, damage):
    saved[1].write_bytes(damage(saved[1].read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        load_model(saved[1])


def test_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="Upgrade"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_format_opens_and_saves_again(version, tmp_path):
    rows = pd.read_csv(SAMPLES / f"model-v{version}.csv")
    model = load_model(SAMPLES / f"model-v{version}.tts")
    save_model(model, tmp_path / "again")
    for opened in (model, load_model(tmp_path / "again")):
        np.testing.assert_allclose(opened.predict_proba(rows)[:, 1], rows["expected"], atol=1e-5)


def test_what_cannot_be_saved_is_told(saved, tmp_path):
    for write in (save_model, export_onnx):
        with pytest.raises(InputError, match=r"not a Pipeline.*pipeline\[-1\]"):
            write(make_pipeline(saved[0]), tmp_path / "pipeline")
    assert not (tmp_path / "pipeline").exists()


@pytest.mark.parametrize("edit", ["hook", "new layer"])
def test_a_changed_network_is_not_saved_as_the_stock_one(saved, edit, tmp_path):
    model, _ = saved
    if edit == "hook":
        model.network_.head.register_forward_hook(lambda layer, inputs, output: -output)
    else:
        model.network_.head = nn.Sequential(model.network_.head, nn.Tanh())
    with pytest.raises(InputError, match="not the one that its parameters build.*joblib.dump"):
        save_model(model, tmp_path / "edited")
    assert not (tmp_path / "edited").exists()


@pytest.mark.usefixtures("one_further_fit")
def test_the_examples_in_docstrings_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in (saving, predictor, schema):
        outcome = doctest.testmod(module)
        assert outcome.attempted > 0 and outcome.failed == 0


def test_a_file_from_an_edited_network_is_not_called_damaged(tmp_path, monkeypatch):
    X = np.arange(40.0).reshape(20, 2)
    save_model(TabTranSELUClassifier.paper(epochs=0).fit(X, X[:, 0] > 20), tmp_path / "m")
    build = saving.build

    def with_a_gate(*arguments):
        network = build(*arguments)
        network.gate = nn.Linear(2, 2)
        return network

    monkeypatch.setattr(saving, "build", with_a_gate)
    with pytest.raises(InputError, match="with other layers: only one of the two has 'gate.bias'"):
        load_model(tmp_path / "m")
