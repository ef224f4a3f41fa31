import numpy as np
import pandas as pd
import pytest

from tabtranselu import InputError
from tabtranselu.deploy.intervals import Intervals
from tabtranselu.predicted import PredictedRows
from tabtranselu.rows import Rows


def rows(size, seed, unit):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"risk": random.random(size), "shop": pd.Categorical(["a"] * size)})
    predictions = unit * random.normal(size=size)
    noise = (0.1 + X["risk"].to_numpy()) * (random.exponential(size=size) - 1)
    return X, predictions + unit * noise, predictions


def fit(X, y, predictions, disagreement=None, **structure):
    held_out = PredictedRows.among(Rows(features=X, target=y, **structure), predictions)
    return Intervals.fit(held_out, disagreement)


def coverage(intervals, X, y, predictions, *, level=0.9):
    low, high = intervals.around(X, predictions, level).T
    return np.mean((low <= y) & (y <= high))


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
    assert rescaled.lows + rescaled.highs == pytest.approx(intervals.lows + intervals.highs)


def test_a_few_rows_with_nearly_all_the_weight_give_no_intervals():
    weights = np.r_[np.full(5, 1e3), np.ones(95)]
    assert fit(*rows(100, 100, 1), weights=weights) is None


@pytest.mark.parametrize("sign", [1, -1])
def test_each_end_is_the_residual_at_the_conformal_rank(sign):
    """Of 29 residuals, level 0.8 takes the 3rd from each end, and 0.9 is between the first two."""
    X, _, _ = rows(29, 100, 1)  # too few for a tree to split them
    residuals = sign * np.arange(-12.0, 17.0)
    intervals = fit(X, residuals, np.zeros(29))
    for level, ends in ((0.8, [-10, 14]), (0.9, [-11.5, 15.5])):
        actual = intervals.around(X[:1], np.zeros(1), level)[0]
        assert actual == pytest.approx(sorted(sign * np.array(ends)), rel=0.05)


def groups_with_hidden_effects(generator, *, group_count, group_size):
    """The model has learned nothing. An id and three more columns tell the groups apart."""
    groups = np.arange(group_count).repeat(group_size)
    X = pd.DataFrame(generator.normal(size=(group_count, 3))[groups], columns=list("abc"))
    X["id"] = pd.Categorical(generator.integers(2**62, size=group_count)[groups].astype(str))
    y = generator.normal(size=group_count)[groups] + generator.normal(0, 0.3, len(groups))
    return (X, y, np.zeros(len(y))), groups


def test_they_cover_their_share_of_new_groups():
    generator = np.random.default_rng(100)
    new, _ = groups_with_hidden_effects(generator, group_count=2_000, group_size=1)
    coverages = []
    for _ in range(8):
        table, groups = groups_with_hidden_effects(generator, group_count=60, group_size=30)
        coverages.append(coverage(fit(*table, groups=groups), *new))
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.03)


def test_a_few_groups_cannot_show_a_high_level():
    generator = np.random.default_rng(100)
    table, groups = groups_with_hidden_effects(generator, group_count=6, group_size=50)
    with pytest.raises(InputError, match="more groups"):
        fit(*table, groups=groups).ends(0.95)


def test_members_that_differ_only_on_ids_that_they_saw_do_not_narrow_them():
    generator = np.random.default_rng(100)
    table, groups = groups_with_hidden_effects(generator, group_count=60, group_size=5)
    of_a_bag = fit(*table, lambda asked: 0.3 * asked["id"].notna().to_numpy(), groups=groups)
    assert of_a_bag.ends(0.9) == pytest.approx(fit(*table, groups=groups).ends(0.9))


def test_they_cover_their_share_around_a_high_quantile():
    def above_nearly_all(seed):
        X, _, predictions = rows(2_000, seed, 1)
        return X, predictions + np.random.default_rng(seed).normal(-2.5, 1, len(X)), predictions

    intervals = fit(*above_nearly_all(100))
    assert coverage(intervals, *above_nearly_all(101), level=0.8) == pytest.approx(0.8, abs=0.03)
