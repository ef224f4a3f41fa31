import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from tabtranselu import TabTranSELUClassifier as Classifier
from tabtranselu import TabTranSELURegressor as Regressor
from tabtranselu.training.repeats import are_counts, expanded


def test_weights_move_the_answer():
    X, y = np.zeros((400, 1)), np.arange(400) % 2
    model = Classifier(random_state=0).fit(X, y, sample_weight=1 + 8 * y)
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(0.9, abs=0.03)


def test_a_merged_row_counts_as_all_that_it_stands_for():
    X = pd.DataFrame({"group": np.repeat(list("abcdef"), 42)})
    y = np.repeat(np.arange(0.0, 60, 10), 42)
    assert Regressor(random_state=0).fit(X, y).predict(X) == pytest.approx(y, abs=2)


def test_counts_train_as_the_rows_that_they_stand_for():
    random = np.random.default_rng(100)
    chance = random.uniform(0.05, 0.95, (12, 4))
    a, b = random.integers(0, 12, 8000), random.integers(0, 4, 8000)
    rows = pd.DataFrame(
        {"a": [f"a{i}" for i in a], "b": b, "y": random.random(8000) < chance[a, b]}
    )
    train, test = rows[:2500], rows[2500:]
    counted = train.value_counts().reset_index()
    losses = [
        log_loss(test["y"], Classifier(members=2, random_state=0).fit(*given).predict_proba(test))
        for given in [
            (train[["a", "b"]], train["y"]),
            (counted[["a", "b"]], counted["y"], counted["count"]),
        ]
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.03) and losses[1] < 0.62


def test_weights_that_stress_rows_are_not_counts():
    random = np.random.default_rng(100)
    y, weights = random.integers(0, 2, 300), random.integers(1, 9, 300).astype(float)
    few = pd.DataFrame({"x": random.integers(0, 20, 300)})
    assert are_counts(few, y, weights)
    assert not are_counts(few, y, weights / weights.mean())
    assert not are_counts(few, y, 1.0 + 8 * y)
    assert not are_counts(few.assign(measured=random.random(300)), y, weights)


def test_huge_counts_keep_their_weight_in_few_copies():
    rows, weights = expanded(np.array([1e9, 0, 1, 3e9]), counts=True)
    assert len(rows) < 60_000
    assert np.bincount(rows, weights) == pytest.approx([1e9, 0, 1, 3e9])
