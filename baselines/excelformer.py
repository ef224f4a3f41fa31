"""ExcelFormer (Chen et al. 2024): a column attends only to those that say more about the target.

The network and its mixup come from pytorch-frame. The rest follows the authors' default script.
Shapes: B rows, N numeric columns, C categorical columns, K outputs.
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
from .neural import Batch, NeuralClassifier, NeuralRegressor, NeuralRival
from .quantiles import normal_encoding

_WARM_UP_EPOCHS = 10
_ATTENUATION = 0.01  # the weights of a block start at this share of the usual scale
_NEIGHBOURS = 3  # of scikit-learn's estimate of mutual information
_BATCH_SIZE_UP_TO_COLUMNS = {32: 512, 100: 128, 1000: 32}
_SMALLEST_BATCH_SIZE = 16


class RankedColumns(nn.Module):
    """Encodes categories as their mean targets, and sorts all columns by mutual information."""

    means: Tensor  # (codes of all categorical columns,)
    first: Tensor  # (C,): where each categorical column starts in ``means``
    order: Tensor  # (N + C,): the columns, from the most informative to the least
    information: Tensor  # (N + C,): in that order

    def __init__(self, category_sizes: list[int], train: Batch) -> None:
        super().__init__()
        self.numeric = train.numbers.shape[1]
        self.count = train.codes.shape[1]
        self.register_buffer("first", torch.tensor([0, *category_sizes]).cumsum(0)[:-1])
        self.register_buffer("means", self._mean_targets(train, sum(category_sizes)))
        information = _mutual_information(self._encode(train.numbers, train.codes), train.targets)
        self.register_buffer("order", information.argsort(descending=True, stable=True))
        self.register_buffer("information", information[self.order])

    def _positions(self, codes: Tensor) -> Tensor:
        """Return each category's position in ``means``, as (B, C)."""
        return codes[:, self.numeric :] + self.first

    def _mean_targets(self, train: Batch, code_count: int) -> Tensor:
        """Smooth as CatBoost does: add one row of the prior, and give a lone row only the prior."""
        positions = self._positions(train.codes).flatten()  # (B * C,)
        weights = train.weights.double()
        weighted_targets = weights * train.targets
        prior = weighted_targets.mean() / weights.mean()

        def sum_by_code(row_values: Tensor) -> Tensor:
            cell_values = row_values.repeat_interleave(len(self.first))
            return positions.bincount(weights=cell_values, minlength=code_count)

        means = (sum_by_code(weighted_targets) + prior) / (sum_by_code(weights) + 1)
        row_counts = positions.bincount(minlength=code_count)
        return torch.where(row_counts > 1, means, prior).float()

    def _encode(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return torch.cat([numbers[..., 0], self.means[self._positions(codes)]], dim=1)  # (B, N + C)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return self._encode(numbers, codes)[:, self.order]


def _mutual_information(columns: Tensor, targets: Tensor) -> Tensor:
    """Estimate it for each column. It is never zero, because mixup divides by the sum."""
    if targets.is_floating_point():
        estimate = mutual_info_regression
        has_enough_rows = len(targets) > _NEIGHBOURS
    else:
        estimate = mutual_info_classif
        has_enough_rows = len(targets) > len(targets.unique())
    information = np.zeros(columns.shape[1])
    if has_enough_rows:
        seed = int(torch.randint(2**31, ()))
        information = estimate(columns.double().numpy(), targets.numpy(), random_state=seed)
    return torch.from_numpy(information + 1e-12).float()


class ExcelFormer(nn.Module):
    """pytorch-frame's network on the ranked columns. ``settings`` are passed on to it."""

    def __init__(self, columns: RankedColumns, outputs: int, **settings: Any) -> None:
        super().__init__()
        self.columns = columns
        self.outputs = outputs
        self.settings = settings
        column_names = [str(position) for position in range(columns.count)]
        self.names = {stype.numerical: column_names}
        encoder = torch_frame.nn.ExcelFormerEncoder()
        no_scaling = {StatType.MEAN: 0.0, StatType.STD: 1.0}
        self.network = torch_frame.nn.ExcelFormer(
            out_channels=outputs,
            num_cols=columns.count,
            col_stats=dict.fromkeys(column_names, no_scaling),
            col_names_dict=self.names,
            stype_encoder_dict={stype.numerical: encoder},
            **settings,
        )
        self._initialise_as_the_authors_do(encoder)

    def _initialise_as_the_authors_do(self, encoder: Any) -> None:
        """pytorch-frame starts all of these weights at a tenth of the usual scale."""
        attenuated_kaiming_uniform_(encoder.W_1, scale=1.0)
        attenuated_kaiming_uniform_(encoder.W_2, scale=1.0)
        for name, layer in self.network.excelformer_convs.named_modules():
            if not isinstance(layer, nn.Linear):
                continue
            if "out" in name:  # the attention's output projection
                attenuated_kaiming_uniform_(layer.weight, scale=1.0)
            else:
                attenuated_kaiming_uniform_(layer.weight, scale=_ATTENUATION)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out pytorch-frame's own objects, which a saved model cannot hold."""
        return {
            "columns": self.columns,
            "outputs": self.outputs,
            "settings": self.settings,
            "training": self.training,
            "weights": dict(self.network.state_dict()),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        with torch.random.fork_rng([]):  # building the network draws random weights
            ExcelFormer.__init__(self, state["columns"], state["outputs"], **state["settings"])
        self.network.load_state_dict(state["weights"], strict=False)
        self.train(state["training"])

    def _frame(self, numbers: Tensor, codes: Tensor, targets: Tensor | None = None) -> TensorFrame:
        return TensorFrame({stype.numerical: self.columns(numbers, codes)}, self.names, y=targets)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return self.network(self._frame(numbers[0], codes[0]))[None]  # (1, B, K)

    def mixed(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Mix each row with another of the batch, and return the outputs and the mixed targets."""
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
        self.width = width
        self.blocks = blocks
        self.heads = heads
        self.dropout = dropout
        self.mixup = mixup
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
        return ("normal",)

    def check_params(self) -> None:
        super().check_params()
        if self.width % self.heads:
            raise InputError(f"width must be a multiple of heads ({self.heads}); got {self.width}.")

    def _fit_encoding(self, table: pd.DataFrame) -> Encoding:
        return normal_encoding(table)

    def _build_network(self, train: Batch) -> nn.Module:
        category_sizes = [len(column.counts) for column in self.encoding_.categories]
        return ExcelFormer(
            RankedColumns(category_sizes, train),
            self.n_outputs_,
            in_channels=self.width,
            num_layers=self.blocks,
            num_heads=self.heads,
            diam_dropout=self.dropout,
            mixup=self.mixup,
        )

    def _has_weight_decay(self, parameter_name: str) -> bool:
        return not any(word in parameter_name for word in ("encoder", "norm", "bias"))

    def _learning_rate_at(self, epoch: int) -> float:
        """Rise in a straight line during the warm-up, and then fall along a cosine."""
        if epoch <= _WARM_UP_EPOCHS:
            return self.learning_rate * epoch / _WARM_UP_EPOCHS
        progress = (epoch - _WARM_UP_EPOCHS) / (self.epochs - _WARM_UP_EPOCHS)
        return self.learning_rate * (1 + math.cos(math.pi * progress)) / 2

    def _rows_per_step(self) -> int:
        if self.batch_size != "auto":
            return self.batch_size
        for max_columns, batch_size in _BATCH_SIZE_UP_TO_COLUMNS.items():
            if len(self.encoding_.columns) <= max_columns:
                return batch_size
        return _SMALLEST_BATCH_SIZE

    def _loss(self, network: Any, batch: Batch) -> Tensor:
        mean_weight = batch.weights.mean()
        if batch.weights.min() < batch.weights.max():
            # A mixed row is two rows, and has no one weight. So draw the rows by their weights.
            batch = batch.take(torch.multinomial(batch.weights, len(batch), replacement=True))
        outputs, mixed_targets = network.mixed(batch)
        if batch.targets.is_floating_point():
            losses = (outputs[:, 0] - mixed_targets).square()
        else:
            losses = functional.cross_entropy(outputs, mixed_targets, reduction="none")
        return mean_weight * losses.mean()


class ExcelFormerClassifier(NeuralClassifier, _ExcelFormerEstimator):
    """ExcelFormer for classification.

    Parameters
    ----------
    width, blocks, heads : int
        The size of a token, and the numbers of layers and of attention heads.
    dropout : float
        The share of attention weights that is dropped in training.
    mixup : "hidden", "feature" or None
        The paper's Hidden-Mix, its Feat-Mix, or no mixing of rows.
    batch_size : int or "auto"
        "auto" is 512, or less for a table of over 32 columns.
    epochs : int
        The most epochs to train, over which the learning rate falls to 0.
    learning_rate, weight_decay : float
        AdamW's settings.
    validation_fraction : float
        The share of the rows that is held out for early stopping, unless ``fit`` gets ``X_val``.
    patience : int
        Training stops after so many epochs without a gain on the validation rows.
    time_limit, cv, column_types, device, random_state
        As in ``TabTranSELUClassifier``.
    """


class ExcelFormerRegressor(NeuralRegressor, _ExcelFormerEstimator):
    """ExcelFormer for regression, with the parameters of ``ExcelFormerClassifier``."""
