"""Curves and counts from test predictions, pooled over a cell's trials."""

from dataclasses import dataclass

import numpy as np
from sklearn import metrics

_POINTS, _BINS = 300, 10
Curve = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Pooled:
    y: np.ndarray
    predictions: np.ndarray
    guesses: np.ndarray | None = None  # if not the likeliest classes
    positive: int | None = None  # if not the rarer

    @classmethod
    def of(cls, trials: list[dict[str, np.ndarray]]) -> "Pooled":
        y, predictions = (np.concatenate([t[n] for t in trials]) for n in ("y_true", "predictions"))
        return cls(y, predictions)

    @property
    def rare_class(self) -> int:
        """Of two classes, the one that curves count as positive."""
        return int(self.y.mean() <= 0.5) if self.positive is None else self.positive

    def _decisions(self) -> Curve:
        """Yes-or-no truths and their scores: of the rarer class, or of every class in turn."""
        if (classes := self.predictions.shape[1]) == 2:
            return self.y == self.rare_class, self.predictions[:, self.rare_class]
        return (self.y[:, None] == np.arange(classes)).ravel(), self.predictions.ravel()

    @property
    def base_rate(self) -> float:
        return float(self._decisions()[0].mean())

    def roc(self) -> Curve:
        return _thinned(*metrics.roc_curve(*self._decisions())[:2])

    def precision_recall(self) -> Curve:
        precision, recall, _ = metrics.precision_recall_curve(*self._decisions())
        return _thinned(recall, precision)

    def calibration(self) -> Curve:
        """In equal groups of rows: the probability given, and how often it came true."""
        truth, given = self._decisions()
        if self.predictions.shape[1] > 2:
            truth, given = self.predictions.argmax(1) == self.y, self.predictions.max(1)
        edges = np.quantile(given, np.linspace(0, 1, min(_BINS, len(given) // 20 + 1) + 1))
        groups = np.unique(np.searchsorted(edges[1:-1], given), return_inverse=True)[1]
        sizes = np.bincount(groups)
        return np.bincount(groups, given) / sizes, np.bincount(groups, truth) / sizes

    def confusion(self) -> np.ndarray:
        """For each true class, the share of its rows that is predicted as each class."""
        labels = np.arange(self.predictions.shape[1])
        guesses = self.predictions.argmax(1) if self.guesses is None else self.guesses
        return metrics.confusion_matrix(self.y, guesses, labels=labels, normalize="true")


def _thinned(x: np.ndarray, y: np.ndarray) -> Curve:
    kept = np.unique(np.linspace(0, len(x) - 1, _POINTS).round().astype(int))
    return x[kept], y[kept]
