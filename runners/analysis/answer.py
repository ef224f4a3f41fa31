"""What one table's results come to: the best model, whether ours helps, and what else would do."""

from dataclasses import dataclass, replace

from . import statistics
from .cells import CellResult
from .results import Results
from .standings import Mark, Standing, standings

_MUCH_CHEAPER, _WORTH_SAVING = 5, 0.5  # times; and seconds, under which time does not matter


@dataclass(frozen=True)
class Answer:
    ranked: list[CellResult]  # without the blend
    standings: dict[CellResult, Standing]  # among those
    cheaper: list[CellResult]  # much cheaper than the best, best first
    blend: Standing | None  # of whichever is behind: the blend, or the best

    @property
    def best(self) -> CellResult:
        return self.ranked[0]

    @property
    def ours(self) -> CellResult | None:
        return next((result for result in self.ranked if result.cell.ours), None)

    @property
    def rivals(self) -> list[CellResult]:
        return [result for result in self.ranked if not result.cell.ours]

    @property
    def contest(self) -> Standing | None:
        """Between our best and the best rival: the standing of whichever is behind."""
        if not (self.ours and self.rivals):
            return None
        return self.standings[self.rivals[0] if self.ours is self.best else self.ours]

    @property
    def ours_will_do(self) -> bool:
        good: tuple[Mark, ...] = ("best", "as good")
        return bool(self.ours and self.standings[self.ours].mark in good)


def answer(results: Results, dataset: str) -> Answer | None:
    everything, margin = results.ranked(dataset), results.experiment.margin
    if not (ranked := [result for result in everything if result not in results.blends]):
        return None
    seconds = ranked[0].total_seconds
    cheaper = [r for r in ranked if r.total_seconds * _MUCH_CHEAPER <= seconds > _WORTH_SAVING]
    pair = [r for r in everything if r is ranked[0] or r in results.blends]
    blend = results.standings[pair[1]] if len(pair) == 2 else None
    marks = results.standings
    if everything[0] is not ranked[0]:  # the table's marks are against the blend: claim no more
        marks = {
            result: own
            if own.mark != "worse" or marks[result].mark == "worse"
            else replace(own, mark="cannot tell")
            for result, own in standings(ranked, margin).items()
        }
    return Answer(ranked, {result: marks[result] for result in ranked}, cheaper, blend)


def guesses(result: CellResult) -> bool:
    """Whether it is not shown to know more than one answer for all rows would."""
    skill = [2 * area - 1 for area in result.values("roc_auc").values()]
    if not (skill := skill or list(result.values("r2").values())):
        return False
    estimate = statistics.corrected(skill, result.test_to_train)
    return (estimate.interval or [estimate.mean])[0] <= 0 and (
        len(skill) >= 5 or estimate.mean <= 0
    )


def resolution(found: Answer) -> float | None:
    """If the runner-up cannot be placed: the least gap that would show, as a share of error."""
    if len(found.ranked) < 2 or found.standings[found.ranked[1]].mark != "cannot tell":
        return None
    estimates = [own.duel.estimate for own in found.standings.values() if own.duel]
    widths = [own.interval[1] - own.mean for own in estimates if own.interval and own.error]
    return min(widths) / found.best.error if widths and found.best.error else None
