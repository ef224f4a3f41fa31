"""Weighted sums of embedding rows."""

from typing import Any

import torch
from torch import Tensor

from . import native


def lookup(table: Tensor, index: Tensor, share: Tensor) -> Tensor:
    """``sum(share * table[index])`` over the last axis.

    (members, entries, width) and (members, rows, tokens, terms) -> (members, rows, tokens, width)
    """
    _, entries, width = table.shape
    if width % native.LANES == 0 and index.numel() and native.handles(table):
        lowest, highest = torch.aminmax(index)
        if lowest < 0 or highest >= entries:
            raise IndexError(f"The embedding table has {entries} rows; got {lowest} to {highest}.")
        return _Lookup.apply(table.contiguous(), index.long().contiguous(), share.contiguous())
    return (_rows(table, index) * share[..., None]).sum(-2)


def _rows(table: Tensor, index: Tensor) -> Tensor:
    members, entries, _ = table.shape
    first = torch.arange(members, device=index.device).view(-1, 1, 1, 1) * entries
    return torch.nn.functional.embedding(index + first, table.flatten(0, 1))


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, index: Tensor, share: Tensor) -> Tensor:
        ctx.sizes = (*table.shape, index.shape[1] * index.shape[2], index.shape[3])
        out = table.new_empty((*index.shape[:-1], table.shape[-1]))
        native.call("lookup_forward", table, index, share, out, *ctx.sizes)
        ctx.save_for_backward(table, index, share)
        return out

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (table, index, share), d_out = ctx.saved_tensors, gradients[0].contiguous()
        d_table = d_out.new_zeros(ctx.sizes[:3])
        native.call("lookup_backward", d_table, index, share, d_out, *ctx.sizes)
        d_share = None
        if ctx.needs_input_grad[2]:
            d_share = (_rows(table, index) * d_out[..., None, :]).sum(-1)
        return d_table, None, d_share
