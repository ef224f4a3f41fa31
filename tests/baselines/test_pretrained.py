"""The adapters of TabPFN and TabICL, on random weights. These say nothing about their scores."""

import socket
import webbrowser

import huggingface_hub
import numpy as np
import pytest
import tabicl
import tabpfn

from tabtranselu import InputError
from tabtranselu.baselines.tabicl import TabICLClassifier, TabICLRegressor
from tabtranselu.baselines.tabpfn import TabPFNClassifier, TabPFNRegressor
from tabtranselu.deploy import objects
from tabtranselu.parameters import draw_seed

PACKAGES = {
    TabPFNClassifier: tabpfn.TabPFNClassifier,
    TabPFNRegressor: tabpfn.TabPFNRegressor,
    TabICLClassifier: tabicl.TabICLClassifier,
    TabICLRegressor: tabicl.TabICLRegressor,
}


@pytest.fixture(autouse=True)
def cut_off(monkeypatch, tmp_path):
    """An empty hub cache. Any connection, browser or prompt fails the test."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", False)
    for owner, name in (socket.socket, "connect"), (socket, "getaddrinfo"), (webbrowser, "open"):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("It reached out."))
    monkeypatch.setattr("builtins.input", lambda *_: pytest.fail("It prompted."))


@pytest.mark.parametrize("maker", PACKAGES)
def test_answers_are_the_packages_own(maker, planted, random_weights):
    X, y = (part[:50] for part in planted)
    X, path = (
        X.astype({"shop": "category", "colour": "category"}),
        random_weights / maker.WEIGHTS[1],
    )
    method = "predict_proba" if hasattr(maker, "predict_proba") else "predict"
    y = y if method == "predict" else np.where(y > 0, "high", "low")
    ours = maker(weights=str(path), n_estimators=2, device="cpu", random_state=1)
    theirs = PACKAGES[maker](
        model_path=path, n_estimators=2, device="cpu", random_state=draw_seed(1)
    )
    answers = [getattr(model.fit(X[:40], y[:40]), method)(X[40:]) for model in (ours, theirs)]
    assert answers[0].std(0).min() > 1e-5
    np.testing.assert_allclose(*answers, atol=1e-6)


def test_weights_come_from_the_hub_without_account_or_telemetry(random_weights, monkeypatch):
    def hub(repository, name, token):
        assert repository == "jingang/TabICL" and token is False
        assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY
        return str(random_weights / name)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub)
    X = np.arange(8.0)[:, None]
    assert TabICLRegressor().fit(X, X[:, 0]).predict(X).shape == (8,)


@pytest.mark.parametrize("name", ["tabpfn", "tabicl"])
def test_without_the_hub_a_run_ends_before_its_first_trial(name, cli, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    printed = cli("run", "dataset=wine_cultivars", f"model={name}", "mlflow=false", status=2)
    assert "could not be downloaded" in printed and "set the parameter `weights`" in printed


@pytest.mark.parametrize("maker", [TabPFNClassifier, TabICLClassifier])
def test_absent_and_broken_weights(maker, tmp_path):
    X, y = np.arange(8.0)[:, None], np.arange(8) % 2
    with pytest.raises(InputError, match=f"no weights at .*Get {maker.WEIGHTS[1]}"):
        maker(weights=tmp_path).fit(X, y)
    (tmp_path / "cut.ckpt").write_text("half a download")
    with pytest.raises(InputError, match="cut.ckpt .* Check that the file is whole"):
        maker(weights=tmp_path / "cut.ckpt").fit(X, y)


def test_limits_of_tabpfn(random_weights):
    X, model = np.random.default_rng(0).random((10_001, 1)), TabPFNClassifier(n_estimators=1)
    model.set_params(weights=random_weights)
    with pytest.raises(InputError, match="10,001 .* 10,000 .* ignore_pretraining_limits to true"):
        model.fit(X, X[:, 0] > 0.5)
    with pytest.raises(InputError, match="classes 11 .* 10 .* Use another model"):
        model.fit(X[:44], np.arange(44) % 11)
    model.fit(X[:1001], X[:1001, 0] > 0.5)  # more than the package allows a CPU
    model.set_params(ignore_pretraining_limits=True).fit(X, X[:, 0] > 0.5)


@pytest.mark.parametrize("maker", [TabPFNClassifier, TabICLRegressor])
def test_a_stored_one_reads_its_rows_again(maker, planted, random_weights):
    X, y = (part[:50] for part in planted)
    method = "predict_proba" if hasattr(maker, "predict_proba") else "predict"
    model = maker(weights=random_weights, n_estimators=1)
    model.fit(X[:40], y[:40] if method == "predict" else y[:40] > 0)
    loaded = objects.loads(*objects.dumps(model))
    np.testing.assert_allclose(*(getattr(own, method)(X[40:]) for own in (loaded, model)), 1e-6)
