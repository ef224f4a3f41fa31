"""TransTab (Wang and Sun 2022): a row as the words of its columns' names and of its categories.

It is trained on one table from scratch, without the paper's pre-training and transfer.
Shapes: B rows, T tokens, D width.
"""

import re
from collections import defaultdict
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .. import parameters as rules
from ..errors import InputError
from ..recipes import Scaling
from ..table.encoding import FIRST_VALUE, CategoryColumn, Encoding
from .neural import NeuralClassifier, NeuralRegressor, NeuralRival, Rows

_MOST_WORDS = 512
_PADDING = 0
_YES, _NO = {"yes", "y", "true", "t", "1"}, {"no", "n", "false", "f", "0"}


def words(text: str) -> list[str]:
    """Lower-case words and single marks, as BERT splits a text before it cuts up rare words."""
    return re.findall(r"[^\W_]+|\S", text.lower())[:_MOST_WORDS] or [""]


def phrases(column: CategoryColumn) -> list[list[str]]:
    """What a cell says, for each code: unknown, missing (as the commonest), then the values."""
    name, answers = words(column.name), [value.lower() for value in column.values]
    if len(answers) == 2 and _YES & {*answers} and _NO & {*answers}:
        unknown, said = [], [name if answer in _YES else [] for answer in answers]
    else:
        unknown, said = name, [name + words(value) for value in column.values]
    return [unknown, said[np.argmax(column.counts[FIRST_VALUE:])] if said else name, *said]


class GatedLayer(nn.Module):
    """A post-norm Transformer layer, whose feed-forward part has one gate for each token."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.gate = nn.Linear(width, 1, bias=False)

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        x = self.first_norm(x + self.attention(x, x, x, padding, need_weights=False)[0])
        return self.second_norm(x + self.narrow((self.widen(x) * self.gate(x).sigmoid()).relu()))


class TransTab(nn.Module):
    names: Tensor  # (numeric, words)
    phrases: Tensor  # (codes of all categorical columns, words)
    first: Tensor
    low: Tensor
    span: Tensor

    def __init__(
        self, encoding: Encoding, numbers: Tensor, outputs: int, width: int, blocks: int, heads: int
    ) -> None:
        super().__init__()
        vocabulary: dict[str, int] = defaultdict(lambda: len(vocabulary) + 1)
        said = [phrases(column) for column in encoding.categories]
        self.register_buffer("names", _spelt([words(c.name) for c in encoding.numbers], vocabulary))
        self.register_buffer("phrases", _spelt([one for own in said for one in own], vocabulary))
        self.register_buffer("first", torch.tensor([0, *map(len, said)]).cumsum(0)[:-1])
        self.register_buffer("low", numbers.amin(0))
        span = numbers.amax(0) - self.low
        self.register_buffer("span", span.where(span > 0, 1))
        table = nn.Embedding(len(vocabulary) + 1, width)
        nn.init.kaiming_normal_(table.weight)
        self.embed = nn.Sequential(table, nn.LayerNorm(width))
        self.number_bias = nn.Parameter((2 * torch.rand(width) - 1) / width**0.5)
        self.class_token = nn.Parameter((2 * torch.rand(width) - 1) / width**0.5)
        self.align = nn.Linear(width, width, bias=False)
        self.layers = nn.ModuleList(GatedLayer(width, heads) for _ in range(blocks))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        named = (self.names != _PADDING)[..., None]
        names = (self.embed(self.names) * named).sum(1) / named.sum(1)  # (numeric, D)
        scaled = names * (numbers[0] - self.low) / self.span + self.number_bias
        text = self._text(codes[0, :, len(names) :])
        x = self.align(torch.cat([scaled, self.embed(text)], 1))
        x = torch.cat([self.class_token.expand(len(x), 1, -1), x], 1)  # (B, T, D)
        padding = nn.functional.pad(text == _PADDING, (1 + len(names), 0))
        for layer in self.layers:
            x = layer(x, padding)
        return self.head(x[None, :, 0])

    def _text(self, codes: Tensor) -> Tensor:
        """(B, words): each row's phrases joined, with all padding at the end."""
        text = self.phrases[codes + self.first].flatten(1)
        longest = min(int((text != _PADDING).sum(1).max()), _MOST_WORDS)
        return text.gather(1, (text == _PADDING).byte().argsort(dim=1, stable=True)[:, :longest])


def _spelt(texts: list[list[str]], vocabulary: dict[str, int]) -> Tensor:
    rows = [torch.tensor([vocabulary[word] for word in text], dtype=torch.long) for text in texts]
    return pad_sequence(rows, batch_first=True) if rows else torch.zeros(0, 1, dtype=torch.long)


class _TransTabEstimator(NeuralRival):
    RULES: ClassVar = NeuralRival.RULES | dict.fromkeys(
        ("width", "blocks", "heads"), rules.whole(1)
    )

    def __init__(
        self,
        *,
        width: int = 128,
        blocks: int = 2,
        heads: int = 8,
        epochs: int | None = 50,
        batch_size: int = 128,
        learning_rate: float = 1e-4,
        weight_decay: float = 0.0,
        validation_fraction: float = 0.2,
        patience: int = 5,
        time_limit: float | None = None,
        cv: Any = None,
        column_types: Any = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.width, self.blocks, self.heads = width, blocks, heads
        self.epochs, self.batch_size = epochs, batch_size
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.validation_fraction, self.patience = validation_fraction, patience
        self.time_limit, self.cv, self.column_types = time_limit, cv, column_types
        self.device, self.random_state = device, random_state

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return ("standard",)  # the network maps these to the range from 0 to 1

    def check_params(self) -> None:
        super().check_params()
        if self.width % self.heads:
            raise InputError(f"width must be a multiple of heads ({self.heads}); got {self.width}.")

    def _network(self, train: Rows) -> nn.Module:
        return TransTab(
            self.encoding_, train.numbers, self.n_outputs_, self.width, self.blocks, self.heads
        )


class TransTabClassifier(NeuralClassifier, _TransTabEstimator):
    pass


class TransTabRegressor(NeuralRegressor, _TransTabEstimator):
    pass
