"""Turn a table's features into the two arrays that a network reads: numbers and codes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .. import migrations
from ..deadline import current_preparation
from ..recipes import Scaling
from .formulas import Formula, calculate, paired

# The codes of every column. Its known values have those from FIRST_VALUE up.
UNKNOWN = 0
MISSING = 1
FIRST_VALUE = 2
MAX_CATEGORIES = 10_000
# A generated feature links two columns, so what is stored of it must cover at least so many rows.
FEWEST_ROWS_OF_A_PAIR = 5
_ROWS_OF_A_GENERATED_KNOT = 8
_MAX_EXACT_VALUES = 255
_MIN_EXACT_COUNT = 8  # the rows that a number needs to get a code
_MIN_VALUES_FOR_ROUGHNESS = 8
_KNOTS = 129
_LARGEST_SCALED = 1e4


@dataclass(frozen=True)
class NumberColumn:
    """What was learned about a numeric feature.

    Attributes
    ----------
    name : str
    median : float
        It stands in for a missing value.
    mean, inverse_scale : float
        They standardise it. ``inverse_scale`` is 0 for a constant, which must stay without effect.
    knots, ranks : list of float
        The piecewise-linear map from a value to its quantile.
    values : list of float
        Its frequent exact values, sorted. Each has a code.
    counts : list of int
        The training rows under each code.
    roughness : float
        It is about 1 if the target is smooth in this column, and far more if particular values
        matter. It is 0 if that was not measured.
    """

    name: str
    median: float
    mean: float
    inverse_scale: float
    knots: list[float]
    ranks: list[float]
    values: list[float]
    counts: list[int]
    roughness: float = 0.0

    @classmethod
    def fit(
        cls,
        name: str,
        column: np.ndarray,
        targets: np.ndarray | None,
        weights: np.ndarray | None = None,
    ) -> "NumberColumn":
        present = np.sort(column[~np.isnan(column)])
        missing_count = len(column) - len(present)
        if len(present) == 0:
            present = np.zeros(1)
        distinct, counts = np.unique(present, return_counts=True)
        inverse_scale = 0.0
        spread = present.std()  # it underflows to 0 if all values are below about 1e-160
        if len(distinct) > 1 and spread > 0:
            inverse_scale = float(1 / spread)

        knots = np.unique(np.quantile(present, np.linspace(0, 1, _KNOTS), method="nearest"))
        # Ranking among the distinct values too keeps one very common value from taking the range.
        ranks = np.searchsorted(present, knots) / len(present)
        ranks += np.searchsorted(distinct, knots) / len(distinct)
        if ranks[-1] > 0:
            ranks = ranks / ranks[-1]

        commonest = np.sort(np.argsort(-counts, kind="stable")[:_MAX_EXACT_VALUES])
        frequent = commonest[counts[commonest] >= _MIN_EXACT_COUNT]
        fitted = cls(
            name=name,
            median=float(np.median(present)),
            mean=float(present.mean()),
            inverse_scale=inverse_scale,
            knots=knots.tolist(),
            ranks=ranks.tolist(),
            values=distinct[frequent].tolist(),
            counts=[0, missing_count, *counts[frequent].tolist()],
        )
        if targets is None or len(frequent) < _MIN_VALUES_FOR_ROUGHNESS:
            return fitted
        if weights is None:
            weights = np.ones(len(column))
        return replace(fitted, roughness=_roughness(fitted.codes(column), targets, weights))

    def blurred(self, column: np.ndarray) -> "NumberColumn":
        """A copy whose knots and median are each the mean of several of these values."""
        present = np.sort(column[~np.isnan(column)])
        # Cut the sorted values into blocks of about equal size, and give each its block's mean.
        block_count = len(present) // _ROWS_OF_A_GENERATED_KNOT
        blocks = np.arange(len(present)) * block_count // max(len(present), 1)
        means = np.bincount(blocks, present) / np.bincount(blocks)
        of_means = NumberColumn.fit(self.name, means[blocks], targets=None)
        return replace(self, median=of_means.median, knots=of_means.knots, ranks=of_means.ranks)

    def scaled(self, column: np.ndarray, scaling: Scaling) -> np.ndarray:
        column = np.where(np.isnan(column), self.median, column)
        if scaling == "standard":
            return (column - self.mean) * self.inverse_scale
        if scaling == "quantile":
            return np.interp(column, self.knots, self.ranks)
        if scaling == "normal":
            quantiles = np.interp(column, self.knots, self.ranks)
            return ndtri(quantiles.clip(0.001, 0.999))
        return column

    def codes(self, column: np.ndarray) -> np.ndarray:
        positions = self._positions_among_values(column)
        other_codes = np.where(np.isnan(column), MISSING, UNKNOWN)
        return np.where(positions >= 0, positions + FIRST_VALUE, other_codes)

    def _positions_among_values(self, column: np.ndarray) -> np.ndarray:
        """Return each number's position in ``values``, or -1.

        A fraction such as 0.99 also matches if it was a float32 in training, or is one now.
        """
        values = np.array(self.values, dtype=float)
        positions = _positions(values, column)
        values_32 = values.astype(np.float32)
        stay_distinct = np.diff(values_32).all()
        if len(values) == 0 or not stay_distinct:
            return positions
        column_32 = column.astype(np.float32)
        positions_32 = _positions(values_32, column_32)
        was_float32 = (values_32 == values)[positions_32] | (column_32 == column)
        is_fraction = column % 1 != 0
        return np.where((positions < 0) & was_float32 & is_fraction, positions_32, positions)


def _positions(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each value's position among the ordered ones, or -1 if it is not one of them."""
    positions = np.searchsorted(ordered, values)
    is_match = np.append(ordered, np.nan)[positions] == values
    return np.where(is_match, positions, -1)


