"""Look inside a fitted network: its embeddings, its dead units, and the tokens that it relies on.

Shapes: M members, B rows, T tokens, D the width of a token.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..blending import Blend, NamedNetwork, features_read_by
from ..inference import for_members
from ..nn.layers import FeedForward
from ..nn.network import TabTranSELU
from ..table.encoding import FIRST_VALUE, Encoding
from ..table.schema import Schema

_SELU_FLOOR = 1.7580993408473766  # below zero, SELU's slope is its output plus this
_FLAT_SLOPE = 0.01
_ACTIVITY_BATCH = 128
# Attention weighs every pair of tokens, so the rows that are looked at are limited by their pairs.
_PAIRS_IN_ALL = 2**17
_PAIRS_AT_ONCE = 2**18
_FEWEST_INFLUENCE_ROWS = 16
_MOST_INFLUENCE_ROWS = 256


def embeddings(network: TabTranSELU, encoding: Encoding) -> dict[str, pd.DataFrame]:
    """The embeddings of the column names, as "columns", and each "categories/<column>".

    Those of generated features are left out.
    """
    frames = {}
    if network.column_names is not None:
        columns = pd.DataFrame(_side_by_side(network.column_names), index=encoding.names)
        frames["columns"] = columns.drop(index=list(encoding.formulas))
    if encoding.categories:
        sizes = [len(column.counts) for column in encoding.categories]
        tables = network.values.category_embeddings().split(sizes, 1)
        for column, table in zip(encoding.categories, tables, strict=True):
            if column.name in encoding.formulas:
                continue
            vectors = _side_by_side(table[:, FIRST_VALUE:])
            frames[f"categories/{column.name}"] = pd.DataFrame(vectors, index=column.values)
    return frames


def _side_by_side(table: Tensor) -> np.ndarray:
    """(M, entries, D) -> (entries, M * D). Members share no axes, so a mean would blur them."""
    return table.detach().transpose(0, 1).flatten(1).numpy().copy()


def unit_activity(network: TabTranSELU, numbers: np.ndarray, codes: np.ndarray) -> dict[str, float]:
    """How much of the feed-forward layers has stopped learning, on these rows.

    An activation is flat if its slope is below 0.01. A unit is dead if it is always flat.
    """
    layers = [module for module in network.modules() if isinstance(module, FeedForward)]
    if not layers:
        return {}
    flat_counts: dict[FeedForward, list[Tensor]] = {}
    token_count = codes.shape[1]
    if network.grouping is not None:  # a wide table has fewer tokens than columns
        token_count = network.grouping.unshared + network.grouping.shared

    def count_flat(layer: Any, inputs: tuple[Tensor, ...]) -> None:
        hidden = layer.hidden(inputs[0])  # (M, B, T, units)
        is_flat = _is_flat(layer, hidden)
        flat_counts.setdefault(layer, []).append(is_flat.sum((1, 2)))

    hooks = [layer.register_forward_pre_hook(count_flat) for layer in layers]
    try:
        with torch.inference_mode():
            for inputs in batches(network, numbers, codes, _ACTIVITY_BATCH):
                network.features(*inputs)
    finally:
        for hook in hooks:
            hook.remove()

    totals = [torch.stack(counts).sum(0) for counts in flat_counts.values()]
    flat_shares = torch.cat(totals).double() / (len(codes) * token_count)  # for each unit
    return {
        "dead_units": float((flat_shares == 1).double().mean()),
        "flat_activations": float(flat_shares.mean()),
    }


def _is_flat(layer: FeedForward, activations: Tensor) -> Tensor:
    if layer.relu is None:
        return activations < _FLAT_SLOPE - _SELU_FLOOR
    return activations <= 0


def column_importances(
    networks: Sequence[NamedNetwork],
    inputs: tuple[np.ndarray, np.ndarray],
    *,
    blend: Blend,
    encoding: Encoding,
    schema: Schema,
) -> np.ndarray:
    """Each input column's share of the influence in the blend's networks, on these encoded rows."""
    influence = pd.Series(0.0, index=encoding.names)
    for part in networks:
        of_tokens = _token_influence(part.network, *part.inputs(encoding, *inputs))
        names = features_read_by(part.name, encoding).names
        influence[names] += blend.shares[part.name] * of_tokens
    return _column_shares(influence, encoding, schema)


def _token_influence(network: TabTranSELU, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """How far the outputs would move, to first order, if each token were its column's mean.

    It is averaged over a fixed random sample of the rows.
    """
    pairs_per_row = codes.shape[1] ** 2
    row_count = np.clip(
        _PAIRS_IN_ALL // pairs_per_row, _FEWEST_INFLUENCE_ROWS, _MOST_INFLUENCE_ROWS
    )
    sampled = np.random.RandomState(0).permutation(len(codes))[:row_count]
    tokens, slopes = _tokens_and_slopes(network, numbers[sampled], codes[sampled])
    centred = tokens - tokens.mean(1, keepdim=True)
    moves = (slopes * centred).sum((0, 3))  # (M, B, T, D) -> (B, T)
    return moves.abs().mean(0).double().numpy()


def _column_shares(influence: pd.Series, encoding: Encoding, schema: Schema) -> np.ndarray:
    """Each input column's share of all tokens' influence, which is given by the tokens' names.

    A date or a text has several tokens. A generated feature counts for the two that it is made of.
    """
    by_token = influence.drop(index=list(encoding.formulas))
    for name, formula in encoding.formulas.items():
        by_token[formula.features] += influence[name] / 2
    tokens_of = schema.groups(by_token.index)
    by_column = np.array([by_token[tokens_of.get(name, [])].sum() for name in schema.columns])
    if by_column.sum() == 0:
        return by_column
    return by_column / by_column.sum()


def _tokens_and_slopes(
    network: TabTranSELU, numbers: np.ndarray, codes: np.ndarray
) -> tuple[Tensor, Tensor]:
    """The rows' tokens, and the gradient of the answer with respect to them: both (M, B, T, D)."""
    tokens: list[Tensor] = []
    slopes: list[Tensor] = []

    def watch_tokens(layer: Any, inputs: Any, output: Tensor) -> Tensor:
        tokens.append(output.detach().requires_grad_())
        return tokens[-1]

    batch_size = max(8, _PAIRS_AT_ONCE // (network.members * codes.shape[1] ** 2))
    hook = network.values.register_forward_hook(watch_tokens)
    try:
        with torch.enable_grad():
            for inputs in batches(network, numbers, codes, batch_size):
                outputs = network.unaided(*inputs).mean((0, 2))
                if outputs.shape[1] > 1:  # for classes, the lead of each row's likeliest
                    outputs = outputs.amax(1) - outputs.mean(1)
                (slope,) = torch.autograd.grad(outputs.sum(), tokens[-1])
                slopes.append(slope)
    finally:
        hook.remove()
    return torch.cat(tokens, 1).detach(), torch.cat(slopes, 1)


def batches(
    network: TabTranSELU, numbers: np.ndarray, codes: np.ndarray, size: int
) -> Iterator[list[Tensor]]:
    """The network's inputs, for so many rows at a time."""
    for start in range(0, len(codes), size):
        rows = slice(start, start + size)
        yield for_members(network, torch.from_numpy(numbers[rows]), torch.from_numpy(codes[rows]))
