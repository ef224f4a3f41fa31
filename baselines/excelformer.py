"""ExcelFormer (Chen et al. 2024): a column attends only to those that say more about the target.

The network and its mixup come from pytorch-frame. The rest follows the authors' default script.
"""

import math
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
import torch_frame.nn
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from torch import Tensor, nn
from torch.nn import functional
from torch_frame import TensorFrame, stype
from torch_frame.data import StatType
from torch_frame.nn.utils.init import attenuated_kaiming_uniform_

from .. import parameters as rules
from ..errors import InputError
from ..recipes import Scaling
from ..table.encoding import Encoding
from .neural import NeuralClassifier, NeuralRegressor, NeuralRival, Rows
from .quantiles import normal_encoding

_WARM_UP_EPOCHS = 10
_ATTENUATION = 0.01
_NEIGHBOURS = 3  # of scikit-learn's estimate of mutual information
_BATCH_SIZES = {32: 512, 100: 128, 1000: 32, math.inf: 16}  # for up to so many columns


class RankedColumns(nn.Module):
    """Categories as their mean targets; then all columns by their falling mutual information."""

    means: Tensor
    first: Tensor
    order: Tensor
    information: Tensor

    def __init__(self, sizes: list[int], train: Rows) -> None:
        super().__init__()
        self.numeric, self.count = train.numbers.shape[1], train.codes.shape[1]
        codes = train.codes[:, self.numeric :].long()
        self.register_buffer("first", torch.tensor([0, *sizes]).cumsum(0)[:-1])
        places, targets = (codes + self.first).flatten(), train.targets.double()
        counts = places.bincount(minlength=sum(sizes))
        sums = places.bincount(targets.repeat_interleave(len(sizes)), sum(sizes))
        # CatBoost's encoding: one row's worth of the prior, and only the prior for a lone row.
        means = ((sums + targets.mean()) / (counts + 1)).where(counts > 1, targets.mean())
        self.register_buffer("means", means.float())
        information = _information(self._columns(train.numbers, train.codes), train.targets)
        self.register_buffer("order", information.argsort(descending=True, stable=True))
        self.register_buffer("information", information[self.order])

    def _columns(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return torch.cat([numbers[..., 0], self.means[codes[:, self.numeric :] + self.first]], 1)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return self._columns(numbers, codes)[:, self.order]


def _information(columns: Tensor, targets: Tensor) -> Tensor:
    """Never all zero, since mixup divides by the sum."""
    numeric, found = targets.is_floating_point(), np.zeros(columns.shape[1])
    if len(targets) > (_NEIGHBOURS if numeric else len(targets.unique())):
        estimate = mutual_info_regression if numeric else mutual_info_classif
        seed = int(torch.randint(2**31, ()))
        found = estimate(columns.double().numpy(), targets.numpy(), random_state=seed)
    return torch.from_numpy(found + 1e-12).float()


class ExcelFormer(nn.Module):
    def __init__(self, columns: RankedColumns, outputs: int, **settings: Any) -> None:
        super().__init__()
        self.columns, self.outputs, self.settings = columns, outputs, settings
        self.names = {stype.numerical: [*map(str, range(columns.count))]}
        tokens = torch_frame.nn.ExcelFormerEncoder()
        as_they_are = {StatType.MEAN: 0.0, StatType.STD: 1.0}
        self.network = torch_frame.nn.ExcelFormer(
            out_channels=outputs,
            num_cols=columns.count,
            col_stats=dict.fromkeys(self.names[stype.numerical], as_they_are),
            col_names_dict=self.names,
            stype_encoder_dict={stype.numerical: tokens},
            **settings,
        )
        # pytorch-frame starts all of these at a tenth of the usual scale; the authors do not.
        attenuated_kaiming_uniform_(tokens.W_1, 1.0)
        attenuated_kaiming_uniform_(tokens.W_2, 1.0)
        for name, layer in self.network.excelformer_convs.named_modules():
            if isinstance(layer, nn.Linear):
                attenuated_kaiming_uniform_(layer.weight, 1.0 if "out" in name else _ATTENUATION)

    def __getstate__(self) -> dict[str, Any]:
        """Without pytorch-frame's own objects, which a saved model cannot hold."""
        kept = {
            name: getattr(self, name) for name in ("columns", "outputs", "settings", "training")
        }
        return kept | {"weights": dict(self.network.state_dict())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with torch.random.fork_rng([]):
            ExcelFormer.__init__(self, state["columns"], state["outputs"], **state["settings"])
        self.network.load_state_dict(state["weights"], strict=False)
        self.train(state["training"])

    def _frame(self, numbers: Tensor, codes: Tensor, targets: Tensor | None = None) -> TensorFrame:
        return TensorFrame({stype.numerical: self.columns(numbers, codes)}, self.names, targets)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return self.network(self._frame(numbers[0], codes[0]))[None]

    def mixed(self, batch: Rows) -> tuple[Tensor, Tensor]:
        """The outputs and the targets of rows that are each mixed with another of the batch."""
        frame = self._frame(batch.numbers, batch.codes, batch.targets)
        frame.mi_scores = self.columns.information
        return self.network(frame, mixup_encoded=True)


class _ExcelFormerEstimator(NeuralRival):
    RULES: ClassVar = NeuralRival.RULES | {
        "width": rules.whole(1),
        "blocks": rules.whole(1),
        "heads": rules.whole(1),
        "mixup": rules.one_of("hidden", "feature", None),
        "epochs": rules.whole(0),
        "batch_size": rules.or_auto(rules.whole(2)),
    }
    epochs: int

    def __init__(
        self,
        *,
        width: int = 256,
        blocks: int = 3,
        heads: int = 32,
        dropout: float = 0.3,
        mixup: str | None = "hidden",
        epochs: int = 500,
        batch_size: int | str = "auto",
        learning_rate: float = 1e-4,
        weight_decay: float = 0.0,
        validation_fraction: float = 0.2,
        patience: int = 200,
        time_limit: float | None = None,
        cv: Any = None,
        column_types: Any = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.width, self.blocks, self.heads, self.dropout = width, blocks, heads, dropout
        self.mixup, self.epochs, self.batch_size = mixup, epochs, batch_size
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.validation_fraction, self.patience = validation_fraction, patience
        self.time_limit, self.cv, self.column_types = time_limit, cv, column_types
        self.device, self.random_state = device, random_state

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return ("normal",)

    def check_params(self) -> None:
        super().check_params()
        if self.width % self.heads:
            raise InputError(f"width must be a multiple of heads ({self.heads}); got {self.width}.")

    def _fit_encoding(self, table: pd.DataFrame) -> Encoding:
        return normal_encoding(table)

    def _network(self, train: Rows) -> nn.Module:
        sizes = [len(column.counts) for column in self.encoding_.categories]
        return ExcelFormer(
            RankedColumns(sizes, train),
            self.n_outputs_,
            in_channels=self.width,
            num_layers=self.blocks,
            num_heads=self.heads,
            diam_dropout=self.dropout,
            mixup=self.mixup,
        )

    def _decays(self, parameter: str) -> bool:
        return not any(word in parameter for word in ("encoder", "norm", "bias"))

    def _rate(self, epoch: int) -> float:
        if epoch <= _WARM_UP_EPOCHS:
            return self.learning_rate * epoch / _WARM_UP_EPOCHS
        done = (epoch - _WARM_UP_EPOCHS) / (self.epochs - _WARM_UP_EPOCHS)
        return self.learning_rate * (1 + math.cos(math.pi * done)) / 2

    def _rows_per_step(self) -> int:
        columns = len(self.encoding_.columns)
        usual = next(size for most, size in _BATCH_SIZES.items() if columns <= most)
        return usual if self.batch_size == "auto" else self.batch_size

    def _losses(self, network: Any, batch: Rows) -> Tensor:
        outputs, targets = network.mixed(batch)
        if batch.targets.is_floating_point():
            return (outputs[:, 0] - targets).square()
        return functional.cross_entropy(outputs, targets, reduction="none")


class ExcelFormerClassifier(NeuralClassifier, _ExcelFormerEstimator):
    pass


class ExcelFormerRegressor(NeuralRegressor, _ExcelFormerEstimator):
    pass
