"""Score a predictor's predictions, and resample the rows to put an interval on each score."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...metrics import Metric, Predictions
from .statistics import LOWER_QUANTILE, UPPER_QUANTILE

_MOST_RESAMPLED_ROWS = 5_000
_FEWEST_RESAMPLED_GROUPS = 30


@dataclass(frozen=True)
class ScoredRows:
    """Predictions, with their groups and the (rows, 2) ends of their intervals, if any."""

    predictions: Predictions
    intervals: np.ndarray | None = None
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.predictions.target)

    @property
    def units(self) -> int:
        """The number of independent draws: the groups, or else the rows."""
        if self.groups is None:
            return len(self)
        return len(np.unique(self.groups))

    def losses(self) -> np.ndarray:
        """Each row's squared error, or its Brier score."""
        predictions = self.predictions
        if predictions.values.ndim == 1:
            return np.square(predictions.values - predictions.target)
        is_true_class = predictions.target[:, None] == np.arange(predictions.values.shape[1])
        return np.square(predictions.values - is_true_class).sum(axis=1)

    def take(self, positions: np.ndarray) -> "ScoredRows":
        predictions = replace(
            self.predictions,
            target=self.predictions.target[positions],
            values=self.predictions.values[positions],
            weights=_take(self.predictions.weights, positions),
            given_decisions=_take(self.predictions.given_decisions, positions),
        )
        intervals = _take(self.intervals, positions)
        return ScoredRows(predictions, intervals=intervals, groups=_take(self.groups, positions))

    def scores(self, metrics: Collection[Metric]) -> dict[str, float]:
        """Each metric that these rows define; then precision and recall, or coverage and width."""
        predictions = self.predictions
        scores = {}
        for metric in metrics:
            score = metric.score(
                predictions.target,
                predictions.values,
                weights=predictions.weights,
                decisions=predictions.given_decisions,
                positive=predictions.given_positive,
            )
            if not math.isnan(score):
                scores[metric.name] = score + 0.0  # a perfect log loss is -0.0
        for name, score in self._further_scores().items():
            scores.setdefault(name, score)  # a metric of the same name has the last word
        return scores

    def _further_scores(self) -> dict[str, float]:
        if self.intervals is not None:
            return _coverage_and_width(self.predictions, self.intervals)
        is_classification = self.predictions.values.ndim == 2
        if is_classification and self.predictions.is_binary:
            return _precision_and_recall(self.predictions)
        return {}


def _take(values: np.ndarray | None, positions: np.ndarray) -> np.ndarray | None:
    if values is None:
        return None
    return values[positions]


def _coverage_and_width(predictions: Predictions, intervals: np.ndarray) -> dict[str, float]:
    low, high = intervals.T
    is_covered = (low <= predictions.target) & (predictions.target <= high)
    return {
        "coverage": np.average(is_covered, weights=predictions.weights),
        "width": np.average(high - low, weights=predictions.weights),
    }


def _precision_and_recall(predictions: Predictions) -> dict[str, float]:
    is_flagged = predictions.decisions == predictions.positive
    is_positive = predictions.target == predictions.positive
    scores = {}
    if is_flagged.any():
        weights = _take(predictions.weights, is_flagged)
        scores["precision"] = np.average(is_positive[is_flagged], weights=weights)
    if is_positive.any():
        weights = _take(predictions.weights, is_positive)
        scores["recall"] = np.average(is_flagged[is_positive], weights=weights)
    return scores


def scores_with_intervals(
    rows: ScoredRows, metrics: Collection[Metric], *, resamples: int
) -> pd.DataFrame:
    """A row for each score: its ``score``, and the ``low`` and ``high`` of a 95% interval.

    The intervals are bootstrap percentiles.
    """
    scores = pd.Series(rows.scores(metrics), dtype=float)
    resampled = deviations(rows, metrics, resamples=resamples)
    if rows.units == 1:  # every resample is the same
        resampled *= np.nan
    table = pd.DataFrame(
        {
            "score": scores,
            "low": scores + resampled.quantile(LOWER_QUANTILE),
            "high": scores + resampled.quantile(UPPER_QUANTILE),
        }
    )
    return table.loc[scores.index]


def deviations(rows: ScoredRows, metrics: Collection[Metric], *, resamples: int) -> pd.DataFrame:
    """How far each score of each resample is from that of the rows. Every call draws alike.

    Each group, or without groups each row, is as likely to be drawn as any other, and keeps its
    weight. Of many rows each resample takes only some, and the spread is scaled to match.
    """
    units = rows.units
    size = math.ceil(units * _MOST_RESAMPLED_ROWS / len(rows))
    size = min(units, max(size, _FEWEST_RESAMPLED_GROUPS))
    draws = _draws(rows, size=size, resamples=resamples)
    resampled = pd.DataFrame([rows.take(draw).scores(metrics) for draw in draws])
    return (resampled - pd.Series(rows.scores(metrics), dtype=float)) * np.sqrt(size / units)


def _draws(rows: ScoredRows, *, size: int, resamples: int) -> Iterator[np.ndarray]:
    """The positions of each resample's rows."""
    draws = np.random.RandomState(0).choice(rows.units, size=(resamples, size))
    if rows.groups is None:
        yield from draws
        return
    members = list(pd.Series(rows.groups).groupby(rows.groups).indices.values())
    for draw in draws:
        yield np.concatenate([members[group] for group in draw])
