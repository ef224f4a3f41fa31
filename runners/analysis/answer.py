"""What one table's results come to: the best model, whether ours helps, and what else would do."""

from dataclasses import dataclass, replace

from . import statistics
from .cells import CellResult
from .results import Results
from .standings import Standing, standings

_MUCH_CHEAPER = 5  # times
_SECONDS_WORTH_SAVING = 0.5
_FEWEST_SPLITS_TO_DOUBT = 5  # with fewer, even a good model's interval can reach chance


@dataclass(frozen=True, kw_only=True)
class Answer:
    """One dataset's single models, ranked, and how their blend compares with the best."""

    ranked: list[CellResult]  # best first, without the blend
    standings: dict[CellResult, Standing]  # against the first of those
    cheaper: list[CellResult]  # those that are much cheaper than the best, best first
    blend: Standing | None  # that of whichever is behind: the blend, or the best single model

    @property
    def best(self) -> CellResult:
        return self.ranked[0]

    @property
    def ours(self) -> CellResult | None:
        """The best of our models."""
        return next((result for result in self.ranked if result.cell.ours), None)

    @property
    def rivals(self) -> list[CellResult]:
        return [result for result in self.ranked if not result.cell.ours]

    @property
    def ours_against_rival(self) -> Standing | None:
        """Of our best model and the best rival, the standing of whichever is behind."""
        if self.ours is None or not self.rivals:
            return None
        if self.ours is self.best:
            return self.standings[self.rivals[0]]
        return self.standings[self.ours]

    @property
    def ours_is_as_good(self) -> bool:
        return self.ours is not None and self.standings[self.ours].is_good

    @property
    def all_may_be_guessing(self) -> bool:
        """Whether no model is shown to beat a constant: neither by its skill, nor by the marks."""
        for result in self.ranked:
            if not result.is_rival and self.standings[result].mark == "worse":
                return not self.best.is_rival
        return all(may_be_guessing(result) for result in self.ranked)

    @property
    def blend_leads(self) -> bool:
        """Whether the blend ranks above the best single model, however slightly."""
        if self.blend is None or self.blend.comparison is None:
            return False
        return self.blend.comparison.first is not self.best

    @property
    def blend_is_better(self) -> bool:
        """Whether the blend's lead is significant."""
        return self.blend is not None and self.blend_leads and self.blend.mark == "worse"


def answer(results: Results, dataset: str) -> Answer | None:
    """Sum up one dataset's results. It gives None if no model has a score."""
    with_blend = results.ranked(dataset)
    ranked = [result for result in with_blend if result not in results.blends]
    if not ranked:
        return None
    best = ranked[0]

    cheaper = []
    if best.total_seconds > _SECONDS_WORTH_SAVING:
        cheaper = [
            result
            for result in ranked
            if result.total_seconds * _MUCH_CHEAPER <= best.total_seconds
        ]

    blend_standing = None
    best_and_blend = [result for result in with_blend if result is best or result in results.blends]
    if len(best_and_blend) == 2:
        blend_standing = results.standings[best_and_blend[1]]

    if with_blend[0] is best:
        by_cell = {result: results.standings[result] for result in ranked}
    else:
        by_cell = _standings_without_blend(results, ranked)
    return Answer(ranked=ranked, standings=by_cell, cheaper=cheaper, blend=blend_standing)


def _standings_without_blend(
    results: Results, ranked: list[CellResult]
) -> dict[CellResult, Standing]:
    """Test the single models against the best of them, where the table's marks are against a blend.

    A model is called worse only if the table calls it so too, so that the two never disagree.
    """
    by_cell = standings(ranked, results.experiment.margin)
    for result, standing in by_cell.items():
        if standing.mark == "worse" and results.standings[result].mark != "worse":
            by_cell[result] = replace(standing, mark="cannot tell")
    return by_cell


def may_be_guessing(result: CellResult) -> bool:
    """Whether it is not shown to beat giving every row the same prediction."""
    # Either measure of skill is 0 for such a prediction, whatever the table.
    skills = [2 * area - 1 for area in result.values("roc_auc").values()]
    if not skills:
        skills = list(result.values("r2").values())
    if not skills:
        return False

    estimate = statistics.corrected(skills, result.test_to_train)
    if estimate.interval is None or len(skills) < _FEWEST_SPLITS_TO_DOUBT:
        return estimate.mean <= 0
    lower_end, _ = estimate.interval
    return lower_end <= 0
