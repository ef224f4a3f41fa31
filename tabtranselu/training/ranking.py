"""Order a wide table's columns by how much each one alone says about the target."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from ..deadline import current_preparation
from ..splits import Fold
from ..table.encoding import MISSING
from .rows import EncodedArrays

_BINS = 5
_MOST_ROWS = 20_000


def column_orders(arrays: EncodedArrays, folds: Sequence[Fold]) -> np.ndarray:
    """Each member's columns from the strongest to the weakest, as (members, columns).

    A member ranks on its own training rows, so that its held-out rows stay new to it.
    """
    orders = []
    for fold in folds:
        current_preparation().check_time("ranking the columns")
        stride = len(fold.train) // _MOST_ROWS + 1
        orders.append(_strongest_first(arrays.take(fold.train[::stride])))
    return np.stack(orders)


def _strongest_first(arrays: EncodedArrays) -> np.ndarray:
    targets = _standardised_targets(arrays)
    scores = np.array([_chi_squared(column, targets) for column in _levels(arrays).T])
    return np.argsort(-scores, kind="stable")


def _levels(arrays: EncodedArrays) -> np.ndarray:
    """Each cell's category, or for a number its quantile bin. Missing numbers share a bin."""
    levels = arrays.codes.astype(np.int64)
    numbers = arrays.numbers[:, :, 0]
    row_count, number_count = numbers.shape
    bins = (rankdata(numbers, axis=0) - 1) * _BINS // row_count
    is_missing = levels[:, :number_count] == MISSING
    levels[:, :number_count] = np.where(is_missing, _BINS, bins)
    return levels


def _standardised_targets(arrays: EncodedArrays) -> np.ndarray:
    """The target, or an indicator for each class, as columns: centred, weighted and scaled."""
    columns = arrays.targets[:, None]
    if arrays.targets.dtype.kind != "f":
        columns = columns == np.unique(arrays.targets)
    centred = columns - np.average(columns, axis=0, weights=arrays.weights)
    weighted = centred * arrays.weights[:, None]
    return weighted / (weighted.std(axis=0) + 1e-12)


def _chi_squared(levels: np.ndarray, targets: np.ndarray) -> float:
    """How much the target's mean differs among a column's levels, beyond what chance gives.

    The statistic is centred and scaled by its degrees of freedom, so that columns with many
    levels are not favoured.
    """
    counts = np.bincount(levels)
    sums = np.stack([np.bincount(levels, target) for target in targets.T])
    statistic = (sums**2 / counts.clip(min=1)).sum()
    freedom = max(int(np.count_nonzero(counts)) - 1, 1) * len(sums)
    return (statistic - freedom) / math.sqrt(freedom)
