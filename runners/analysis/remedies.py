"""Which gaps a comparison leaves open, and what would settle them: more splits, or more rows."""

from dataclasses import dataclass

from .gaps import Gap, Plan
from .influence import BLOCKS_IN_A_WINDOW, JACKKNIFE_BLOCKS
from .results import Results
from .standings import Standing, upper_bound

FOLDS = 5  # of the cross-validation that `compare` runs on a small table
REPEATS = 3
WINDOWS = 10  # of the finer backtest that is advised
_ROW_FACTORS = (1, 1.5, 2, 3, 5, 10, 20, 50, 100)
_FOUR_IN_FIVE = 0.84  # standard errors that a new table's gap stays within, four times in five


@dataclass(frozen=True, kw_only=True)
class Remedy:
    """What would settle some open standings, if their gaps stay as they are.

    It assumes the fuller splits: ``FOLDS`` × ``REPEATS``, or a backtest in ``WINDOWS`` windows.
    """

    settles: list[Standing]
    row_factor: float  # 1 if those splits would do alone


def open_standings(results: Results, dataset: str) -> list[Standing]:
    """The table's tested standings that are "cannot tell", best first, of real rivals only."""
    standings = []
    for result in results.ranked(dataset):
        standing = results.standings[result]
        if standing.mark != "cannot tell" or standing.comparison is None or not standing.gap_needed:
            continue
        if result.is_rival and standing.comparison.first.is_rival and standing.comparison.lead >= 0:
            standings.append(standing)
    return standings


def remedy(results: Results, dataset: str) -> Remedy | None:
    """Find the splits, or else the rows, that would settle the standing of the closest open rival.

    To settle only a rival that is further behind would not tell which model to keep. It gives None
    if nothing is open, or if a hundred times the rows would not do.
    """
    standings = open_standings(results, dataset)
    if not standings:
        return None
    margin = results.experiment.margin
    for factor in _ROW_FACTORS:
        if _is_settled(standings[0], margin, row_factor=factor):
            settled = [
                other for other in standings if _is_settled(other, margin, row_factor=factor)
            ]
            return Remedy(settles=settled, row_factor=factor)
    return None


def _is_settled(standing: Standing, margin: float, *, row_factor: float) -> bool:
    """Whether the same test would then mark the model as worse, or as good."""
    comparison = standing.comparison
    if comparison is None or comparison.gap is None:
        return False
    gap = comparison.gap.with_more_rows(row_factor)
    plan = _fuller_plan(gap, by_time=comparison.first.cell.split.kind == "time")
    if plan is None or (row_factor == 1 and plan.splits <= gap.plan.splits):
        return False
    estimate = gap.with_splits(plan).estimate
    needed = estimate.margin(standing.level)
    if needed is None or estimate.error is None:
        return False

    luck = 0.0
    if row_factor > 1:  # new rows show another gap
        luck = _FOUR_IN_FIVE * estimate.error
    is_worse = comparison.lead - luck > needed
    is_as_good = upper_bound(estimate, comparison.lead + luck) < margin * comparison.first.error
    return is_worse or is_as_good


def _fuller_plan(gap: Gap, *, by_time: bool) -> Plan | None:
    """The splits that are advised. It gives None if the table has too few groups or moments."""
    units = gap.plan.test_units / gap.plan.test_share
    if by_time:
        if gap.plan.blocks < 2 * gap.plan.splits and gap.plan.blocks <= WINDOWS:  # so few moments
            return None
        share = 1 / (WINDOWS + 1)
        blocks = WINDOWS * BLOCKS_IN_A_WINDOW
        return Plan(splits=WINDOWS, test_share=share, test_units=units * share, blocks=blocks)
    if units < FOLDS:
        return None
    return Plan(
        splits=FOLDS * REPEATS,
        test_share=1 / FOLDS,
        test_units=units / FOLDS,
        blocks=max(gap.plan.blocks, min(units, JACKKNIFE_BLOCKS)),
    )
