"""Choose a model or a blend to keep, and score that choice on rows that had no say in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...deploy.expectation import ENOUGH_ROWS
from ...metrics import Metric
from ...rows import Rows
from ..data.dataset import Dataset
from ..data.splits import split_of
from .blends import blended_arrays, greedy_weights
from .cells import Arrays, CellResult, joined, joined_if_stored, score_test_rows
from .results import Results


@dataclass(frozen=True)
class Choice:
    """The chosen models, and the scores to expect of them on new rows."""

    weights: dict[CellResult, float]  # largest first
    # A row for each split: the test scores of what its training rows alone would choose.
    scores: pd.DataFrame
    # Each model's test prediction for each of the table's rows; NaN if it was never a test row.
    tested: dict[CellResult, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class _HeldOut:
    """Every candidate's predictions for rows that it was not trained on."""

    rows: np.ndarray  # their positions in the table
    target: np.ndarray
    weights: np.ndarray | None
    predictions: np.ndarray  # (models, rows) or (models, rows, classes)

    def usable_among(self, allowed_rows: np.ndarray) -> "_HeldOut":
        """Keep the allowed rows that have some weight, and a prediction from every model."""
        by_model_and_row = self.predictions.reshape(len(self.predictions), len(self.rows), -1)
        has_gap = np.isnan(by_model_and_row).any(axis=(0, 2))
        is_usable = np.isin(self.rows, allowed_rows) & ~has_gap
        weights = self.weights
        if weights is not None:
            is_usable &= weights > 0
            weights = weights[is_usable]
        return _HeldOut(
            rows=self.rows[is_usable],
            target=self.target[is_usable],
            weights=weights,
            predictions=self.predictions[:, is_usable],
        )


@dataclass(frozen=True, kw_only=True)
class _Field:
    """All of the candidates that were tested on some splits, with their trials on those alone."""

    seeds: list[int]
    candidates: list[CellResult]
    trials: list[list[Arrays]]  # by model, then by split

    @property
    def tested_row_count(self) -> int:
        return len(joined(self.trials[0], "test_rows"))

    def winner(self, row_count: int) -> CellResult:
        held_out = _held_out(self.trials).usable_among(np.arange(row_count))
        weights = _model_weights(held_out, self.candidates[0].ranking_metric, blend=False)
        assert weights is not None
        return self.candidates[weights.argmax()]


def _fields(trials: dict[CellResult, list[Arrays]]) -> list[_Field]:
    """One for each set of splits that a candidate has. That with the most test rows is first."""
    by_seed = {}
    for candidate, arrays in trials.items():
        seeds = [record.seed for record in candidate.records]
        by_seed[candidate] = dict(zip(seeds, arrays, strict=True))

    fields: list[_Field] = []
    for leader in trials:
        seeds = list(by_seed[leader])
        if any(field.seeds == seeds and leader in field.candidates for field in fields):
            continue
        candidates = [
            candidate
            for candidate in trials
            if candidate.cell.split == leader.cell.split and set(seeds) <= set(by_seed[candidate])
        ]
        shared = [[by_seed[candidate][seed] for seed in seeds] for candidate in candidates]
        fields.append(_Field(seeds=seeds, candidates=candidates, trials=shared))
    return sorted(fields, key=lambda field: -field.tested_row_count)


def _deciding_field(
    trials: dict[CellResult, list[Arrays]], dataset: Dataset, *, blend: bool
) -> _Field:
    """The field that the best of all candidates has won; for a blend, the largest that it is in.

    Scores on different splits do not compare. So the winner on the most test rows stands, unless
    a candidate that it has not met there beats it on the splits, or else the rows, that they share.
    """
    fields = _fields(trials)
    deciding, *smaller_fields = fields
    if not smaller_fields:
        return deciding
    best = deciding.winner(len(dataset.y))
    judged = set(deciding.candidates)
    for field in smaller_fields:
        challenger = field.winner(len(dataset.y))
        is_new = challenger not in judged
        if is_new and (best in field.candidates or _beats(challenger, best, trials, dataset)):
            best = challenger
            deciding = field
        judged.update(field.candidates)
    if blend:
        with_best = [field for field in fields if best in field.candidates]
        return max(with_best, key=lambda field: len(field.candidates))
    return deciding


def _beats(
    challenger: CellResult,
    best: CellResult,
    trials: dict[CellResult, list[Arrays]],
    dataset: Dataset,
) -> bool:
    """Whether it does better on the rows that both were tested on, though in different splits."""
    all_rows = np.arange(len(dataset.y))
    predictions = [_test_predictions(trials[model], len(all_rows)) for model in (best, challenger)]
    tested = _HeldOut(
        rows=all_rows, target=dataset.y, weights=dataset.weights, predictions=np.stack(predictions)
    )
    weights = _model_weights(tested.usable_among(all_rows), best.ranking_metric, blend=False)
    return weights is not None and weights[1] > 0


