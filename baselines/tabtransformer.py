"""TabTransformer (Huang et al. 2020): attention over the categories; numbers join at the MLP.

The paper built it in TensorFlow and gives no settings, so the defaults are those of the Keras
example of this model. Shapes: B rows, T categorical columns, D width, behind one member axis.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from .. import parameters as rules
from ..errors import InputError
from ..nn.kernels import attend, lookup
from ..nn.parts import Dense, Dropout, LayerNorm, embedding, first_rows
from ..recipes import Scaling
from ..table.encoding import Encoding
from .neural import Batch, NeuralClassifier, NeuralRegressor, NeuralRival


class Block(nn.Module):
    """With ``keras``, every head has the full width, and dropout acts on the attention's weights.

    Otherwise the heads share the width, and it acts on their output: that is twice as fast.
    """

    keras = False

    def __init__(self, width: int, heads: int, dropout: float, keras: bool) -> None:
        super().__init__()
        self.heads, self.keras, inner = heads, keras, heads * width if keras else width
        self.query_key_value = Dense(1, width, inner, parts=3)
        self.project, self.feed_forward = Dense(1, inner, width), Dense(1, width, width)
        self.first_norm, self.second_norm = LayerNorm(1, width), LayerNorm(1, width)
        self.feed_forward_norm = LayerNorm(1, width)
        self.dropout = Dropout(dropout)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if not hasattr(self, "feed_forward_norm"):  # a pickle from 0.2
            self.add_module("feed_forward_norm", nn.Identity())

    def forward(self, x: Tensor) -> Tensor:
        read = attend(self.heads, self.query_key_value(x), on=self.dropout if self.keras else None)
        x = self.first_norm(self.project(read if self.keras else self.dropout(read), x))
        update = nn.functional.gelu(self.feed_forward(self.feed_forward_norm(x)))
        return self.second_norm(x + self.dropout(update))


class TabTransformer(nn.Module):
    first: Tensor

    def __init__(
        self,
        encoding: Encoding,
        outputs: int,
        width: int,
        blocks: int,
        heads: int,
        dropout: float,
        keras: bool,
    ) -> None:
        super().__init__()
        self.numeric = len(encoding.numbers)
        sizes = [len(column.counts) for column in encoding.categories]
        self.register_buffer("first", first_rows(sizes), persistent=False)
        self.table = embedding(1, max(sum(sizes), 1), width)
        self.blocks = nn.Sequential(*(Block(width, heads, dropout, keras) for _ in range(blocks)))
        self.number_norm = nn.LayerNorm(self.numeric) if self.numeric > 2 else nn.Identity()
        size = len(sizes) * width + self.numeric
        self.first_norm, self.first_layer = nn.BatchNorm1d(size), Dense(1, size, 2 * size)
        self.second_norm, self.second_layer = nn.BatchNorm1d(2 * size), Dense(1, 2 * size, size)
        self.out = Dense(1, size, outputs)
        self.dropout = Dropout(dropout)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        features = [self.number_norm(numbers[0, :, :, 0])]
        if len(self.first):
            index = (codes[..., self.numeric :] + self.first)[..., None]
            tokens = lookup(self.table, index, torch.ones_like(index, dtype=numbers.dtype))
            features.append(self.blocks(tokens).flatten(2).squeeze(0))  # (B, T * D)
        x = self.first_layer(self.first_norm(torch.cat(features, 1))[None], selu=True)
        x = self.second_layer(self.second_norm(self.dropout(x).squeeze(0))[None], selu=True)
        return self.out(self.dropout(x))


class _TabTransformerEstimator(NeuralRival):
    RULES: ClassVar = NeuralRival.RULES | {
        "width": rules.whole(1),
        "blocks": rules.whole(1),
        "heads": rules.whole(1),
        "keras_attention": rules.FLAG,
        "scaling": rules.one_of("none", "standard", "quantile"),
    }
    keras_attention = False  # in a pickle from 0.2
    epsilon = 1e-7  # Keras's

    def __init__(
        self,
        *,
        width: int = 16,
        blocks: int = 3,
        heads: int = 4,
        dropout: float = 0.2,
        keras_attention: bool = False,
        scaling: Scaling = "none",
        epochs: int = 15,
        batch_size: int = 265,
        learning_rate: float = 1e-3,
        weight_decay: float = 1e-4,
        column_types: Any = None,
        time_limit: float | None = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.width, self.blocks, self.heads, self.dropout = width, blocks, heads, dropout
        self.keras_attention = keras_attention
        self.scaling, self.epochs, self.batch_size = scaling, epochs, batch_size
        self.column_types, self.time_limit = column_types, time_limit
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.device, self.random_state = device, random_state

    def check_params(self) -> None:
        super().check_params()
        if self.width % self.heads and not self.keras_attention:
            raise InputError(f"heads must divide width {self.width}; got {self.heads}.")

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return (self.scaling,)

    def _build_network(self, train: Batch) -> nn.Module:
        return TabTransformer(
            self.encoding_,
            self.n_outputs_,
            self.width,
            self.blocks,
            self.heads,
            self.dropout,
            self.keras_attention,
        )


class TabTransformerClassifier(NeuralClassifier, _TabTransformerEstimator):
    pass


class TabTransformerRegressor(NeuralRegressor, _TabTransformerEstimator):
    pass
