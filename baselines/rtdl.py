"""FT-Transformer and ResNet (Gorishniy et al. 2021) and TabM (Gorishniy et al. 2025).

The networks come from their authors' packages, with the settings that those recommend: numbers
mapped to a normal distribution through their quantiles, AdamW, and patience 16 with no last epoch.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import pandas as pd
import rtdl_num_embeddings
import rtdl_revisiting_models
import tabm
import torch
from torch import Tensor, nn

from .. import parameters as rules
from ..recipes import Scaling
from ..table.encoding import Encoding
from .neural import NeuralClassifier, NeuralRegressor, NeuralRival, Rows
from .quantiles import normal_encoding

_TABM_BINS = 48


class _Adapter(nn.Module):
    """Give a network the ``(x_num, x_cat)`` that these packages expect."""

    def __init__(self, encoding: Encoding, network: nn.Module) -> None:
        super().__init__()
        self.numeric, self.network = len(encoding.numbers), network

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        parts = numbers[0, :, :, 0], codes[0, :, self.numeric :]
        return self.network(*(part if part.shape[1] else None for part in parts))[None]


class _OneHotResNet(nn.Module):
    def __init__(self, numeric: int, sizes: list[int], outputs: int) -> None:
        super().__init__()
        self.sizes = sizes
        self.resnet = rtdl_revisiting_models.ResNet(
            d_in=numeric + sum(sizes),
            d_out=outputs,
            n_blocks=2,
            d_block=192,
            d_hidden_multiplier=2.0,
            dropout1=0.15,
            dropout2=0.0,
        )

    def forward(self, numbers: Tensor | None, codes: Tensor | None) -> Tensor:
        parts = [] if numbers is None else [numbers]
        if codes is not None:
            parts += map(nn.functional.one_hot, codes.unbind(1), self.sizes)
        return self.resnet(torch.cat(parts, 1).float())


def _ft_transformer(numbers: Tensor, sizes: list[int], outputs: int) -> nn.Module:
    model = rtdl_revisiting_models.FTTransformer
    return model(
        n_cont_features=numbers.shape[1],
        cat_cardinalities=sizes,
        d_out=outputs,
        **model.get_default_kwargs(),
    )


def _resnet(numbers: Tensor, sizes: list[int], outputs: int) -> nn.Module:
    return _OneHotResNet(numbers.shape[1], sizes, outputs)


def _tabm(numbers: Tensor, sizes: list[int], outputs: int) -> nn.Module:
    edges = []
    for column in numbers.T:  # as ``compute_bins``, which refuses short and constant columns
        chosen = column.quantile(torch.linspace(0, 1, _TABM_BINS + 1)).unique()
        edges.append(chosen if len(chosen) > 1 else chosen + torch.arange(2))
    embeddings = (
        rtdl_num_embeddings.PiecewiseLinearEmbeddings(edges, 16, activation=False, version="B")
        if edges
        else None
    )
    return tabm.TabM.make(
        n_num_features=len(edges), cat_cardinalities=sizes, d_out=outputs, num_embeddings=embeddings
    )


_NETWORKS: dict[str, Callable[[Tensor, list[int], int], nn.Module]] = {
    "ft_transformer": _ft_transformer,
    "resnet": _resnet,
    "tabm": _tabm,
}
# Weight decay spares the parameters with these words in their names.
_SPARED = {
    "ft_transformer": ("embedding", "_normalization", "bias"),
    "resnet": (),
    "tabm": ("linear0", "bias"),  # linear0: the straight part of a number's embedding
}


class _RtdlEstimator(NeuralRival):
    RULES: ClassVar = NeuralRival.RULES | {
        "network": rules.one_of(*_NETWORKS),
    }

    def __init__(
        self,
        *,
        network: str = "resnet",
        epochs: int | None = None,
        batch_size: int = 256,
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
        self.network, self.epochs, self.batch_size = network, epochs, batch_size
        self.time_limit, self.column_types = time_limit, column_types
        self.gradient_clip = gradient_clip
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.validation_fraction, self.patience = validation_fraction, patience
        self.cv, self.device, self.random_state = cv, device, random_state

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return ("normal",)

    def _fit_encoding(self, table: pd.DataFrame) -> Encoding:
        return normal_encoding(table)

    def _network(self, train: Rows) -> nn.Module:
        sizes = [len(column.counts) for column in self.encoding_.categories]
        network = _NETWORKS[self.network](train.numbers[..., 0], sizes, self.n_outputs_)
        return _Adapter(self.encoding_, network)

    def _decays(self, parameter: str) -> bool:
        return not any(word in parameter for word in _SPARED[self.network])


class RtdlClassifier(NeuralClassifier, _RtdlEstimator):
    pass


class RtdlRegressor(NeuralRegressor, _RtdlEstimator):
    pass
