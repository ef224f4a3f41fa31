"""The plain version: the same networks from stock ``torch.nn`` parts, eager, in float32.

It is the baseline of the speed ratios, and the oracle of the networks' tests.
Shapes: B rows, N numeric columns, C categorical columns, T = N + C tokens, D width, K outputs.
Both networks map ``numbers`` (B, N, 1) and ``codes`` (B, T) to (B, K).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tabtranselu import Schema
from tabtranselu.table.encoding import Encoding

_HEADS = 4
_PREDICTION_BATCH_SIZE = 512


def _attention(width: int) -> nn.MultiheadAttention:
    return nn.MultiheadAttention(width, _HEADS, batch_first=True)


def _attend(layer: nn.Module, x: Tensor, *, to: Tensor) -> Tensor:
    attended, _ = layer(query=x, key=to, value=to, need_weights=False)
    return attended


class _Categories(nn.Module):
    """One table of embeddings for all categorical columns."""

    def __init__(self, encoding: Encoding, width: int) -> None:
        super().__init__()
        sizes = [len(column.counts) for column in encoding.categories]
        self.first_rows = torch.tensor([0, *sizes[:-1]]).cumsum(0)
        self.numeric_count = len(encoding.numbers)
        self.table = nn.Embedding(sum(sizes), width)
        nn.init.uniform_(self.table.weight, -0.05, 0.05)

    def forward(self, codes: Tensor) -> Tensor:
        return self.table(codes[:, self.numeric_count :] + self.first_rows)  # (B, C, D)


class PlainTabTranSELU(nn.Module):
    """The paper's network: one encoder block and one decoder block, with SELU for each norm."""

    def __init__(self, encoding: Encoding, outputs: int, width: int = 64) -> None:
        super().__init__()
        token_count = len(encoding.columns)
        self.categories = _Categories(encoding, width)
        self.divisors = (1000 ** (torch.arange(width).double() / width)).float()
        self.column_names = nn.Parameter(torch.empty(token_count, width).uniform_(-0.05, 0.05))
        self.attention = nn.ModuleList(_attention(width) for _ in range(3))
        self.feed_forward = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 128), nn.SELU(), nn.Linear(128, width)) for _ in range(2)
        )
        self.head = nn.Linear(token_count * width, outputs)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        encoder_attention, decoder_attention, cross_attention = self.attention
        encoder_feed_forward, decoder_feed_forward = self.feed_forward
        if self.training:
            numbers = numbers + 0.2 * torch.randn_like(numbers)
        number_tokens = (numbers / self.divisors).sin()  # (B, N, D)
        tokens = torch.cat([number_tokens, self.categories(codes)], dim=1) + self.column_names

        encoded = functional.selu(tokens + _attend(encoder_attention, tokens, to=tokens))
        encoded = functional.selu(encoded + encoder_feed_forward(encoded))

        x = functional.selu(tokens + _attend(decoder_attention, tokens, to=tokens))
        x = functional.selu(x + _attend(cross_attention, x, to=encoded))
        x = functional.selu(x + decoder_feed_forward(x))  # (B, T, D)
        return self.head(x.flatten(1))


class PlainTabTransformer(nn.Module):
    """Three Transformer blocks over the categories; the numbers join them at the MLP."""

    def __init__(self, encoding: Encoding, outputs: int, width: int = 16) -> None:
        super().__init__()
        self.categories = _Categories(encoding, width)
        self.attention = nn.ModuleList(_attention(width) for _ in range(3))
        self.feed_forward = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(9))  # three for each block
        self.number_norm = nn.LayerNorm(len(encoding.numbers))
        self.dropout = nn.Dropout(0.2)
        size = len(encoding.categories) * width + len(encoding.numbers)
        self.head = nn.Sequential(
            nn.BatchNorm1d(size),
            nn.Linear(size, 2 * size),
            nn.SELU(),
            nn.Dropout(0.2),
            nn.BatchNorm1d(2 * size),
            nn.Linear(2 * size, size),
            nn.SELU(),
            nn.Dropout(0.2),
            nn.Linear(size, outputs),
        )

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        x = self.categories(codes)  # (B, C, D)
        for block, attention in enumerate(self.attention):
            first_norm = self.norms[3 * block]
            feed_forward_norm = self.norms[3 * block + 1]
            second_norm = self.norms[3 * block + 2]
            x = first_norm(x + self.dropout(_attend(attention, x, to=x)))
            update = functional.gelu(self.feed_forward[block](feed_forward_norm(x)))
            x = second_norm(x + self.dropout(update))
        features = torch.cat([self.number_norm(numbers[..., 0]), x.flatten(1)], dim=1)
        return self.head(features)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A network, and how it is trained."""

    network: Callable[[Encoding, int], nn.Module]
    epochs: int
    batch_size: int
    learning_rate: float
    decay_per_step: float  # of the learning rate
    weight_decay: float


PAPER = Settings(
    network=PlainTabTranSELU,
    epochs=3,
    batch_size=64,
    learning_rate=0.005,
    decay_per_step=0.9**0.05,
    weight_decay=0.0,
)
KERAS = Settings(
    network=PlainTabTransformer,
    epochs=15,
    batch_size=265,
    learning_rate=1e-3,
    decay_per_step=1.0,
    weight_decay=1e-4,
)


class PlainClassifier:
    """Either network, trained by a stock loop. ``y`` holds class positions."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def _encode(self, X: Any) -> tuple[Tensor, Tensor]:
        numbers, codes = self.encoding.apply(self.schema.apply(X), ("none",))
        return torch.from_numpy(numbers), torch.from_numpy(codes).long()

    def fit(self, X: Any, y: np.ndarray) -> Self:
        settings = self.settings
        self.schema = Schema.infer(X)
        self.encoding = Encoding.fit(self.schema.apply(X))
        numbers, codes = self._encode(X)
        targets = torch.from_numpy(y)
        self.network = settings.network(self.encoding, int(y.max()) + 1)
        optimizer = torch.optim.AdamW(
            self.network.parameters(),
            lr=settings.learning_rate,
            eps=1e-7,
            weight_decay=settings.weight_decay,
        )
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, settings.decay_per_step)
        for _ in range(settings.epochs):
            for batch in torch.randperm(len(y)).split(settings.batch_size):
                optimizer.zero_grad()
                outputs = self.network(numbers[batch], codes[batch])
                functional.cross_entropy(outputs, targets[batch]).backward()
                optimizer.step()
                schedule.step()
        return self

    @torch.no_grad()
    def predict_proba(self, X: Any) -> np.ndarray:
        self.network.eval()
        numbers, codes = self._encode(X)
        outputs = []
        for start in range(0, len(codes), _PREDICTION_BATCH_SIZE):
            batch = slice(start, start + _PREDICTION_BATCH_SIZE)
            outputs.append(self.network(numbers[batch], codes[batch]))
        return torch.cat(outputs).softmax(dim=1).numpy()
