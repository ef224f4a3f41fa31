"""Labelled rows as one value, so that no step can forget their weights, groups or times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    """A table's features and target, with all else that is known of each row.

    Attributes
    ----------
    features : DataFrame, array or sparse matrix
        What a model reads.
    target : ndarray
        Numbers for regression. For classification, each row's position among the classes.
    weights : ndarray or None
        How much each row counts in training and in scores. None counts all rows alike.
    groups : ndarray or None
        Each row's group, such as its customer. No split puts a group on both of its sides.
    times : ndarray or None
        Each row's time. A split holds out later rows than it trains on.
    copies : ndarray or None
        A number for each row, which its copies share. A split that follows neither groups nor
        times keeps them on one side. See ``copies.find_copies``.
    """

    features: Any
    target: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    copies: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.target)

    def take(self, positions: np.ndarray) -> "Rows":
        """The rows at these positions, in this order. A position may be repeated."""
        return Rows(
            features=_take(self.features, positions),
            target=self.target[positions],
            weights=_take(self.weights, positions),
            groups=_take(self.groups, positions),
            times=_take(self.times, positions),
            copies=_take(self.copies, positions),
        )


def without_unit(weights: np.ndarray) -> np.ndarray:
    """Scale the weights so that those above 0 have a mean of 1.

    They are rounded to single precision, so that years and months give the very same numbers.
    Training would magnify a difference in the last bit.
    """
    shares = weights / weights.max()  # so that their sum cannot overflow
    scaled = shares / shares[shares > 0].mean()
    return scaled.astype(np.float32).astype(np.float64)


def _take(values: Any, positions: np.ndarray) -> Any:
    if values is None:
        return None
    if isinstance(values, pd.DataFrame):
        return values.iloc[positions]
    return values[positions]
