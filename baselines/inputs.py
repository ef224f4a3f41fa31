"""Transformers that turn a raw table into the input that a rival needs.

A model's YAML file names one as its ``input``. Each is fitted on training rows only, and reads
the table through the same schema as every other model.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from ..table.encoding import FIRST_VALUE, MISSING, CategoryColumn, Encoding, NumberColumn
from ..table.gated import Gated

MAX_ONE_HOT_CATEGORIES = 100  # for each column; rarer categories are encoded as all zeros


class _Input(TransformerMixin, Gated):
    def __init__(self, column_types: Any = None) -> None:
        self.column_types = column_types

    def fit(self, X: Any, y: Any = None) -> Self:
        self.encoding_ = Encoding.fit(self._fit_schema(X))
        return self

    def transform(self, X: Any) -> Any:
        return self.encoded(self.schema_.apply(X))

    def encoded(self, features: pd.DataFrame) -> Any:
        """Transform rows that the schema has already read."""
        raise NotImplementedError

    def column_names(self, X: Any) -> list[str]:
        """The names of the columns that it encodes, in its order. A date gives several."""
        return [column.name for column, _ in self._columns(self.schema_.apply(X))]

    def _columns(
        self, features: pd.DataFrame
    ) -> Iterator[tuple[NumberColumn | CategoryColumn, np.ndarray]]:
        """Yield each column's encoding with its numbers or its codes, in the table's order."""
        columns_by_name = {column.name: column for column in self.encoding_.columns}
        for name in features:
            column = columns_by_name.get(name)
            if isinstance(column, NumberColumn):
                yield column, features[name].to_numpy()
            elif isinstance(column, CategoryColumn):
                yield column, column.codes(features[name])


class LabelEncoded(_Input):
    """The paper's input: categories as integers in alphabetical order, and numbers unscaled.

    If a column had missing values in training, they become 0 and its categories start at 1.
    """

    def encoded(self, features: pd.DataFrame) -> np.ndarray:
        blocks = []
        for column, values in self._columns(features):
            if isinstance(column, NumberColumn):
                blocks.append(column.scaled(values, "none"))
            elif column.counts[MISSING]:
                blocks.append(values - MISSING)
            else:
                blocks.append(values - FIRST_VALUE)
        return np.column_stack(blocks).astype(np.float64)


class OneHot(_Input):
    """One-hot categories and standardised numbers, with a flag where a number was missing."""

    def encoded(self, features: pd.DataFrame) -> np.ndarray:
        blocks = []
        for column, values in self._columns(features):
            if isinstance(column, NumberColumn):
                blocks.append(column.scaled(values, "standard"))
                if column.counts[MISSING]:
                    blocks.append(np.isnan(values))
            else:
                blocks.append(values[:, None] == _commonest_codes(column))
        return np.column_stack(blocks).astype(np.float64)


def _commonest_codes(column: CategoryColumn) -> np.ndarray:
    """Return the codes that get a one-hot column, in rising order."""
    counts = np.array(column.counts)
    by_falling_count = np.argsort(-counts, kind="stable")
    codes = np.sort(by_falling_count[:MAX_ONE_HOT_CATEGORIES])
    return codes[counts[codes] > 0]


class Native(_Input):
    """The input of boosters: ``category`` columns, and numbers that keep their missing values.

    The columns are renamed f0, f1 and so on, because some boosters refuse brackets in a name.
    """

    def encoded(self, features: pd.DataFrame) -> pd.DataFrame:
        encoded_columns = {}
        for position, (column, values) in enumerate(self._columns(features)):
            name = f"f{position}"
            if isinstance(column, NumberColumn):
                encoded_columns[name] = values
            else:
                all_codes = list(range(len(column.counts)))
                encoded_columns[name] = pd.Categorical.from_codes(values, all_codes)
        return pd.DataFrame(encoded_columns)
