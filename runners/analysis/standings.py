"""How each model stands against the best: the one rule behind every table's marks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy.special import stdtrit

from .cells import CellResult, Comparison, compare

LEVEL = 0.05
Mark = Literal["best", "as good", "cannot tell", "worse"]


@dataclass(frozen=True)
class Standing:
    mark: Mark
    duel: Comparison | None = None  # the best, minus this one


def standings(ranked: Sequence[CellResult], margin: float) -> dict[CellResult, Standing]:
    """``ranked`` is one dataset's cells, best first. ``margin`` is a share of the best's error.

    "As good" needs the gap's upper 95% bound to lie within the margin, so noise cannot earn it.
    "Worse" needs a significant gap. Any of the models might have come out on top, so Holm's steps
    count all the pairs among those that are still in the running.
    """
    if not ranked:
        return {}
    best, *others = ranked
    found = {best: Standing("best")} | dict.fromkeys(others, Standing("cannot tell"))
    duels = [duel for other in others if (duel := compare(best, other))]
    running, highest = len(duels) + 1, 0.0
    for duel in sorted(duels, key=lambda duel: 2 if duel.estimate.p is None else duel.estimate.p):
        if duel.estimate.p is not None:
            highest = max(highest, min(1.0, duel.estimate.p * running * (running - 1) / 2))
            duel, running = replace(duel, p_holm=highest), running - 1
        found[duel.second] = Standing(_mark(duel, margin * best.error), duel)
    return found


def _mark(duel: Comparison, margin: float) -> Mark:
    gap, error = duel.lead, duel.estimate.error
    if abs(gap) <= 1e-12 * duel.first.error and len(duel.second.records) == len(duel.first.records):
        return "best"
    if error and gap + stdtrit(duel.estimate.n - 1, 1 - LEVEL) * error < margin:
        return "as good"
    return "worse" if duel.distinguishable and gap > 0 else "cannot tell"
