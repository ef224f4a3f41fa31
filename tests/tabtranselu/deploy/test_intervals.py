import numpy as np
import pandas as pd
import pytest

from tabtranselu import InputError
from tabtranselu.deploy.intervals import Intervals
from tabtranselu.rows import Rows


def rows(size, seed, unit):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"risk": random.random(size), "shop": pd.Categorical(["a"] * size)})
    predictions = unit * random.normal(size=size)
    noise = (0.1 + X["risk"].to_numpy()) * (random.exponential(size=size) - 1)
    return X, predictions + unit * noise, predictions


def fit(X, y, predictions, disagreement=None, *, weights=None):
    return Intervals.fit(Rows(features=X, target=y, weights=weights), predictions, disagreement)


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_they_cover_their_share_and_widen_with_the_noise(unit):
    intervals = fit(*rows(2_000, 100, unit))
    X, y, predictions = rows(4_000, 101, unit)
    risky = X["risk"] > 0.5
    for level in (0.5, 0.9):
        low, high = intervals.around(X, predictions, level).T
        inside = (low <= y) & (y <= high)
        assert inside.mean() == pytest.approx(level, abs=0.03)
        assert inside[risky].mean() == pytest.approx(level, abs=0.07)
        assert (high - low)[risky].mean() > 1.7 * (high - low)[~risky].mean()


def test_levels_that_cannot_be_kept():
    intervals = fit(*rows(39, 100, 1))
    assert intervals.ends(0.95) == (min(intervals.lows), max(intervals.highs))
    for level, message in ((0.99, "0.95 at most"), (90, "such as 0.9")):
        with pytest.raises(InputError, match=message):
            intervals.ends(level)


def test_a_bag_gets_the_residuals_that_averaging_leaves():
    X, _, predictions = rows(3_000, 100, 1)
    y = predictions + np.random.default_rng(101).normal(0, 2, len(X))  # a member's variance is 4
    intervals = fit(X, y, predictions, lambda asked: np.full(len(asked), 1.75))
    width = np.diff(intervals.around(X, predictions, 0.9)).mean()
    assert width == pytest.approx(2 * 1.645 * 1.5, rel=0.06)


def test_with_weights_they_cover_their_share_of_the_weight():
    is_heavy = np.arange(3_000) % 3 == 0  # which no feature shows
    weights = np.where(is_heavy, 10.0, 1.0)

    def noisier_where_heavy(seed):
        X, _, predictions = rows(3_000, seed, 1)
        noise = np.random.default_rng(seed + 10).normal(0, np.where(is_heavy, 5, 1))
        return X, predictions + noise, predictions

    intervals = fit(*noisier_where_heavy(100), weights=weights)
    X, y, predictions = noisier_where_heavy(101)
    low, high = intervals.around(X, predictions, 0.8).T
    assert np.average((low <= y) & (y <= high), weights=weights) == pytest.approx(0.8, abs=0.03)
    assert intervals.rows == 1_411  # 12,000 ** 2 / 102,000
    rescaled = fit(*noisier_where_heavy(100), weights=weights * 1e-3)
    assert (rescaled.lows, rescaled.highs) == (intervals.lows, intervals.highs)


def test_a_few_rows_with_nearly_all_the_weight_give_no_intervals():
    weights = np.r_[np.full(5, 1e3), np.ones(95)]
    assert fit(*rows(100, 100, 1), weights=weights) is None


@pytest.mark.parametrize("sign", [1, -1])
def test_each_end_is_the_residual_at_the_conformal_rank(sign):
    """Of 39 residuals, level 0.9 takes the 2nd from each end, and 0.85 the 3rd: 40 * 0.075."""
    X, _, _ = rows(39, 100, 1)
    residuals = sign * np.r_[-1.0, -1.0, np.ones(37)]  # all of one size, which the forest learns
    intervals = fit(X, residuals, np.zeros(39))
    for level, ends in ((0.9, [-1, 1]), (0.85, sorted([0, sign]))):
        assert intervals.around(X[:1], np.zeros(1), level)[0] == pytest.approx(ends)
