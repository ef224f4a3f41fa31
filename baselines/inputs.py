"""Prepare a raw table for a rival. Each is fitted on training rows only, behind the same gate."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from ..table.encoding import FIRST_VALUE, MISSING, Encoding, NumberColumn
from ..table.gated import Gated

MOST_ONE_HOT = 100  # categories of a column; rarer ones are all zeros


class _Input(TransformerMixin, Gated):
    def __init__(self, column_types: Any = None) -> None:
        self.column_types = column_types

    def fit(self, X: Any, y: Any = None) -> Self:
        self.encoding_ = Encoding.fit(self._fit_schema(X))
        return self

    def transform(self, X: Any) -> Any:
        return self.encoded(self.schema_.apply(X))

    def encoded(self, features: pd.DataFrame) -> Any:
        """The same, for rows that have passed the gate."""
        raise NotImplementedError

    def _columns(self, table: pd.DataFrame) -> list[tuple[Any, Any]]:
        """Each column's encoding with its numbers or codes, in the table's order."""
        known = {column.name: column for column in self.encoding_.columns}
        return [
            (
                column,
                values.to_numpy() if isinstance(column, NumberColumn) else column.codes(values),
            )
            for column, values in ((known[name], table[name]) for name in table if name in known)
        ]


class LabelEncoded(_Input):
    """The paper's input: categories as integers in alphabetical order, and numbers unscaled."""

    def encoded(self, features: pd.DataFrame) -> np.ndarray:
        return np.column_stack(
            [
                column.scaled(values, "none")
                if isinstance(column, NumberColumn)
                else values - (MISSING if column.counts[MISSING] else FIRST_VALUE)
                for column, values in self._columns(features)
            ]
        ).astype(np.float64)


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
                counts = np.array(column.counts)
                common = np.sort(np.argsort(-counts, kind="stable")[:MOST_ONE_HOT])
                blocks.append(values[:, None] == common[counts[common] > 0])
        return np.column_stack(blocks).astype(np.float64)


class Native(_Input):
    """For boosters: ``category`` columns, numbers with their gaps, and names that all accept."""

    def encoded(self, features: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(
            {
                f"f{i}": values
                if isinstance(column, NumberColumn)
                else pd.Categorical.from_codes(values, list(range(len(column.counts))))
                for i, (column, values) in enumerate(self._columns(features))
            }
        )
