"""Every metric, for early stopping, tuning, comparisons and ``evaluate`` alike.

To add one, write a function of ``Predictions`` and list it in ``METRICS``.
The pinball loss is a family, with the level in its name: ``pinball_0.9``.
"""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import xlogy
from sklearn import metrics as sklearn_metrics
from sklearn.base import is_classifier

from .errors import InputError, unknown
from .losses import USUAL, Loss

KEYED = False  # an edit rescores stored predictions, and retrains only the trials that stop on it

Task = Literal["classification", "regression"]
_LEAST_PROBABILITY = 1e-15
_LEAST_RATE = 1e-15
_PINBALL_NAME = re.compile(r"pinball_(0\.[0-9]*[1-9])")
_PINBALL_EXAMPLE = "pinball_0.9"


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """What a metric is given. Rows of weight 0 have been left out.

    Attributes
    ----------
    target : ndarray
        The true numbers, or each row's position among the classes.
    values : ndarray
        The predicted numbers (rows,), or the probabilities (rows, classes).
    weights : ndarray or None
        Pass them on as ``sample_weight``.
    given_decisions, given_positive
        Read them as ``decisions`` and ``positive``, which fill in the defaults.
    """

    target: np.ndarray
    values: np.ndarray
    weights: np.ndarray | None = None
    given_decisions: np.ndarray | None = None
    given_positive: int | None = None

    @property
    def decisions(self) -> np.ndarray:
        """Each row's predicted class: by the model's threshold, or else the likeliest."""
        if self.given_decisions is None:
            return self.values.argmax(axis=1)
        return self.given_decisions

    @property
    def positive(self) -> int:
        """Of two classes, the one that is looked for: as the user named it, or else the rarer."""
        if self.given_positive is None:
            return rarer_class(self.target, self.weights)
        return self.given_positive

    @property
    def is_binary(self) -> bool:
        return self.values.shape[1] == 2


def rarer_class(target: np.ndarray, weights: np.ndarray | None = None) -> int:
    """Of the classes 0 and 1, the one with less weight. A tie goes to 1."""
    share_of_ones = np.average(target, weights=weights)
    return int(share_of_ones <= 0.5)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A way to score predictions.

    Attributes
    ----------
    name : str
        As flags, configs and records spell it.
    title : str
        As reports spell it.
    task : "classification" or "regression"
    function : callable
        It takes ``Predictions``, and gives NaN where these rows do not define the metric.
    greater_is_better : bool
    best : float
        Where greater is better, the score of perfect predictions. An error's is taken to be 0.
    has_column : bool
        False keeps it out of a report's wide tables, unless it is the chosen metric.
    on_request : bool
        True if it suits only some targets, and so is computed only where it is named.
    loss : Loss
        What a regressor should train on, to do well by this metric.
    """

    name: str
    title: str
    task: Task
    function: Callable[[Predictions], float]
    greater_is_better: bool
    best: float = 1.0
    has_column: bool = True
    on_request: bool = False
    loss: Loss = USUAL

    @property
    def sign(self) -> int:
        """Multiply a score by this, and greater is better."""
        return 1 if self.greater_is_better else -1

    def score(
        self,
        target: Any,
        values: Any,
        *,
        weights: Any = None,
        decisions: np.ndarray | None = None,
        positive: int | None = None,
    ) -> float:
        """The metric's value, or NaN. For two classes, ``values`` may be the second's column."""
        target = np.asarray(target)
        values = np.asarray(values, dtype=np.float64)
        if self.task == "regression":
            values = values.reshape(len(target))
        else:
            target = target.astype(np.int64)
            if values.ndim == 1:
                values = np.column_stack([1 - values, values])
        predictions = Predictions(
            target=target, values=values, given_decisions=decisions, given_positive=positive
        )
        if weights is not None:
            predictions = _weighted(predictions, np.asarray(weights, dtype=np.float64))
        if len(predictions.target) == 0:
            return math.nan
        return float(self.function(predictions))

    def error(self, target: Any, values: Any, *, weights: Any = None) -> float:
        """The score as a loss to stop or choose by: lower is better.

        Where these rows do not define the metric, as one class does not define ROC AUC, the
        task's usual loss stands in.
        """
        score = self.score(target, values, weights=weights)
        if math.isnan(score):
            return usual_loss(self.task).score(target, values, weights=weights)
        return self.as_error(score)

    def as_error(self, score: float) -> float:
        """A score's distance from that of perfect predictions."""
        if self.greater_is_better:
            return self.best - score
        return score


