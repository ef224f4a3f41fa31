"""Rank models across datasets, only ever over trials that they share."""

import importlib.util
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...inspect.plotting import literal, new_axes
from ..analysis.results import Results
from .plots import against_time
from .tables import Table, number


@dataclass(frozen=True)
class Field:
    """Models with the trials that all of them finished. Frames are datasets by models."""

    losses: pd.DataFrame  # mean over the shared seeds; lower is better
    seconds: pd.DataFrame
    seeds: dict[str, list[int]]

    @property
    def ranks(self) -> pd.DataFrame:
        return self.losses.rank(axis=1)

    @property
    def title(self) -> str:
        return f"{self.losses.shape[1]} models on {len(self.losses)} datasets"


def fields(results: Results) -> Iterator[Field]:
    """For each set of datasets that some model covers: all the models that cover it."""
    covered = {
        model: frozenset(
            r.cell.dataset for r in results.cells if r.cell.model == model and r.values()
        )
        for model in results.models
    }
    for datasets in sorted(set(covered.values()), key=lambda names: (-len(names), sorted(names))):
        models = [model for model in results.models if covered[model] >= datasets]
        losses, seconds, seeds = {}, {}, {}
        for dataset in (name for name in results.by_dataset if name in datasets):
            cells = [results.by_label[dataset, model] for model in models]
            if shared := sorted(set.intersection(*(set(r.values()) for r in cells))):
                seeds[dataset] = shared
                losses[dataset] = [
                    -r.sign * np.mean([r.values()[s] for s in shared]) for r in cells
                ]
                seconds[dataset] = [r.seconds(seeds=shared) for r in cells]
        if len(models) > 1 and seeds:
            frames = (pd.DataFrame(values, index=models).T for values in (losses, seconds))
            yield Field(next(frames), next(frames), seeds)


def ranking_table(field: Field) -> Table:
    ranks, rivals = field.ranks, field.losses.shape[1] - 1
    rows = [
        [
            str(model),
            f"{rank:.2f}",
            f"{(rivals + 1 - rank) / rivals:.0%}",
            str((ranks[model] == 1).sum()),
            f"{field.seconds[model].sum():.1f}",
        ]
        for model, rank in ranks.mean().sort_values().items()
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
    own = results.against
    rival = field.ranks.mean().drop(own, errors="ignore").idxmin()
    duels = [c for other, c in results.against_each.items() if other.cell.model == rival]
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
    if min(field.losses.shape) >= 3 and importlib.util.find_spec("scikit_posthocs"):
        import scikit_posthocs
        from scipy.stats import friedmanchisquare

        losses = field.losses.rename(columns=literal)
        p = friedmanchisquare(*losses.to_numpy().T).pvalue
        title = f"Critical differences (Nemenyi, 5%; Friedman p = {p:.2g})\n{field.title}"
        axes = new_axes(title, 1.8 + 0.2 * len(mean_ranks))
        pairs = scikit_posthocs.posthoc_nemenyi_friedman(losses)
        scikit_posthocs.critical_difference_diagram(
            mean_ranks.rename(literal), pairs, ax=axes, label_props={"fontsize": 8}
        )
        yield axes.figure
