"""Look inside a fitted network: its embeddings, and how many of its units have died."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..inference import for_members
from ..nn.layers import FeedForward
from ..nn.network import TabTranSELU
from ..table.encoding import FIRST_VALUE, Encoding

_SELU_FLOOR = 1.7580993408473766  # below zero, SELU's slope is its output plus this
_FLAT = 0.01


def _side_by_side(table: Tensor) -> Any:
    """(M, entries, D) -> (entries, M * D). Members share no axes, so a mean would blur them."""
    return table.detach().transpose(0, 1).flatten(1).numpy().copy()


def column_embeddings(network: TabTranSELU, encoding: Encoding) -> pd.DataFrame | None:
    if network.column_names is None:
        return None
    return pd.DataFrame(_side_by_side(network.column_names), index=encoding.names)


def category_embeddings(network: TabTranSELU, encoding: Encoding) -> dict[str, pd.DataFrame]:
    if not encoding.categories:
        return {}
    sizes = [len(column.counts) for column in encoding.categories]
    tables = network.values.category_embeddings().split(sizes, 1)
    return {
        column.name: pd.DataFrame(_side_by_side(table[:, FIRST_VALUE:]), index=column.values)
        for column, table in zip(encoding.categories, tables, strict=True)
    }


def unit_activity(network: TabTranSELU, numbers: Tensor, codes: Tensor) -> dict[str, float]:
    """Shares of the feed-forwards' activations, and of their units, with a slope below 0.01."""
    flat: dict[FeedForward, list[Tensor]] = {}

    def count(layer: Any, inputs: tuple[Tensor, ...]) -> None:
        hidden = layer.hidden(inputs[0])  # (M, B, T, units)
        is_flat = hidden < _FLAT - _SELU_FLOOR if layer.relu is None else hidden <= 0
        flat.setdefault(layer, []).append(is_flat.sum((1, 2)))

    layers = [module for module in network.modules() if isinstance(module, FeedForward)]
    if not layers:
        return {}
    hooks = [layer.register_forward_pre_hook(count) for layer in layers]
    try:
        with torch.inference_mode():
            for batch in zip(numbers.split(128), codes.split(128), strict=True):
                network.features(*for_members(network, *batch))
    finally:
        for hook in hooks:
            hook.remove()
    shares = torch.cat([torch.stack(parts).sum(0) for parts in flat.values()]).double()
    shares /= codes.numel()
    return {
        "dead_units": float((shares == 1).double().mean()),
        "flat_activations": float(shares.mean()),
    }


def token_influence(network: TabTranSELU, numbers: Tensor, codes: Tensor) -> np.ndarray:
    """How far the outputs would move, to first order, if each token were its column's mean."""
    tokens: list[Tensor] = []
    slopes: list[Tensor] = []

    def watch(layer: Any, inputs: Any, values: Tensor) -> Tensor:
        tokens.append(values.detach().requires_grad_())
        return tokens[-1]

    hook = network.values.register_forward_hook(watch)
    try:
        with torch.enable_grad():
            batch = max(8, 2**18 // (network.members * codes.shape[1] ** 2))
            for part in zip(numbers.split(batch), codes.split(batch), strict=True):
                outputs = network.unaided(*for_members(network, *part)).mean((0, 2))
                if outputs.shape[1] > 1:  # the lead of each row's likeliest class
                    outputs = outputs.amax(1) - outputs.mean(1)
                slopes += torch.autograd.grad(outputs.sum(), tokens[-1])
    finally:
        hook.remove()
    values = torch.cat(tokens, 1).detach()
    moves = (torch.cat(slopes, 1) * (values - values.mean(1, keepdim=True))).sum((0, 3))
    return moves.abs().mean(0).double().numpy()