def _weighted(predictions: Predictions, weights: np.ndarray) -> Predictions:
    counted = weights > 0
    decisions = predictions.given_decisions
    if decisions is not None:
        decisions = decisions[counted]
    return replace(
        predictions,
        target=predictions.target[counted],
        values=predictions.values[counted],
        weights=weights[counted],
        given_decisions=decisions,
    )


def _accuracy(predictions: Predictions) -> float:
    is_right = predictions.decisions == predictions.target
    return float(np.average(is_right, weights=predictions.weights))


def _balanced_accuracy(predictions: Predictions) -> float:
    """The mean recall of the classes that these rows have."""
    is_right = predictions.decisions == predictions.target
    weights = predictions.weights
    if weights is None:
        weights = np.ones(len(is_right))
    class_weights = np.bincount(predictions.target, weights=weights)
    right_weights = np.bincount(predictions.target, weights=weights * is_right)
    is_present = class_weights > 0
    if is_present.sum() < 2:
        return math.nan
    return float(np.mean(right_weights[is_present] / class_weights[is_present]))


def _roc_auc(predictions: Predictions) -> float:
    return _area(sklearn_metrics.roc_auc_score, predictions, binary_class=1)


def _average_precision(predictions: Predictions) -> float:
    area = sklearn_metrics.average_precision_score
    return _area(area, predictions, binary_class=predictions.positive)


def _area(area: Callable[..., float], predictions: Predictions, *, binary_class: int) -> float:
    """The area for one of two classes; or, of more, its mean over each class against the rest."""
    classes = np.unique(predictions.target)
    if len(classes) < 2:
        return math.nan
    if predictions.is_binary:
        classes = np.array([binary_class])
    areas = []
    for position in classes:
        is_class = predictions.target == position
        probabilities = predictions.values[:, position]
        areas.append(area(is_class, probabilities, sample_weight=predictions.weights))
    return float(np.mean(areas))


def _log_loss(predictions: Predictions) -> float:
    """Unlike scikit-learn's, it clips every model's probabilities alike, whatever their dtype."""
    rows = np.arange(len(predictions.target))
    of_true_class = predictions.values[rows, predictions.target]
    losses = -np.log(of_true_class.clip(min=_LEAST_PROBABILITY))
    return np.average(losses, weights=predictions.weights)


def _brier(predictions: Predictions) -> float:
    """As scikit-learn scales it: summed over the classes, and halved if they are two."""
    one_hot = np.eye(predictions.values.shape[1])[predictions.target]
    squares = np.square(predictions.values - one_hot).sum(axis=1)
    total = np.average(squares, weights=predictions.weights)
    if predictions.is_binary:
        return total / 2
    return total


def _rmse(predictions: Predictions) -> float:
    return sklearn_metrics.root_mean_squared_error(
        predictions.target, predictions.values, sample_weight=predictions.weights
    )


def _mae(predictions: Predictions) -> float:
    return sklearn_metrics.mean_absolute_error(
        predictions.target, predictions.values, sample_weight=predictions.weights
    )


def _r2(predictions: Predictions) -> float:
    if np.ptp(predictions.target) == 0:
        return math.nan
    return sklearn_metrics.r2_score(
        predictions.target, predictions.values, sample_weight=predictions.weights
    )


def _poisson_deviance(predictions: Predictions) -> float:
    """Unlike scikit-learn's, it takes a prediction of 0 or below for a tiny rate."""
    target = predictions.target
    if target.min() < 0:
        return math.nan
    rates = predictions.values.clip(min=_LEAST_RATE)
    deviances = 2 * (xlogy(target, target / rates) + rates - target)
    return np.average(deviances, weights=predictions.weights)


@functools.cache
def pinball(level: float) -> Metric:
    """The pinball loss, which is lowest for predictions of this quantile of the target."""
    spelt_level = np.format_float_positional(level)
    return Metric(
        name=f"pinball_{spelt_level}",
        title=f"pinball loss at {spelt_level}",
        task="regression",
        function=functools.partial(_pinball, level=level),
        greater_is_better=False,
        on_request=True,
        loss=Loss.named("quantile", level),
    )


def _pinball(predictions: Predictions, *, level: float) -> float:
    shortfalls = predictions.target - predictions.values
    losses = np.maximum(level * shortfalls, (level - 1) * shortfalls)
    return np.average(losses, weights=predictions.weights)


