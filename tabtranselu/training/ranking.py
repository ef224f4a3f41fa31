"""Order a wide table's columns by how much each one alone says about the target."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from ..splits import Fold
from ..table.encoding import MISSING

_BINS = 5
_MOST_ROWS = 20_000


def column_orders(arrays: Sequence[np.ndarray], folds: Sequence[Fold]) -> np.ndarray:
    """(members, columns). Each is from the member's own rows, so that its fold stays new to it."""
    numbers, *others = arrays
    each = (strongest_first(numbers[own, :, 0], *(a[own] for a in others)) for own, _ in folds)
    return np.stack(list(each))


def strongest_first(
    numbers: np.ndarray, codes: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """By a chi-squared statistic of the target's means over categories, or fifths of a number."""
    some = slice(None, None, len(codes) // _MOST_ROWS + 1)
    groups, y, weights = codes[some].astype(np.int64), targets[some], weights[some]
    numeric = groups[:, : numbers.shape[1]]
    fifths = (rankdata(numbers[some], axis=0) - 1) * _BINS // len(y)
    numeric[:] = np.where(numeric == MISSING, _BINS, fifths)
    values = y[:, None] if y.dtype.kind == "f" else y[:, None] == np.unique(y)
    values = (values - np.average(values, 0, weights)) * weights[:, None]
    values /= values.std(0) + 1e-12
    scores = []
    for column in groups.T:
        counts = np.bincount(column)
        sums = np.stack([np.bincount(column, own) for own in values.T])
        freedom = max(int(np.count_nonzero(counts)) - 1, 1) * len(sums)
        scores.append(((sums**2 / counts.clip(1)).sum() - freedom) / freedom**0.5)
    return np.argsort(-np.array(scores), kind="stable")
