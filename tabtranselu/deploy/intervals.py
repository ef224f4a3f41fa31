"""Prediction intervals from normalised conformal residuals (Lei et al. 2018).

A small forest learns how large the out-of-fold residuals are, from the features and the
prediction. Each residual is divided by what the trees that did not see it expected.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from . import objects

_MOST_ROWS, _TREES, _MOST_LEAVES = 10_000, 40, 200
_FLOOR = 0.05  # of the mean residual: added to each expected one, so that none is zero
_MOST_ASKED, _NORMAL_MEDIAN = 1_000, 0.6745  # rows; the median size of a standard normal value
_LEAST_LEFT = 0.5  # of the squared error, after averaging
FEWEST_ROWS = 20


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
    scores: list[float]  # sorted: each residual over the size that was expected of it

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
            min_samples_leaf=max(15, len(rows) // _MOST_LEAVES),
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
        return cls(objects.dumps(forest)[0], sizes, np.sort(scores).tolist())

    @cached_property
    def _forest(self) -> Any:
        return objects.loads(self.forest)

    def ends(self, level: float) -> tuple[float, float]:
        """The scores that leave an equal share out on each side."""
        if not 0 < level < 1:
            raise InputError(f"An interval's level is a share, such as 0.9; got {level!r}.")
        rows = len(self.scores)
        if (outside := math.floor(round((rows + 1) * (1 - level) / 2, 9))) < 1:
            most = math.floor(1000 * (rows - 1) / (rows + 1)) / 1000
            raise InputError(f"With {rows:,} held-out rows, the level can be {most:g} at most.")
        return self.scores[outside - 1], self.scores[-outside]

    def around(self, features: pd.DataFrame, predictions: np.ndarray, level: float) -> np.ndarray:
        """(rows, 2). Each holds its prediction."""
        low, high = self.ends(level)
        size = self._forest.predict(_matrix(features, predictions, self.sizes)) + _FLOOR
        return predictions[:, None] + size[:, None] * [min(low, 0), max(high, 0)]