# In the order in which reports list them.
METRICS = [
    Metric(
        name="accuracy",
        title="accuracy",
        task="classification",
        function=_accuracy,
        greater_is_better=True,
    ),
    Metric(
        name="balanced_accuracy",
        title="balanced accuracy",
        task="classification",
        function=_balanced_accuracy,
        greater_is_better=True,
    ),
    Metric(
        name="roc_auc",
        title="ROC AUC",
        task="classification",
        function=_roc_auc,
        greater_is_better=True,
    ),
    Metric(
        name="log_loss",
        title="log loss",
        task="classification",
        function=_log_loss,
        greater_is_better=False,
    ),
    Metric(
        name="average_precision",
        title="average precision",
        task="classification",
        function=_average_precision,
        greater_is_better=True,
    ),
    Metric(
        name="brier",
        title="Brier score",
        task="classification",
        function=_brier,
        greater_is_better=False,
        has_column=False,
    ),
    Metric(name="rmse", title="RMSE", task="regression", function=_rmse, greater_is_better=False),
    Metric(
        name="mae",
        title="MAE",
        task="regression",
        function=_mae,
        greater_is_better=False,
        loss=Loss.named("absolute_error"),
    ),
    Metric(name="r2", title="R²", task="regression", function=_r2, greater_is_better=True),
    Metric(
        name="poisson_deviance",
        title="Poisson deviance",
        task="regression",
        function=_poisson_deviance,
        greater_is_better=False,
        on_request=True,
        loss=Loss.named("poisson"),
    ),
]
# These order predictions as the usual loss does, so a fit that stops on one needs no telling.
SAME_AS_LOSS = ("log_loss", "rmse", "r2")


def names(task: Task | None = None) -> list[str]:
    """The names of the metrics that every result gets, for this task or for both."""
    of_task = [metric for metric in METRICS if task in (None, metric.task)]
    return [metric.name for metric in of_task if not metric.on_request]


def choices(task: Task | None = None) -> list[str]:
    """The names to offer a user. One pinball loss stands for all its levels."""
    offered = [*METRICS, get(_PINBALL_EXAMPLE)]
    return [metric.name for metric in offered if task in (None, metric.task)]


def find(name: str | None, task: Task | None = None) -> Metric | None:
    """The metric of this name, if there is one and it suits the task."""
    candidates = list(METRICS)
    as_pinball = _PINBALL_NAME.fullmatch(str(name))
    if as_pinball:
        candidates.append(pinball(float(as_pinball[1])))
    for metric in candidates:
        if metric.name == name and task in (None, metric.task):
            return metric
    return None


def get(name: str) -> Metric:
    metric = find(name)
    if metric is None:
        raise unknown("metric", name, choices())
    return metric


def task_of(estimator: Any) -> Task:
    if is_classifier(estimator):
        return "classification"
    return "regression"


def usual_loss(task: Task) -> Metric:
    if task == "classification":
        return get("log_loss")
    return get("rmse")


def of_loss(loss: Loss, task: Task) -> Metric:
    """The metric that measures what a model was trained on."""
    if loss == USUAL:
        return usual_loss(task)
    for metric in METRICS:
        if metric.loss == loss:
            return metric
    return pinball(loss.quantile)


def arena_metric(class_count: int) -> Metric:
    """The metric behind TabArena's error, for a table of so many classes (0 for regression)."""
    if class_count == 0:
        return get("rmse")
    if class_count == 2:
        return get("roc_auc")
    return get("log_loss")


def check_stop_on(name: Any, task: Task) -> None:
    if name is not None and find(str(name), task) is None:
        listed = ", ".join(choices(task))
        raise InputError(f"stop_on must be None or one of {listed}; got {name!r}.")


def score_all(
    target: np.ndarray,
    values: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    decisions: np.ndarray | None = None,
    positive: int | None = None,
    requested: str | None = None,
) -> dict[str, float]:
    """Every metric that is defined for these probabilities (rows, classes) or numbers (rows,).

    Of those that are computed only on request, it gives the ``requested`` one.
    """
    task: Task = "regression" if values.ndim == 1 else "classification"
    scores = {}
    scored_names = names(task)
    if requested not in scored_names and find(requested, task):
        scored_names.append(str(requested))
    for name in scored_names:
        score = get(name).score(
            target, values, weights=weights, decisions=decisions, positive=positive
        )
        if not math.isnan(score):
            scores[name] = score
    return scores
