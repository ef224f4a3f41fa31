"""Rank models across datasets, only ever over trials that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .cells import CellResult, Comparison
from .results import Results
from .statistics import SIGNIFICANCE

_FEWEST_TO_TEST = 3  # datasets, and models


@dataclass(frozen=True, kw_only=True)
class ScoreMatrix:
    """The scores of some models, on the trials that all of them finished.

    The frames have a row for each dataset, and a column for each model.
    """

    losses: pd.DataFrame  # the mean score over the shared seeds, signed so that lower is better
    seconds: pd.DataFrame  # the processor time of a trial, with any tuning
    seeds: dict[str, list[int]]  # the shared seeds of each dataset

    @property
    def model_count(self) -> int:
        return len(self.losses.columns)

    @property
    def ranks(self) -> pd.DataFrame:
        return self.losses.rank(axis=1)

    @property
    def title(self) -> str:
        return f"{self.model_count} models on {len(self.losses)} datasets"


def score_matrices(results: Results) -> Iterator[ScoreMatrix]:
    """For each set of datasets that some model covers, yield the scores of all that cover it.

    The largest set of datasets comes first.
    """
    covered: dict[str, set[str]] = {model: set() for model in results.models}
    for result in results.cells:
        if result.values():
            covered[result.cell.model].add(result.cell.dataset)

    distinct_sets = {frozenset(datasets) for datasets in covered.values()}
    for datasets in sorted(distinct_sets, key=lambda names: (-len(names), sorted(names))):
        models = [model for model in results.models if covered[model] >= datasets]
        in_order = [dataset for dataset in results.by_dataset if dataset in datasets]
        matrix = _score_matrix(results, models, in_order)
        if len(models) > 1 and matrix.seeds:
            yield matrix


def _score_matrix(results: Results, models: Sequence[str], datasets: Sequence[str]) -> ScoreMatrix:
    losses = {}
    seconds = {}
    seeds = {}
    for dataset in datasets:
        cells = [results.by_label[dataset, model] for model in models]
        seeds_by_cell = [set(result.values()) for result in cells]
        shared_seeds = sorted(set.intersection(*seeds_by_cell))
        if not shared_seeds:
            continue
        losses[dataset] = [_mean_loss(result, shared_seeds) for result in cells]
        seconds[dataset] = [result.trial_seconds(shared_seeds) for result in cells]
        seeds[dataset] = shared_seeds
    return ScoreMatrix(
        losses=pd.DataFrame(losses, index=models).T,
        seconds=pd.DataFrame(seconds, index=models).T,
        seeds=seeds,
    )


def _mean_loss(result: CellResult, seeds: Sequence[int]) -> float:
    scores = result.values()
    return -result.sign * float(np.mean([scores[seed] for seed in seeds]))


def best_rival(results: Results, matrix: ScoreMatrix) -> str:
    """The model with the best mean rank, other than ``results.against``."""
    mean_ranks = matrix.ranks.mean().drop(results.against, errors="ignore")
    return str(mean_ranks.idxmin())


def comparisons_with(results: Results, rival: str) -> list[Comparison]:
    """On each dataset, ``results.against`` minus the rival."""
    return [
        comparison
        for other, comparison in results.against_each.items()
        if other.cell.model == rival
    ]


@dataclass(frozen=True, kw_only=True)
class RankTest:
    """Friedman's test of the mean ranks, with Nemenyi's after it (Demšar 2006)."""

    p: float
    critical_difference: float  # the least gap in mean rank that is significant


def rank_test(matrix: ScoreMatrix) -> RankTest | None:
    """Test whether the mean ranks differ. It gives None with too few datasets or models."""
    dataset_count, model_count = matrix.losses.shape
    if min(dataset_count, model_count) < _FEWEST_TO_TEST:
        return None
    from scipy.stats import friedmanchisquare, studentized_range  # slow to import

    p = 1.0  # if all models tie on every dataset, where Friedman's statistic is 0 / 0
    if matrix.losses.nunique(axis="columns").max() > 1:
        p = friedmanchisquare(*matrix.losses.to_numpy().T).pvalue
    standard_error = np.sqrt(model_count * (model_count + 1) / (12 * dataset_count))
    quantile = studentized_range.ppf(1 - SIGNIFICANCE, model_count, np.inf)
    return RankTest(p=p, critical_difference=quantile * standard_error)
