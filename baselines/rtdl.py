"""FT-Transformer and ResNet (Gorishniy et al. 2021) and TabM (Gorishniy et al. 2025).

The networks come from their authors' packages, with the settings that those recommend: numbers
mapped to a normal distribution through their quantiles, AdamW, and patience 16 with no last epoch.
TabM is as TabArena runs it: the "mini" form, whose members each see the rows in their own order.
Shapes: B rows, H members of TabM, N numeric columns, C categorical columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd
import rtdl_num_embeddings
import rtdl_revisiting_models
import tabm
import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import parameters as rules
from ..recipes import Scaling
from ..table.encoding import Encoding
from .neural import Batch, NeuralClassifier, NeuralRegressor, NeuralRival, shuffled_batches
from .quantiles import normal_encoding

_TABM_MEMBERS = 32
_TABM_BINS = 48
_TABM_EMBEDDING_WIDTH = 16
# The rule that TabM's first author gave to TabArena.
_BATCH_SIZE_BELOW_ROWS = {2_800: 32, 4_500: 64, 6_400: 128, 32_000: 256, 108_000: 512}
_LARGEST_BATCH_SIZE = 1024


class _Adapter(nn.Module):
    """Gives a network the ``(x_num, x_cat)`` that these packages expect."""

    def __init__(self, encoding: Encoding, network: nn.Module) -> None:
        super().__init__()
        self.numeric = len(encoding.numbers)
        self.network = network

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        x_num = _none_if_empty(numbers[0, ..., 0])  # (B, N), or (B, H, N) while TabM trains
        x_cat = _none_if_empty(codes[0, ..., self.numeric :])  # (B, C), or (B, H, C)
        return self.network(x_num, x_cat)[None]


def _none_if_empty(columns: Tensor) -> Tensor | None:
    if columns.shape[-1] == 0:
        return None
    return columns


class _OneHotResNet(nn.Module):
    """The authors' ResNet, on the numbers followed by one-hot categories."""

    def __init__(self, numbers: Tensor, category_sizes: list[int], outputs: int) -> None:
        super().__init__()
        self.sizes = category_sizes
        self.resnet = rtdl_revisiting_models.ResNet(
            d_in=numbers.shape[1] + sum(category_sizes),
            d_out=outputs,
            n_blocks=2,
            d_block=192,
            d_hidden_multiplier=2.0,
            dropout1=0.15,
            dropout2=0.0,
        )

    def forward(self, numbers: Tensor | None, codes: Tensor | None) -> Tensor:
        features = []
        if numbers is not None:
            features.append(numbers)
        if codes is not None:
            for column, size in zip(codes.unbind(dim=1), self.sizes, strict=True):
                features.append(functional.one_hot(column, size))
        return self.resnet(torch.cat(features, dim=1).float())


def _ft_transformer(numbers: Tensor, category_sizes: list[int], outputs: int) -> nn.Module:
    return rtdl_revisiting_models.FTTransformer(
        n_cont_features=numbers.shape[1],
        cat_cardinalities=category_sizes,
        d_out=outputs,
        **rtdl_revisiting_models.FTTransformer.get_default_kwargs(),
    )


def _tabm(numbers: Tensor, category_sizes: list[int], outputs: int) -> nn.Module:
    bins = [_bin_edges(column) for column in numbers.T]
    embeddings = None
    if bins:
        embeddings = rtdl_num_embeddings.PiecewiseLinearEmbeddings(
            bins, d_embedding=_TABM_EMBEDDING_WIDTH, activation=False, version="B"
        )
    return tabm.TabM.make(
        n_num_features=len(bins),
        cat_cardinalities=category_sizes,
        d_out=outputs,
        num_embeddings=embeddings,
        arch_type="tabm-mini",
        k=_TABM_MEMBERS,
    )


def _bin_edges(column: Tensor) -> Tensor:
    """Act as the authors' ``compute_bins``, but accept a short or constant column."""
    edges = column.quantile(torch.linspace(0, 1, _TABM_BINS + 1)).unique()
    if len(edges) == 1:
        return torch.cat([edges, edges + 1])
    return edges


@dataclass(frozen=True, kw_only=True)
class _Architecture:
    # It takes the training rows' numbers (B, N), each categorical column's size, and the outputs.
    build: Callable[[Tensor, list[int], int], nn.Module]
    # Weight decay spares each parameter that has one of these in its name.
    not_decayed: tuple[str, ...] = ()


_ARCHITECTURES = {
    "ft_transformer": _Architecture(
        build=_ft_transformer, not_decayed=("embedding", "_normalization", "bias")
    ),
    "resnet": _Architecture(build=_OneHotResNet),
    # linear0 is the straight part of a number's embedding.
    "tabm": _Architecture(build=_tabm, not_decayed=("linear0", "bias")),
}


class _RtdlEstimator(NeuralRival):
    RULES: ClassVar = NeuralRival.RULES | {
        "network": rules.one_of(*_ARCHITECTURES),
        "batch_size": rules.or_auto(rules.whole(2)),
    }

    def __init__(
        self,
        *,
        network: str = "resnet",
        epochs: int | None = None,
        batch_size: int | str = 256,
        learning_rate: float = 3e-4,
        weight_decay: float = 1e-5,
        gradient_clip: float | None = None,
        validation_fraction: float = 0.2,
        patience: int = 16,
        time_limit: float | None = None,
        cv: Any = None,
        column_types: Any = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.network = network
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.gradient_clip = gradient_clip
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.time_limit = time_limit
        self.cv = cv
        self.column_types = column_types
        self.device = device
        self.random_state = random_state

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return ("normal",)

    def _fit_encoding(self, table: pd.DataFrame) -> Encoding:
        return normal_encoding(table)

    def _build_network(self, train: Batch) -> nn.Module:
        category_sizes = [len(column.counts) for column in self.encoding_.categories]
        build = _ARCHITECTURES[self.network].build
        network = build(train.numbers[..., 0], category_sizes, self.n_outputs_)
        return _Adapter(self.encoding_, network)

    def _epoch_batches(self, row_count: int) -> list[Tensor]:
        batch_size = self.batch_size
        if batch_size == "auto":
            batch_size = _automatic_batch_size(row_count)
        if self.network != "tabm":
            return shuffled_batches(row_count, batch_size)
        orders = [torch.randperm(row_count) for _ in range(_TABM_MEMBERS)]
        return list(torch.stack(orders, dim=1).split(batch_size))  # each (B, H)

    def _has_weight_decay(self, parameter_name: str) -> bool:
        not_decayed = _ARCHITECTURES[self.network].not_decayed
        return not any(word in parameter_name for word in not_decayed)


def _automatic_batch_size(row_count: int) -> int:
    for row_limit, batch_size in _BATCH_SIZE_BELOW_ROWS.items():
        if row_count < row_limit:
            return batch_size
    return _LARGEST_BATCH_SIZE


class RtdlClassifier(NeuralClassifier, _RtdlEstimator):
    """ResNet, FT-Transformer or TabM for classification.

    Parameters
    ----------
    network : "resnet", "ft_transformer" or "tabm"
        The defaults of the other parameters are ResNet's. ``conf/model/`` has those of each.
    batch_size : int or "auto"
        "auto" rises from 32, for under 2,800 training rows, to 1,024.
    gradient_clip : float or None
        The largest norm of a step's gradient.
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


class RtdlRegressor(NeuralRegressor, _RtdlEstimator):
    """ResNet, FT-Transformer or TabM for regression, with the parameters of ``RtdlClassifier``."""
