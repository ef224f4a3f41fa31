"""Prediction intervals from normalised conformal residuals (Lei et al. 2018).

A small forest learns how large the out-of-fold residuals are, from the features and the
prediction. A row's score is its residual, divided by the size that the trees which did not see
the row expected. An interval is two quantiles of the scores, times the size expected for a new row.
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
from ..rows import Rows
from . import objects, quantiles

_FEWEST_ROWS = 20
_MOST_ROWS = 10_000
_TREES = 40
_MOST_LEAVES = 32  # a thousand rows fill them, so more rows make the file no larger
_FEWEST_IN_LEAF = 15
_LEAST_SHARE_IN_LEAF = 0.005
_FLOOR = 0.05  # of the mean residual: added to each expected one, so that none is zero
_MISSING = -1e30  # below every value, so that a tree can split the gaps off
_MOST_ROWS_FOR_DISAGREEMENT = 1_000
_NORMAL_MEDIAN = 0.6745  # the median size of a standard normal value
_LEAST_VARIANCE_LEFT = 0.5  # the share of a member's squared error that a bag is taken to keep
_LOW_PERCENTS = (10, 20, 25, 30, 40, *range(50, 80, 5), 68)
_HIGH_PERCENTS = (*range(80, 100), 97.5, 99.5, 99.8, 99.9, 100)
_STORED_LEVELS = [percent / 100 for percent in _LOW_PERCENTS + _HIGH_PERCENTS]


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
        How many rows were scored. With weights, it is their effective number.
    ranks : list of int
        The places in the sorted scores that are stored, rising from 1.
    lows, highs : list of float
        For each rank, the score at that place from the bottom, and from the top.
    """

    forest: bytes
    sizes: dict[str, dict[str, int]]
    rows: int
    ranks: list[int]
    lows: list[float]
    highs: list[float]

    @classmethod
    def fit(
        cls,
        rows: Rows,
        predictions: np.ndarray,
        disagreement: Callable[[pd.DataFrame], np.ndarray] | None = None,
    ) -> "Intervals | None":
        """Learn from out-of-fold predictions, or return None if they are too few.

        In a bag, each prediction is one member's, and ``disagreement`` gives the variance of the
        members about their mean. With weights, which must be positive, an interval covers its
        share of the weight rather than of the rows.
        """
        sample = np.random.RandomState(0).permutation(len(rows))[:_MOST_ROWS]
        weights = np.ones(len(sample))
        if rows.weights is not None:
            weights = rows.weights[sample]
        row_count = quantiles.effective_rows(weights)
        if row_count < _FEWEST_ROWS:
            return None

        sizes = _category_sizes(rows.features)
        features = rows.features.iloc[sample]
        residuals = (rows.target - predictions)[sample]
        inputs = _forest_inputs(features, predictions[sample], sizes)
        forest, expected_sizes = _fit_forest(inputs, residuals)
        scores = residuals / expected_sizes
        if disagreement:
            asked = slice(_MOST_ROWS_FOR_DISAGREEMENT)
            variances = disagreement(features.iloc[asked]) / expected_sizes[asked] ** 2
            scores *= _shrinkage(scores, variances, weights)

        ranks = sorted({max(_rank(row_count, level), 1) for level in _STORED_LEVELS})
        shares_outside = (np.array(ranks) - 1) / row_count
        lows = quantiles.with_weight_below(scores, weights, shares_outside)
        highs = -quantiles.with_weight_below(-scores, weights, shares_outside)
        forest_file, _ = objects.dumps(forest)
        return cls(
            forest=forest_file,
            sizes=sizes,
            rows=row_count,
            ranks=ranks,
            lows=lows.tolist(),
            highs=highs.tolist(),
        )

    @cached_property
    def _forest(self) -> Any:
        return objects.loads(self.forest)

    def ends(self, level: float) -> tuple[float, float]:
        """Return the two scores that leave an equal share out on each side.

        A level that was not stored gets the ends of the next higher one.
        """
        if not 0 < level < 1:
            raise InputError(f"An interval's level is a share, such as 0.9; got {level!r}.")
        rank = _rank(self.rows, level)
        if rank < 1:
            highest = math.floor(1000 * (self.rows - 1) / (self.rows + 1)) / 1000
            raise InputError(
                f"With {self.rows:,} held-out rows, the level can be {highest:g} at most."
            )
        place = bisect.bisect_right(self.ranks, rank) - 1
        return self.lows[place], self.highs[place]

    def around(self, features: pd.DataFrame, predictions: np.ndarray, level: float) -> np.ndarray:
        """Return the lower and upper ends, as (rows, 2). Each interval holds its prediction."""
        low, high = self.ends(level)
        inputs = _forest_inputs(features, predictions, self.sizes)
        expected_sizes = self._forest.predict(inputs) + _FLOOR
        return predictions[:, None] + expected_sizes[:, None] * [min(low, 0), max(high, 0)]


def _rank(row_count: int, level: float) -> int:
    """Return the place, from either end of the sorted scores, of the one that bounds this level."""
    return math.floor(round((row_count + 1) * (1 - level) / 2, 9))


def _category_sizes(features: pd.DataFrame) -> dict[str, dict[Any, int]]:
    categorical = features.select_dtypes("category")
    return {str(name): column.value_counts().to_dict() for name, column in categorical.items()}


def _forest_inputs(
    features: pd.DataFrame, predictions: np.ndarray, sizes: dict[str, Any]
) -> np.ndarray:
    """A category is replaced by its number of training rows: rare ones are predicted less well."""
    columns = []
    for name, column in features.items():
        if name in sizes:
            columns.append(column.astype(object).map(sizes[name]).fillna(0))
        else:
            columns.append(column)
    inputs = np.column_stack([*columns, predictions]).astype(np.float32)
    return np.nan_to_num(inputs, nan=_MISSING)


def _fit_forest(inputs: np.ndarray, residuals: np.ndarray) -> tuple[Any, np.ndarray]:
    """Return the forest, and the size that it expects of each residual, out of bag.

    It takes no weights. It only shapes the intervals; the quantiles decide what they cover.
    """
    from sklearn.ensemble import RandomForestRegressor

    # The residuals are scaled, because a tree takes a tiny variance for none.
    unit = float(np.abs(residuals).mean())
    if unit == 0:
        unit = 1.0
    forest = RandomForestRegressor(
        n_estimators=_TREES,
        min_samples_leaf=max(_FEWEST_IN_LEAF, int(_LEAST_SHARE_IN_LEAF * len(residuals))),
        max_leaf_nodes=_MOST_LEAVES,
        max_features=0.4,
        oob_score=lambda *_: 0,  # only the out-of-bag predictions are needed
        random_state=0,
    )
    forest.fit(inputs, np.abs(residuals) / unit)
    expected_sizes = forest.oob_prediction_ + _FLOOR
    # A saved model holds neither code nor a value for each training row.
    forest.oob_score = False
    forest.oob_prediction_ = None
    return forest, expected_sizes


def _shrinkage(scores: np.ndarray, variances: np.ndarray, weights: np.ndarray) -> float:
    """Return a bag's error as a share of one member's: averaging removes their variance.

    ``variances`` is in the unit of the scores, for the first rows.
    """
    deviation = quantiles.median(np.abs(scores), weights) / _NORMAL_MEDIAN
    if deviation == 0:
        return 1.0
    removed = quantiles.median(variances, weights[: len(variances)]) / deviation**2
    return math.sqrt(max(1 - removed, _LEAST_VARIANCE_LEFT))
