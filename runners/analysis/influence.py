"""How much each part of the test rows moves a score. A score's variance is the sum of the squares.

A row's influence is the change in the score as its weight grows: the derivative with respect to
the logarithm of the weight. For a mean loss, that is its share of the weight times its loss's
distance from the mean.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...metrics import METRICS, Metric, Predictions
from ..data.specs import SplitSpec

Arrays = dict[str, np.ndarray]  # a trial's targets, predictions and any weights, by name
TEST_ARRAYS = (
    "y_true",
    "predictions",
    "test_weights",
    "test_rows",
    "test_groups",
    "test_times",
    "test_copies",
)
_UNITS = {"group": "test_groups", "time": "test_times"}
_BLOCKS = 200
JACKKNIFE_BLOCKS = 20  # fewer, as each costs a call of the metric
BLOCKS_IN_A_WINDOW = 4
_LEAST_PROBABILITY = 1e-15
_LEAST_SHARE = 1e-9


@dataclass(frozen=True, kw_only=True)
class Influence:
    """One trial's test rows, in blocks that are independent of each other."""

    effects: np.ndarray  # (blocks,): on the score
    shares: np.ndarray  # (blocks,): of the test rows' weight
    units: int  # the number of test rows without their copies, or of groups


@dataclass(frozen=True, kw_only=True)
class _Rows(Predictions):
    weights: np.ndarray  # above 0, and they add up to 1


def influence_of(
    metric: Metric, arrays: Arrays, *, split: SplitSpec, seed: int, row_count: int
) -> Influence | None:
    """Measure a trial whose score is defined. It gives None if the record lacks what that needs."""
    if _UNITS.get(split.kind, "test_rows") not in arrays:
        return None
    formula = _FORMULAS.get(metric)
    block_count = _BLOCKS if formula else JACKKNIFE_BLOCKS
    units = len(arrays["y_true"])
    # A row or a group has the same block in every trial.
    if split.kind == "time":
        window_count = split.folds or 1
        block_count = window_count * BLOCKS_IN_A_WINDOW
        blocks = (seed % window_count) * BLOCKS_IN_A_WINDOW + _stretches(arrays["test_times"])
    elif split.kind == "group":
        blocks = arrays["test_groups"] % block_count
        units = len(np.unique(arrays["test_groups"]))
    else:
        originals = arrays.get("test_copies", arrays["test_rows"])  # a copy is no further evidence
        blocks = _shuffled(row_count)[originals] % block_count
        units = len(np.unique(originals))

    weights = arrays.get("test_weights", np.ones(len(blocks)))
    weights = weights / weights.sum()
    shares = np.bincount(blocks, weights=weights, minlength=block_count)
    if formula is None:
        effects = _jackknife(metric, arrays, blocks=blocks, shares=shares)
    else:
        counted = weights > 0
        rows = _Rows(
            target=arrays["y_true"][counted],
            values=arrays["predictions"][counted].astype(np.float64),
            weights=weights[counted],
        )
        effects = np.bincount(blocks[counted], weights=formula(rows), minlength=block_count)
    # A large block pulls the score towards itself, which hides that share of its own variance.
    effects = effects / np.sqrt((1 - shares).clip(min=_LEAST_SHARE))
    return Influence(effects=effects, shares=shares, units=units)


@lru_cache(maxsize=4)
def _shuffled(count: int) -> np.ndarray:
    return np.random.RandomState(0).permutation(count)


def _stretches(times: np.ndarray) -> np.ndarray:
    """Cut a backtest's window into stretches of time. A moment's rows stay together."""
    earlier_rows = np.searchsorted(np.sort(times), times)
    return earlier_rows * BLOCKS_IN_A_WINDOW // len(times)