def choose(
    results: Results, candidates: Sequence[CellResult], dataset: Dataset, *, blend: bool
) -> Choice:
    """Choose the best of the candidates, or a blend of them. They may have different splits.

    The final choice draws on all rows. To score it fairly, it is made again for each split from
    that split's training rows alone, and scored on its test rows.
    """
    all_trials = {candidate: results.arrays(candidate) for candidate in candidates}
    field = _deciding_field(all_trials, dataset, blend=blend)
    candidates = field.candidates
    trials = field.trials
    first = candidates[0]
    row_count = len(dataset.y)

    scores = []
    for split, seed in enumerate(field.seeds):
        train_rows, _ = split_of(dataset, first.cell.split, seed)
        held_out = _held_out(trials, split).usable_among(train_rows)
        split_weights = _model_weights(held_out, first.ranking_metric, blend=blend)
        if split_weights is None:
            continue
        chosen = blended_arrays([model[split] for model in trials], split_weights)
        scores.append(score_test_rows(chosen, first.custom_metric))

    held_out = _held_out(trials).usable_among(np.arange(row_count))
    final_weights = _model_weights(held_out, first.ranking_metric, blend=blend)
    assert final_weights is not None

    weights = {}
    tested = {}
    for position in np.argsort(-final_weights, kind="stable"):
        if final_weights[position] > 0:
            weights[candidates[position]] = float(final_weights[position])
            tested[candidates[position]] = _test_predictions(trials[position], row_count)
    return Choice(weights=weights, scores=pd.DataFrame(scores), tested=tested)


def _held_out(trials: Sequence[Sequence[Arrays]], split: int | None = None) -> _HeldOut:
    """The predictions to choose by, for one split or for the whole table.

    Bags have out-of-fold predictions for each split's training rows. Single fits have none, so
    the test predictions of all splits stand in; the caller then drops the split's own test rows.
    They do so on a small table too.
    """
    are_bags = all(_has_out_of_fold(model) for model in trials)
    if not are_bags or _is_small_and_mostly_tested(trials[0]):
        return _HeldOut(
            rows=joined(trials[0], "test_rows"),
            target=joined(trials[0], "y_true"),
            weights=joined_if_stored(trials[0], "test_weights"),
            predictions=np.stack([joined(model, "predictions") for model in trials]),
        )
    if split is not None:
        trials = [[model[split]] for model in trials]
    return _HeldOut(
        rows=joined(trials[0], "train_rows"),
        target=joined(trials[0], "y_train"),
        weights=joined_if_stored(trials[0], "train_weights"),
        predictions=np.stack([joined(model, "out_of_fold") for model in trials]),
    )


def _has_out_of_fold(trials: Sequence[Arrays]) -> bool:
    return all("out_of_fold" in arrays for arrays in trials)


def _is_small_and_mostly_tested(trials: Sequence[Arrays]) -> bool:
    """Whether to choose by the test predictions, although there are out-of-fold ones.

    On few rows, out-of-fold predictions favour the models that made choices on them.
    """
    tested_rows = np.unique(joined(trials, "test_rows"))
    all_rows = np.union1d(tested_rows, joined(trials, "train_rows"))
    is_small = len(all_rows) < ENOUGH_ROWS
    return is_small and len(trials) > 1 and len(tested_rows) >= len(all_rows) / 2


def _model_weights(held_out: _HeldOut, metric: Metric, *, blend: bool) -> np.ndarray | None:
    """Each candidate's share of the choice, or None if there are no rows to choose by."""
    model_count = len(held_out.predictions)
    if model_count == 1:
        return np.ones(1)
    if len(held_out.rows) == 0:
        return None
    if blend:
        rows = Rows(features=None, target=held_out.target, weights=held_out.weights)
        return greedy_weights(rows, held_out.predictions, loss=metric.loss)
    errors = [
        metric.error(held_out.target, predictions, weights=held_out.weights)
        for predictions in held_out.predictions
    ]
    model_weights = np.zeros(model_count)
    model_weights[np.argmin(errors)] = 1
    return model_weights


def _test_predictions(trials: Sequence[Arrays], row_count: int) -> np.ndarray:
    shape_of_a_row = trials[0]["predictions"].shape[1:]
    predictions = np.full((row_count, *shape_of_a_row), np.nan)
    for arrays in trials:
        predictions[arrays["test_rows"]] = arrays["predictions"]
    return predictions
