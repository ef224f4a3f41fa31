"""Numbers mapped to a normal distribution through noisy quantiles (Gorishniy et al. 2021)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import QuantileTransformer

from ..recipes import Scaling
from ..table.encoding import Encoding, NumberColumn

# The authors' settings. The noise spreads tied values, so a tie maps to the middle of its ranks.
_NOISE = 1e-5
_ROWS_PER_QUANTILE = 30
_MIN_QUANTILES = 10
_MAX_QUANTILES = 1000


@dataclass(frozen=True)
class NormalColumn(NumberColumn):
    """A numeric column whose "normal" scaling is a fitted ``QuantileTransformer``."""

    quantiles: Any = None

    def scaled(self, column: np.ndarray, scaling: Scaling) -> np.ndarray:
        if scaling != "normal":
            return super().scaled(column, scaling)
        if self.inverse_scale == 0:  # the column was constant in training
            return np.zeros(len(column))
        return self.quantiles.transform(_centred_and_widened(self, column))[:, 0]


def _centred_and_widened(column: NumberColumn, values: np.ndarray) -> np.ndarray:
    """Return the values as (rows, 1), around their median and with a spread of at least 1.

    The noise has a fixed size, so it would drown a column of tiny values.
    """
    centred = column.scaled(values, "none") - column.median
    return centred[:, None] * max(column.inverse_scale, 1)


def normal_encoding(table: pd.DataFrame) -> Encoding:
    """Fit an encoding in which every numeric column is a ``NormalColumn``."""
    encoding = Encoding.fit(table)
    quantile_count = max(len(table) // _ROWS_PER_QUANTILE, _MIN_QUANTILES)
    quantile_count = min(quantile_count, _MAX_QUANTILES, len(table))
    generator = np.random.default_rng(0)
    normal_columns: list[NumberColumn] = []
    for column in encoding.numbers:
        values = _centred_and_widened(column, table[column.name].to_numpy())
        quantiles = QuantileTransformer(
            n_quantiles=quantile_count, output_distribution="normal", subsample=None
        )
        quantiles.fit(generator.normal(values, _NOISE))
        normal_columns.append(NormalColumn(**vars(column), quantiles=quantiles))
    return replace(encoding, numbers=normal_columns)
