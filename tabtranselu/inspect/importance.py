"""Which columns a fitted model relies on: permutation importance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from .. import metrics
from ..parameters import check, whole
from ..rows import Rows
from ..table.reading import Reading
from ..table.target import as_numbers, check_targets, check_weights, codes_among
from .plotting import BLUE, literal, new_axes

_MOST_SHOWN = 30


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    repeats: int = 3,
    *,
    sample_weight: Any = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """Measure how far the model's loss rises when each column is shuffled.

    That is the log loss or the RMSE, unless the model was trained on another loss.

    The result has a row for each column, the most important first, with the rise's mean as
    ``importance`` and its standard deviation as ``std``.

    Parameters
    ----------
    model : a fitted estimator of ours, or a Predictor
        The model to examine.
    X, y
        Rows that the model was not trained on, and their classes or numbers.
    repeats : int
        How many times each column is shuffled.
    sample_weight
        Each row's weight in the loss.
    random_state : int
        The seed of the shuffles.

    Examples
    --------
    >>> permutation_importance(model, X, y).index[0].startswith("petal")
    True
    """
    check({"repeats": repeats}, {"repeats": whole(1)})
    metric = getattr(model, "loss_metric", None)
    if metric is None:  # a rival's estimator
        metric = metrics.usual_loss(metrics.task_of(model))
    if hasattr(model, "model"):  # a Predictor
        classes = model.classes
        model = model.model
    else:
        check_is_fitted(model)
        classes = getattr(model, "classes_", None)
    reading = Reading()
    values = model.schema_.read(X, reading)
    reading.warn()

    target = check_targets(y, len(values))
    if classes is None:
        target = as_numbers(target)
    else:
        target = codes_among(classes, target)
    rows = Rows(features=values, target=target, weights=check_weights(sample_weight, len(values)))
    return importance_on(model, rows, metric=metric, repeats=repeats, random_state=random_state)


def importance_on(
    model: Any, rows: Rows, *, metric: metrics.Metric, repeats: int = 3, random_state: int = 0
) -> pd.DataFrame:
    """Permutation importance on rows that the model's schema has already read."""

    def loss(features: pd.DataFrame) -> float:
        return metric.score(rows.target, model.answer(features), weights=rows.weights)

    features = model.schema_.features(rows.features)
    features_of = model.schema_.groups(features)
    unshuffled_loss = loss(features)
    generator = np.random.default_rng(random_state)
    rises: dict[str, list[float]] = {column: [] for column in features_of}
    for _ in range(repeats):
        for column, names in features_of.items():
            shuffled = _reordered(features, names, generator.permutation(len(rows)))
            rises[column].append(loss(shuffled) - unshuffled_loss)

    by_repeat = pd.DataFrame(rises)
    importance = pd.DataFrame({"importance": by_repeat.mean(), "std": by_repeat.std()})
    return importance.sort_values("importance", ascending=False)


def _reordered(features: pd.DataFrame, names: list[str], order: np.ndarray) -> pd.DataFrame:
    """Reorder the named features together, as the several features of a date or a text need."""
    reordered = features.copy(deep=False)
    for name in names:
        reordered[name] = features[name].array.take(order)
    return reordered


def plot_importance(importance: pd.DataFrame) -> Figure:
    """Draw a bar for each of the 30 most important columns.

    Parameters
    ----------
    importance : DataFrame
        What ``permutation_importance`` returns.

    Examples
    --------
    >>> plot_importance(permutation_importance(model, X, y)).savefig("importance.png")
    """
    shown = importance.head(_MOST_SHOWN)[::-1]  # bars are drawn from the bottom up
    positions = range(len(shown))
    axes = new_axes("Permutation importance", height=1.4 + 0.24 * len(shown))
    axes.barh(positions, shown["importance"], xerr=shown["std"].fillna(0), color=BLUE)
    axes.set_yticks(positions, [literal(name, most=32) for name in shown.index])
    axes.set_xlabel("rise in loss when the column is shuffled")
    return axes.figure
