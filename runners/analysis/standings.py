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
    duel: Comparison | None = None  # the best, minus this one
    level: float = SIGNIFICANCE  # that the duel was held to, given the number of models

    @property
    def gap_needed(self) -> float | None:
        """The least lead, in the metric's unit, that would mark this model as worse."""
        if self.duel is None:
            return None
        return self.duel.estimate.margin(self.level)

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
    duels = []
    for other in others:
        by_cell[other] = Standing("cannot tell")  # it stays so if they share no seed
        duel = compare(best, other)
        if duel is not None:
            duels.append(duel)
    adjust = adjustments.by_pairs  # for a test of the splits alone, as the paper's pages have
    if all(duel.gap is not None or duel.estimate.p is None for duel in duels):
        adjust = adjustments.by_range
    for duel, adjusted in zip(duels, adjust([duel.estimate for duel in duels]), strict=True):
        tested = duel
        level = SIGNIFICANCE
        if adjusted is not None:
            tested = replace(duel, p_holm=adjusted.p)
            level = adjusted.level
        by_cell[duel.second] = Standing(_mark(tested, margin * best.error), tested, level)
    return by_cell


def upper_bound(estimate: Estimate, lead: float) -> float:
    """The one-sided 95% bound of a lead. It is infinite without a measure of the noise."""
    one_sided_margin = estimate.margin(2 * SIGNIFICANCE)
    if not one_sided_margin:
        return math.inf
    return lead + one_sided_margin


def _mark(duel: Comparison, allowed_gap: float) -> Mark:
    is_tied = abs(duel.lead) <= _TIE * duel.first.error
    if is_tied and len(duel.second.records) == len(duel.first.records):
        return "best"
    if upper_bound(duel.estimate, duel.lead) < allowed_gap:
        return "as good"
    if duel.distinguishable and duel.lead > 0:
        return "worse"
    return "cannot tell"
