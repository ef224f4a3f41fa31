"""The plain version: the same networks from stock ``torch.nn`` parts, eager, in float32.

It is the baseline for every speed ratio, and the oracle for the tuned networks' tests.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tabtranselu.table.encoding import Encoding
from tabtranselu.table.schema import Schema


def _attention(width: int, heads: int) -> nn.MultiheadAttention:
    return nn.MultiheadAttention(width, heads, batch_first=True)


def _read(layer: nn.Module, x: Tensor, memory: Tensor) -> Tensor:
    return layer(x, memory, memory, need_weights=False)[0]


class _Categories(nn.Module):
    def __init__(self, encoding: Encoding, width: int) -> None:
        super().__init__()
        sizes = [len(column.counts) for column in encoding.categories]
        self.first, self.numeric = torch.tensor([0, *sizes[:-1]]).cumsum(0), len(encoding.numbers)
        self.table = nn.Embedding(sum(sizes), width)
        nn.init.uniform_(self.table.weight, -0.05, 0.05)

    def forward(self, codes: Tensor) -> Tensor:
        return self.table(codes[:, self.numeric :] + self.first)


class PlainTabTranSELU(nn.Module):
    def __init__(self, encoding: Encoding, outputs: int, width: int = 64) -> None:
        super().__init__()
        tokens = len(encoding.columns)
        self.categories = _Categories(encoding, width)
        self.divisors = (1000 ** (torch.arange(width).double() / width)).float()
        self.column_names = nn.Parameter(torch.empty(tokens, width).uniform_(-0.05, 0.05))
        self.attention = nn.ModuleList(_attention(width, 4) for _ in range(3))
        self.feed_forward = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 128), nn.SELU(), nn.Linear(128, width)) for _ in range(2)
        )
        self.head = nn.Linear(tokens * width, outputs)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        if self.training:
            numbers = numbers + 0.2 * torch.randn_like(numbers)
        x = torch.cat([(numbers / self.divisors).sin(), self.categories(codes)], 1)
        x = x + self.column_names
        memory = functional.selu(x + _read(self.attention[0], x, x))
        memory = functional.selu(memory + self.feed_forward[0](memory))
        x = functional.selu(x + _read(self.attention[1], x, x))
        x = functional.selu(x + _read(self.attention[2], x, memory))
        return self.head(functional.selu(x + self.feed_forward[1](x)).flatten(1))


class PlainTabTransformer(nn.Module):
    def __init__(self, encoding: Encoding, outputs: int, width: int = 16) -> None:
        super().__init__()
        self.categories = _Categories(encoding, width)
        self.attention = nn.ModuleList(_attention(width, 4) for _ in range(3))
        self.feed_forward = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(9))
        self.number_norm, self.dropout = nn.LayerNorm(len(encoding.numbers)), nn.Dropout(0.2)
        size = len(encoding.categories) * width + len(encoding.numbers)
        self.head = nn.Sequential(
            *(nn.BatchNorm1d(size), nn.Linear(size, 2 * size), nn.SELU(), nn.Dropout(0.2)),
            *(nn.BatchNorm1d(2 * size), nn.Linear(2 * size, size), nn.SELU(), nn.Dropout(0.2)),
            nn.Linear(size, outputs),
        )

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        x = self.categories(codes)
        for i, (attention, dense) in enumerate(zip(self.attention, self.feed_forward, strict=True)):
            first, inner, second = (self.norms[3 * i + j] for j in range(3))
            x = first(x + self.dropout(_read(attention, x, x)))
            x = second(x + self.dropout(functional.gelu(dense(inner(x)))))
        return self.head(torch.cat([self.number_norm(numbers[..., 0]), x.flatten(1)], 1))


class Protocol(NamedTuple):
    network: Callable[[Encoding, int], nn.Module]
    epochs: int
    batch_size: int
    rate: float
    rate_decay: float  # a step
    weight_decay: float


PAPER = Protocol(PlainTabTranSELU, 3, 64, 0.005, 0.9**0.05, 0.0)
KERAS = Protocol(PlainTabTransformer, 15, 265, 1e-3, 1.0, 1e-4)


class PlainClassifier:
    """Either network under its own protocol, with a stock training loop."""

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol

    def _inputs(self, X: Any) -> tuple[Tensor, Tensor]:
        numbers, codes = self.encoding.apply(self.schema.apply(X), ("none",))
        return torch.from_numpy(numbers), torch.from_numpy(codes).long()

    def fit(self, X: Any, y: np.ndarray, epochs: int | None = None) -> Self:
        self.schema = Schema.infer(X)
        self.encoding = Encoding.fit(self.schema.apply(X))
        (numbers, codes), targets = self._inputs(X), torch.from_numpy(y)
        kind, usual_epochs, batch_size, rate, rate_decay, decay = self.protocol
        self.network = kind(self.encoding, int(y.max()) + 1)
        adam = torch.optim.AdamW(self.network.parameters(), rate, eps=1e-7, weight_decay=decay)
        schedule = torch.optim.lr_scheduler.ExponentialLR(adam, rate_decay)
        for _ in range(epochs or usual_epochs):
            for batch in torch.randperm(len(y)).split(batch_size):
                adam.zero_grad()
                outputs = self.network(numbers[batch], codes[batch])
                functional.cross_entropy(outputs, targets[batch]).backward()
                adam.step()
                schedule.step()
        return self

    @torch.no_grad()
    def predict_proba(self, X: Any) -> np.ndarray:
        batches = zip(*(part.split(512) for part in self._inputs(X)), strict=True)
        return torch.cat([self.network.eval()(*batch) for batch in batches]).softmax(1).numpy()
