"""What a fitted model relies on in a table: permutation importance, and attention."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

from .errors import InputError
from .kernels import attention_weights
from .plotting import BLUE, literal, new_axes
from .schema import as_frame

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


def attention(model: Any, X: Any) -> pd.DataFrame:
    """The encoder's mean attention: how much each row's feature reads each column's feature."""
    numbers, codes = map(torch.from_numpy, model.encode(X))
    network, names = model.network_, model.encoding_.names
    layer, batch = network.self_attention, max(1, 2**20 // len(names) ** 2)
    total = torch.zeros(len(names), len(names), dtype=torch.float64)
    with torch.no_grad():
        for part in zip(numbers.split(batch), codes.long().split(batch), strict=True):
            tokens = network.tokens(*(x.expand(network.members, *x.shape) for x in part))
            total += (
                attention_weights(layer.heads, layer.query_key_value(tokens)).mean((0, 2)).sum(0)
            )
    return pd.DataFrame(total.numpy() / len(codes), index=names, columns=names)


def plot_importance(importance: pd.DataFrame) -> Figure:
    shown = importance.head(_MOST_SHOWN)[::-1]
    axes = new_axes("Permutation importance", 1.4 + 0.24 * len(shown))
    axes.barh(range(len(shown)), shown["importance"], xerr=shown["std"].fillna(0), color=BLUE)
    axes.set_yticks(range(len(shown)), [literal(name, 32) for name in shown.index])
    axes.set_xlabel("rise in loss when the column is shuffled")
    return axes.figure


def plot_attention(weights: pd.DataFrame) -> Figure:
    names = weights.mean().nlargest(_MOST_SHOWN).index
    axes = new_axes("Mean attention in the encoder", 6.5, 7.5)
    axes.figure.colorbar(axes.imshow(weights.loc[names, names], cmap="Blues", vmin=0), shrink=0.7)
    labels = [literal(name, 24) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=90)
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel="feature that is read", ylabel="feature that reads")
    return axes.figure
