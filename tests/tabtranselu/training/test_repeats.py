import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from tabtranselu import TabTranSELUClassifier as Classifier
from tabtranselu import TabTranSELURegressor as Regressor
from tabtranselu.training.repeats import Sample, divided_if_aggregated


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
            (counted[["a", "b"]], counted["y"], counted["count"] / 2500),
        ]
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.03) and losses[1] < 0.62


@pytest.mark.parametrize("table", ["policies", "aggregated"])
@pytest.mark.filterwarnings("ignore:The model is no better")
def test_weights_in_years_and_in_months_give_the_same_model(table):
    random = np.random.default_rng(100)
    X = pd.DataFrame({name: random.choice(list("abcde"), 200) for name in ("region", "plan")})
    y = (X["plan"] == "a") + random.normal(size=200)
    if table == "aggregated":
        rows = X.assign(y=y.round()).drop_duplicates()
        X, y = rows[["region", "plan"]], rows["y"]
    months = random.integers(1, 13, len(y))
    model = Regressor(members=2, epochs=2, random_state=100)
    by_unit = [model.fit(X, y, months * unit).predict(X).tolist() for unit in (1, 1 / 12, 1e300)]
    assert by_unit[0] == by_unit[1] == by_unit[2]


def test_the_target_is_scaled_by_its_weighted_mean_and_deviation():
    model = Regressor(members=1, epochs=0).fit([[0.5], [1.5]], [0, 10], sample_weight=[0.9, 0.1])
    assert (model.target_mean_, model.target_scale_) == pytest.approx((1, 3))


def test_huge_counts_keep_their_weight_in_few_rows():
    weights = np.array([1e9, 2, 1, 3e9])
    sample = Sample(
        features=pd.DataFrame({"plan": list("aabb")}),
        target=np.array([0, 1, 0, 1]),
        weights=weights,
        origins=np.arange(4),
    )
    divided = divided_if_aggregated(sample)
    assert 1_000 < len(divided) < 60_000
    assert np.bincount(divided.origins, divided.weights) == pytest.approx(weights)
