"""How each model stands against the best: the one rule behind every table's marks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from . import adjustments
from .cells import CellResult, Comparison, compare
from .statistics import SIGNIFICANCE, Estimate

Mark = Literal["best", "as good", "cannot tell", "worse"]
_TIE = 1e-12  # a gap within this share of the error is rounding


@dataclass(frozen=True)
class Standing:
    mark: Mark
    comparison: Comparison | None = None  # the best, minus this one
    level: float = SIGNIFICANCE  # the significance level, after adjusting for the number of models

    @property
    def gap_needed(self) -> float | None:
        """The least lead, in the metric's unit, that would mark this model as worse."""
        if self.comparison is None:
            return None
        return self.comparison.estimate.margin(self.level)

    @property
    def is_good(self) -> bool:
        return self.mark in ("best", "as good")


def standings(ranked: Sequence[CellResult], margin: float) -> dict[CellResult, Standing]:
    """Mark each of one dataset's cells, which are given best first.

    "As good" needs the gap's upper 95% bound to lie within ``margin``, a share of the best's
    error, so noise cannot earn it. "Worse" needs a significant gap.
    """
    if not ranked:
        return {}
    best, *others = ranked
    by_cell = {best: Standing("best")}
    comparisons = []
    for other in others:
        by_cell[other] = Standing("cannot tell")  # it stays so if they share no seed
        comparison = compare(best, other)
        if comparison is not None:
            comparisons.append(comparison)
    adjust = adjustments.by_pairs  # for a test of the splits alone, as the paper's pages have
    if all(
        comparison.gap is not None or comparison.estimate.p is None for comparison in comparisons
    ):
        adjust = adjustments.by_range
    for comparison, adjusted in zip(
        comparisons, adjust([comparison.estimate for comparison in comparisons]), strict=True
    ):
        tested = comparison
        level = SIGNIFICANCE
        if adjusted is not None:
            tested = replace(comparison, p_holm=adjusted.p)
            level = adjusted.level
        by_cell[comparison.second] = Standing(_mark(tested, margin * best.error), tested, level)
    return by_cell


def upper_bound(estimate: Estimate, lead: float) -> float:
    """The one-sided 95% bound of a lead. It is infinite without a measure of the noise."""
    one_sided_margin = estimate.margin(2 * SIGNIFICANCE)
    if not one_sided_margin:
        return math.inf
    return lead + one_sided_margin


def _mark(comparison: Comparison, allowed_gap: float) -> Mark:
    is_tied = abs(comparison.lead) <= _TIE * comparison.first.error
    if is_tied and len(comparison.second.records) == len(comparison.first.records):
        return "best"
    if upper_bound(comparison.estimate, comparison.lead) < allowed_gap:
        return "as good"
    if comparison.distinguishable and comparison.lead > 0:
        return "worse"
    return "cannot tell"
