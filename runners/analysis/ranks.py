"""Rank models across datasets, only ever over trials that they share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .cells import Comparison
from .results import Results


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


def duels(results: Results, field: Field) -> tuple[str, list[Comparison]]:
    """The best-ranked other model, and the experiment's own model against it on each dataset."""
    rival = str(field.ranks.mean().drop(results.against, errors="ignore").idxmin())
    return rival, [c for other, c in results.against_each.items() if other.cell.model == rival]


def critical_difference(field: Field) -> tuple[float, float] | None:
    """Friedman's p, and the gap in mean rank that Nemenyi's test needs at 5% (Demšar 2006)."""
    datasets, models = field.losses.shape
    if min(datasets, models) < 3:
        return None
    from scipy.stats import friedmanchisquare, studentized_range

    spread = np.sqrt(models * (models + 1) / (12 * datasets))
    p = friedmanchisquare(*field.losses.to_numpy().T).pvalue
    return p, studentized_range.ppf(0.95, models, np.inf) * spread
