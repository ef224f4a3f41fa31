"""Find sets of columns that repeat together, as a patient's age and sex do over their visits.

Rows that agree in some columns are paired. If a further column then agrees far more often than
chance, the pairs are mostly of one entity, and that column belongs to the set too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .splits import groups_of

_MOST_CELLS = 4_000_000  # that are searched
_MOST_COLUMNS = 200
_MOST_PAIRS = 20_000
_PAIRS_TO_RANK_STARTS = 3_000
_FEWEST_PAIRS = 30
_MOST_STARTS = 5
_MOST_STEPS = 12
_NEARLY_CONSTANT = 0.9  # the chance that two rows agree
_LEAST_REPEATED_SHARE = 0.3  # of the rows, whose value an earlier row has
_STANDARD_ERRORS = 3
# These two are values of Cohen's kappa: 0 for agreement by chance, and 1 if every pair agrees.
_MOSTLY_AGREES = 0.4
_ALWAYS_AGREES = 0.95


def repeating_sets(table: pd.DataFrame) -> list[tuple[str, ...]]:
    """Sets of two or more columns that repeat together. The table's rows must be shuffled."""
    codes = _Codes.of(table)
    if len(codes.names) < 2:
        return []
    strengths = []
    for column in range(len(codes.names)):
        rows = codes.sample_by(column, size=_PAIRS_TO_RANK_STARTS)
        strengths.append(codes.agreement(rows, given=[column]).lower_bounds.max())

    sets: list[list[int]] = []
    start_count = 0
    for start in np.argsort(strengths)[::-1].tolist():
        if start_count < _MOST_STARTS and not any(start in columns for columns in sets):
            sets += _sets_from(codes, start)
            start_count += 1
    named_sets = [tuple(codes.names[column] for column in sorted(columns)) for columns in sets]
    return list(dict.fromkeys(named_sets))


@dataclass(frozen=True, kw_only=True)
class _Agreement:
    """For each column, Cohen's kappa between paired rows, and the least that it can well be."""

    kappas: np.ndarray
    lower_bounds: np.ndarray


@dataclass(frozen=True, kw_only=True)
class _Codes:
    """The columns whose values repeat but vary, with each value as a whole number."""

    names: list[str]
    values: np.ndarray  # (rows, columns)
    frequencies: np.ndarray  # (rows, columns): the share of the rows that have this row's value

    @classmethod
    def of(cls, table: pd.DataFrame) -> "_Codes":
        table = table.iloc[:, :_MOST_COLUMNS]
        table = table.iloc[: _MOST_CELLS // max(table.shape[1], 1)]
        values = {}
        frequencies = {}
        for name, column in table.items():
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            frequency = np.bincount(codes)[codes] / len(codes)
            repeats = 1 - len(distinct) / len(codes) >= _LEAST_REPEATED_SHARE
            if repeats and frequency.mean() < _NEARLY_CONSTANT:
                values[str(name)] = codes
                frequencies[str(name)] = frequency
        return cls(
            names=list(values),
            values=np.ascontiguousarray(pd.DataFrame(values), dtype=np.int32),
            frequencies=np.ascontiguousarray(pd.DataFrame(frequencies), dtype=np.float32),
        )

    def sample_by(self, column: int, *, size: int) -> np.ndarray:
        """All rows with some of this column's values, so that an entity's rows stay together."""
        step = len(self.values) // size + 1
        return np.flatnonzero(self.values[:, column] % step == 0)[:size]

    def agreement(self, rows: np.ndarray, *, given: list[int]) -> _Agreement:
        """Pair each of these rows with the next that equals it in the ``given`` columns."""
        groups = groups_of(pd.DataFrame(self.values[rows][:, given]))
        order = np.argsort(groups, kind="stable")
        is_pair = np.diff(groups[order]) == 0
        first = rows[order[:-1][is_pair]]
        second = rows[order[1:][is_pair]]
        if len(first) < _FEWEST_PAIRS:
            nothing = np.zeros(len(self.names))
            return _Agreement(kappas=nothing, lower_bounds=nothing)

        observed = (self.values[first] == self.values[second]).mean(axis=0)
        chance = self.frequencies[first].mean(axis=0, dtype=np.float64)
        kappas = (observed - chance) / (1 - chance)
        kappas[given] = 0
        standard_errors = np.sqrt(chance / (1 - chance) / len(first))
        return _Agreement(kappas=kappas, lower_bounds=kappas - _STANDARD_ERRORS * standard_errors)


def _sets_from(codes: _Codes, start: int) -> Iterator[list[int]]:
    """Add the column that agrees most, again and again. Yield the set wherever agreement peaks.

    Each of an entity's columns removes pairs that met by chance, so the next agrees more often.
    """
    rows = codes.sample_by(start, size=_MOST_PAIRS)
    columns = [start]
    previous_kappa = 0.0
    for _ in range(_MOST_STEPS):
        agreement = codes.agreement(rows, given=columns)
        best = int(agreement.lower_bounds.argmax())
        kappa = 0.0
        if agreement.lower_bounds[best] > 0:
            kappa = float(agreement.kappas[best])
        if previous_kappa >= _MOSTLY_AGREES and kappa < min(previous_kappa, _ALWAYS_AGREES):
            yield columns
        if kappa == 0:
            return
        always_agreeing = np.flatnonzero(agreement.kappas >= _ALWAYS_AGREES).tolist()
        columns = sorted({*columns, best, *always_agreeing})
        previous_kappa = kappa
