"""Choose a model or a blend to keep, and score that choice on rows that had no say in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ... import metrics
from ...metrics import score_all
from ..data.dataset import Dataset
from ..data.splits import split_of
from .blends import greedy_weights
from .cells import CellResult
from .results import Results

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Choice:
    weights: dict[CellResult, float]  # largest first
    scores: pd.DataFrame  # a row for each split: of what its training rows alone would choose
    tested: dict[CellResult, np.ndarray]  # each of the table's rows as a test row; NaN if never


def _evidence(
    trials: Sequence[Sequence[Arrays]], own: int | None, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each model's out-of-fold predictions, and their targets. ``trials`` is models by splits.

    For the split at ``own`` they are of its training rows alone. Bags have them in their records;
    for single fits, they are the other splits' predictions for those rows.
    """
    splits = range(len(trials[0]))
    if all("out_of_fold" in arrays for model in trials for arrays in model):
        used = [split for split in splits if own in (None, split)]
        rows, answers, truth = "train_rows", "out_of_fold", "y_train"
    else:
        used, rows, answers, truth = list(splits), "test_rows", "predictions", "y_true"
    kept = np.concatenate([np.isin(trials[0][split][rows], allowed) for split in used])
    y = np.concatenate([trials[0][split][truth] for split in used])
    found = np.stack([np.concatenate([model[s][answers] for s in used]) for model in trials])
    kept &= ~np.isnan(found.reshape(len(trials), len(y), -1)).any((0, 2))
    return found[:, kept], y[kept]


def choose(
    results: Results, candidates: Sequence[CellResult], dataset: Dataset, blend: bool
) -> Choice:
    """``candidates`` have finished all of their trials."""
    trials, first = list(map(results.arrays, candidates)), candidates[0]

    def weights(own: int | None, allowed: np.ndarray) -> np.ndarray | None:
        if len(candidates) == 1:
            return np.ones(1)
        answers, y = _evidence(trials, own, allowed)
        if not len(y):
            return None
        if blend:
            return greedy_weights(answers, y)
        best = np.argmin([metrics.get(first.metric).error(y, model) for model in answers])
        return np.eye(len(answers))[best]

    scores = []
    for place, record in enumerate(first.records):
        train = split_of(dataset, first.cell.split, record.seed)[0]
        if (own := weights(place, train)) is not None:
            answers = np.tensordot(own, np.stack([m[place]["predictions"] for m in trials]), 1)
            scores.append(score_all(trials[0][place]["y_true"], answers))
    final = weights(None, np.arange(len(dataset.y)))
    assert final is not None
    order = [place for place in np.argsort(-final, kind="stable") if final[place]]
    return Choice(
        {candidates[place]: float(final[place]) for place in order},
        pd.DataFrame(scores),
        {candidates[place]: _by_row(trials[place], len(dataset.y)) for place in order},
    )


def _by_row(trials: Sequence[Arrays], size: int) -> np.ndarray:
    found = np.full((size, *trials[0]["predictions"].shape[1:]), np.nan)
    for arrays in trials:
        found[arrays["test_rows"]] = arrays["predictions"]
    return found
