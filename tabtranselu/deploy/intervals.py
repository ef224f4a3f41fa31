"""Prediction intervals from normalised conformal residuals (Lei et al. 2018).

A small forest learns how large the out-of-fold residuals are, from the features and the
prediction. A row's score is its residual, divided by the size that the trees which did not see
the row expected. An interval is two quantiles of the scores, times the size expected for a new row.

Rows that belong together, such as a group's, are drawn for a tree together. So a row is scored by
trees to which its whole group is new, as a new group will be to the forest.
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..predicted import PredictedRows
from . import objects, quantiles
from .confidence import clusters_of, design_effect

_FEWEST_ROWS = 20
_MOST_ROWS = 10_000
_TREES = 40
_MOST_LEAVES = 32  # a thousand rows fill them, so more rows make the file no larger
_FEWEST_IN_LEAF = 15
_LEAST_SHARE_IN_LEAF = 0.005
_FLOOR = 0.05  # of the mean residual: added to each expected one, so that none is zero
_MISSING = -1e30  # below every value, so that a tree can split the gaps off
_MOST_ROWS_FOR_DISAGREEMENT = 1_000
_NORMAL_SPREAD = 3.29  # from the 5th to the 95th percentile of a standard normal value
_TAIL = 0.1  # the share of the scores, at either end, whose clustering sets the effective rows
_LEAST_VARIANCE_LEFT = 0.5  # the share of a member's squared error that a bag is taken to keep
_LOW_PERCENTS = (10, 20, 25, 30, 40, *range(50, 80, 5), 68)
_HIGH_PERCENTS = (*range(80, 100), 97.5, 99.5, 99.8, 99.9)
_STORED_LEVELS = sorted(percent / 100 for percent in _LOW_PERCENTS + _HIGH_PERCENTS)
_ROUNDING = 1e-9  # levels that differ by less are the same


@dataclass(frozen=True)
class Intervals:
    """What a regressor needs to put an interval around each prediction.

    Attributes
    ----------
    forest : bytes
        The forest that predicts the size of a residual, as a skops file.
    sizes : dict
        For each categorical feature, the number of training rows in each category.
    rows : int
        How many independent rows of equal weight the scored rows are worth.
    levels : list of float
        The levels that are stored, rising to the highest that so many rows can show.
    lows, highs : list of float
        For each level, the scores at the two ends of its interval.
    """

    forest: bytes
    sizes: dict[str, dict[str, int]]
    rows: int
    levels: list[float]
    lows: list[float]
    highs: list[float]

    @classmethod
    def fit(
        cls,
        held_out: PredictedRows,
        disagreement: Callable[[pd.DataFrame], np.ndarray] | None = None,
    ) -> "Intervals | None":
        """Learn from out-of-fold predictions, or return None if they are too few.

        In a bag, each prediction is one member's, and ``disagreement`` gives the variance of the
        members about their mean. With weights, an interval covers its share of the weight rather
        than of the rows.
        """
        sample = np.random.RandomState(0).permutation(len(held_out))[:_MOST_ROWS]
        weights = held_out.weights[sample]
        if quantiles.effective_rows(weights) < _FEWEST_ROWS:
            return None

        all_clusters = clusters_of(held_out.rows)
        sizes_elsewhere = _sizes_in_other_clusters(held_out.rows.features, all_clusters)
        sizes_elsewhere = sizes_elsewhere.iloc[sample]
        clusters, _ = pd.factorize(all_clusters[sample])
        features = held_out.rows.features.iloc[sample]
        predictions = held_out.predictions[sample]
        residuals = held_out.rows.target[sample] - predictions
        inputs = _forest_inputs(features, predictions, sizes_elsewhere)
        forest, expected_sizes = _fit_forest(inputs, residuals, clusters)
        scores = residuals / expected_sizes
        if disagreement:
            asked = slice(_MOST_ROWS_FOR_DISAGREEMENT)
            as_new = _without_unshared_categories(features.iloc[asked], sizes_elsewhere.iloc[asked])
            variances = disagreement(as_new) / expected_sizes[asked] ** 2
            scores = _as_of_the_bag(scores, variances, weights)

        row_count = _effective_rows(scores, weights, clusters)
        highest = (row_count - 1) / (row_count + 1)
        levels = [level for level in _STORED_LEVELS if level < highest] + [highest]
        lows, highs = _ends(scores, weights, levels=np.array(levels), row_count=row_count)
        forest_file, _ = objects.dumps(forest)
        return cls(
            forest=forest_file,
            sizes=_category_sizes(held_out.rows.features),
            rows=row_count,
            levels=levels,
            lows=lows.tolist(),
            highs=highs.tolist(),
        )

    @cached_property
    def _forest(self) -> Any:
        return objects.loads(self.forest)

    def reaches(self, level: float) -> bool:
        """Whether the rows were enough for an interval at this level."""
        return level - _ROUNDING <= self.levels[-1]

    def ends(self, level: float) -> tuple[float, float]:
        """Return the scores at the two ends. A level that is not stored gets the next higher's."""
        if not 0 < level < 1:
            raise InputError(
                f"An interval's level must be between 0 and 1, such as 0.9; got {level!r}."
            )
        if not self.reaches(level):
            highest = math.floor(1000 * self.levels[-1] + _ROUNDING) / 1000
            raise InputError(
                f"The held-out rows are worth {self.rows:,} independent ones, so the level can be "
                f"{highest:g} at most. For a higher one, train on more rows or more groups."
            )
        place = bisect.bisect_left(self.levels, level - _ROUNDING)
        return self.lows[place], self.highs[place]

    def around(self, features: pd.DataFrame, predictions: np.ndarray, level: float) -> np.ndarray:
        """Return the lower and upper ends, as (rows, 2). Each interval holds its prediction."""
        low, high = self.ends(level)
        sizes = {
            name: features[name].astype(object).map(size_of_category).fillna(0)
            for name, size_of_category in self.sizes.items()
        }
        inputs = _forest_inputs(features, predictions, pd.DataFrame(sizes))
        expected_sizes = self._forest.predict(inputs) + _FLOOR
        return predictions[:, None] + expected_sizes[:, None] * [min(low, 0), max(high, 0)]


