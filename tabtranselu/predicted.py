"""Labelled rows together with a model's predictions for them."""

from dataclasses import dataclass

import numpy as np

from .rows import Rows


@dataclass(frozen=True, kw_only=True)
class PredictedRows:
    """The rows that can judge a model: each has a prediction and some weight.

    Attributes
    ----------
    rows : Rows
    predictions : ndarray
        Numbers (rows,), probabilities (rows, classes), or anything else with the rows first.
    """

    rows: Rows
    predictions: np.ndarray

    @classmethod
    def among(cls, rows: Rows, predictions: np.ndarray) -> "PredictedRows":
        """Leave out the rows of weight 0, and those whose prediction is NaN.

        Out-of-fold predictions are NaN for a row that no member held out.
        """
        other_axes = tuple(range(1, predictions.ndim))
        is_usable = np.isfinite(predictions).all(axis=other_axes)
        if rows.weights is not None:
            is_usable &= rows.weights > 0
        positions = np.flatnonzero(is_usable)
        return cls(rows=rows.take(positions), predictions=predictions[positions])

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def weights(self) -> np.ndarray:
        """Each row's weight, scaled to a mean of 1. Rows without weights all have 1."""
        if self.rows.weights is None or len(self) == 0:
            return np.ones(len(self))
        return self.rows.weights / self.rows.weights.mean()
