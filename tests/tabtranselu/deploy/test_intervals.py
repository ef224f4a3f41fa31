import numpy as np
import pandas as pd
import pytest

from tabtranselu import InputError
from tabtranselu.deploy.intervals import Intervals


def rows(size, seed, unit):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"risk": random.random(size), "shop": pd.Categorical(["a"] * size)})
    predictions = unit * random.normal(size=size)
    noise = (0.1 + X["risk"].to_numpy()) * (random.exponential(size=size) - 1)
    return X, predictions + unit * noise, predictions


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_they_cover_their_share_and_widen_with_the_noise(unit):
    intervals, (X, y, predictions) = Intervals.fit(*rows(2_000, 100, unit)), rows(4_000, 101, unit)
    risky = X["risk"] > 0.5
    for level in (0.5, 0.9):
        low, high = intervals.around(X, predictions, level).T
        inside = (low <= y) & (y <= high)
        assert inside.mean() == pytest.approx(level, abs=0.03)
        assert inside[risky].mean() == pytest.approx(level, abs=0.07)
        assert (high - low)[risky].mean() > 1.7 * (high - low)[~risky].mean()


def test_levels_that_cannot_be_kept():
    intervals = Intervals.fit(*rows(39, 100, 1))
    assert intervals.ends(0.95) == (min(intervals.lows), max(intervals.highs))
    for level, message in ((0.99, "0.95 at most"), (90, "such as 0.9")):
        with pytest.raises(InputError, match=message):
            intervals.ends(level)


def test_a_bag_gets_the_residuals_that_averaging_leaves():
    X, _, predictions = rows(3_000, 100, 1)
    y = predictions + np.random.default_rng(101).normal(0, 2, len(X))  # a member's variance is 4
    intervals = Intervals.fit(X, y, predictions, lambda own: np.full(len(own), 1.75))
    width = np.diff(intervals.around(X, predictions, 0.9)).mean()
    assert width == pytest.approx(2 * 1.645 * 1.5, rel=0.06)
