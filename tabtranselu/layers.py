"""The Transformer's parts (the paper's Section 3.2), with a leading ``members`` axis.

Shapes: M members, B rows, T tokens, D width.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from .kernels import attend, dense

Activation = Literal["selu", "relu"]
Norm = Literal["selu", "layer_norm"]


class Dense(nn.Module):
    """A linear layer, with Keras's initialisation. It holds ``parts`` layers on the same input."""

    def __init__(self, members: int, inputs: int, outputs: int, parts: int = 1) -> None:
        super().__init__()
        bound = (6 / (inputs + outputs)) ** 0.5  # Glorot uniform
        weight = torch.empty(members, inputs, parts * outputs).uniform_(-bound, bound)
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(members, parts * outputs))

    def forward(self, x: Tensor, residual: Tensor | None = None, selu: bool = False) -> Tensor:
        return dense(x, self.weight, self.bias, residual, selu)


class LayerNorm(nn.Module):
    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(members, width))
        self.bias = nn.Parameter(torch.zeros(members, width))

    def forward(self, x: Tensor) -> Tensor:
        normalised = [
            nn.functional.layer_norm(member, x.shape[-1:], weight, bias)
            for member, weight, bias in zip(_members(x), self.weight, self.bias, strict=True)
        ]
        return normalised[0][None] if len(normalised) == 1 else torch.stack(normalised)


def _members(x: Tensor) -> tuple[Tensor, ...]:
    return (x.squeeze(0),) if x.shape[0] == 1 else x.unbind()  # squeeze copies no gradient


class Dropout(nn.Module):
    """Dropout that draws 16 random bits an element: on a CPU, a fraction of torch's cost."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = min(round(rate * 2**16), 2**16 - 1)

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.dropped):
            return x
        bits = torch.empty(x.numel() // 4 + 1, dtype=torch.int64, device=x.device)
        draws = bits.random_(-(2**63), None).view(torch.int16)[: x.numel()].view(x.shape)
        keep = draws.float().ge_(self.dropped - 2**15)
        return x * keep.mul_(2**16 / (2**16 - self.dropped))


class Residual(nn.Module):
    """End a sub-layer: project, add its input, then SELU (Section 3.2.2) or LayerNorm."""

    def __init__(self, members: int, inputs: int, width: int, norm: Norm) -> None:
        super().__init__()
        self.project = Dense(members, inputs, width)
        self.norm = LayerNorm(members, width) if norm == "layer_norm" else None

    def forward(self, update: Tensor, x: Tensor) -> Tensor:
        if self.norm is None:
            return self.project(update, x, selu=True)
        return self.norm(self.project(update, x))


class SelfAttention(nn.Module):
    def __init__(self, members: int, width: int, heads: int, norm: Norm) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = Dense(members, width, width, parts=3)
        self.out = Residual(members, width, width, norm)

    def forward(self, x: Tensor) -> Tensor:
        return self.out(attend(self.heads, self.query_key_value(x)), x)  # (M, B, T, D)


class CrossAttention(nn.Module):
    def __init__(self, members: int, width: int, heads: int, norm: Norm) -> None:
        super().__init__()
        self.heads = heads
        self.query = Dense(members, width, width)
        self.key_value = Dense(members, width, width, parts=2)
        self.out = Residual(members, width, width, norm)

    def forward(self, x: Tensor, memory: Tensor) -> Tensor:
        return self.out(attend(self.heads, self.query(x), self.key_value(memory)), x)


class FeedForward(nn.Module):
    def __init__(
        self, members: int, width: int, hidden: int, activation: Activation, norm: Norm
    ) -> None:
        super().__init__()
        self.expand = Dense(members, width, hidden)
        self.relu = nn.ReLU() if activation == "relu" else None
        self.out = Residual(members, hidden, width, norm)

    def hidden(self, x: Tensor) -> Tensor:
        return self.expand(x, selu=True) if self.relu is None else self.relu(self.expand(x))

    def forward(self, x: Tensor) -> Tensor:
        return self.out(self.hidden(x), x)
