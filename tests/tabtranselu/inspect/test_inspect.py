from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.decomposition import PCA

from tabtranselu import InputError, TabTranSELUClassifier
from tabtranselu.inspect import attention, embeddings, importance
from tabtranselu.inspect.plotting import render


def test_importance_attention_and_embeddings(churn):
    X, y = churn[["branch", "amount", "country"]], churn["Churn"]
    model = TabTranSELUClassifier(random_state=0).fit(X, y)
    assert list(importance.permutation_importance(model, X, y).index) == [
        "amount",
        "country",
        "branch",
    ]
    np.testing.assert_allclose(attention.attention(model, X).sum(axis=1), 1, atol=1e-5)
    assert embeddings.column_embeddings(model).shape == (3, 8 * 8)
    assert set(embeddings.category_embeddings(model, "country").index) == set(X["country"])
    with pytest.raises(InputError, match="country"):
        embeddings.category_embeddings(model, "amount")


def test_dead_units_are_counted(churn):
    model = TabTranSELUClassifier.paper(activation="relu", epochs=0).fit(
        churn[["amount"]], churn["Churn"]
    )
    for layer in (model.network_.feed_forward, model.network_.decoder.feed_forward):
        layer.expand.weight.data[:] = 0
        layer.expand.bias.data[:] = 1
    model.network_.feed_forward.expand.bias.data[:, :64] = -1  # 64 of the 256 units
    assert model.unit_activity(churn) == {"dead_units": 0.25, "flat_activations": 0.25}


def test_projection_and_neighbours():
    frame = pd.DataFrame([[1, 0, 0], [5, 1, 0], [0, 1, 2], [-1, 0, 1]], index=list("abcd"))
    np.testing.assert_allclose(
        embeddings.project(frame).abs(), abs(PCA(2).fit_transform(frame)), atol=1e-9
    )
    assert list(embeddings.nearest(frame, "a").index) == ["b", "c", "d"]


def test_crowded_labels_do_not_collide_and_stay_text():
    points = np.random.default_rng(0).normal(size=(14, 4)) * np.r_[[0.05] * 10, [1] * 4][:, None]
    figure = embeddings.plot_embeddings(
        pd.DataFrame(points, index=[f"$\\{i}$ <b>" for i in range(14)])
    )
    figure.draw_without_rendering()
    boxes = [Text.get_window_extent(label) for label in figure.axes[0].texts]
    assert len(boxes) == 14
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert b"$\\3$ &lt;b&gt;" in render(figure, "svg")
