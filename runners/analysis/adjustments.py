"""Allow for the number of models, when each is tested against the one that came out best.

Any of them might have come out on top, so both rules count every model that is still in the
running. Both step down: a model that is shown to be worse no longer counts.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, stdtr

from .statistics import SIGNIFICANCE, Estimate

_RANGES = np.linspace(0, 16, 1601)  # of standard normal values
_LOG_SCALES = np.linspace(-12, 2, 1401)  # of an estimated standard error, over the true one


@dataclass(frozen=True)
class Adjusted:
    """A comparison's p-value after the adjustment, and the level that it was held to."""

    p: float
    level: float  # it is significant if, and only if, its unadjusted p-value is below this


Adjustment = Callable[[Sequence[Estimate]], list[Adjusted | None]]


def by_pairs(estimates: Sequence[Estimate]) -> list[Adjusted | None]:
    """Holm's correction, for all pairs of models. An estimate without a p-value gives None."""
    p_values = [estimate.p for estimate in estimates]
    tested = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    adjusted: list[Adjusted | None] = [None] * len(estimates)
    still_running = len(estimates) + 1
    highest = 0.0
    level = SIGNIFICANCE
    for p, position in tested:
        pairs = math.comb(still_running, 2)
        if highest < SIGNIFICANCE:  # after a step that fails, the level eases no further
            level = SIGNIFICANCE / pairs
        highest = max(highest, min(1.0, p * pairs))
        adjusted[position] = Adjusted(highest, level)
        still_running -= 1
    return adjusted


def by_range(estimates: Sequence[Estimate]) -> list[Adjusted | None]:
    """Tukey's studentised range. It is much sharper than Holm's with few degrees of freedom."""
    waiting = [position for position, estimate in enumerate(estimates) if estimate.p is not None]
    adjusted: list[Adjusted | None] = [None] * len(estimates)
    still_running = len(estimates) + 1
    highest = 0.0
    while waiting:
        p_values = {position: _range_p(estimates[position], still_running) for position in waiting}
        clear = [position for position in waiting if p_values[position] < SIGNIFICANCE]
        for position in clear or waiting:
            level = range_level(still_running, estimates[position].degrees_of_freedom)
            adjusted[position] = Adjusted(max(highest, p_values[position]), level)
        if not clear:
            break
        highest = max(highest, *(p_values[position] for position in clear))
        waiting = [position for position in waiting if position not in clear]
        still_running -= len(clear)
    return adjusted


def _range_p(estimate: Estimate, model_count: int) -> float:
    if model_count == 2 or not estimate.error:
        return estimate.p or 0.0
    return range_tail(abs(estimate.mean) / estimate.error, model_count, estimate.degrees_of_freedom)


def range_tail(t: float, model_count: int, degrees: float) -> float:
    """The chance that the largest t between so many equal models is above ``t``.

    It is ``scipy.stats.studentized_range.sf`` at √2 t, on a fixed grid: that one is too slow.
    """
    scales = np.exp(_LOG_SCALES)
    log_density = degrees * (_LOG_SCALES - scales**2 / 2)
    weights = np.exp(log_density - log_density.max())
    tails = np.interp(math.sqrt(2) * t * scales, _RANGES, _tails_of_range(model_count))
    return float(np.average(tails, weights=weights))


@cache
def _tails_of_range(count: int) -> np.ndarray:
    """The chance that so many standard normal values span more than each of ``_RANGES``."""
    lowest = np.linspace(-8, 8, 161)[:, None]
    density = np.exp(-(lowest**2) / 2)
    others_within = (ndtr(lowest + _RANGES) - ndtr(lowest)) ** (count - 1)
    return (1 - count * (density * others_within).sum(axis=0) / density.sum()).clip(0, 1)


@cache
def range_level(model_count: int, degrees: float) -> float:
    """The unadjusted p-value at which the range of so many models becomes significant."""
    if model_count == 2:
        return SIGNIFICANCE
    critical_t = brentq(lambda t: range_tail(t, model_count, degrees) - SIGNIFICANCE, 1, 1_000)
    return float(2 * stdtr(degrees, -critical_t))
