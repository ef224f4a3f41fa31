"""SAINT (Somepalli et al. 2021): attention across a row's columns, then across rows.

It follows the defaults of its authors' training script, which has no pre-training.
Shapes: B rows, T columns and one class token, D width.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import parameters as rules
from ..recipes import Scaling
from ..table.encoding import MISSING
from .neural import NeuralClassifier, NeuralRegressor, NeuralRival, Rows

_HEADS, _COLUMN_HEAD, _ROW_HEAD = 4, 16, 64
_NUMBER_HIDDEN, _HEAD_HIDDEN = 100, 1000
_MOST_NARROW_COLUMNS = 100  # with more, the authors shrink the tokens and the batches


class Block(nn.Module):
    """As in the authors' code, each residual branch is added to its normalised input."""

    def __init__(self, width: int, head_width: int, dropout: float) -> None:
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * _HEADS * head_width, bias=False)
        self.project = nn.Linear(_HEADS * head_width, width)
        self.widen, self.narrow = nn.Linear(width, 8 * width), nn.Linear(4 * width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, visible: Tensor | None = None) -> Tensor:
        x = self.first_norm(x)
        parts = self.query_key_value(x).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(parts[0], parts[1], parts[2], visible)
        x = self.second_norm(x + self.project(mixed.transpose(1, 2).flatten(2)))
        values, gates = self.widen(x).chunk(2, -1)
        return x + self.narrow(self.dropout(values * functional.gelu(gates)))


class Saint(nn.Module):
    """In training a row attends to its batch; afterwards, to itself and the ``context`` rows."""

    context_numbers: Tensor
    context_codes: Tensor

    def __init__(
        self, sizes: list[int], outputs: int, width: int, dropout: float, context: Rows
    ) -> None:
        super().__init__()
        numeric = context.numbers.shape[1]
        self.register_buffer("context_numbers", context.numbers)
        self.register_buffer("context_codes", context.codes.long())
        self.class_token = nn.Parameter(torch.randn(width))
        self.missing = nn.Parameter(torch.randn(numeric, width))
        self.numbers = nn.ModuleList(_mlp(1, _NUMBER_HIDDEN, width) for _ in range(numeric))
        self.categories = nn.ModuleList(nn.Embedding(size, width) for size in sizes)
        self.across_columns = Block(width, _COLUMN_HEAD, dropout)
        self.across_rows = Block((1 + numeric + len(sizes)) * width, _ROW_HEAD, dropout)
        self.head = _mlp(width, _HEAD_HIDDEN, outputs)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        numbers, codes, visible = numbers[0], codes[0], None
        count = len(codes)
        if not self.training:
            numbers = torch.cat([numbers, self.context_numbers])
            codes = torch.cat([codes, self.context_codes])
            visible = torch.eye(len(codes), dtype=torch.bool, device=codes.device)
            visible[:, count:] = True
        rows = self.across_columns(self._tokens(numbers, codes)).flatten(1)  # (B, T * D)
        rows = self.across_rows(rows[None], visible)
        return self.head(rows[:, :count, : len(self.class_token)])

    def _tokens(self, numbers: Tensor, codes: Tensor) -> Tensor:
        tokens = [self.class_token.expand(len(codes), -1)]
        for i, mlp in enumerate(self.numbers):
            tokens.append(self.missing[i].where(codes[:, i, None] == MISSING, mlp(numbers[:, i])))
        tokens += [table(codes[:, i]) for i, table in enumerate(self.categories, len(self.numbers))]
        return torch.stack(tokens, 1)  # (B, T, D)


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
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
        self.width, self.dropout, self.epochs, self.batch_size = width, dropout, epochs, batch_size
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.validation_fraction, self.patience = validation_fraction, patience
        self.time_limit, self.cv, self.column_types = time_limit, cv, column_types
        self.device, self.random_state = device, random_state

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return ("standard",)

    def _chosen(self, value: int | str, narrow: int, wide: int) -> int:
        usual = narrow if len(self.encoding_.columns) <= _MOST_NARROW_COLUMNS else wide
        return usual if value == "auto" else int(value)

    def _rows_per_step(self) -> int:
        return self._chosen(self.batch_size, 256, 64)

    @property
    def n_rows_held_(self) -> int:
        return len(self.network_.get_buffer("context_codes"))

    def _network(self, train: Rows) -> nn.Module:
        # The authors let test rows attend to each other. Training rows stand in for those here,
        # so that no prediction depends on which rows were asked about with it.
        context = train.take(torch.randperm(len(train.targets))[: self._rows_per_step() - 1])
        sizes = [len(column.counts) for column in self.encoding_.categories]
        return Saint(sizes, self.n_outputs_, self._chosen(self.width, 32, 8), self.dropout, context)


class SaintClassifier(NeuralClassifier, _SaintEstimator):
    pass


class SaintRegressor(NeuralRegressor, _SaintEstimator):
    pass
