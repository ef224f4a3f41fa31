"""Tables and plots of the ranks across datasets."""

from collections.abc import Iterator

import pandas as pd

from ..analysis import ranks
from ..analysis.cells import PUBLISHED_METRIC, Comparison
from ..analysis.ranks import Field, RankTest
from ..analysis.results import Results
from .names import Names
from .plots import Plot, TimedScore, against_time, row_axes
from .tables import Table, number

_RANK_AXIS_MARGIN = 0.3


def ranking_table(field: Field, names: Names) -> Table:
    rival_count = field.model_count - 1
    rows = []
    for model, mean_rank in field.ranks.mean().sort_values().items():
        win_rate = (field.model_count - mean_rank) / rival_count
        firsts = (field.ranks[model] == 1).sum()
        seconds = field.seconds[model].sum()
        figures = [f"{mean_rank:.2f}", f"{win_rate:.0%}", str(firsts), f"{seconds:.1f}"]
        rows.append([names.model(str(model)), *figures])

    header = ["model", "mean rank", "win rate", "firsts", "processor seconds, summed"]
    shared = ", ".join(f"{names.dataset(name)} {len(seeds)}" for name, seeds in field.seeds.items())
    caption = f"Win rate: the share of (dataset, rival) pairs won. Seeds shared by all: {shared}."
    return Table(f"Ranking of {field.title}", header, rows, caption)


def duel_table(results: Results, field: Field, names: Names) -> Table:
    """Set ``results.against`` beside the best-ranked other model, dataset by dataset."""
    rival = ranks.best_rival(results, field)
    duels = ranks.duels_with(results, rival)
    model = names.model(results.against)
    title = f"{model} / {names.model(rival)}, the best-ranked other model"
    header = ["dataset", "score", "difference", "seeds won", PUBLISHED_METRIC, "processor seconds"]
    rows = [_duel_row(duel, names) for duel in duels]

    wins = sum(duel.lead > 0 for duel in duels)
    seconds = sum(duel.first.seconds() for duel in duels)
    rival_seconds = sum(duel.second.seconds() for duel in duels)
    caption = (
        f"{model} is ahead on {wins} of {len(duels)} datasets, in {seconds:.1f} processor seconds "
        f"against {rival_seconds:.1f}."
    )
    return Table(title, header, rows, caption)


def _duel_row(duel: Comparison, names: Names) -> list[str]:
    _, rival_score = duel.means()
    difference = "n/a"
    if rival_score:
        difference = f"{duel.estimate.mean / abs(rival_score):+.1%}"
    return [
        f"{names.dataset(duel.first.cell.dataset)} {names.metric(duel.first.metric)}",
        _both_means(duel, duel.first.metric),
        difference,
        f"{duel.wins} of {duel.estimate.n}",
        _both_means(duel, PUBLISHED_METRIC),
        f"{duel.first.seconds():.1f} / {duel.second.seconds():.1f}",
    ]


def _both_means(duel: Comparison, metric: str) -> str:
    first, second = duel.means(metric)
    if first is None:
        return "-"
    return f"{number(first)} / {number(second)}"


def ranking_plots(field: Field, names: Names) -> Iterator[Plot]:
    mean_ranks = field.ranks.mean().sort_values()
    yield _time_plot(field, mean_ranks, names)
    test = ranks.rank_test(field)
    if test is not None:
        yield _critical_difference_plot(field, mean_ranks, test, names)


def _time_plot(field: Field, mean_ranks: pd.Series, names: Names) -> Plot:
    points = [
        TimedScore(str(model), seconds=field.seconds[model].sum(), score=rank)
        for model, rank in mean_ranks.items()
    ]
    figure = against_time(points, names, score_label="mean rank (1 is best)")
    figure.axes[0].set_ylim(field.model_count + _RANK_AXIS_MARGIN, 1 - _RANK_AXIS_MARGIN)
    title = f"Rank against time, for {field.title}."
    caption = "Up and to the left is better. Times are summed over the datasets."
    return Plot(f"time-{field.model_count}-models", title, caption, figure)


def _critical_difference_plot(
    field: Field, mean_ranks: pd.Series, test: RankTest, names: Names
) -> Plot:
    axes = row_axes([names.model(model) for model in mean_ranks.index])
    best_rank = mean_ranks.iloc[0]
    axes.axvspan(best_rank, best_rank + test.critical_difference, color="#e3e8ee")
    for row, (model, rank) in enumerate(mean_ranks.items()):
        axes.plot(rank, row, ms=7, **names.look(str(model)))
    axes.set_xlabel("mean rank")
    axes.set_xlim(1 - _RANK_AXIS_MARGIN, field.model_count + _RANK_AXIS_MARGIN)
    title = f"Mean ranks of {field.title}."
    caption = (
        "The grey band is the critical difference (Nemenyi, 5%): models beyond it rank clearly "
        f"below the first; in it, the datasets cannot tell. Friedman's p: {test.p:.2g}."
    )
    return Plot(f"ranks-{field.model_count}-models", title, caption, axes.figure)
