"""Order statistics of weighted rows. With equal weights, they are the ordinary ones."""

import math

import numpy as np

_DECIMALS = 6  # to which sums of weights are rounded, so that their scale changes nothing


def effective_rows(weights: np.ndarray) -> int:
    """Return how many rows of equal weight would be as informative: Kish's effective size."""
    if not weights.any():
        return 0
    relative = weights / weights.max()
    return math.floor(round(relative.sum() ** 2 / np.square(relative).sum(), _DECIMALS))


def median(values: np.ndarray, weights: np.ndarray) -> float:
    upper = _upper_median(values, weights)
    lower = -_upper_median(-values, weights)
    return (lower + upper) / 2


def _upper_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the largest value with at most half of the weight below it."""
    order = np.argsort(values, kind="stable")
    rows = len(values)
    cumulative = np.round(rows * weights[order].cumsum() / weights.sum(), _DECIMALS)
    return float(values[order[np.searchsorted(cumulative, rows / 2, side="right")]])


def interpolated(values: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the quantiles at these shares. Each value stands at the middle of its own weight."""
    order = np.argsort(values, kind="stable")
    middles = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    return np.interp(shares, middles, values[order])
