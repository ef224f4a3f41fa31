"""TransTab (Wang and Sun 2022): a row as the words of its columns' names and of its categories.

It is trained on one table from scratch, without the paper's pre-training and transfer.
Shapes: B rows, N numeric columns, C categorical columns, W words, T tokens, D width.
"""

import re
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from .. import parameters as rules
from ..errors import InputError
from ..recipes import Scaling
from ..table.encoding import FIRST_VALUE, CategoryColumn, Encoding
from .neural import Batch, NeuralClassifier, NeuralRegressor, NeuralRival

_MAX_WORDS = 512
_PADDING = 0  # in place of a word's number
_YES = {"yes", "y", "true", "t", "1"}
_NO = {"no", "n", "false", "f", "0"}

Phrase = list[str]


def words(text: str) -> Phrase:
    """Return lower-case words and single marks, as BERT does before it cuts up rare words."""
    pieces = re.findall(r"[^\W_]+|\S", text.lower())
    if not pieces:
        return [""]
    return pieces[:_MAX_WORDS]


def phrases(column: CategoryColumn) -> list[Phrase]:
    """Return the words of each code: an unknown value, a missing one, and then each category.

    A cell is its column's name followed by its value. In a column of yes and no, a yes is the name
    alone and a no has no words. A missing value is read as the commonest one.
    """
    name = words(column.name)
    if not column.values:
        return [name, name]
    if _is_yes_or_no(column):
        unknown = []
        known = [name if value.lower() in _YES else [] for value in column.values]
    else:
        unknown = name
        known = [name + words(value) for value in column.values]
    missing = known[np.argmax(column.counts[FIRST_VALUE:])]
    return [unknown, missing, *known]


def _is_yes_or_no(column: CategoryColumn) -> bool:
    values = {value.lower() for value in column.values}
    return len(column.values) == 2 and bool(values & _YES) and bool(values & _NO)


def _word_numbers(texts: list[Phrase], vocabulary: dict[str, int]) -> Tensor:
    """Return the numbers of each text's words, padded to (texts, W)."""
    if not texts:
        return torch.zeros(0, 1, dtype=torch.long)
    rows = [torch.tensor([vocabulary[word] for word in text], dtype=torch.long) for text in texts]
    return pad_sequence(rows, batch_first=True, padding_value=_PADDING)


def _vocabulary(texts: list[Phrase]) -> dict[str, int]:
    """Number the words from 1, in the order in which they first occur."""
    vocabulary: dict[str, int] = {}
    for text in texts:
        for word in text:
            vocabulary.setdefault(word, len(vocabulary) + 1)
    return vocabulary


def _uniform_vector(width: int) -> nn.Parameter:
    return nn.Parameter((2 * torch.rand(width) - 1) / width**0.5)


