"""Score a predictor's predictions, and resample the rows to put an interval on each score."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...metrics import Metric, Predictions
from .statistics import LOWER_QUANTILE, UPPER_QUANTILE

_MOST_RESAMPLED_ROWS = 5_000


@dataclass(frozen=True)
class ScoredRows:
    """Predictions, with the (rows, 2) ends of their prediction intervals if they have any."""

    predictions: Predictions
    intervals: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.predictions.target)

    def take(self, positions: np.ndarray) -> "ScoredRows":
        predictions = replace(
            self.predictions,
            target=self.predictions.target[positions],
            values=self.predictions.values[positions],
            weights=_take(self.predictions.weights, positions),
            given_decisions=_take(self.predictions.given_decisions, positions),
        )
        return ScoredRows(predictions, intervals=_take(self.intervals, positions))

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
                scores[metric.name] = score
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

    The intervals are bootstrap percentiles. Each row is as likely to be drawn as any other, and
    keeps its weight. Of many rows each resample takes only some, and the spread is scaled to match.
    """
    scores = pd.Series(rows.scores(metrics))
    size = min(len(rows), _MOST_RESAMPLED_ROWS)
    draws = np.random.RandomState(0).choice(len(rows), size=(resamples, size))
    resampled = pd.DataFrame([rows.take(draw).scores(metrics) for draw in draws])
    deviations = (resampled - scores) * np.sqrt(size / len(rows))
    table = pd.DataFrame(
        {
            "score": scores,
            "low": scores + deviations.quantile(LOWER_QUANTILE),
            "high": scores + deviations.quantile(UPPER_QUANTILE),
        }
    )
    return table.loc[scores.index]
