"""How each model stands against the best: the one rule behind every table's marks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy.special import stdtrit  # the inverse of Student's t distribution function

from .cells import CellResult, Comparison, compare
from .statistics import SIGNIFICANCE

Mark = Literal["best", "as good", "cannot tell", "worse"]
_TIE = 1e-12  # a gap within this share of the error is rounding


@dataclass(frozen=True)
class Standing:
    mark: Mark
    duel: Comparison | None = None  # the best, minus this one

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
    for duel in _with_adjusted_p(duels):
        by_cell[duel.second] = Standing(_mark(duel, margin * best.error), duel)
    return by_cell


def _with_adjusted_p(duels: Sequence[Comparison]) -> list[Comparison]:
    """Apply Holm's step-down correction to the best model's duels.

    Any of the models might have come out on top, so each step counts all of the pairs among
    those that are still in the running.
    """
    adjusted = [duel for duel in duels if duel.estimate.p is None]
    tested = [duel for duel in duels if duel.estimate.p is not None]
    still_running = len(duels) + 1
    highest = 0.0
    for duel in sorted(tested, key=_p_value):
        p_times_pairs = _p_value(duel) * still_running * (still_running - 1) / 2
        highest = max(highest, min(1.0, p_times_pairs))
        adjusted.append(replace(duel, p_holm=highest))
        still_running -= 1
    return adjusted


def _p_value(duel: Comparison) -> float:
    assert duel.estimate.p is not None
    return duel.estimate.p


def _mark(duel: Comparison, allowed_gap: float) -> Mark:
    is_tied = abs(duel.lead) <= _TIE * duel.first.error
    if is_tied and len(duel.second.records) == len(duel.first.records):
        return "best"
    standard_error = duel.estimate.error
    if standard_error:
        one_sided_t = stdtrit(duel.estimate.n - 1, 1 - SIGNIFICANCE)
        if duel.lead + one_sided_t * standard_error < allowed_gap:
            return "as good"
    if duel.distinguishable and duel.lead > 0:
        return "worse"
    return "cannot tell"
