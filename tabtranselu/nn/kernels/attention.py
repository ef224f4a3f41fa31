"""Multi-head attention without a mask (the paper's Equation 2)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import native


def attend(heads: int, *packed: Tensor, on: Callable[[Tensor], Tensor] | None = None) -> Tensor:
    """Attention over ``[Q|K|V]``, or over ``Q`` and ``[K|V]``, packed along the last axis.

    ``on`` is applied to the weights, as dropout is.
    (members, rows, tokens, 3 * width in all) -> (members, rows, tokens, width)
    """
    width = sum(part.shape[-1] for part in packed) // 3
    if not on and width % native.LANES == (width // heads) % 4 == 0 and native.handles(packed[0]):
        return _Attend.apply(heads, width, *(part.contiguous() for part in packed))
    weights, value = attention_weights(heads, *packed), _by_head(heads, packed)[2]
    return ((on(weights) if on else weights) @ value).transpose(-2, -3).flatten(-2)


def attention_weights(heads: int, *packed: Tensor) -> Tensor:
    """How much each token reads each other: (members, rows, heads, tokens, tokens)."""
    query, key, _ = _by_head(heads, packed)
    # Torch's softmax is several times faster over a long inner axis than along a short one.
    scores = key @ query.transpose(-1, -2) * query.shape[-1] ** -0.5
    return scores.softmax(-2).transpose(-1, -2)


def _by_head(heads: int, packed: tuple[Tensor, ...]) -> list[Tensor]:
    width = sum(part.shape[-1] for part in packed) // 3
    parts = [piece for part in packed for piece in part.split(width, -1)]
    return [part.unflatten(-1, (heads, -1)).transpose(-2, -3) for part in parts]


def _addresses(packed: tuple[Tensor, ...], width: int) -> tuple[int, int, int]:
    """Where Q, K and V start. V's channels come last, and K's just before."""
    value = packed[-1].data_ptr() + 4 * (packed[-1].shape[-1] - width)
    return packed[0].data_ptr(), value - 4 * width, value


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, heads: int, width: int, *packed: Tensor) -> Tensor:
        shape = (*packed[0].shape[:-1], width)
        ctx.sizes = (packed[0].shape[-1], packed[-1].shape[-1], *shape, heads)
        out = packed[0].new_empty(shape)
        native.call("attention_forward", *_addresses(packed, width), out, *ctx.sizes)
        ctx.save_for_backward(*packed)
        return out

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        packed, d_out = ctx.saved_tensors, gradients[0].contiguous()
        d_packed = tuple(torch.empty_like(part) for part in packed)
        inputs, outputs = (_addresses(parts, d_out.shape[-1]) for parts in (packed, d_packed))
        native.call("attention_backward", *inputs, d_out, *outputs, *ctx.sizes)
        return None, None, *d_packed
