"""How much each feature reads each other in the encoder."""

from typing import Any

import pandas as pd
import torch
from matplotlib.figure import Figure

from ..nn.kernels import attention_weights
from .plotting import literal, new_axes

_MOST_SHOWN = 30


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


def plot_attention(weights: pd.DataFrame) -> Figure:
    names = weights.mean().nlargest(_MOST_SHOWN).index
    axes = new_axes("Mean attention in the encoder", 6.5, 7.5)
    axes.figure.colorbar(axes.imshow(weights.loc[names, names], cmap="Blues", vmin=0), shrink=0.7)
    labels = [literal(name, 24) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=90)
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel="feature that is read", ylabel="feature that reads")
    return axes.figure
