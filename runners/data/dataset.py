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
            values = column.to_numpy("<f8") + 0.0  # -0.0 is 0.0
            digest.update(np.isnan(values).tobytes() + np.nan_to_num(values).tobytes())
        else:
            codes, distinct = pd.factorize(column)
            digest.update(json.dumps(list(map(str, distinct))).encode())
            digest.update(codes.astype("<i4").tobytes())
    return digest.hexdigest()[:32]


@dataclass(frozen=True)
class Dataset:
    table: pd.DataFrame  # the features, the target, and any column that only the split reads
    target: str
    task: Task
    features: list[str]
    notes: list[str] = field(default_factory=list)
    texts: tuple[str, ...] = ()  # the features that hold free text
    given: tuple[tuple[np.ndarray, np.ndarray], ...] = ()  # an OpenML task's own splits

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
        majority = np.bincount(self.y).max() / len(self.y) if self.classes else None
        given = [
            hashlib.sha256(rows.astype("<i8").data).hexdigest()
            for pair in self.given
            for rows in pair
        ]
        roles = json.dumps(
            [fingerprint(self.table), self.target, self.task, self.features, *self.texts, *given]
        )
        return DataSummary(
            task=self.task,
            fingerprint=hashlib.sha256(roles.encode()).hexdigest()[:32],
            rows=len(self.table),
            features=len(self.features),
            classes=self.classes,
            majority_rate=majority,
        )
