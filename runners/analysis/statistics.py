"""The statistical rules: verdicts against the paper, and paired comparisons between cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit  # Student's t distribution function, and its inverse

SIGNIFICANCE = 0.05
LOWER_QUANTILE = 0.025  # the ends of a 95% interval
UPPER_QUANTILE = 0.975
PUBLISHED_REPEATS = 10
ROUNDING = 0.0005  # the paper gives three decimals
TOLERANCE = 0.02  # in accuracy. An interval that reaches further than this is too wide to judge by
_NO_SPREAD = 1e-12


def verdict(values: Sequence[float], published: tuple[float, float] | None) -> str:
    """Judge our scores by Welch's 95% interval for (ours - published), widened for rounding.

    The verdict is "higher" or "lower" if the interval excludes zero. If it contains zero, the
    verdict is "matches" where it lies within the tolerance, and "cannot tell" where it does not.
    It is empty without a published mean and standard deviation, or with one score.
    """
    if published is None or len(values) < 2:
        return ""
    published_mean, published_std = published
    difference = float(np.mean(values)) - published_mean
    margin = ROUNDING + _welch_margin(values, published_std)
    low = difference - margin
    high = difference + margin
    if low > 0:
        return "higher"
    if high < 0:
        return "lower"
    if low >= -TOLERANCE and high <= TOLERANCE:
        return "matches"
    return "cannot tell"


def _welch_margin(values: Sequence[float], published_std: float) -> float:
    """Half the width of Welch's 95% interval for the difference between the two means."""
    our_variance = float(np.var(values, ddof=1)) / len(values)
    their_variance = published_std**2 / PUBLISHED_REPEATS
    variance = our_variance + their_variance
    if variance == 0:
        return 0.0
    degrees_of_freedom = variance**2 / (
        our_variance**2 / (len(values) - 1) + their_variance**2 / (PUBLISHED_REPEATS - 1)
    )
    return stdtrit(degrees_of_freedom, UPPER_QUANTILE) * math.sqrt(variance)


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds, with its standard error."""

    mean: float
    n: int
    error: float | None  # None where the seeds give no measure of the spread
    given_degrees: float | None = None  # of freedom, if they are not n - 1

    @property
    def degrees_of_freedom(self) -> float:
        if self.given_degrees is None:
            return self.n - 1
        return self.given_degrees

    def margin(self, significance: float) -> float | None:
        """The least mean that a two-sided test at this level would tell from zero."""
        if self.error is None:
            return None
        return float(stdtrit(self.degrees_of_freedom, 1 - significance / 2)) * self.error

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval."""
        margin = self.margin(SIGNIFICANCE)
        if margin is None:
            return None
        return self.mean - margin, self.mean + margin

    @property
    def p(self) -> float | None:
        """The two-sided p-value for a true mean of zero."""
        if self.error is None:
            return None
        if self.error == 0:
            return 1.0
        return float(2 * stdtr(self.degrees_of_freedom, -abs(self.mean) / self.error))


def corrected(values: Sequence[float] | np.ndarray, test_to_train: float) -> Estimate:
    """Estimate a mean over splits, with Nadeau and Bengio's (2003) corrected variance.

    Splits share rows, so the usual variance of a mean, s²/n, is too small.
    """
    mean = float(np.mean(values))
    count = len(values)
    is_constant_gap = np.ptp(values) < _NO_SPREAD and mean != 0
    if count < 2 or is_constant_gap:
        return Estimate(mean, count, error=None)
    variance = (1 / count + test_to_train) * np.var(values, ddof=1)
    return Estimate(mean, count, error=math.sqrt(variance))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Apply Holm's step-down correction. Comparisons without a p-value are not counted."""
    tested = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, position) in enumerate(tested):
        remaining = len(tested) - rank
        highest = max(highest, min(1.0, remaining * p))
        adjusted[position] = highest
    return adjusted
