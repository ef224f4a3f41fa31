"""Tables and plots of the ranks across datasets."""

from collections.abc import Iterator

from ..analysis import ranks
from ..analysis.ranks import Field
from ..analysis.results import Results
from .names import Names
from .plots import Plot, TimedScore, against_time, row_axes
from .tables import Table, number


def ranking_table(field: Field, names: Names) -> Table:
    places, rivals = field.ranks, field.losses.shape[1] - 1
    rows = [
        [
            names.model(str(model)),
            f"{rank:.2f}",
            f"{(rivals + 1 - rank) / rivals:.0%}",
            str((places[model] == 1).sum()),
            f"{field.seconds[model].sum():.1f}",
        ]
        for model, rank in places.mean().sort_values().items()
    ]
    shared = ", ".join(f"{names.dataset(name)} {len(seeds)}" for name, seeds in field.seeds.items())
    return Table(
        f"Ranking of {field.title}",
        ["model", "mean rank", "win rate", "firsts", "processor seconds, summed"],
        rows,
        f"Win rate: the share of (dataset, rival) pairs won. Seeds shared by all: {shared}.",
    )


def duel_table(results: Results, field: Field, names: Names) -> Table:
    """The experiment's own model beside the best-ranked other one, dataset by dataset."""
    own, (rival, duels) = names.model(results.against), ranks.duels(results, field)
    rows = []
    for duel in duels:
        ours, theirs = duel.means()
        accuracies = duel.means("accuracy")
        rows.append(
            [
                f"{names.dataset(duel.first.cell.dataset)} {names.metric(duel.first.metric)}",
                f"{number(ours)} / {number(theirs)}",
                f"{duel.estimate.mean / abs(theirs):+.1%}" if theirs else "n/a",
                f"{duel.wins} of {duel.estimate.n}",
                "-" if None in accuracies else " / ".join(map(number, accuracies)),
                f"{duel.first.seconds():.1f} / {duel.second.seconds():.1f}",
            ]
        )
    seconds = sum(c.first.seconds() for c in duels), sum(c.second.seconds() for c in duels)
    return Table(
        f"{own} / {names.model(rival)}, the best-ranked other model",
        ["dataset", "score", "difference", "seeds won", "accuracy", "processor seconds"],
        rows,
        f"{own} is ahead on {sum(c.lead > 0 for c in duels)} of {len(duels)} datasets, in "
        f"{seconds[0]:.1f} processor seconds against {seconds[1]:.1f}.",
    )


def ranking_plots(field: Field, names: Names) -> Iterator[Plot]:
    mean_ranks, name = field.ranks.mean().sort_values(), f"{field.losses.shape[1]}-models"
    points = [
        TimedScore(str(model), field.seconds[model].sum(), rank)
        for model, rank in mean_ranks.items()
    ]
    figure = against_time(points, names, score_label="mean rank (1 is best)")
    figure.axes[0].set_ylim(len(mean_ranks) + 0.3, 0.7)
    reading = "Up and to the left is better. Times are summed over the datasets."
    yield Plot(f"time-{name}", f"Rank against time, for {field.title}.", reading, figure)
    if tested := ranks.critical_difference(field):
        axes = row_axes([names.model(model) for model in mean_ranks.index])
        axes.axvspan(mean_ranks.iloc[0], mean_ranks.iloc[0] + tested[1], color="#e3e8ee")
        for row, (model, rank) in enumerate(mean_ranks.items()):
            axes.plot(rank, row, ms=7, **names.look(str(model)))
        axes.set(xlabel="mean rank", xlim=(0.7, len(mean_ranks) + 0.3))
        reading = (
            "The grey band is the critical difference (Nemenyi, 5%): models beyond it rank clearly "
            f"below the first; in it, the datasets cannot tell. Friedman's p: {tested[0]:.2g}."
        )
        yield Plot(f"ranks-{name}", f"Mean ranks of {field.title}.", reading, axes.figure)
