"""Tables and plots of the ranks across datasets."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from ...inspect.plotting import literal, new_axes
from ..analysis import ranks
from ..analysis.ranks import Field
from ..analysis.results import Results
from .plots import against_time
from .tables import Table, number


def ranking_table(field: Field) -> Table:
    places, rivals = field.ranks, field.losses.shape[1] - 1
    rows = [
        [
            str(model),
            f"{rank:.2f}",
            f"{(rivals + 1 - rank) / rivals:.0%}",
            str((places[model] == 1).sum()),
            f"{field.seconds[model].sum():.1f}",
        ]
        for model, rank in places.mean().sort_values().items()
    ]
    shared = ", ".join(f"{name} {len(seeds)}" for name, seeds in field.seeds.items())
    return Table(
        f"Ranking of {field.title}",
        ["model", "mean rank", "win rate", "firsts", "processor seconds, summed"],
        rows,
        f"Win rate: the share of (dataset, rival) pairs won. Seeds shared by all: {shared}.",
    )


def duel_table(results: Results, field: Field) -> Table:
    """The experiment's own model beside the best-ranked other one, dataset by dataset."""
    own, (rival, duels) = results.against, ranks.duels(results, field)
    rows = []
    for duel in duels:
        ours, theirs = duel.means()
        accuracies = duel.means("accuracy")
        rows.append(
            [
                f"{duel.first.cell.dataset} {duel.first.metric}",
                f"{number(ours)} / {number(theirs)}",
                f"{duel.estimate.mean / abs(theirs):+.1%}" if theirs else "n/a",
                f"{duel.wins} of {duel.estimate.n}",
                "-" if None in accuracies else " / ".join(map(number, accuracies)),
                f"{duel.first.seconds():.1f} / {duel.second.seconds():.1f}",
            ]
        )
    seconds = sum(c.first.seconds() for c in duels), sum(c.second.seconds() for c in duels)
    return Table(
        f"{own} / {rival}, the best-ranked other model",
        ["dataset", "score", "difference", "seeds won", "accuracy", "processor seconds"],
        rows,
        f"{own} is ahead on {sum(c.lead > 0 for c in duels)} of {len(duels)} datasets, in "
        f"{seconds[0]:.1f} processor seconds against {seconds[1]:.1f}.",
    )


def ranking_plots(field: Field) -> Iterator[Figure]:
    mean_ranks = field.ranks.mean()
    points = [(str(m), field.seconds[m].sum(), r) for m, r in mean_ranks.sort_values().items()]
    figure = against_time(f"Quality against time: {field.title}", "mean rank (1 is best)", points)
    figure.axes[0].set_ylim(len(mean_ranks) + 0.3, 0.7)
    yield figure
    if tested := ranks.nemenyi(field):
        import scikit_posthocs

        p, pairs = tested[0], tested[1].rename(index=literal, columns=literal)
        title = f"Critical differences (Nemenyi, 5%; Friedman p = {p:.2g})\n{field.title}"
        axes = new_axes(title, 1.8 + 0.2 * len(mean_ranks))
        scikit_posthocs.critical_difference_diagram(
            mean_ranks.rename(literal), pairs, ax=axes, label_props={"fontsize": 8}
        )
        yield axes.figure
