"""What a fitted model relies on in a table: permutation importance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..errors import InputError
from ..table.schema import as_frame
from .plotting import BLUE, literal, new_axes

_MOST_SHOWN = 30


def permutation_importance(
    model: Any, X: Any, y: Any, repeats: int = 3, random_state: int = 0
) -> pd.DataFrame:
    """The rise in log loss or RMSE when a column is shuffled, largest first. Use unseen rows."""
    frame, y = as_frame(X), np.asarray(y)
    if not model.schema_.by_name or not isinstance(X, pd.DataFrame):
        frame = frame.set_axis(list(model.schema_.kinds), axis=1)
    if hasattr(model, "classes_"):
        labels = pd.Index(model.classes_).get_indexer(y)
        if (labels < 0).any():
            raise InputError(f"The model has no class {y[labels < 0][0]!r}. Leave those rows out.")

    def loss(table: pd.DataFrame) -> float:
        if not hasattr(model, "classes_"):
            return float(np.sqrt(np.mean((model.predict(table) - y) ** 2)))
        return float(
            -np.log(model.predict_proba(table)[np.arange(len(y)), labels].clip(1e-15)).mean()
        )

    generator, unshuffled = np.random.default_rng(random_state), loss(frame)
    rises: dict[str, list[float]] = {name: [] for name in model.schema_.kinds}
    for name in list(rises) * repeats:
        shuffled = frame.copy(deep=False)
        shuffled[name] = frame[name].array.take(generator.permutation(len(frame)))
        rises[name].append(loss(shuffled) - unshuffled)
    table = pd.DataFrame(rises)
    result = pd.DataFrame({"importance": table.mean(), "std": table.std()})
    return result.sort_values("importance", ascending=False)


def plot_importance(importance: pd.DataFrame) -> Figure:
    shown = importance.head(_MOST_SHOWN)[::-1]
    axes = new_axes("Permutation importance", 1.4 + 0.24 * len(shown))
    axes.barh(range(len(shown)), shown["importance"], xerr=shown["std"].fillna(0), color=BLUE)
    axes.set_yticks(range(len(shown)), [literal(name, 32) for name in shown.index])
    axes.set_xlabel("rise in loss when the column is shuffled")
    return axes.figure
