"""A greedy blend of models (Caruana et al. 2004), from their records. Nothing is trained."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ... import metrics
from ...losses import USUAL, Loss
from ...predicted import PredictedRows
from ...rows import Rows
from ..records.specs import Cell, Setup
from ..records.store import Record, Store, with_tuning
from .cells import Arrays, CellResult, score_test_rows

NAME = "blend"
_ROUNDS = 40
_LEAST_GAIN = 1e-9  # a share of the loss, so that rounding cannot pass for an improvement
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Blend:
    """A blend of one dataset's models, scored as if it were one more model."""

    result: CellResult  # its time is that of all the models, since choosing needs them all
    weights: dict[str, float]  # each model's mean weight over the seeds, largest first
    arrays: list[Arrays]  # for each seed


def greedy_weights(rows: Rows, predictions: np.ndarray, *, loss: Loss = USUAL) -> np.ndarray:
    """Weight the models by adding, round after round, the one that most lowers the loss.

    The loss is log loss for ``predictions`` of shape (models, rows, classes), and ``loss``
    for (models, rows). Rows for which some model has no prediction are left out.
    """
    is_classification = predictions.ndim == 3
    # Each loss needs one number a row, which blends linearly: (models, rows).
    if is_classification:
        outcomes = predictions[:, np.arange(len(rows)), rows.target]  # the true class's probability
    else:
        outcomes = predictions - rows.target  # the residual
    predicted = PredictedRows.among(rows, outcomes.T)
    outcomes = predicted.predictions.T
    row_weights = predicted.weights

    model_count = len(outcomes)
    best_weights = np.full(model_count, 1 / model_count)
    if len(predicted) == 0:
        return best_weights

    times_chosen = np.zeros(model_count)
    lowest_loss = np.inf
    for size in range(1, _ROUNDS + 1):
        with_each_model = (times_chosen @ outcomes + outcomes) / size
        if is_classification:
            row_losses = -np.log(with_each_model.clip(min=_LEAST_PROBABILITY))
            losses = np.average(row_losses, axis=1, weights=row_weights)
        else:
            losses = _regression_losses(with_each_model, predicted, loss)
        times_chosen[losses.argmin()] += 1
        if losses.min() < lowest_loss * (1 - _LEAST_GAIN):
            best_weights = times_chosen / size
            lowest_loss = losses.min()
    return best_weights


def _regression_losses(residuals: np.ndarray, predicted: PredictedRows, loss: Loss) -> np.ndarray:
    """The mean loss of each candidate's residuals (candidates, rows)."""
    weights = predicted.weights
    if loss == USUAL:
        return np.average(residuals**2, axis=1, weights=weights)
    metric = metrics.of_loss(loss, "regression")
    target = predicted.rows.target
    return np.array(
        [metric.error(target, values, weights=weights) for values in target + residuals]
    )


def blended_arrays(trials: Sequence[Arrays], model_weights: np.ndarray) -> Arrays:
    """The test rows of one split, with the weighted mean of these trials' predictions."""
    predictions = np.stack([arrays["predictions"] for arrays in trials])
    blended = {
        "y_true": trials[0]["y_true"],
        "predictions": np.tensordot(model_weights, predictions, axes=1),
    }
    for name in ("test_rows", "test_weights", "test_groups", "test_times", "test_copies"):
        if name in trials[0]:
            blended[name] = trials[0][name]
    return blended


def blend_of(cells: Sequence[CellResult], names: Sequence[str], store: Store) -> Blend | None:
    """Blend the named models, or all, on the seeds that they share.

    Only models with out-of-fold predictions take part. It gives None if fewer than two do.
    """
    members = [result for result in cells if _takes_part(result, names, store)]
    if len(members) < 2:
        return None
    cell = _blend_cell(members)
    models = [member.cell.model for member in members]
    custom_metric = members[0].custom_metric

    records = []
    weights_by_seed = []
    arrays_by_seed = []
    for seed in cell.seeds:
        member_records = _records_of(members, seed)
        trials = [store.arrays(record.key) for record in member_records]
        if len(trials) < len(members) or not all("out_of_fold" in arrays for arrays in trials):
            continue
        rows = Rows(
            features=None, target=trials[0]["y_train"], weights=trials[0].get("train_weights")
        )
        model_weights = greedy_weights(
            rows,
            np.stack([arrays["out_of_fold"] for arrays in trials]),
            loss=members[0].ranking_metric.loss,
        )
        blended = blended_arrays(trials, model_weights)
        record = _blend_record(
            cell,
            member_records,
            scores=score_test_rows(blended, custom_metric),
            model_weights=dict(zip(models, model_weights.tolist(), strict=True)),
        )
        records.append(record)
        weights_by_seed.append(model_weights)
        arrays_by_seed.append(blended)
    if not records:
        return None

    mean_weights = np.mean(weights_by_seed, axis=0).tolist()
    largest_first = sorted(zip(mean_weights, models, strict=True), reverse=True)
    reader = None
    if members[0].read_test_rows is not None:
        keys = [record.key for record in records]
        reader = dict(zip(keys, arrays_by_seed, strict=True)).__getitem__
    return Blend(
        result=CellResult(
            cell, members[0].metric, records, {}, custom_metric=custom_metric, read_test_rows=reader
        ),
        weights={model: weight for weight, model in largest_first},
        arrays=arrays_by_seed,
    )


def _takes_part(result: CellResult, names: Sequence[str], store: Store) -> bool:
    is_named = result.cell.model in names or result.cell.bare_model in names
    if names and not is_named:
        return False
    if not result.records:
        return False
    return "out_of_fold" in store.arrays(result.records[0].key)


def _records_of(members: Sequence[CellResult], seed: int) -> list[Record]:
    records = []
    for member in members:
        records += [record for record in member.records if record.seed == seed]
    return records


def _blend_cell(members: Sequence[CellResult]) -> Cell:
    member_ids = " ".join(member.cell.id for member in members)
    digest = hashlib.sha256(member_ids.encode()).hexdigest()[:16]
    models = [member.cell.model for member in members]
    return members[0].cell.model_copy(
        update={
            "model": NAME,
            "id": f"{digest}-{NAME}",
            "setup": Setup(estimator={"of": models}, protocol="bagged"),
            "swept": {},
            "published": None,
            "ours": False,
        }
    )


def _summed_times(member_records: Sequence[Record]) -> dict[str, float]:
    """Add up the members' times. A fit that was a part of the tuning counts only as tuning."""
    sums: dict[str, float] = defaultdict(float)
    for record in member_records:
        tuning_seconds = record.times.get("tuning_seconds", 0.0)
        protocol = record.cell.setup.protocol
        for name, seconds in record.times.items():
            if name in ("fit_seconds", "cpu_seconds"):
                total = with_tuning(seconds, tuning_seconds=tuning_seconds, protocol=protocol)
                sums[name] += total - tuning_seconds
            else:
                sums[name] += seconds
    return dict(sums)


def _blend_record(
    cell: Cell,
    member_records: Sequence[Record],
    *,
    scores: dict[str, float],
    model_weights: dict[str, float],
) -> Record:
    """A record for one seed of the blend. It lives in memory only."""
    first = member_records[0]
    return first.model_copy(
        update={
            "key": f"{cell.id}-{first.seed}",
            "cell": cell,
            "metrics": scores,
            "times": _summed_times(member_records),
            "params": model_weights,
            "history": [],
            "diagnostics": {},
            "tuning": None,
            "warnings": [],
            "timed_out": False,
        }
    )
