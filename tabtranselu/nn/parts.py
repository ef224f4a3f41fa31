"""Stock parts with a leading ``members`` axis. The TabTransformer rival is built of them too."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .kernels import dense
from .randomness import generator, uniform


def embedding(members: int, entries: int, width: int) -> nn.Parameter:
    """An embedding matrix, with Keras's initialisation."""
    return nn.Parameter(uniform(-0.05, 0.05, members, entries, width))


def first_rows(sizes: Sequence[int]) -> Tensor:
    """Where each block starts when blocks of these sizes share one table."""
    return torch.tensor([0, *sizes]).cumsum(0)[:-1]


class Dense(nn.Module):
    """A linear layer, with Keras's initialisation. It holds ``parts`` layers on the same input."""

    def __init__(self, members: int, inputs: int, outputs: int, parts: int = 1) -> None:
        super().__init__()
        bound = (6 / (inputs + outputs)) ** 0.5  # Glorot uniform
        self.weight = nn.Parameter(uniform(-bound, bound, members, inputs, parts * outputs))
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
        bits.random_(-(2**63), None, generator=generator(x.device))
        draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
        keep = draws.float().ge_(self.dropped - 2**15)
        return x * keep.mul_(2**16 / (2**16 - self.dropped))
