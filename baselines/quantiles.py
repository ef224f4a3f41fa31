"""Numbers mapped to a normal distribution through noisy quantiles (Gorishniy et al. 2021)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import QuantileTransformer

from ..recipes import Scaling
from ..table.encoding import Encoding, NumberColumn

_NOISE = 1e-5  # it spreads tied values, so that a tie is mapped to the middle of its ranks


@dataclass(frozen=True)
class NormalColumn(NumberColumn):
    quantiles: Any = None

    def scaled(self, column: np.ndarray, scaling: Scaling) -> np.ndarray:
        if scaling != "normal":
            return super().scaled(column, scaling)
        normal = self.quantiles.transform(_widened(self, column))[:, 0]
        return normal * bool(self.inverse_scale)


def _widened(column: NumberColumn, values: np.ndarray) -> np.ndarray:
    """With a spread of 1 or more. The noise has a fixed size, and would drown tiny values."""
    return (column.scaled(values, "none") - column.median)[:, None] * max(column.inverse_scale, 1)


def normal_encoding(table: pd.DataFrame) -> Encoding:
    encoding, generator = Encoding.fit(table), np.random.default_rng(0)
    count = min(max(len(table) // 30, 10), 1000, len(table))
    numbers: list[NumberColumn] = []
    for column in encoding.numbers:
        values = _widened(column, table[column.name].to_numpy())
        quantiles = QuantileTransformer(
            n_quantiles=count, output_distribution="normal", subsample=None
        ).fit(generator.normal(values, _NOISE))
        numbers.append(NormalColumn(**vars(column), quantiles=quantiles))
    return replace(encoding, numbers=numbers)
