"""The statistical rules: verdicts against the paper, and paired comparisons between cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

PUBLISHED_REPEATS = 10
ROUNDING = 0.0005


def verdict(values: Sequence[float], published: tuple[float, float] | None) -> str:
    """Whether Welch's 95% interval for (ours - published), widened for rounding, contains zero."""
    if published is None or len(values) < 2:
        return ""
    ours = float(np.var(values, ddof=1)) / len(values)
    theirs = published[1] ** 2 / PUBLISHED_REPEATS
    margin = ROUNDING
    if ours + theirs:
        spread = ours**2 / (len(values) - 1) + theirs**2 / (PUBLISHED_REPEATS - 1)
        margin += stdtrit((ours + theirs) ** 2 / spread, 0.975) * math.sqrt(ours + theirs)
    difference = float(np.mean(values)) - published[0]
    return "matches" if abs(difference) <= margin else "higher" if difference > 0 else "lower"


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds. ``error`` is None where the seeds give no measure of its spread."""

    mean: float
    n: int
    error: float | None

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.error is None:
            return None
        margin = float(stdtrit(self.n - 1, 0.975)) * self.error
        return self.mean - margin, self.mean + margin

    @property
    def p(self) -> float | None:
        if not self.error:
            return None if self.error is None else 1.0
        return float(2 * stdtr(self.n - 1, -abs(self.mean) / self.error))


def corrected(values: Sequence[float], test_to_train: float) -> Estimate:
    """Nadeau and Bengio's (2003) corrected resampled t: seeds share rows, so 1/n is too small."""
    mean, n = float(np.mean(values)), len(values)
    if n < 2 or (np.ptp(values) < 1e-12 and mean != 0):
        return Estimate(mean, n, None)
    return Estimate(mean, n, math.sqrt((1 / n + test_to_train) * np.var(values, ddof=1)))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction. Comparisons without a p-value are not counted."""
    tested = sorted((p, i) for i, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, i) in enumerate(tested):
        adjusted[i] = highest = max(highest, min(1.0, (len(tested) - rank) * p))
    return adjusted
