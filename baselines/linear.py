"""Linear quantile regression that is quick on large tables.

scikit-learn's ``QuantileRegressor`` solves a linear programme, whose time grows steeply with rows.
"""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import Ridge

from ..losses import Loss

_MOST_ROUNDS = 100
_LEAST_GAIN = 1e-5  # as a share of the loss
_LEAST_DISTANCE = 1e-3  # on the target's scale. It keeps a row on the line from taking all weight


class QuantileRidge(Ridge):
    """Ridge regression of a quantile, by iteratively reweighted least squares.

    Each round weights a row so that its squared error equals its pinball loss in the last round.
    """

    coef_: np.ndarray
    intercept_: float

    def __init__(self, quantile: float = 0.5, alpha: float = 1.0) -> None:
        super().__init__(alpha=alpha)
        self.quantile = quantile

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = np.asarray(y, dtype=float)
        weights = np.ones(len(y))
        if sample_weight is not None:
            weights = np.asarray(sample_weight, dtype=float)
        scale = Loss.named("quantile", self.quantile).scale_of(y, weights)
        unit = scale.unit or 1.0
        scaled = (y - scale.centre) / unit

        shortfalls = scaled
        least_distance = 1.0  # it shrinks, or the first line would cling to the rows that it meets
        last_loss = np.inf
        for _ in range(_MOST_ROUNDS):
            slopes = weights * np.where(shortfalls > 0, self.quantile, 1 - self.quantile)
            distances = np.abs(shortfalls)
            loss = slopes @ distances
            if least_distance == _LEAST_DISTANCE and loss >= last_loss * (1 - _LEAST_GAIN):
                break
            last_loss = loss
            super().fit(X, scaled, sample_weight=slopes / distances.clip(min=least_distance))
            shortfalls = scaled - self.predict(X)
            least_distance = max(least_distance / 2, _LEAST_DISTANCE)

        self.coef_ = self.coef_ * unit
        self.intercept_ = self.intercept_ * unit + scale.centre
        return self
