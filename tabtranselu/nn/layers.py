"""The Transformer's parts (the paper's Section 3.2), with a leading ``members`` axis.

Shapes: M members, B rows, T tokens, D width.
"""

from torch import Tensor, nn

from ..recipes import Activation, Norm
from .kernels import attend
from .parts import Dense, Dropout, LayerNorm


class Dropping(nn.Module):
    """A layer that may have a ``dropout``. One pickled by 0.2 has no such attribute."""

    def _add_dropout(self, rate: float) -> None:
        self.dropout = Dropout(rate) if rate else None

    @property
    def _dropout(self) -> Dropout | None:
        return self.dropout if self.training and hasattr(self, "dropout") else None


class Residual(Dropping):
    """End a sub-layer: project, add its input, then SELU (Section 3.2.2) or LayerNorm."""

    def __init__(
        self, members: int, inputs: int, width: int, norm: Norm, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.project = Dense(members, inputs, width)
        self.norm = LayerNorm(members, width) if norm == "layer_norm" else None
        self._add_dropout(dropout)

    def forward(self, update: Tensor, x: Tensor) -> Tensor:
        if self._dropout:
            return (self.norm or nn.functional.selu)(x + self._dropout(self.project(update)))
        if self.norm is None:
            return self.project(update, x, selu=True)
        return self.norm(self.project(update, x))


class SelfAttention(Dropping):
    """``inner`` is the width of all heads together: by default, that of a token."""

    def __init__(
        self, members: int, width: int, heads: int, norm: Norm, inner: int = 0, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = Dense(members, width, inner or width, parts=3)
        self.out = Residual(members, inner or width, width, norm)
        self._add_dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        read = attend(self.heads, self.query_key_value(x), on=self._dropout)
        return self.out(read, x)  # (M, B, T, D)


class CrossAttention(Dropping):
    def __init__(
        self, members: int, width: int, heads: int, norm: Norm, inner: int = 0, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.heads = heads
        self.query = Dense(members, width, inner or width)
        self.key_value = Dense(members, width, inner or width, parts=2)
        self.out = Residual(members, inner or width, width, norm)
        self._add_dropout(dropout)

    def forward(self, x: Tensor, memory: Tensor) -> Tensor:
        read = attend(self.heads, self.query(x), self.key_value(memory), on=self._dropout)
        return self.out(read, x)


class FeedForward(nn.Module):
    def __init__(
        self,
        members: int,
        width: int,
        hidden: int,
        activation: Activation,
        norm: Norm,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.expand = Dense(members, width, hidden)
        self.relu = nn.ReLU() if activation == "relu" else None
        self.out = Residual(members, hidden, width, norm, dropout)

    def hidden(self, x: Tensor) -> Tensor:
        return self.expand(x, selu=True) if self.relu is None else self.relu(self.expand(x))

    def forward(self, x: Tensor) -> Tensor:
        return self.out(self.hidden(x), x)
