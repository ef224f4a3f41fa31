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
    half = np.array([0.5])
    (upper,) = stepped(values, weights, half)
    (lower,) = -stepped(-values, weights, half)
    return float(lower + upper) / 2


def stepped(values: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each share, return the largest value with at most that share of the weight below it.

    NaN counts as the largest value of all.
    """
    order = np.argsort(values, kind="stable")
    rows = len(values)
    cumulative = np.round(rows * weights[order].cumsum() / weights.sum(), _DECIMALS)
    places = np.searchsorted(cumulative, np.round(rows * shares, _DECIMALS), side="right")
    return values[order[places]]


def interpolated(values: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the quantiles at these shares. Each value stands at the middle of its own weight."""
    order = np.argsort(values, kind="stable")
    middles = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    return np.interp(shares, middles, values[order])
