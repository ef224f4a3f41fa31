import json

import numpy as np
import onnxruntime
import pytest

from tabtranselu import (
    TabTranSELUClassifier,
    TabTranSELURegressor,
    export_onnx,
)


@pytest.mark.parametrize(
    ("model", "columns", "target"),
    [
        (
            TabTranSELUClassifier(epochs=3, members=2, decoder=False, random_state=0),
            ["amount", "country", "joined"],
            "Churn",
        ),
        pytest.param(
            TabTranSELURegressor.paper(random_state=0),
            ["country"],
            "branch",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_onnx_agrees_with_torch(model, columns, target, churn, tmp_path):
    export_onnx(model.fit(churn[columns], churn[target]), tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for rows in (churn, churn[:1]):
        (output,) = session.run(
            None, dict(zip(["numbers", "codes"], model.encode(rows), strict=True))
        )
        expected = getattr(model, "predict_proba", model.predict)(rows)
        np.testing.assert_allclose(output, expected.reshape(output.shape), atol=1e-5)
    assert "encoding" in json.loads(session.get_modelmeta().custom_metadata_map["tabtranselu"])


@pytest.mark.slow
def test_a_target_far_from_zero_keeps_its_digits(tmp_path):
    X = np.random.default_rng(0).random((200, 1))
    model = TabTranSELURegressor(
        epochs=3, members=1, encoder=False, decoder=False, random_state=0
    ).fit(X, 1.7e9 + 60 * X[:, 0])
    export_onnx(model, tmp_path / "m.onnx")
    inputs = dict(zip(["numbers", "codes"], model.encode(X), strict=True))
    (output,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, inputs)
    assert np.abs(output[:, 0] - model.predict(X)).max() < 0.01
