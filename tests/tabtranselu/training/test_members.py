"""What the members learn from, and how their answers are combined."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax

from tabtranselu import TabTranSELUClassifier, TabTranSELURegressor

RANDOM = np.random.default_rng(100)
X = pd.DataFrame(RANDOM.normal(size=(120, 3)), columns=["a", "b", "c"])
VALUES = 50 + 10 * (X["a"].to_numpy() + RANDOM.normal(size=120))
CLASSES = np.digitize(VALUES, [45, 55])
SMALL = {"companions": (), "members": 3, "epochs": 3, "random_state": 100}


def raw_outputs(model):
    """The torch network's outputs for ``X``: (members, rows, head copies, outputs)."""
    numbers, codes = model.encode(X)
    numbers = torch.from_numpy(np.stack([numbers] * model.n_members_))
    codes = torch.from_numpy(np.stack([codes] * model.n_members_)).long()
    with torch.no_grad():
        return model.network_(numbers, codes).double().numpy()


@pytest.mark.parametrize("member_average", ["probabilities", "logits"])
def test_a_classifier_averages_all_of_its_members(member_average):
    model = TabTranSELUClassifier(member_average=member_average, **SMALL).fit(X, CLASSES)
    model.temperature_ = 2.0
    by_member = softmax(raw_outputs(model), axis=-1).mean(axis=2)
    tempered = np.sqrt(by_member)
    if member_average == "logits":
        tempered = tempered.prod(axis=0, keepdims=True) ** (1 / 3)  # their geometric mean
    expected = (tempered / tempered.sum(axis=-1, keepdims=True)).mean(axis=0)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-5)


def test_a_regressor_averages_all_of_its_members():
    model = TabTranSELURegressor(**SMALL).fit(X, VALUES)
    standardised = raw_outputs(model).mean(axis=(0, 2, 3))
    expected = standardised * VALUES.std() + VALUES.mean()
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-3)


def test_a_row_that_several_members_hold_out_gets_their_mean():
    model = TabTranSELURegressor(**SMALL)
    model.fit(X[:80], VALUES[:80], X_val=X[80:], y_val=VALUES[80:])
    np.testing.assert_allclose(model.oof_predictions_, model.predict(X[80:]), atol=1e-3)


@pytest.mark.parametrize(
    ("class_weight", "weight_of_ones", "expected"),
    [
        (None, 1.5, 1 / 3),  # 25 * 1.5 against 75
        ({0: 1, 1: 9}, 1.0, 3 / 4),  # 25 * 9 against 75
        ({1: 4}, 1.5, 2 / 3),  # 25 * 1.5 * 4 against 75
        ("balanced", 1.5, 1 / 2),
    ],
)
def test_on_blank_rows_the_probability_is_the_weighted_share(
    class_weight, weight_of_ones, expected
):
    blank = np.zeros((100, 1))
    y = np.repeat([0, 1], [75, 25])
    model = TabTranSELUClassifier(class_weight=class_weight, members=2, random_state=100)
    model.fit(blank, y, sample_weight=np.where(y == 1, weight_of_ones, 1))
    assert model.predict_proba(blank[:1])[0, 1] == pytest.approx(expected, abs=0.02)


def test_a_wide_tables_columns_are_ranked_without_the_held_out_rows():
    """The column "b" is the target itself, but only on the held-out rows."""
    table = X.assign(b=np.r_[X["b"][:40], VALUES[40:]], c=np.r_[VALUES[:40], X["c"][40:]])
    fold = (np.arange(40), np.arange(40, 120))
    model = TabTranSELURegressor(most_tokens=2, members=1, epochs=0, cv=[fold], random_state=100)
    model.fit(table, VALUES)
    assert model.network_.grouping.order[0].tolist() == [2, 0, 1]


def test_the_running_average_of_the_weights_is_what_predicts():
    averaged = TabTranSELURegressor(**SMALL).fit(X, VALUES)
    latest = TabTranSELURegressor(averaging=False, **SMALL).fit(X, VALUES)
    for with_average, without in zip(averaged.history_, latest.history_, strict=True):
        assert with_average["train_loss"] == without["train_loss"]
    assert abs(averaged.predict(X) - latest.predict(X)).max() > 0.01


@pytest.mark.filterwarnings("error")
def test_only_sample_weights_are_blamed_for_a_model_that_learns_nothing():
    y = np.arange(120) % 2
    model = TabTranSELUClassifier(learning_rate=1e-9, **SMALL)
    with pytest.warns(UserWarning, match="If sample_weight counts repeated rows"):
        model.fit(X, y, sample_weight=np.linspace(1, 2, 120))
    model.set_params(class_weight={1: 2}).fit(X, y)
