"""Attention across rows, against a plain loop; and what a fit does with it."""

import json
import pickle
import zipfile

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from sklearn.metrics import log_loss

from tabtranselu import (
    TabTranSELUClassifier,
    TabTranSELURegressor,
    load_model,
    save_model,
)
from tabtranselu.nn.memory import Memory
from tabtranselu.recipes import RECIPES
from tests.processes import SAMPLES

QUICK = {"members": 4, "validation_fraction": 0.25, "epochs": 3, "random_state": 100}
QUICK = RECIPES["memory"].params() | QUICK


@pytest.mark.parametrize(("rows", "outputs"), [(32, 1), (1024, 1), (1024, 3)])
def test_against_a_plain_loop(rows, outputs):
    torch.manual_seed(0)
    keys, residuals = torch.randn(2, rows, 3), 0.1 * torch.randn(2, rows, outputs)
    targets, weights = torch.randn(rows, outputs).softmax(1), torch.rand(rows)
    heads, features = torch.tensor([[2, 0.1, 0.5], [5, 0.01, 0.3]]), torch.randn(2, 4, 3)
    given = {"keys": keys, "residuals": residuals, "targets": targets, "weights": weights}
    given |= {"centre": torch.zeros(2, 1, 3), "projection": torch.eye(3).repeat(2, 1, 1)}
    given |= {"bias": keys.square().sum(-1)[:, None] / 2, "temperature": torch.tensor(2.0)}
    logits = torch.randn(2, 4, 1, outputs)
    found = Memory(6, heads=heads, **given)(features, logits)[:, :, 0]
    for member, row in np.ndindex(2, 4):
        distances, near = (keys[member] - features[member, row]).norm(dim=1).sort()
        answer = logits[member, row, 0] if outputs == 1 else (logits[member, row, 0] / 2).softmax(0)
        for head, (sharpness, sink, share) in enumerate(heads):
            closeness = torch.exp(-sharpness * distances[:6] / (distances[5] + 0.001) ** 0.5)
            shares = (closeness - closeness[5]) * weights[near[:6]]
            values = targets[near[:6]] - answer if head else residuals[member, near[:6]]
            after = answer + share * (shares @ values) / (sink + shares.sum())
            if outputs > 1:
                after = torch.maximum(after, answer / 20)
                after /= after.sum()
            answer = after
        torch.testing.assert_close(found[member, row], answer if outputs == 1 else answer.log())


def places(seed, rows=600):
    """Each of 150 places has a price of its own, which nothing but its position tells."""
    own, random = np.random.RandomState(0), np.random.RandomState(seed)
    spots, prices, which = own.rand(150, 2), own.randn(150), random.randint(150, size=rows)
    X = pd.DataFrame(spots[which] + 1e-3 * random.randn(rows, 2), columns=["east", "north"])
    return X, prices[which] + 0.1 * random.randn(rows), which


@pytest.fixture(scope="module")
def fitted():
    return TabTranSELURegressor(**QUICK).fit(*places(1)[:2])


def test_it_learns_what_the_head_cannot(fitted):
    (X, y, _), (X_new, y_new, _) = places(1), places(2)
    assert fitted.n_rows_held_ == 600 and fitted.score(X_new, y_new) > 0.75
    without = TabTranSELURegressor(**QUICK | {"neighbours": 0}).fit(X, y)
    assert without.n_rows_held_ == 0 and without.score(X_new, y_new) < 0.3
    errors = np.std(fitted.oof_predictions_ - y), np.std(fitted.predict(X_new) - y_new)
    assert errors[1] < errors[0] < 2 * errors[1]
    kinds = TabTranSELUClassifier(**QUICK).fit(X, y > 0)
    assert log_loss(y_new > 0, kinds.predict_proba(X_new)) < 0.45


def test_a_held_out_row_reads_neither_itself_nor_its_group():
    X, y, which = places(1)
    model = TabTranSELURegressor(**QUICK).fit(X, y, groups=which)
    assert model.n_rows_held_ == 0 and np.std(model.oof_predictions_ - y) > 0.9 * y.std()


def test_rows_to_stop_on_are_not_held():
    (X, y, _), (X_val, y_val, _) = places(1), places(2, 100)
    assert TabTranSELURegressor(**QUICK).fit(X, y, X_val=X_val, y_val=y_val).n_rows_held_ == 600


def test_it_answers_alike_in_every_form(fitted, tmp_path):
    X = pd.concat([places(1)[0][:20], places(2, 20)[0]])
    wanted = fitted.predict(X)
    save_model(fitted, tmp_path / "m")
    assert json.loads(zipfile.ZipFile(tmp_path / "m").read("model.json"))["training_rows_held"]
    for other in load_model(tmp_path / "m"), pickle.loads(pickle.dumps(fitted)):
        assert (other.predict(X) == wanted).all()
    np.testing.assert_allclose(
        [fitted.predict(X[i : i + 1])[0] for i in range(40)], wanted, 0, 1e-4
    )


@pytest.mark.slow
def test_it_answers_alike_in_onnx(fitted, cli, tmp_path):
    X = pd.concat([places(1)[0][:20], places(2, 20)[0]])
    wanted = fitted.predict(X)
    save_model(fitted, tmp_path / "m")
    assert "holds 600 training rows" in cli("export", tmp_path / "m")
    inputs = dict(zip(["numbers", "codes"], fitted.encode(X), strict=True))
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, inputs)
    np.testing.assert_allclose(found[:, 0], wanted, atol=1e-3)


def test_fit_says_that_the_file_holds_rows(cli, tmp_path):
    X, y, _ = places(1)
    X.assign(price=y).to_csv(file := tmp_path / "places.csv", index=False)
    words = ["fit", file, "--target", "price", "--out", tmp_path / "m", "--set", "epochs=1"]
    assert "holds 600 training rows" in cli(*words, "--recipe", "memory")
    assert "holds 600 training rows" in cli(*words[:6], "--model", "knn")  # its bag has all
    assert "training rows" not in cli(*words)


def test_a_stored_one_opens():
    rows, model = pd.read_csv(SAMPLES / "memory-v3.csv"), load_model(SAMPLES / "memory-v3.tts")
    assert model.n_rows_held_ and model.network_.grouping is not None
    np.testing.assert_allclose(model.predict(rows), rows["prediction"], atol=1e-4)
