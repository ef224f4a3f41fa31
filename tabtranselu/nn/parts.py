"""Stock parts with a leading axis of members. The TabTransformer rival is built of them too."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .randomness import generator, uniform

_DRAWS = 2**16  # the values that dropout draws from


def embedding(members: int, entries: int, width: int) -> nn.Parameter:
    """An embedding table (M, entries, D), with Keras's initialisation."""
    return nn.Parameter(uniform(-0.05, 0.05, members, entries, width))


def first_rows(sizes: Sequence[int]) -> Tensor:
    """Where each block of entries starts, when blocks of these sizes share one table."""
    return torch.tensor([0, *sizes]).cumsum(0)[:-1]


def lookup(table: Tensor, index: Tensor) -> Tensor:
    """Each member's own embeddings. (M, entries, D) and (M, ...) -> (M, ..., D)"""
    members, entries, _ = table.shape
    offsets = torch.arange(members, device=index.device) * entries
    offsets = offsets.view(-1, *[1] * (index.ndim - 1))
    return functional.embedding(index + offsets, table.flatten(0, 1))


def split_heads(x: Tensor, heads: int) -> Tensor:
    """(M, B, T, D) -> (M, B, heads, T, D / heads)"""
    return x.unflatten(-1, (heads, -1)).transpose(-2, -3)


def attention_weights(query: Tensor, key: Tensor, *, heads: int) -> Tensor:
    """softmax(Q K^T / sqrt(d_k)), in Equation 2. Two of (M, B, T, D) -> (M, B, heads, T, T)"""
    query = split_heads(query, heads)
    key = split_heads(key, heads)
    # Transposed, since torch's softmax is several times slower along a short last axis.
    scores = key @ query.mT * query.shape[-1] ** -0.5
    return scores.softmax(-2).mT


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    heads: int,
    dropout: Callable[[Tensor], Tensor] | None = None,
) -> Tensor:
    """Equation 2 in each head, without a mask. Three of (M, B, T, D) -> (M, B, T, D)"""
    weights = attention_weights(query, key, heads=heads)
    if dropout is not None:
        weights = dropout(weights)
    by_head = weights @ split_heads(value, heads)
    return by_head.transpose(-2, -3).flatten(-2)


class Dense(nn.Module):
    """A linear layer, with Keras's initialisation. (M, ..., inputs) -> (M, ..., parts * outputs)

    It holds ``parts`` layers that read the same input, with their outputs side by side.
    """

    def __init__(self, members: int, inputs: int, outputs: int, *, parts: int = 1) -> None:
        super().__init__()
        bound = math.sqrt(6 / (inputs + outputs))  # Glorot uniform
        self.weight = nn.Parameter(uniform(-bound, bound, members, inputs, parts * outputs))
        self.bias = nn.Parameter(torch.zeros(members, parts * outputs))

    def forward(self, x: Tensor) -> Tensor:
        members, inputs, outputs = self.weight.shape
        rows = x.reshape(members, -1, inputs)
        return torch.baddbmm(self.bias[:, None], rows, self.weight).view(*x.shape[:-1], outputs)


class LayerNorm(nn.Module):
    """Layer normalisation over the last axis. (M, B, T, D) -> (M, B, T, D)"""

    eps = 1e-5

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(members, width))
        self.bias = nn.Parameter(torch.zeros(members, width))

    def forward(self, x: Tensor) -> Tensor:
        standard = functional.layer_norm(x, x.shape[-1:], eps=self.eps)
        return torch.addcmul(self.bias[:, None, None], standard, self.weight[:, None, None])


class Dropout(nn.Module):
    """Dropout that draws 16 random bits an element: on a CPU, a fraction of torch's cost."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = min(round(rate * _DRAWS), _DRAWS - 1)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.dropped:
            return x
        bits = torch.empty(x.numel() // 4 + 1, dtype=torch.int64, device=x.device)
        bits.random_(-(2**63), None, generator=generator(x.device))
        draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
        is_kept = draws.float().ge_(self.dropped - _DRAWS // 2)
        return x * is_kept.mul_(_DRAWS / (_DRAWS - self.dropped))
