"""How much each feature attends to each other in the encoder.

Shapes: M members, B rows, T tokens.
"""

from typing import Any

import pandas as pd
import torch
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from ..errors import InputError
from ..hardware import torch_defaults
from ..nn.network import TabTranSELU
from ..table.reading import Reading
from .internals import batches
from .plotting import literal, new_axes

_MOST_SHOWN = 30
_PAIRS_AT_ONCE = 2**20  # of tokens, over the rows of a batch


def attention(model: Any, X: Any) -> pd.DataFrame:
    """Average the encoder's attention weights over rows, heads and members.

    A cell of the result says how much its row's feature attends to its column's feature. Each
    row sums to 1.

    Parameters
    ----------
    model : TabTranSELUClassifier or TabTranSELURegressor
        A fitted model with an encoder.
    X
        The rows to average over.

    Examples
    --------
    >>> attention(model, X).sum(axis=1).round(3).tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0]
    """
    check_is_fitted(model)
    reading = Reading()
    values = model.schema_.read(X, reading)
    reading.warn()
    return attention_on(model, values)


@torch_defaults()
def attention_on(model: Any, values: pd.DataFrame) -> pd.DataFrame:
    """The mean attention on rows that the model's schema has already read."""
    if not model.recipe_.encoder:
        raise InputError(
            "This model has no encoder, so it has no attention to show. Fit one with encoder=True."
        )
    numbers, codes = model.encoding_.apply(model.schema_.features(values), model.scalings)
    network = model.network_
    layer = network.self_attention
    names = model.encoding_.names
    batch_size = max(1, _PAIRS_AT_ONCE // len(names) ** 2)
    total = torch.zeros(len(names), len(names), dtype=torch.float64)
    with torch.no_grad():
        for inputs in batches(network, numbers, codes, batch_size):
            tokens = network.tokens(*inputs)
            weights = layer.weights(tokens)
            summed = weights.mean(2).sum(1)  # (M, B, heads, T, T) -> (M, T, T)
            total += _by_feature(network, summed).mean(0)
    return pd.DataFrame(total.numpy() / len(codes), index=names, columns=names)


def _by_feature(network: TabTranSELU, weights: Tensor) -> Tensor:
    """(M, T, T) -> (M, features, features). Features that share a token share its attention."""
    if network.grouping is None:
        return weights
    is_in_token = torch.nn.functional.one_hot(network.grouping.places()).float()  # (M, features, T)
    share_of_token = is_in_token / is_in_token.sum(1, keepdim=True)
    return is_in_token @ weights @ share_of_token.mT


def plot_attention(weights: pd.DataFrame) -> Figure:
    """Draw a heat map of the 30 features that get the most attention.

    Parameters
    ----------
    weights : DataFrame
        What ``attention`` returns.

    Examples
    --------
    >>> plot_attention(attention(model, X)).savefig("attention.png")
    """
    names = weights.mean().nlargest(_MOST_SHOWN).index
    axes = new_axes("Mean attention in the encoder", height=6.5, width=7.5)
    image = axes.imshow(weights.loc[names, names], cmap="Blues", vmin=0)
    axes.figure.colorbar(image, shrink=0.7)
    labels = [literal(name, most=24) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=90)
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel="feature that is attended to (key)", ylabel="feature that attends (query)")
    return axes.figure