class GatedLayer(nn.Module):
    """A post-norm Transformer layer, whose feed-forward part has one gate for each token."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.first_norm = nn.LayerNorm(width)
        self.second_norm = nn.LayerNorm(width)
        self.widen = nn.Linear(width, 2 * width)
        self.narrow = nn.Linear(2 * width, width)
        self.gate = nn.Linear(width, 1, bias=False)

    def forward(self, x: Tensor, is_padding: Tensor) -> Tensor:
        attended, _ = self.attention(x, x, x, key_padding_mask=is_padding, need_weights=False)
        x = self.first_norm(x + attended)  # (B, T, D)
        hidden = self.widen(x)  # (B, T, 2 * D)
        gates = self.gate(x).sigmoid()  # (B, T, 1)
        return self.second_norm(x + self.narrow((hidden * gates).relu()))


class TransTab(nn.Module):
    """Gated Transformer layers over a class token, a token for each number, and each word."""

    names: Tensor  # (N, W): the words of each numeric column's name
    phrases: Tensor  # (codes of all categorical columns, W): the words of each code
    first: Tensor  # (C,): where each categorical column starts in ``phrases``
    low: Tensor  # (N, 1): each number's least value in training
    span: Tensor  # (N, 1): its range there

    def __init__(
        self,
        encoding: Encoding,
        training_numbers: Tensor,
        *,
        outputs: int,
        width: int,
        blocks: int,
        heads: int,
    ) -> None:
        super().__init__()
        names = [words(column.name) for column in encoding.numbers]
        all_phrases: list[Phrase] = []
        starts = []
        for column in encoding.categories:
            starts.append(len(all_phrases))
            all_phrases += phrases(column)
        vocabulary = _vocabulary(names + all_phrases)
        self.register_buffer("names", _word_numbers(names, vocabulary))
        self.register_buffer("phrases", _word_numbers(all_phrases, vocabulary))
        self.register_buffer("first", torch.tensor(starts, dtype=torch.long))
        self.register_buffer("low", training_numbers.amin(dim=0))
        span = training_numbers.amax(dim=0) - self.low
        self.register_buffer("span", torch.where(span > 0, span, 1))

        word_table = nn.Embedding(len(vocabulary) + 1, width)
        nn.init.kaiming_normal_(word_table.weight)
        self.embed = nn.Sequential(word_table, nn.LayerNorm(width))
        self.number_bias = _uniform_vector(width)
        self.class_token = _uniform_vector(width)
        self.align = nn.Linear(width, width, bias=False)
        self.layers = nn.ModuleList(GatedLayer(width, heads) for _ in range(blocks))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        numeric_count = len(self.names)
        number_tokens = self._number_tokens(numbers[0])  # (B, N, D)
        text = self._text(codes[0, :, numeric_count:])  # (B, W)
        x = self.align(torch.cat([number_tokens, self.embed(text)], dim=1))
        x = torch.cat([self.class_token.expand(len(x), 1, -1), x], dim=1)  # (B, T, D)
        is_padding = functional.pad(text == _PADDING, (1 + numeric_count, 0))  # (B, T)
        for layer in self.layers:
            x = layer(x, is_padding)
        return self.head(x[None, :, 0])

    def _number_tokens(self, numbers: Tensor) -> Tensor:
        """Multiply each number, scaled from 0 to 1, by the mean embedding of its column's name."""
        is_word = (self.names != _PADDING)[..., None]  # (N, W, 1)
        names = (self.embed(self.names) * is_word).sum(dim=1) / is_word.sum(dim=1)  # (N, D)
        return names * (numbers - self.low) / self.span + self.number_bias

    def _text(self, category_codes: Tensor) -> Tensor:
        """Join each row's phrases as (B, W), with all padding at the end."""
        text = self.phrases[category_codes + self.first].flatten(1)
        is_padding = text == _PADDING
        longest = int((~is_padding).sum(dim=1).max())
        words_first = is_padding.byte().argsort(dim=1, stable=True)
        return text.gather(1, words_first[:, : min(longest, _MAX_WORDS)])


class _TransTabEstimator(NeuralRival):
    RULES: ClassVar = NeuralRival.RULES | {
        "width": rules.whole(1),
        "blocks": rules.whole(1),
        "heads": rules.whole(1),
    }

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
        self.width = width
        self.blocks = blocks
        self.heads = heads
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.time_limit = time_limit
        self.cv = cv
        self.column_types = column_types
        self.device = device
        self.random_state = random_state

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return ("standard",)  # the network maps these to the range from 0 to 1

    def check_params(self) -> None:
        super().check_params()
        if self.width % self.heads:
            raise InputError(f"width must be a multiple of heads ({self.heads}); got {self.width}.")

    def _build_network(self, train: Batch) -> nn.Module:
        return TransTab(
            self.encoding_,
            train.numbers,
            outputs=self.n_outputs_,
            width=self.width,
            blocks=self.blocks,
            heads=self.heads,
        )


class TransTabClassifier(NeuralClassifier, _TransTabEstimator):
    """TransTab for classification.

    Parameters
    ----------
    width, blocks, heads : int
        The size of a token, and the numbers of layers and of attention heads.
    batch_size : int
    epochs : int or None
        The most epochs to train. None trains until the patience runs out.
    learning_rate, weight_decay : float
        AdamW's settings.
    validation_fraction : float
        The share of the rows that is held out for early stopping, unless ``fit`` gets ``X_val``.
    patience : int
        Training stops after so many epochs without a gain on the validation rows.
    time_limit, cv, column_types, device, random_state
        As in ``TabTranSELUClassifier``.
    """


class TransTabRegressor(NeuralRegressor, _TransTabEstimator):
    """TransTab for regression, with the parameters of ``TransTabClassifier``."""
