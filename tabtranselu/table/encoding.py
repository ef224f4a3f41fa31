"""Turn a gated table into the two arrays that a network reads: numbers and codes."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..recipes import Scaling

UNKNOWN, MISSING, FIRST_VALUE = 0, 1, 2  # the codes of every column
MAX_CATEGORIES = 10_000
_MAX_EXACT_VALUES = 255
_MIN_EXACT_COUNT = 8
_KNOTS = 129


@dataclass(frozen=True)
class NumberColumn:
    name: str
    median: float  # stands in for a missing value
    mean: float
    inverse_scale: float  # 0 for a constant column, which must stay without effect
    knots: list[float]  # with ranks: the piecewise-linear map from a value to its quantile
    ranks: list[float]
    values: list[float]  # frequent exact values; each has a code
    counts: list[int]  # training rows under each code
    roughness: float = 0.0  # see ``_roughness``

    @classmethod
    def fit(cls, name: str, column: np.ndarray, targets: np.ndarray | None) -> "NumberColumn":
        present = column[~np.isnan(column)]
        missing = len(column) - len(present)
        present = np.sort(present) if len(present) else np.zeros(1)
        distinct, counts = np.unique(present, return_counts=True)
        knots = np.unique(np.quantile(present, np.linspace(0, 1, _KNOTS), method="nearest"))
        # Counting distinct values too keeps one very common value from taking the whole range.
        ranks = np.searchsorted(present, knots) / len(present)
        ranks = ranks + np.searchsorted(distinct, knots) / len(distinct)
        frequent = np.sort(np.argsort(-counts, kind="stable")[:_MAX_EXACT_VALUES])
        frequent = frequent[counts[frequent] >= _MIN_EXACT_COUNT]
        fitted = cls(
            name=name,
            median=float(np.median(present)),
            mean=float(present.mean()),
            inverse_scale=float(1 / present.std()) if len(distinct) > 1 else 0.0,
            knots=knots.tolist(),
            ranks=(ranks / (ranks[-1] or 1)).tolist(),
            values=distinct[frequent].tolist(),
            counts=[0, missing, *counts[frequent].tolist()],
        )
        if targets is None or len(frequent) < _MIN_EXACT_COUNT:
            return fitted
        return replace(fitted, roughness=_roughness(fitted.codes(column), targets))

    def scaled(self, column: np.ndarray, scaling: Scaling) -> np.ndarray:
        column = np.where(np.isnan(column), self.median, column)
        if scaling == "quantile":
            return np.interp(column, self.knots, self.ranks)
        if scaling == "normal":
            quantile = np.interp(column, self.knots, self.ranks)
            return ndtri(quantile.clip(0.001, 0.999))
        return (column - self.mean) * self.inverse_scale if scaling == "standard" else column

    def codes(self, column: np.ndarray) -> np.ndarray:
        exact = np.array(self.values, float)
        found = _places(exact, column)
        # 0.99 is the same price as a float32, in training or here.
        short, rounded = exact.astype(np.float32), column.astype(np.float32)
        if len(short) and np.diff(short).all():
            near = _places(short, rounded)
            was_short = (short == exact)[near] | (rounded == column)
            found = np.where((found < 0) & was_short & (column % 1 != 0), near, found)
        return np.where(
            found >= 0, found + FIRST_VALUE, np.where(np.isnan(column), MISSING, UNKNOWN)
        )


def _places(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value's position among the ordered ones, or -1."""
    places = np.searchsorted(ordered, values)
    return np.where(np.append(ordered, np.nan)[places] == values, places, -1)


def _roughness(codes: np.ndarray, targets: np.ndarray) -> float:
    """How far each exact value's mean target lies from its two neighbours', in units of chance.

    About 1 where the target is smooth in the column; far more where particular values matter.
    """
    exact = codes >= FIRST_VALUE
    sums: np.ndarray
    counts = np.bincount(codes[exact] - FIRST_VALUE)
    if targets.dtype.kind == "f":
        sums = np.bincount(codes[exact] - FIRST_VALUE, targets[exact])[:, None]
        variance = targets.astype(np.float64).var()
    else:
        shares = np.bincount(targets) / len(targets)
        sums, variance = np.zeros((len(counts), len(shares))), 1 - np.square(shares).sum()
        np.add.at(sums, (codes[exact] - FIRST_VALUE, targets[exact]), 1)
    means = sums / counts[:, None]
    gaps = np.square(means[1:-1] - (means[:-2] + means[2:]) / 2).sum(1)
    chance = variance * (1 / counts[1:-1] + 0.25 / counts[:-2] + 0.25 / counts[2:])
    return float((gaps / chance).mean()) if variance else 0.0


@dataclass(frozen=True)
class CategoryColumn:
    name: str
    values: list[str]  # sorted; each has a code
    counts: list[int]  # training rows under each code

    @classmethod
    def fit(cls, name: str, column: pd.Series) -> "CategoryColumn":
        counts = column.value_counts(sort=False)
        counts = counts[counts > 0].nlargest(MAX_CATEGORIES).sort_index()
        missing = int(column.isna().sum())
        rare = len(column) - missing - int(counts.sum())
        return cls(name, list(counts.index), [rare, missing, *counts.tolist()])

    def codes(self, column: pd.Series) -> np.ndarray:
        codes = dict(zip(self.values, count(FIRST_VALUE)))
        known = [codes.get(value, UNKNOWN) for value in column.array.categories.tolist()]
        return np.array([*known, MISSING])[column.array.codes]


@dataclass(frozen=True)
class Encoding:
    """What was learned about each column. Tokens are the numbers, then the categories."""

    numbers: list[NumberColumn]
    categories: list[CategoryColumn]

    @classmethod
    def fit(cls, table: pd.DataFrame, targets: np.ndarray | None = None) -> "Encoding":
        numeric = [name for name in table if table[name].dtype.kind == "f"]
        return cls(
            [NumberColumn.fit(name, table[name].to_numpy(), targets) for name in numeric],
            [CategoryColumn.fit(name, table[name]) for name in table if name not in numeric],
        )

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Encoding":
        return cls(
            [NumberColumn(**column) for column in stored["numbers"]],
            [CategoryColumn(**column) for column in stored["categories"]],
        )

    @property
    def columns(self) -> list[NumberColumn | CategoryColumn]:
        return [*self.numbers, *self.categories]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def apply(
        self, table: pd.DataFrame, scalings: tuple[Scaling, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Numbers as float32 (rows, numeric columns, scalings); codes as int16 (rows, tokens)."""
        numbers = np.empty((len(table), len(self.numbers), len(scalings)), np.float32)
        codes = np.empty((len(table), len(self.columns)), np.int16)
        for i, number in enumerate(self.numbers):
            values = table[number.name].to_numpy()
            codes[:, i] = number.codes(values)
            for j, scaling in enumerate(scalings):
                scaled = number.scaled(values, scaling)
                numbers[:, i, j] = scaled if scaling == "none" else scaled.clip(-1e4, 1e4)
        for i, category in enumerate(self.categories, len(self.numbers)):
            codes[:, i] = category.codes(table[category.name])
        return numbers, codes
