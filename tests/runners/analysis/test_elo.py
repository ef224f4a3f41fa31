import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from tabtranselu.runners.analysis import elo


def wins_of(errors, tables=None):
    """``errors`` has each method's on each split. By default each split is of another table."""
    frame = pd.DataFrame(errors)
    frame.index = pd.Index(tables or range(len(frame)), name="table")
    return elo.wins_by_table(frame)


def test_ten_wins_to_one_are_400_points():
    wins = wins_of({"a": [1] * 50 + [4] * 5, "b": [2] * 55})
    assert elo.rate(wins, anchor="b").tolist() == pytest.approx([1400, 1000], abs=1)


def test_a_table_counts_once_whatever_its_splits():
    wins = wins_of({"a": [1, 1, 1, 3], "b": [2] * 4}, tables=["x", "x", "x", "y"])
    assert elo.rate(wins, anchor="b").tolist() == pytest.approx([1000, 1000])


def test_a_tie_is_half_a_win():
    wins = wins_of({"a": [1, 2] * 20, "b": [2] * 40})
    assert elo.rate(wins, anchor="b")["a"] == pytest.approx(1000 + 400 * np.log10(3), abs=1)


def test_it_agrees_with_a_logistic_regression_on_every_game():
    errors = np.random.default_rng(100).normal(size=(60, 6)) + np.arange(6) / 2
    first, second = np.triu_indices(6, k=1)
    games = np.tile(np.eye(6)[first] - np.eye(6)[second], (60, 1))
    outcomes = (errors[:, first] < errors[:, second]).ravel()
    fitted = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-8).fit(games, outcomes)
    expected = 1000 + 400 / np.log(10) * (fitted.coef_[0] - fitted.coef_[0, 5])
    assert elo.rate(wins_of(errors), anchor=5).tolist() == pytest.approx(expected, abs=2)


def test_the_spread_of_a_lead_is_the_binomial_one():
    resampled = elo.resample(wins_of({"a": [1] * 150 + [3] * 50, "b": [2] * 200}), mean_elo=0)
    expected = 400 / np.log(10) * np.sqrt(1 / 150 + 1 / 50)
    assert (resampled["a"] - resampled["b"]).std() == pytest.approx(expected, rel=0.1)
