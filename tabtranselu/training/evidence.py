"""Test whether a candidate feature explains some of what a model has got wrong.

Residuals have the shape (outputs, rows). A candidate is given as each row's level, which is its
category or its quantile bin. Evidence is a z-score: by chance, it is about standard normal.
"""

import math
from collections.abc import Sequence

import numpy as np

_BINS = 12
_ROWS_FOR_BIN_EDGES = 2_048
_SHRINKAGE = 5.0  # a level of n rows counts for n / (n + this)
_NO_EVIDENCE = -math.inf


def bins_of(values: np.ndarray) -> np.ndarray:
    """Each value's quantile bin. A value on an edge has its own bin, and so has a missing one.

    A very common value, such as a difference of exactly 0, is always an edge.
    """
    sample = values[:_ROWS_FOR_BIN_EDGES]
    ordered = np.sort(sample[~np.isnan(sample)])
    if len(ordered) == 0:
        return np.zeros(len(values), dtype=np.int64)
    edges = np.unique(ordered[np.arange(1, _BINS) * len(ordered) // _BINS])
    next_edge = np.searchsorted(edges, values)
    is_on_edge = np.append(edges, np.nan)[next_edge] == values
    return np.where(np.isnan(values), 2 * _BINS, 2 * next_edge + is_on_edge)


def evidence(levels: np.ndarray, residuals: np.ndarray) -> float:
    """How far the residuals of rows at the same level agree with each other, beyond chance.

    The statistic sums the products of every two such residuals. Its variance comes from the
    residuals themselves, so a level that is merely noisier than the others gives no evidence.
    """
    level_weights = 1 / (np.bincount(levels) + _SHRINKAGE)
    statistic = 0.0
    variances = []
    for output_residuals in residuals:
        squares = output_residuals * output_residuals
        sums = np.bincount(levels, output_residuals)
        summed_squares = np.bincount(levels, squares)
        summed_fourth_powers = np.bincount(levels, squares * squares)
        statistic += float((level_weights * (sums**2 - summed_squares)).sum())
        variances.append(level_weights**2 * (summed_squares**2 - summed_fourth_powers).clip(min=0))
    return _as_z_score(statistic, np.concatenate(variances))


def linear_evidence(columns: Sequence[np.ndarray], residuals: np.ndarray) -> float:
    """The same for straight lines through several numeric columns, taken together."""
    products = []
    for column in columns:
        present = column[~np.isnan(column)]
        if len(present) > 0 and present.std() > 0:
            standardised = np.nan_to_num((column - present.mean()) / present.std())
            products.append(standardised * residuals)
    if not products:
        return _NO_EVIDENCE
    one_level = np.zeros(residuals.shape[1], dtype=np.int64)
    return evidence(one_level, np.concatenate(products))


def without_effect(levels: np.ndarray, residuals: np.ndarray, *, share: float) -> np.ndarray:
    """Take this share of each level's mean off its residuals."""
    sizes = np.bincount(levels) + _SHRINKAGE
    means = np.stack([np.bincount(levels, of_output) / sizes for of_output in residuals])
    return residuals - share * means[:, levels]


def _as_z_score(statistic: float, variances: np.ndarray) -> float:
    """Match a chi-squared distribution to the statistic, and apply Wilson and Hilferty's cube root.

    ``variances`` has half the variance of each of the statistic's terms.
    """
    variance = float(variances.sum())
    if variance <= 0:
        return _NO_EVIDENCE
    shares = variances / variance
    freedom = 1 / float((shares * np.sqrt(shares)).sum()) ** 2
    chi_squared_per_degree = 1 + statistic / math.sqrt(variance * freedom)
    spread = math.sqrt(2 / (9 * freedom))
    return (math.cbrt(chi_squared_per_degree) - 1 + spread**2) / spread
