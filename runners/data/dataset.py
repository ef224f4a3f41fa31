"""A table ready for trials, and its fingerprint."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from .specs import DataSummary, Task


def fingerprint(table: pd.DataFrame) -> str:
    """A digest of names, values and row order, whichever library version holds them."""
    digest = hashlib.sha256(json.dumps(list(table.columns)).encode())
    for _, column in table.items():
        if column.dtype.kind == "f":
            values = column.to_numpy("<f8") + 0.0  # this turns -0.0 into 0.0
            digest.update(np.isnan(values).tobytes())
            digest.update(np.nan_to_num(values).tobytes())
        else:
            codes, distinct = pd.factorize(column)
            digest.update(json.dumps(list(map(str, distinct))).encode())
            digest.update(codes.astype("<i4").tobytes())
    return digest.hexdigest()[:32]


@dataclass(frozen=True)
class Dataset:
    """A table whose columns have been read, with the role of each."""

    table: pd.DataFrame  # the features, the target, and any column that only the split reads
    target: str
    task: Task
    features: list[str]
    notes: list[str] = field(default_factory=list)  # how it was read, for the user
    texts: tuple[str, ...] = ()  # the features that hold free text
    given: tuple[tuple[np.ndarray, np.ndarray], ...] = ()  # an OpenML task's own splits
    weights: np.ndarray | None = None
    copies: np.ndarray | None = None  # as in ``Rows``. A published protocol ignores them

    @property
    def X(self) -> pd.DataFrame:
        return self.table[self.features]

    @cached_property
    def classes(self) -> tuple[str, ...]:
        if self.task == "regression":
            return ()
        return tuple(sorted(map(str, self.table[self.target].unique())))

    @cached_property
    def y(self) -> np.ndarray:
        """Positions in ``classes``, or the numbers to predict."""
        target = self.table[self.target]
        if self.task == "regression":
            return target.to_numpy(np.float64)
        return pd.Index(self.classes).get_indexer(target.astype(str)).astype(np.int64)

    @cached_property
    def summary(self) -> DataSummary:
        majority_rate = None
        if self.classes:
            class_sizes = np.bincount(self.y, weights=self.weights)
            majority_rate = class_sizes.max() / class_sizes.sum()
        return DataSummary(
            task=self.task,
            fingerprint=self._fingerprint(),
            rows=len(self.table),
            features=len(self.features),
            classes=self.classes,
            majority_rate=majority_rate,
            weighted=self.weights is not None,
        )

    def _fingerprint(self) -> str:
        """It covers the table, its columns' roles, and any given splits and weights."""
        parts = [fingerprint(self.table), self.target, self.task, self.features, *self.texts]
        for train, test in self.given:
            parts.append(_array_digest(train.astype("<i8")))
            parts.append(_array_digest(test.astype("<i8")))
        if self.weights is not None:
            parts.append(_array_digest(self.weights.astype("<f4")))
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _array_digest(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()
