"""Curves and counts from test predictions, pooled over a cell's trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

from ...metrics import Predictions
from .cells import Arrays, joined, joined_if_stored

_MOST_POINTS = 300  # of a curve
_MOST_BINS = 10  # of a calibration curve
_ROWS_PER_BIN = 20

Curve = tuple[np.ndarray, np.ndarray]  # the x and the y of its points


def pooled(trials: Sequence[Arrays]) -> Predictions:
    """Join the test predictions of these trials. Rows of weight 0 are left out."""
    target = joined(trials, "y_true")
    values = joined(trials, "predictions")
    weights = joined_if_stored(trials, "test_weights")
    if weights is None:
        return Predictions(target=target, values=values)
    counts = weights > 0
    return Predictions(target=target[counts], values=values[counts], weights=weights[counts])


@dataclass(frozen=True)
class _Events:
    """Outcomes that happened or did not, each with the probability that it was given."""

    happened: np.ndarray
    probabilities: np.ndarray
    weights: np.ndarray | None


def _class_events(predictions: Predictions) -> _Events:
    """Of two classes, whether each row has the positive one. Of more, whether it has each."""
    if predictions.is_binary:
        positive = predictions.positive
        is_positive = predictions.target == positive
        return _Events(is_positive, predictions.values[:, positive], predictions.weights)
    class_count = predictions.values.shape[1]
    one_hot = predictions.target[:, None] == np.arange(class_count)
    weights = predictions.weights
    if weights is not None:
        weights = np.repeat(weights, class_count)
    return _Events(one_hot.ravel(), predictions.values.ravel(), weights)


def base_rate(predictions: Predictions) -> float:
    """The precision of a model that guesses."""
    events = _class_events(predictions)
    return float(np.average(events.happened, weights=events.weights))


def roc(predictions: Predictions) -> Curve:
    events = _class_events(predictions)
    false_positive_rate, true_positive_rate, _ = roc_curve(
        events.happened, events.probabilities, sample_weight=events.weights
    )
    return _thinned(false_positive_rate, true_positive_rate)


def precision_recall(predictions: Predictions) -> Curve:
    events = _class_events(predictions)
    precision, recall, _ = precision_recall_curve(
        events.happened, events.probabilities, sample_weight=events.weights
    )
    return _thinned(recall, precision)


def _thinned(x: np.ndarray, y: np.ndarray) -> Curve:
    evenly_spaced = np.linspace(0, len(x) - 1, _MOST_POINTS).round().astype(int)
    positions = np.unique(evenly_spaced)
    return x[positions], y[positions]


def calibration(predictions: Predictions) -> Curve:
    """In bins of equal weight, the mean probability and how often it came true.

    The probability is the positive class's or, of more than two classes, the likeliest one's.
    """
    if predictions.is_binary:
        events = _class_events(predictions)
    else:
        is_right = predictions.values.argmax(axis=1) == predictions.target
        events = _Events(is_right, predictions.values.max(axis=1), predictions.weights)

    bins = np.searchsorted(_inner_bin_edges(events), events.probabilities)
    _, bins = np.unique(bins, return_inverse=True)  # ties can leave a bin empty
    weights = events.weights
    if weights is None:
        weights = np.ones(len(bins))
    bin_weights = np.bincount(bins, weights=weights)
    predicted = np.bincount(bins, weights=weights * events.probabilities) / bin_weights
    observed = np.bincount(bins, weights=weights * events.happened) / bin_weights
    return predicted, observed


def _inner_bin_edges(events: _Events) -> np.ndarray:
    bin_count = min(_MOST_BINS, len(events.probabilities) // _ROWS_PER_BIN + 1)
    shares = np.linspace(0, 1, bin_count + 1)[1:-1]
    if events.weights is None:
        return np.quantile(events.probabilities, shares)
    order = np.argsort(events.probabilities, kind="stable")
    share_so_far = np.cumsum(events.weights[order]) / events.weights.sum()
    # Rounded, so that the unit of the weights cannot move a row across an edge.
    positions = np.searchsorted(share_so_far.round(9), shares.round(9))
    return events.probabilities[order[positions]]


def confusion(predictions: Predictions) -> np.ndarray:
    """For each true class, the share of its rows that is predicted as each class."""
    return confusion_matrix(
        predictions.target,
        predictions.decisions,
        labels=np.arange(predictions.values.shape[1]),
        sample_weight=predictions.weights,
        normalize="true",
    )
