"""How much each feature reads each other in the encoder."""

from typing import Any

import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import Tensor

from ..errors import InputError
from ..hardware import torch_defaults
from ..inference import for_members
from ..nn.kernels import attention_weights
from ..nn.network import TabTranSELU
from ..table.reading import Reading
from .plotting import literal, new_axes

_MOST_SHOWN = 30


def _by_column(network: TabTranSELU, weights: Tensor) -> Tensor:
    """(M, tokens, tokens) -> (M, T, T). Columns that share a token share what it is given."""
    if not hasattr(network, "grouping"):
        return weights
    within = torch.nn.functional.one_hot(network.grouping.places()).float()
    return within @ weights @ (within / within.sum(1, keepdim=True)).mT


def attention(model: Any, X: Any) -> pd.DataFrame:
    """The encoder's mean attention: how much each row's feature reads each column's feature."""
    values = model.schema_.read(X, reading := Reading())
    reading.warn()
    return attention_on(model, values)


@torch_defaults()
def attention_on(model: Any, values: pd.DataFrame) -> pd.DataFrame:
    """The same, for rows that the model's schema has read."""
    if not model.recipe_.encoder:
        raise InputError("This model has no encoder, so it has no attention to show.")
    inputs = model.encoding_.apply(model.schema_.features(values), model.scalings)
    numbers, codes = map(torch.from_numpy, inputs)
    network, names = model.network_, model.encoding_.names
    layer, batch = network.self_attention, max(1, 2**20 // len(names) ** 2)
    total = torch.zeros(len(names), len(names), dtype=torch.float64)
    with torch.no_grad():
        for part in zip(numbers.split(batch), codes.split(batch), strict=True):
            tokens = network.tokens(*for_members(network, *part))
            weights = attention_weights(layer.heads, layer.query_key_value(tokens))
            total += _by_column(network, weights.mean(2).sum(1)).mean(0)
    return pd.DataFrame(total.numpy() / len(codes), index=names, columns=names)


def plot_attention(weights: pd.DataFrame) -> Figure:
    names = weights.mean().nlargest(_MOST_SHOWN).index
    axes = new_axes("Mean attention in the encoder", 6.5, 7.5)
    axes.figure.colorbar(axes.imshow(weights.loc[names, names], cmap="Blues", vmin=0), shrink=0.7)
    labels = [literal(name, 24) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=90)
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel="feature that is read", ylabel="feature that reads")
    return axes.figure
