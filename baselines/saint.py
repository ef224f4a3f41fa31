"""SAINT (Somepalli et al. 2021): attention across a row's columns, then across rows.

It follows the defaults of its authors' training script, which has no pre-training.
Shapes: B rows, N numeric columns, T tokens (a class token, then the columns), D width, H heads.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import parameters as rules
from ..recipes import Scaling
from ..table.encoding import MISSING
from .neural import Batch, NeuralClassifier, NeuralRegressor, NeuralRival

_HEADS = 4
_COLUMN_HEAD_WIDTH = 16
_ROW_HEAD_WIDTH = 64
_NUMBER_HIDDEN_WIDTH = 100
_OUTPUT_HIDDEN_WIDTH = 1000
_WIDE_TABLE_COLUMNS = 100  # with more, the authors shrink the tokens and the batches


class Block(nn.Module):
    """Self-attention, then a GEGLU feed-forward layer.

    As in the authors' code, each residual branch is added to its normalised input.
    """

    def __init__(self, width: int, *, head_width: int, dropout: float) -> None:
        super().__init__()
        self.first_norm = nn.LayerNorm(width)
        self.second_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * _HEADS * head_width, bias=False)
        self.project = nn.Linear(_HEADS * head_width, width)
        self.widen = nn.Linear(width, 8 * width)
        self.narrow = nn.Linear(4 * width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, visible: Tensor | None = None) -> Tensor:
        """Map (B, T, D) to the same. ``visible`` (T, T) says which tokens each may attend to."""
        x = self.first_norm(x)
        x = x + self._attend(x, visible)
        x = self.second_norm(x)
        return x + self._feed_forward(x)

    def _attend(self, x: Tensor, visible: Tensor | None) -> Tensor:
        projected = self.query_key_value(x).unflatten(-1, (3, _HEADS, -1))  # (B, T, 3, H, head)
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # each (B, H, T, head)
        attended = functional.scaled_dot_product_attention(query, key, value, attn_mask=visible)
        return self.project(attended.transpose(1, 2).flatten(2))  # (B, T, D)

    def _feed_forward(self, x: Tensor) -> Tensor:
        values, gates = self.widen(x).chunk(2, dim=-1)  # each (B, T, 4 * D)
        return self.narrow(self.dropout(values * functional.gelu(gates)))


class Saint(nn.Module):
    """In training a row attends to its batch; afterwards, to itself and the ``context`` rows."""

    context_numbers: Tensor
    context_codes: Tensor

    def __init__(
        self, *, category_sizes: list[int], outputs: int, width: int, dropout: float, context: Batch
    ) -> None:
        super().__init__()
        numeric_count = context.numbers.shape[1]
        token_count = 1 + numeric_count + len(category_sizes)
        self.register_buffer("context_numbers", context.numbers)
        self.register_buffer("context_codes", context.codes.long())
        self.class_token = nn.Parameter(torch.randn(width))
        self.missing = nn.Parameter(torch.randn(numeric_count, width))
        self.numbers = nn.ModuleList(
            _mlp(inputs=1, hidden=_NUMBER_HIDDEN_WIDTH, outputs=width) for _ in range(numeric_count)
        )
        self.categories = nn.ModuleList(nn.Embedding(size, width) for size in category_sizes)
        self.across_columns = Block(width, head_width=_COLUMN_HEAD_WIDTH, dropout=dropout)
        self.across_rows = Block(token_count * width, head_width=_ROW_HEAD_WIDTH, dropout=dropout)
        self.head = _mlp(inputs=width, hidden=_OUTPUT_HIDDEN_WIDTH, outputs=outputs)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        numbers = numbers[0]
        codes = codes[0]
        row_count = len(codes)
        visible = None
        if not self.training:
            numbers = torch.cat([numbers, self.context_numbers])
            codes = torch.cat([codes, self.context_codes])
            visible = torch.eye(len(codes), dtype=torch.bool, device=codes.device)
            visible[:, row_count:] = True

        tokens = self.across_columns(self._tokens(numbers, codes))  # (B, T, D)
        # Intersample attention: the batch is one sequence, in which each row is one token.
        rows = self.across_rows(tokens.flatten(1)[None], visible)  # (1, B, T * D)
        class_tokens = rows[:, :row_count, : len(self.class_token)]  # (1, B, D)
        return self.head(class_tokens)

    def _tokens(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Embed each number by its column's MLP, and each category by its column's table."""
        tokens = [self.class_token.expand(len(codes), -1)]
        for column, mlp in enumerate(self.numbers):
            is_missing = codes[:, column, None] == MISSING
            tokens.append(torch.where(is_missing, self.missing[column], mlp(numbers[:, column])))
        for column, embedding in enumerate(self.categories, start=len(self.numbers)):
            tokens.append(embedding(codes[:, column]))
        return torch.stack(tokens, dim=1)  # (B, T, D)


def _mlp(*, inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class _SaintEstimator(NeuralRival):
    RULES: ClassVar = NeuralRival.RULES | {
        "width": rules.or_auto(rules.whole(1)),
        "batch_size": rules.or_auto(rules.whole(2)),
    }

    def __init__(
        self,
        *,
        width: int | str = "auto",
        dropout: float = 0.8,
        epochs: int | None = 100,
        batch_size: int | str = "auto",
        learning_rate: float = 1e-4,
        weight_decay: float = 1e-2,
        validation_fraction: float = 0.2,
        patience: int = 100,
        time_limit: float | None = None,
        cv: Any = None,
        column_types: Any = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.width = width
        self.dropout = dropout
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
        return ("standard",)

    @property
    def n_rows_held_(self) -> int:
        """How many training rows the fitted model stores: those that a prediction attends to."""
        return len(self.network_.get_buffer("context_codes"))

    def _is_wide_table(self) -> bool:
        return len(self.encoding_.columns) > _WIDE_TABLE_COLUMNS

    def _token_width(self) -> int:
        if self.width != "auto":
            return int(self.width)
        if self._is_wide_table():
            return 8
        return 32

    def _rows_per_step(self) -> int:
        if self.batch_size != "auto":
            return int(self.batch_size)
        if self._is_wide_table():
            return 64
        return 256

    def _build_network(self, train: Batch) -> nn.Module:
        # The authors let test rows attend to each other. Training rows stand in for those here,
        # so that no prediction depends on which other rows are predicted with it.
        context_rows = torch.randperm(len(train))[: self._rows_per_step() - 1]
        return Saint(
            category_sizes=[len(column.counts) for column in self.encoding_.categories],
            outputs=self.n_outputs_,
            width=self._token_width(),
            dropout=self.dropout,
            context=train.take(context_rows),
        )


class SaintClassifier(NeuralClassifier, _SaintEstimator):
    """SAINT for classification.

    Parameters
    ----------
    width : int or "auto"
        The size of a token. "auto" is 32, or 8 for a table of over 100 columns.
    dropout : float
        The share of units that the feed-forward layers drop in training.
    batch_size : int or "auto"
        How many rows attend to each other. "auto" is 256, or 64 for a table of over 100 columns.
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


class SaintRegressor(NeuralRegressor, _SaintEstimator):
    """SAINT for regression, with the parameters of ``SaintClassifier``."""