def _category_sizes(features: pd.DataFrame) -> dict[str, dict[Any, int]]:
    categorical = features.select_dtypes("category")
    return {str(name): column.value_counts().to_dict() for name, column in categorical.items()}


def _sizes_in_other_clusters(features: pd.DataFrame, clusters: np.ndarray) -> pd.DataFrame:
    """For each row and categorical feature, how many rows of other clusters have its category.

    An id that only the row's own group has gets 0, as that of a new group will.
    """
    sizes = {}
    for name, column in features.select_dtypes("category").items():
        codes = pd.Series(column.cat.codes.to_numpy())
        everywhere = codes.groupby(codes).transform("size")
        in_own_cluster = codes.groupby([codes, clusters]).transform("size")
        sizes[name] = (everywhere - in_own_cluster).where(codes >= 0, 0)
    return pd.DataFrame(sizes, index=pd.RangeIndex(len(features)))


def _without_unshared_categories(features: pd.DataFrame, sizes: pd.DataFrame) -> pd.DataFrame:
    """Members differ by which of them has seen an id. On a new id, they cannot."""
    features = features.copy()
    for name, column_sizes in sizes.items():
        features[name] = features[name].where(column_sizes.to_numpy() > 0)
    return features


def _forest_inputs(
    features: pd.DataFrame, predictions: np.ndarray, sizes: pd.DataFrame
) -> np.ndarray:
    """A category is replaced by its number of training rows: rare ones are predicted less well."""
    columns = [sizes.get(name, column) for name, column in features.items()]
    inputs = np.column_stack([*columns, predictions]).astype(np.float32)
    return np.nan_to_num(inputs, nan=_MISSING)


