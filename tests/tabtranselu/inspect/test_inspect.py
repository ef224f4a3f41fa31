import doctest
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics import root_mean_squared_error

from tabtranselu import InputError, TabTranSELUClassifier, TabTranSELURegressor, inspect
from tabtranselu.inspect import attention, embeddings, importance, learning
from tabtranselu.inspect.plotting import render


def test_importance_attention_and_embeddings(churn):
    X, y = churn[["branch", "amount", "country"]], churn["Churn"]
    model = TabTranSELUClassifier(encoder=True, companions=(), random_state=0).fit(X, y)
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


def test_docstring_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in doctest.DocTestParser().get_examples(inspect.__doc__):
        exec(example.source, names)
    for module in (attention, embeddings, importance, learning):
        failed, attempted = doctest.testmod(module, extraglobs=names)
        assert failed == 0 and attempted > 0


def test_importance_is_the_rise_in_the_weighted_loss():
    X = pd.DataFrame(np.random.default_rng(100).normal(size=(80, 2)), columns=["a", "b"])
    y = 3 * X["a"] + X["b"]
    weights = np.linspace(0, 1, 80) ** 4
    model = TabTranSELURegressor(members=1, epochs=5, random_state=100).fit(X, y)

    def loss(table):
        return root_mean_squared_error(y, model.predict(table), sample_weight=weights)

    order = np.random.default_rng(7).permutation(80)
    rise = loss(X.assign(a=X["a"].to_numpy()[order])) - loss(X)
    result = importance.permutation_importance(
        model, X, y, repeats=1, sample_weight=weights, random_state=7
    )
    assert result.loc["a", "importance"] == pytest.approx(rise)
    with pytest.raises(InputError, match="repeats"):
        importance.permutation_importance(model, X, y, repeats=0)


def test_dead_units_are_counted_where_columns_share_tokens():
    X = np.random.RandomState(0).randn(20, 12)
    model = TabTranSELURegressor.paper(activation="relu", decoder=False, most_tokens=4, epochs=0)
    expand = model.fit(X, X[:, 0]).network_.feed_forward.expand
    expand.weight.data[:] = 0
    expand.bias.data[:] = 1
    expand.bias.data[:, :32] = -1  # 32 of the 128 units
    assert model.unit_activity(X) == {"dead_units": 0.25, "flat_activations": 0.25}


def test_an_unfitted_model_and_a_target_of_words_are_refused():
    X = np.random.RandomState(0).randn(20, 2)
    model = TabTranSELURegressor.paper(epochs=0)
    with pytest.raises(NotFittedError):
        attention.attention(model, X)
    with pytest.raises(NotFittedError):
        importance.permutation_importance(model, X, X[:, 0])
    with pytest.raises(InputError, match="y must hold numbers"):
        importance.permutation_importance(model.fit(X, X[:, 0]), X, ["high"] * 20)
