"""Prediction intervals from normalised conformal residuals (Lei et al. 2018).

A small forest learns how large the out-of-fold residuals are, from the features and the
prediction. Each residual is divided by what the trees that did not see it expected.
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
from . import objects

_MOST_ROWS = 10_000
_TREES = 40
_MOST_LEAVES = 32  # a thousand rows fill them, so more rows make the file no larger
_FEWEST_IN_LEAF = 15
_LEAST_SHARE_IN_LEAF = 0.005
_FLOOR = 0.05  # of the mean residual: added to each expected one, so that none is zero
_MOST_ASKED, _NORMAL_MEDIAN = 1_000, 0.6745  # rows; the median size of a standard normal value
_LEAST_LEFT = 0.5  # of the squared error, after averaging
FEWEST_ROWS = 20
_LOW_PERCENTS = (10, 20, 25, 30, 40, *range(50, 80, 5), 68)
_HIGH_PERCENTS = (*range(80, 100), 97.5, 99.5, 99.8, 99.9, 100)
_PERCENTS = _LOW_PERCENTS + _HIGH_PERCENTS
_LEVELS = [percent / 100 for percent in _PERCENTS]


def _rank(rows: int, level: float) -> int:
    """The place, from either end of the sorted scores, of the one that bounds this level."""
    return math.floor(round((rows + 1) * (1 - level) / 2, 9))


def _quantiles(ordered: list[float], ranks: list[int]) -> dict[str, Any]:
    lows = [ordered[rank - 1] for rank in ranks]
    highs = [ordered[-rank] for rank in ranks]
    return {"rows": len(ordered), "ranks": ranks, "lows": lows, "highs": highs}


def _matrix(features: pd.DataFrame, predictions: np.ndarray, sizes: dict[str, Any]) -> np.ndarray:
    """A category stands for how common it was in training: rare ones are predicted less well."""
    columns = [
        column.astype(object).map(sizes[name]).fillna(0) if name in sizes else column
        for name, column in features.items()
    ]
    return np.nan_to_num(np.column_stack([*columns, predictions]).astype(np.float32), nan=-1e30)


@dataclass(frozen=True)
class Intervals:
    forest: bytes
    sizes: dict[str, dict[str, int]]  # of each category
    # A score is a residual over the size that was expected of it. Only some quantiles are kept.
    rows: int  # that were scored
    ranks: list[int]  # rising from 1
    lows: list[float]  # for each rank: the score at that place from the bottom
    highs: list[float]  # and from the top

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Intervals":
        """From its stored fields. Before format 4 those held every score, and so every rank."""
        if "scores" not in stored:
            return cls(**stored)
        scores = stored["scores"]
        ranks = list(range(1, (len(scores) + 1) // 2 + 1))
        return cls(stored["forest"], stored["sizes"], **_quantiles(scores, ranks))

    def __setstate__(self, state: dict[str, Any]) -> None:
        state.pop("_forest", None)
        vars(self).update(vars(self.restored(state)))

    @classmethod
    def fit(
        cls,
        features: pd.DataFrame,
        y: np.ndarray,
        predictions: np.ndarray,
        disagreement: Callable[[pd.DataFrame], np.ndarray] | None = None,
    ) -> "Intervals":
        """Each prediction is one member's. ``disagreement`` gives its variance about the bag's."""
        from sklearn.ensemble import RandomForestRegressor

        categories = features.select_dtypes("category").items()
        sizes = {str(name): column.value_counts().to_dict() for name, column in categories}
        rows = np.random.RandomState(0).permutation(len(y))[:_MOST_ROWS]
        residuals = (y - predictions)[rows]
        unit = float(np.abs(residuals).mean()) or 1.0  # trees take tiny variances for none
        forest = RandomForestRegressor(
            _TREES,
            min_samples_leaf=max(_FEWEST_IN_LEAF, int(_LEAST_SHARE_IN_LEAF * len(rows))),
            max_leaf_nodes=_MOST_LEAVES,
            max_features=0.4,
            oob_score=lambda *_: 0,
            random_state=0,
        ).fit(_matrix(features.iloc[rows], predictions[rows], sizes), np.abs(residuals) / unit)
        expected = forest.oob_prediction_ + _FLOOR
        scores = residuals / expected
        if disagreement and (typical := np.median(np.abs(scores)) / _NORMAL_MEDIAN):
            # The bag errs less than one member, by the variance that averaging removes.
            noise = disagreement(features.iloc[rows[:_MOST_ASKED]]) / expected[:_MOST_ASKED] ** 2
            scores *= math.sqrt(max(1 - np.median(noise) / typical**2, _LEAST_LEFT))
        forest.oob_score, forest.oob_prediction_ = False, None
        ranks = sorted({max(_rank(len(scores), level), 1) for level in _LEVELS})
        return cls(objects.dumps(forest)[0], sizes, **_quantiles(np.sort(scores).tolist(), ranks))

    @cached_property
    def _forest(self) -> Any:
        return objects.loads(self.forest)

    def ends(self, level: float) -> tuple[float, float]:
        """The scores that leave an equal share out on each side.

        A level that was not stored gets those of the next higher one.
        """
        if not 0 < level < 1:
            raise InputError(f"An interval's level is a share, such as 0.9; got {level!r}.")
        rows = self.rows
        rank = _rank(rows, level)
        if rank < 1:
            most = math.floor(1000 * (rows - 1) / (rows + 1)) / 1000
            raise InputError(f"With {rows:,} held-out rows, the level can be {most:g} at most.")
        place = bisect.bisect_right(self.ranks, rank) - 1
        return self.lows[place], self.highs[place]

    def around(self, features: pd.DataFrame, predictions: np.ndarray, level: float) -> np.ndarray:
        """(rows, 2). Each holds its prediction."""
        low, high = self.ends(level)
        size = self._forest.predict(_matrix(features, predictions, self.sizes)) + _FLOOR
        return predictions[:, None] + size[:, None] * [min(low, 0), max(high, 0)]
