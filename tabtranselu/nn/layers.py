"""The Transformer's parts (the paper's Section 3.2), with a leading ``members`` axis.

Shapes: M members, B rows, T tokens, D width.
"""

from torch import Tensor, nn

from ..recipes import Activation, Norm
from .kernels import attend
from .parts import Dense, LayerNorm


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
