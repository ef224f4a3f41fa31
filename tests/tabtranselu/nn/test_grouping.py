import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch

from tabtranselu import TabTranSELURegressor, export_onnx, load_model, save_model
from tabtranselu.inspect.attention import attention
from tabtranselu.nn.grouping import Grouping


def test_each_column_reaches_one_token():
    grouping = Grouping(members=2, columns=21, tokens=16)
    grouping.order[1] = torch.arange(21).flip(0)
    found = grouping(torch.eye(21).expand(2, 1, 21, 21))[:, 0]  # a column's token names it
    assert ((found > 0).sum(1) == 1).all() and (found.argmax(1) == grouping.places()).all()
    assert grouping.places()[0].tolist() == [*range(14), 14, 15, 14, 15, 14, 15, 14]
    assert grouping.places()[1, -1] == 0


@pytest.fixture(scope="module")
def fitted():
    random = np.random.RandomState(0)
    X = pd.DataFrame(random.randn(500, 40)).add_prefix("x")
    X["shop"] = random.choice(["a", "b", "c"], 500)
    y = X["x30"] + X["x17"].abs() + (X["shop"] == "b")
    model = TabTranSELURegressor.from_recipe(
        "compact", most_tokens=8, members=2, epochs=8, random_state=100
    )
    return model.fit(X[:400], y[:400]), X, y


def test_the_columns_that_matter_keep_their_tokens(fitted):
    model, X, y = fitted
    assert all({17, 30, 40} == set(own[:3].tolist()) for own in model.network_.grouping.order)
    assert model.score(X[400:], y[400:]) > 0.8
    np.testing.assert_allclose(attention(model, X[:9]).sum(axis=1), np.ones(41), 1e-5)


@pytest.mark.slow
def test_shared_tokens_are_saved_and_exported(fitted, tmp_path):
    model, X, _ = fitted
    save_model(model, tmp_path / "m")
    export_onnx(load_model(tmp_path / "m"), tmp_path / "m.onnx")
    inputs = dict(zip(["numbers", "codes"], model.encode(X), strict=True))
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, inputs)
    np.testing.assert_allclose(found[:, 0], model.predict(X), atol=1e-3)
