"""Sentences, tables and plots of the ranks across datasets."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from ..analysis import ranks
from ..analysis.cells import PUBLISHED_METRIC, Comparison
from ..analysis.ranks import RankTest, ScoreMatrix
from ..analysis.results import Results
from .names import Names
from .plots import Plot, TimedScore, against_time, row_axes
from .tables import Table, number
from .wording import counted, listed

_RANK_AXIS_MARGIN = 0.3
_STANDINGS = {
    "tied": "its gap in mean rank to the best could be chance (Nemenyi's test, at 5%)",
    "behind": "its mean rank is clearly worse than the best (Nemenyi's test, at 5%)",
    "untested": "there are too few datasets or models to test its gap to the best",
}


def _standings(matrix: ScoreMatrix) -> dict[str, str]:
    """Each model's standing by mean rank, best first: "best", "tied", "behind" or "untested"."""
    mean_ranks = matrix.ranks.mean().sort_values(kind="stable")
    test = ranks.rank_test(matrix)
    standings: dict[str, str] = {}
    for model, gap in (mean_ranks - mean_ranks.iloc[0]).items():
        if gap == 0:
            standing = "best"
        elif test is not None and gap <= test.critical_difference:
            standing = "tied"
        elif test is None:
            standing = "untested"
        else:
            standing = "behind"
        standings[str(model)] = standing
    return standings


def headline(matrix: ScoreMatrix, names: Names) -> list[str]:
    """Name the model with the best mean rank, and say whether its lead is clear.

    The two are one item, since a page may show only the first item above its tables.
    """
    standings = _standings(matrix)
    mean_ranks = matrix.ranks.mean()
    best, runner_up, *_ = standings
    tied = [names.model(model) for model, standing in standings.items() if standing == "tied"]
    leaders = [names.model(model) for model, standing in standings.items() if standing == "best"]
    best_rank = f"the best mean rank of {matrix.title}, {mean_ranks[best]:.2f}"
    if len(leaders) > 1:
        return [f"{listed(leaders)} tie for {best_rank}."]

    next_rank = f"{names.model(runner_up)} is next, at {mean_ranks[runner_up]:.2f}"
    ranks_text = f"{names.model(best)} has {best_rank}; {next_rank}."
    if tied:
        judgement = (
            f"First place is in effect a tie: on {len(matrix.losses)} datasets, its lead in rank "
            f"over {listed(tied)} could be chance."
        )
    elif standings[runner_up] == "untested":
        judgement = "That lead is untested: a test of ranks needs three datasets and three models."
    else:
        judgement = "That lead is clear."
    return [f"{ranks_text} {judgement}"]


def ranking_table(matrix: ScoreMatrix, names: Names) -> Table:
    rival_count = matrix.model_count - 1
    standings = _standings(matrix)
    rows = []
    for model, standing in standings.items():
        mean_rank = matrix.ranks[model].mean()
        win_rate = (matrix.model_count - mean_rank) / rival_count
        firsts = (matrix.ranks[model] == 1).sum()
        seconds = matrix.seconds[model].sum()
        figures = [f"{win_rate:.0%}", str(firsts), f"{seconds:.1f}"]
        rows.append([names.model(model), f"{mean_rank:.2f}", standing, *figures])

    key = {"mean rank": "its place among these models, averaged over the datasets; 1 is best"}
    key |= {name: meaning for name, meaning in _STANDINGS.items() if name in standings.values()}
    key |= {
        "win rate": "how often it beats another model on a dataset",
        "firsts": "the number of datasets on which it alone is best",
        "seconds": "the processor time of one trial with any tuning, summed over the datasets",
    }
    header = ["model", "mean rank", "standing", "win rate", "firsts", "seconds"]
    caption = _shared_splits_text(matrix, names)
    return Table(f"Ranking of {matrix.title}", header, rows, caption, key=key, deciding=(1, 2, 5))


def _shared_splits_text(matrix: ScoreMatrix, names: Names) -> str:
    datasets_by_count = defaultdict(list)
    for dataset, seeds in matrix.seeds.items():
        datasets_by_count[len(seeds)].append(names.dataset(dataset))
    parts = [
        f"{counted(count, 'split')} of {listed(datasets, most=len(datasets))}"
        for count, datasets in datasets_by_count.items()
    ]
    return f"All of these models ran on the same {'; '.join(parts)}."


