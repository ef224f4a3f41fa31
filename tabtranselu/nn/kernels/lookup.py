"""Weighted sums of embedding rows."""

from typing import Any

import torch
from torch import Tensor

from . import native


def lookup(table: Tensor, index: Tensor, share: Tensor) -> Tensor:
    """``sum(share * table[index])`` over the last axis. Only the table gets a gradient.

    (members, entries, width) and (members, rows, tokens, terms) -> (members, rows, tokens, width)
    """
    members, entries, width = table.shape
    if width % native.LANES == 0 and index.numel() and native.handles(table):
        lowest, highest = torch.aminmax(index)
        if lowest < 0 or highest >= entries:
            raise IndexError(f"The embedding table has {entries} rows; got {lowest} to {highest}.")
        return _Lookup.apply(table.contiguous(), index.long().contiguous(), share.contiguous())
    first = torch.arange(members, device=index.device).view(-1, 1, 1, 1) * entries
    rows = torch.nn.functional.embedding(index + first, table.flatten(0, 1))
    return (rows * share[..., None]).sum(-2)


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, index: Tensor, share: Tensor) -> Tensor:
        ctx.sizes = (*table.shape, index.shape[1] * index.shape[2], index.shape[3])
        out = table.new_empty((*index.shape[:-1], table.shape[-1]))
        native.call("lookup_forward", table, index, share, out, *ctx.sizes)
        ctx.save_for_backward(index, share)
        return out

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        d_out = gradients[0].contiguous()
        d_table = d_out.new_zeros(ctx.sizes[:3])
        native.call("lookup_backward", d_table, *ctx.saved_tensors, d_out, *ctx.sizes)
        return d_table, None, None
