"""The test of a gap between two models, from their splits and their test rows together.

benchmarks/marks.py sets it beside other tests. Run that after any change here.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .influence import Influence
from .statistics import Estimate

# A test row also trains the models of other splits. If every row is tested, that adds this share
# to the variance.
_REUSE_OF_ROWS = 0.5
# On a test set of this size, luck in training is allowed to count as much as luck in the rows.
_UNITS_AT_PAR = 150
_ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The splits on which two models are compared."""

    splits: int  # with different test sets
    test_share: float  # of the rows that the largest split uses
    test_units: float  # the rows of a test set, or its groups
    blocks: float  # the independent blocks of all test sets, as if they were of one size

    @property
    def degrees_of_freedom(self) -> float:
        """Few splits say little about the variance, but their rows say more.

        That holds while the rows are the main source of noise. The larger the test sets are, the
        more of it may come from training, which only the splits show.
        """
        from_splits = self.splits - 1
        with_rows = from_splits * (1 + _UNITS_AT_PAR / self.test_units) ** 2
        return max(1, min(with_rows, self.blocks - 1))


@dataclass(frozen=True, kw_only=True)
class Noise:
    """Three variances of a gap."""

    of_rows: float  # of its mean, from the test rows. A row counts once, however often it is tested
    within_split: float  # of one split's gap, from its test rows
    between_splits: float  # of one split's gap, as the splits show it: training is part of it


@dataclass(frozen=True, kw_only=True)
class Gap:
    """The mean difference between two models' scores, and what its uncertainty is made of."""

    mean: float
    noise: Noise
    plan: Plan

    @property
    def estimate(self) -> Estimate:
        """Its variance is the larger of two: that from the rows, and Nadeau and Bengio's."""
        plan = self.plan
        tested_share = min(1, plan.splits * plan.test_share)
        from_rows = self.noise.of_rows * (1 + _REUSE_OF_ROWS * tested_share)
        test_to_train = plan.test_share / (1 - plan.test_share)
        from_splits = self.noise.between_splits * (1 / plan.splits + test_to_train)
        error = math.sqrt(max(from_rows, from_splits))
        if error < _ROUNDING * abs(self.mean):  # the same gap on every row
            return Estimate(self.mean, plan.splits, error=None)
        return Estimate(self.mean, plan.splits, error, given_degrees=plan.degrees_of_freedom)

    def with_splits(self, plan: Plan) -> "Gap":
        """What to expect of the same table, if other splits test all of its rows."""
        noise = self.noise
        within_split = noise.within_split * self.plan.test_share / plan.test_share
        from_training = max(0, noise.between_splits - noise.within_split)
        of_rows = noise.of_rows
        if self.plan.splits * self.plan.test_share < 1:
            of_rows = within_split * plan.test_share
        expected = Noise(
            of_rows=of_rows, within_split=within_split, between_splits=within_split + from_training
        )
        return replace(self, noise=expected, plan=plan)

    def with_more_rows(self, factor: float) -> "Gap":
        """What to expect of a table that is so many times as long, if the gap stays."""
        noise = Noise(
            of_rows=self.noise.of_rows / factor,
            within_split=self.noise.within_split / factor,
            between_splits=self.noise.between_splits / factor,
        )
        plan = replace(self.plan, test_units=self.plan.test_units * factor)
        return replace(self, noise=noise, plan=plan)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One model's results on each of several test sets."""

    scores: np.ndarray  # (splits,)
    errors: np.ndarray  # (splits,): each score's distance from a perfect one
    effects: np.ndarray  # (splits, blocks): see ``Influence``


def gap_between(first: Evidence, second: Evidence, plan: Plan) -> Gap:
    """``first`` minus ``second``. They need the same test sets, and two or more."""
    gaps = first.scores - second.scores
    effects = first.effects - second.effects
    noise = Noise(
        of_rows=float(np.square(effects.mean(axis=0)).sum()),
        within_split=float(np.square(effects).sum(axis=1).mean()),
        between_splits=_variance_between(gaps, sizes=first.errors + second.errors),
    )
    return Gap(mean=float(gaps.mean()), noise=noise, plan=plan)


def _variance_between(gaps: np.ndarray, *, sizes: np.ndarray) -> float:
    """The variance of the gaps about a constant share of the errors' sizes.

    A hard split has larger errors, and so a larger gap, which is no reason for doubt. Each split
    is set against the share that the others show, so one diverged fit cannot explain itself.
    """
    other_sizes = sizes.sum() - sizes
    if not np.all(other_sizes > 0):
        return float(np.var(gaps, ddof=1))
    other_shares = (gaps.sum() - gaps) / other_sizes
    residuals = (gaps - other_shares * sizes) * (1 - 1 / len(gaps))
    return float(np.var(residuals, ddof=1))


def plan_of(influences: Sequence[Influence], *, test_share: float) -> Plan:
    """Describe the splits, given one influence for each test set."""
    shares = np.mean([influence.shares for influence in influences], axis=0)
    return Plan(
        splits=len(influences),
        test_share=test_share,
        test_units=float(np.mean([influence.units for influence in influences])),
        blocks=float(1 / np.square(shares).sum()),
    )