def _fit_forest(
    inputs: np.ndarray, residuals: np.ndarray, clusters: np.ndarray
) -> tuple[Any, np.ndarray]:
    """Return the forest, and the size that it expects of each residual, out of bag.

    It takes no weights. It only shapes the intervals; the quantiles decide what they cover.
    """
    from sklearn.ensemble import RandomForestRegressor

    sizes = np.abs(residuals)
    if sizes.any():  # they are scaled, because a tree takes a tiny variance for none
        sizes = sizes / sizes.mean()
    effect = design_effect(sizes, weights=np.ones(len(sizes)), clusters=clusters)
    forest = RandomForestRegressor(
        min_samples_leaf=int(max(effect * _FEWEST_IN_LEAF, _LEAST_SHARE_IN_LEAF * len(sizes))),
        max_leaf_nodes=_MOST_LEAVES,
        max_features=0.4,
        bootstrap=False,  # scikit-learn would draw rows, where whole clusters must be drawn
        warm_start=True,
        random_state=0,
    )
    generator = np.random.RandomState(0)
    cluster_count = clusters.max() + 1
    sums = np.zeros(len(sizes))
    votes = np.zeros(len(sizes))
    for tree_count in range(1, _TREES):
        draws = generator.multinomial(cluster_count, np.full(cluster_count, 1 / cluster_count))
        forest.set_params(n_estimators=tree_count).fit(inputs, sizes, draws[clusters])
        is_out_of_bag = draws[clusters] == 0
        sums[is_out_of_bag] += forest.estimators_[-1].predict(inputs)[is_out_of_bag]
        votes[is_out_of_bag] += 1
    # A forest keeps its last fit's weights, and a saved model holds no value for each row.
    forest.set_params(n_estimators=_TREES).fit(inputs, sizes)
    # A lone cluster is drawn for every tree, and gets the mean size.
    expected_sizes = np.where(votes > 0, sums / votes.clip(min=1), sizes.mean())
    return forest, expected_sizes + _FLOOR


def _as_of_the_bag(scores: np.ndarray, variances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Narrow the members' scores by the variance among members, which averaging removes.

    ``variances`` is in the unit of the scores, for the first rows.
    """
    low, middle, high = quantiles.interpolated(scores, weights, np.array([0.05, 0.5, 0.95]))
    deviation = (high - low) / _NORMAL_SPREAD
    if deviation == 0:
        return scores
    removed = quantiles.median(variances, weights[: len(variances)]) / deviation**2
    return middle + (scores - middle) * math.sqrt(max(1 - removed, _LEAST_VARIANCE_LEFT))


def _effective_rows(scores: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> int:
    """Return how many independent rows of equal weight would show the scores' tails as well."""
    low, high = quantiles.interpolated(scores, weights, np.array([_TAIL, 1 - _TAIL]))
    effects = [
        design_effect(is_in_tail.astype(float), weights=weights, clusters=clusters)
        for is_in_tail in (scores <= low, scores >= high)
    ]
    return max(round(quantiles.effective_rows(weights) / np.mean(effects)), 2)


def _ends(
    scores: np.ndarray, weights: np.ndarray, *, levels: np.ndarray, row_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and the upper score for each level.

    An interval must hold its prediction. So where too few scores are on one side of 0, as when
    the prediction is a high quantile, the other side leaves out that much more.
    """
    below_zero = np.average(scores < 0, weights=weights)
    above_zero = np.average(scores > 0, weights=weights)
    outside = 1 - levels
    lower_tails = np.maximum(np.minimum(outside / 2, below_zero), outside - above_zero)
    upper_tails = outside - lower_tails

    def shares(tails: np.ndarray) -> np.ndarray:
        """A new score falls below the k-th of n with probability k / (n + 1)."""
        return (tails * (row_count + 1) - 0.5) / row_count

    lows = quantiles.interpolated(scores, weights, shares(lower_tails))
    highs = quantiles.interpolated(scores, weights, 1 - shares(upper_tails))
    return lows, highs