def _jackknife(
    metric: Metric, arrays: Arrays, *, blocks: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Score the rows without each block in turn. This serves any metric."""

    def score(is_kept: np.ndarray) -> float:
        weights = None
        if "test_weights" in arrays:
            weights = arrays["test_weights"][is_kept]
        target = arrays["y_true"][is_kept]
        return metric.score(target, arrays["predictions"][is_kept], weights=weights)

    whole = score(np.ones(len(blocks), dtype=bool))
    effects = np.zeros(len(shares))
    with warnings.catch_warnings(action="ignore"):  # without some block, it may be undefined
        for block in np.flatnonzero(shares):
            effects[block] = (whole - score(blocks != block)) * (1 - shares[block])
    return np.nan_to_num(effects)


# The formulas give each row's influence.


def _of_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights * (values - weights @ values)


def _accuracy(rows: _Rows) -> np.ndarray:
    return _of_mean(rows.decisions == rows.target, rows.weights)


def _balanced_accuracy(rows: _Rows) -> np.ndarray:
    is_right = rows.decisions == rows.target
    _, classes = np.unique(rows.target, return_inverse=True)
    shares = rows.weights / np.bincount(classes, weights=rows.weights)[classes]
    recalls = np.bincount(classes, weights=shares * is_right)
    return shares * (is_right - recalls[classes]) / len(recalls)


def _log_loss(rows: _Rows) -> np.ndarray:
    of_true_class = rows.values[np.arange(len(rows.target)), rows.target]
    return _of_mean(-np.log(of_true_class.clip(min=_LEAST_PROBABILITY)), rows.weights)


def _brier(rows: _Rows) -> np.ndarray:
    one_hot = np.eye(rows.values.shape[1])[rows.target]
    squares = np.square(rows.values - one_hot).sum(axis=1)
    if rows.is_binary:
        squares /= 2
    return _of_mean(squares, rows.weights)


def _mae(rows: _Rows) -> np.ndarray:
    return _of_mean(np.abs(rows.values - rows.target), rows.weights)


def _rmse(rows: _Rows) -> np.ndarray:
    squares = np.square(rows.values - rows.target)
    rmse = np.sqrt(rows.weights @ squares)
    if rmse == 0:
        return squares
    return _of_mean(squares, rows.weights) / (2 * rmse)


def _r2(rows: _Rows) -> np.ndarray:
    squares = np.square(rows.values - rows.target)
    deviations = np.square(rows.target - rows.weights @ rows.target)
    variance = rows.weights @ deviations
    unexplained = rows.weights @ squares / variance
    return rows.weights * (unexplained * deviations - squares) / variance


@dataclass(frozen=True)
class _Levels:
    """The distinct probabilities of one class, in rising order, with the weight at each."""

    of_row: np.ndarray
    positive: np.ndarray
    negative: np.ndarray


def _roc_auc(rows: _Rows) -> np.ndarray:
    return _over_classes(_roc_auc_of_class, rows, binary_class=1)


def _average_precision(rows: _Rows) -> np.ndarray:
    return _over_classes(_average_precision_of_class, rows, binary_class=rows.positive)


def _over_classes(
    area: Callable[[_Levels, np.ndarray], np.ndarray], rows: _Rows, *, binary_class: int
) -> np.ndarray:
    classes = [binary_class]
    if not rows.is_binary:
        classes = np.unique(rows.target).tolist()
    total = np.zeros(len(rows.target))
    for position in classes:
        is_positive = rows.target == position
        _, level_of_row = np.unique(rows.values[:, position], return_inverse=True)
        levels = _Levels(
            of_row=level_of_row,
            positive=np.bincount(level_of_row, weights=rows.weights * is_positive),
            negative=np.bincount(level_of_row, weights=rows.weights * ~is_positive),
        )
        total += area(levels, is_positive)
    return rows.weights * total / len(classes)


def _roc_auc_of_class(levels: _Levels, is_positive: np.ndarray) -> np.ndarray:
    """Each row counts by the share of the other class that it is rightly ordered against."""
    positives = levels.positive.sum()
    negatives = levels.negative.sum()
    negatives_below = (levels.negative.cumsum() - levels.negative / 2) / negatives
    positives_above = 1 - (levels.positive.cumsum() - levels.positive / 2) / positives
    area = levels.positive @ negatives_below / positives
    if_positive = (negatives_below - area) / positives
    if_negative = (positives_above - area) / negatives
    return np.where(is_positive, if_positive[levels.of_row], if_negative[levels.of_row])


def _average_precision_of_class(levels: _Levels, is_positive: np.ndarray) -> np.ndarray:
    """A row moves the precision at its level and all below. A positive also adds its own term."""
    positives = levels.positive.sum()
    flagged = (levels.positive + levels.negative)[::-1].cumsum()[::-1]
    precision = levels.positive[::-1].cumsum()[::-1] / flagged
    area = levels.positive @ precision / positives
    if_negative = -(levels.positive * precision / flagged).cumsum()
    if_positive = precision - area + (levels.positive * (1 - precision) / flagged).cumsum()
    return np.where(is_positive, if_positive[levels.of_row], if_negative[levels.of_row]) / positives


_FORMULAS_BY_NAME = {
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "roc_auc": _roc_auc,
    "log_loss": _log_loss,
    "average_precision": _average_precision,
    "brier": _brier,
    "rmse": _rmse,
    "mae": _mae,
    "r2": _r2,
}
_FORMULAS: dict[Metric, Callable[[_Rows], np.ndarray]] = {
    metric: _FORMULAS_BY_NAME[metric.name] for metric in METRICS if metric.name in _FORMULAS_BY_NAME
}