def _roughness(codes: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """Measure how far each exact value's mean target lies from the mean of its two neighbours'.

    The result is the mean ratio of that squared distance to what chance alone would give.
    """
    is_exact = codes >= FIRST_VALUE
    positions = codes[is_exact] - FIRST_VALUE
    exact_weights = weights[is_exact]
    totals = np.bincount(positions, weights=exact_weights)
    counts = totals**2 / np.bincount(positions, weights=exact_weights**2)  # Kish's effective rows
    sums: np.ndarray  # (values, 1) for numbers, or (values, classes)
    if targets.dtype.kind == "f":
        sums = np.bincount(positions, weights=exact_weights * targets[is_exact])[:, None]
        deviations = targets - np.average(targets, weights=weights)
        variance = np.average(deviations**2, weights=weights)
    else:
        class_shares = np.bincount(targets, weights=weights) / weights.sum()
        sums = np.zeros((len(counts), len(class_shares)))
        np.add.at(sums, (positions, targets[is_exact]), exact_weights)
        variance = 1 - np.square(class_shares).sum()
    if variance == 0:
        return 0.0
    means = sums / totals[:, None]
    neighbours_means = (means[:-2] + means[2:]) / 2
    distances = np.square(means[1:-1] - neighbours_means).sum(axis=1)
    by_chance = variance * (1 / counts[1:-1] + 0.25 / counts[:-2] + 0.25 / counts[2:])
    return float((distances / by_chance).mean())


@dataclass(frozen=True)
class CategoryColumn:
    """What was learned about a categorical feature.

    Attributes
    ----------
    name : str
    values : list of str
        Its categories, sorted. Each has a code.
    counts : list of int
        The training rows under each code.
    """

    name: str
    values: list[str]
    counts: list[int]

    @classmethod
    def fit(cls, name: str, column: pd.Series, *, fewest_rows: int = 1) -> "CategoryColumn":
        counts = column.value_counts(sort=False)
        counts = counts[counts >= fewest_rows].nlargest(MAX_CATEGORIES).sort_index()
        missing_count = int(column.isna().sum())
        rare_count = len(column) - missing_count - int(counts.sum())
        return cls(
            name=name,
            values=list(counts.index),
            counts=[rare_count, missing_count, *counts.tolist()],
        )

    def codes(self, column: pd.Series) -> np.ndarray:
        code_of = dict(zip(self.values, count(FIRST_VALUE)))
        codes = [code_of.get(category, UNKNOWN) for category in column.array.categories.tolist()]
        # pandas gives a gap the code -1, which takes the last entry.
        return np.array([*codes, MISSING])[column.array.codes]


@dataclass(frozen=True)
class Encoding:
    """What was learned about each feature. The network's tokens are numbers, then categories.

    Generated features come last in both lists, and ``formulas`` says how to make each, by its name.
    """

    numbers: list[NumberColumn]
    categories: list[CategoryColumn]
    formulas: dict[str, Formula] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        targets: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> "Encoding":
        """Learn from a schema's features. The targets and weights only measure roughness."""
        numbers = []
        categories = []
        for name in table:
            current_preparation().check_time("encoding the table")
            column = table[name]
            if column.dtype.kind == "f":
                numbers.append(NumberColumn.fit(name, column.to_numpy(), targets, weights))
            else:
                categories.append(CategoryColumn.fit(name, column))
        return cls(numbers=numbers, categories=categories)

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Encoding":
        """Return the encoding that ``dataclasses.asdict`` gave these values for."""
        numbers = [migrations.restored(NumberColumn, fields) for fields in stored["numbers"]]
        categories = [
            migrations.restored(CategoryColumn, fields) for fields in stored["categories"]
        ]
        stored_formulas = migrations.upgraded(cls, stored)["formulas"]
        formulas = {name: Formula(**fields) for name, fields in stored_formulas.items()}
        return cls(numbers=numbers, categories=categories, formulas=formulas)

    def with_generated(
        self,
        formulas: Sequence[Formula],
        table: pd.DataFrame,
        targets: np.ndarray,
        weights: np.ndarray | None,
    ) -> "Encoding":
        """A copy with a further feature for each formula, learned from the training rows."""
        numbers = list(self.numbers)
        categories = list(self.categories)
        by_name = dict(self.formulas)
        given_categories = {column.name: column for column in self.categories}
        for formula in formulas:
            current_preparation().check_time("encoding the table")
            name = str(formula)
            while name in table or name in by_name:
                name = f"({name})"
            by_name[name] = formula
            if formula.operation == "&":
                first, second = formula.features
                first_codes = given_categories[first].codes(table[first])
                second_codes = given_categories[second].codes(table[second])
                pairs = paired(first_codes, second_codes)
                categories.append(
                    CategoryColumn.fit(name, pairs, fewest_rows=FEWEST_ROWS_OF_A_PAIR)
                )
            else:
                values = _calculated(formula, table)
                numbers.append(NumberColumn.fit(name, values, targets, weights).blurred(values))
        return Encoding(numbers=numbers, categories=categories, formulas=by_name)

    def without(self, names: Collection[str]) -> "Encoding":
        """A copy that leaves out these features."""
        return Encoding(
            numbers=[column for column in self.numbers if column.name not in names],
            categories=[column for column in self.categories if column.name not in names],
            formulas={name: self.formulas[name] for name in self.formulas if name not in names},
        )

    def without_generated(self) -> "Encoding":
        return self.without(self.formulas)

    def inputs_without_generated(self, numbers: Any, codes: Any) -> tuple[Any, Any]:
        """Take the generated features out of what ``apply`` gave, as arrays or as tensors."""
        if not self.formulas:
            return numbers, codes
        tokens = [token for token, name in enumerate(self.names) if name not in self.formulas]
        number_count = sum(token < len(self.numbers) for token in tokens)
        return numbers[:, :number_count], codes[:, tokens]

    @property
    def columns(self) -> list[NumberColumn | CategoryColumn]:
        return [*self.numbers, *self.categories]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def apply(
        self, table: pd.DataFrame, scalings: tuple[Scaling, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return float32 numbers (rows, numbers, scalings), and int16 codes (rows, tokens)."""
        numbers = np.empty((len(table), len(self.numbers), len(scalings)), dtype=np.float32)
        codes = np.empty((len(table), len(self.columns)), dtype=np.int16)
        preparation = current_preparation()
        for token, number in enumerate(self.numbers):
            preparation.check_time("encoding the table")
            if number.name in self.formulas:
                values = _calculated(self.formulas[number.name], table)
            else:
                values = table[number.name].to_numpy()
            codes[:, token] = number.codes(values)
            for position, scaling in enumerate(scalings):
                scaled = number.scaled(values, scaling)
                if scaling != "none":
                    scaled = scaled.clip(-_LARGEST_SCALED, _LARGEST_SCALED)
                numbers[:, token, position] = scaled
        codes_by_name: dict[str, np.ndarray] = {}
        for token, category in enumerate(self.categories, start=len(self.numbers)):
            if category.name in self.formulas:
                first, second = self.formulas[category.name].features
                column = paired(codes_by_name[first], codes_by_name[second])
            else:
                column = table[category.name]
            codes[:, token] = category.codes(column)
            codes_by_name[category.name] = codes[:, token]
        return numbers, codes


def _calculated(formula: Formula, table: pd.DataFrame) -> np.ndarray:
    first, second = (table[feature].to_numpy() for feature in formula.features)
    return calculate(formula.operation, first, second)