def head_to_head_table(results: Results, matrix: ScoreMatrix, names: Names) -> Table:
    """Set ``results.against`` beside the best-ranked other model, dataset by dataset."""
    rival = ranks.best_rival(results, matrix)
    comparisons = ranks.comparisons_with(results, rival)
    model = names.model(results.against)
    title = f"{model} against {names.model(rival)}, the best-ranked other model"
    header = ["dataset", "score", "difference", "splits won", PUBLISHED_METRIC, "seconds"]
    rows = [_head_to_head_row(comparison, names) for comparison in comparisons]

    wins = sum(comparison.lead > 0 for comparison in comparisons)
    seconds = sum(comparison.first.total_seconds for comparison in comparisons)
    rival_seconds = sum(comparison.second.total_seconds for comparison in comparisons)
    caption = (
        f"{model} is ahead on {wins} of {len(comparisons)} datasets, in {seconds:.1f} processor "
        f"seconds against {rival_seconds:.1f}."
    )
    key = {
        "a / b": f"the figure of {model}, and then that of {names.model(rival)}",
        "difference": f"the score of {model} minus the other's, as a share of the other's",
        "splits won": f"the splits on which {model} has the better score",
        "seconds": "the processor time of one trial, with any tuning",
    }
    return Table(title, header, rows, caption, key=key, deciding=(2, 3))


def _head_to_head_row(comparison: Comparison, names: Names) -> list[str]:
    _, rival_score = comparison.means()
    difference = "n/a"
    if rival_score:
        difference = f"{comparison.estimate.mean / abs(rival_score):+.1%}"
    return [
        names.score_on(comparison.first.cell.dataset, comparison.first.metric),
        _both_means(comparison, comparison.first.metric),
        difference,
        f"{comparison.wins} of {comparison.estimate.n}",
        _both_means(comparison, PUBLISHED_METRIC),
        f"{comparison.first.total_seconds:.1f} / {comparison.second.total_seconds:.1f}",
    ]


def _both_means(comparison: Comparison, metric: str) -> str:
    first, second = comparison.means(metric)
    if first is None:
        return ""
    return f"{number(first)} / {number(second)}"


def ranking_plots(matrix: ScoreMatrix, names: Names) -> Iterator[Plot]:
    mean_ranks = matrix.ranks.mean().sort_values()
    yield _time_plot(matrix, mean_ranks, names)
    test = ranks.rank_test(matrix)
    if test is not None:
        yield _critical_difference_plot(matrix, mean_ranks, test, names)


def _time_plot(matrix: ScoreMatrix, mean_ranks: pd.Series, names: Names) -> Plot:
    points = [
        TimedScore(str(model), seconds=matrix.seconds[model].sum(), score=rank)
        for model, rank in mean_ranks.items()
    ]
    figure = against_time(points, names, score_label="mean rank (1 is best)")
    figure.axes[0].set_ylim(matrix.model_count + _RANK_AXIS_MARGIN, 1 - _RANK_AXIS_MARGIN)
    title = f"Rank against time, for {matrix.title}."
    caption = "Up and to the left is better. Times are summed over the datasets."
    return Plot(f"time-{matrix.model_count}-models", title, caption, figure)


def _critical_difference_plot(
    matrix: ScoreMatrix, mean_ranks: pd.Series, test: RankTest, names: Names
) -> Plot:
    axes = row_axes([names.model(model) for model in mean_ranks.index])
    best_rank = mean_ranks.iloc[0]
    axes.axvspan(best_rank, best_rank + test.critical_difference, color="#e3e8ee")
    for row, (model, rank) in enumerate(mean_ranks.items()):
        axes.plot(rank, row, ms=7, **names.look(str(model)))
    axes.set_xlabel("mean rank")
    axes.set_xlim(1 - _RANK_AXIS_MARGIN, matrix.model_count + _RANK_AXIS_MARGIN)
    title = f"Mean ranks of {matrix.title}."
    caption = (
        "Further left is better. Models in the grey band are tied with the first, and those beyond "
        "it are clearly behind (Nemenyi's test, at 5%). Friedman's test that all models rank alike "
        f"gives p = {test.p:.2g}."
    )
    return Plot(f"ranks-{matrix.model_count}-models", title, caption, axes.figure)
