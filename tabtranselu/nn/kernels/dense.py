"""A dense layer with its residual sum and SELU."""

from typing import Any

import torch
from torch import Tensor

from . import native


def dense(
    x: Tensor, weight: Tensor, bias: Tensor, residual: Tensor | None = None, selu: bool = False
) -> Tensor:
    """``x @ weight + bias + residual``, through SELU if asked.

    (members, ..., inputs) and (members, inputs, outputs) -> (members, ..., outputs)
    """
    members, inputs, outputs = weight.shape
    if inputs % native.LANES == outputs % native.LANES == 0 and native.handles(x):
        residual = None if residual is None else residual.contiguous()
        return _Dense.apply(x.contiguous(), weight, bias, residual, selu)
    out = torch.baddbmm(bias[:, None], x.reshape(members, -1, inputs), weight)
    out = out.view(*x.shape[:-1], outputs)
    if residual is not None:
        out = out + residual
    return torch.selu(out) if selu else out


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, residual: Tensor | None, selu: bool
    ) -> Tensor:
        members, inputs, outputs = weight.shape
        ctx.sizes = (members, x.numel() // (members * inputs), inputs, outputs)
        out = x.new_empty((*x.shape[:-1], outputs))
        native.call("dense_forward", x, weight, bias, residual, out, *ctx.sizes, selu)
        ctx.save_for_backward(x, weight, out if selu else None)
        return out

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, out = ctx.saved_tensors
        d_out = gradients[0].contiguous()
        d_x = torch.empty_like(x) if ctx.needs_input_grad[0] else None
        d_residual = None
        if ctx.needs_input_grad[3]:
            d_residual = d_out if out is None else torch.empty_like(out)
        d_weight, d_bias = torch.empty_like(weight), x.new_empty(ctx.sizes[0], ctx.sizes[3])
        native.call(
            "dense_backward", x, weight, out, d_out, d_residual, d_x, d_weight, d_bias, *ctx.sizes
        )
        return d_x, d_weight, d_bias, d_residual, None
