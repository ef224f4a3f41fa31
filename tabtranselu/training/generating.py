"""Choose the features to generate, by what they explain of a simple model's residuals.

Residuals have the shape (outputs, rows).
"""

from collections.abc import Callable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..deadline import Deadline
from ..table.encoding import FEWEST_ROWS_OF_A_PAIR, Encoding
from ..table.formulas import ARITHMETIC, Formula, calculate, pair_numbers
from .evidence import bins_of, evidence, without_effect

# Of a wide table, only the features that say most by themselves are combined.
_MOST_NUMBERS = 64
_MOST_CATEGORIES = 24
_FEWEST_VALUES = 9  # a number with fewer is a flag or a grade, and arithmetic on it means little
_MOST_CELLS = 40_000_000  # candidates times rows times outputs, in the first pass
_FEWEST_ROWS = 1_000  # of the first pass, however many candidates there are
_SHORTLIST = 60
_FALSE_FINDS = 0.3  # among all candidates of one kind, on average, if none has any effect
_LEAST_EVIDENCE = 2.0
_EXPLAINED_SHARE = 0.7  # of a chosen feature's effect, which the next ones get no credit for
_MANY_CATEGORIES = 30
_MOST_LARGE_COLUMNS = 16
_FEWEST_RECURRING_PAIRS = 10


def arithmetic_formulas(
    numbers: Mapping[str, np.ndarray], residuals: np.ndarray, *, most: int, deadline: Deadline
) -> list[Formula]:
    """The sums, differences, products and ratios of two numbers for which there is evidence."""
    candidates = []
    for first, second in combinations(numbers, 2):
        candidates += [Formula(operation, [first, second]) for operation in ARITHMETIC]

    def levels_of(formula: Formula, rows: slice) -> np.ndarray:
        first, second = (numbers[name][rows] for name in formula.features)
        return bins_of(calculate(formula.operation, first, second))

    return _chosen(candidates, levels_of, residuals, most=most, deadline=deadline)


def pair_formulas(
    codes: Mapping[str, np.ndarray], residuals: np.ndarray, *, most: int, deadline: Deadline
) -> list[Formula]:
    """The pairs of categorical columns for which there is evidence."""
    candidates = [Formula("&", list(pair)) for pair in combinations(codes, 2)]

    def levels_of(formula: Formula, rows: slice) -> np.ndarray:
        first, second = (codes[name][rows] for name in formula.features)
        return pd.factorize(pair_numbers(first, second))[0]

    return _chosen(candidates, levels_of, residuals, most=most, deadline=deadline)


def large_category_formulas(encoding: Encoding, table: pd.DataFrame, *, most: int) -> list[Formula]:
    """The pairs of the columns that have many categories, such as codes.

    They are taken without a test. Each pair has too few rows to give evidence, yet a network cannot
    work out from two embeddings what is special about it.
    """
    large = [column for column in encoding.categories if len(column.values) > _MANY_CATEGORIES]
    large.sort(key=lambda column: -len(column.values))
    codes = {
        column.name: column.codes(table[column.name]) for column in large[:_MOST_LARGE_COLUMNS]
    }
    category_counts = {}  # of each pair of columns that is worth adding
    for first, second in combinations(codes, 2):
        _, rows = np.unique(pair_numbers(codes[first], codes[second]), return_counts=True)
        if (rows >= FEWEST_ROWS_OF_A_PAIR).sum() >= _FEWEST_RECURRING_PAIRS:
            category_counts[first, second] = len(rows)
    finest_first = sorted(category_counts, key=lambda pair: -category_counts[pair])
    return [Formula("&", list(pair)) for pair in finest_first[:most]]


def numbers_to_combine(
    columns: Mapping[str, np.ndarray], targets: np.ndarray
) -> dict[str, np.ndarray]:
    """``targets`` are centred, and shaped as residuals."""
    varied = [name for name, values in columns.items() if len(np.unique(values)) >= _FEWEST_VALUES]
    levels = {name: bins_of(columns[name]) for name in varied}
    return {name: columns[name] for name in _strongest(levels, targets, most=_MOST_NUMBERS)}


def categories_to_combine(
    codes: Mapping[str, np.ndarray], targets: np.ndarray
) -> dict[str, np.ndarray]:
    """``targets`` are centred, and shaped as residuals."""
    varied = {name: column for name, column in codes.items() if np.ptp(column) > 0}
    return {name: codes[name] for name in _strongest(varied, targets, most=_MOST_CATEGORIES)}


def _strongest(levels: Mapping[str, np.ndarray], targets: np.ndarray, *, most: int) -> list[str]:
    """The names of the columns that say most about the target, in their own order."""
    if len(levels) <= most:
        return list(levels)
    strongest_first = sorted(levels, key=lambda name: -evidence(levels[name], targets))
    kept = set(strongest_first[:most])
    return [name for name in levels if name in kept]


def _chosen(
    candidates: list[Formula],
    levels_of: Callable[[Formula, slice], np.ndarray],
    residuals: np.ndarray,
    *,
    most: int,
    deadline: Deadline,
) -> list[Formula]:
    """Take the best candidate, discount what it explains, and go on while one is significant."""
    if not candidates:
        return []
    needed = max(-float(ndtri(_FALSE_FINDS / len(candidates))), _LEAST_EVIDENCE)
    shortlist = _shortlist(candidates, levels_of, residuals, deadline)
    levels = [levels_of(formula, slice(None)) for formula in shortlist]
    chosen: list[Formula] = []
    while shortlist and len(chosen) < most and not deadline.passed:
        scores = [evidence(candidate_levels, residuals) for candidate_levels in levels]
        best = int(np.argmax(scores))
        if scores[best] < needed:
            break
        chosen.append(shortlist.pop(best))
        residuals = without_effect(levels.pop(best), residuals, share=_EXPLAINED_SHARE)
    return chosen


def _shortlist(
    candidates: list[Formula],
    levels_of: Callable[[Formula, slice], np.ndarray],
    residuals: np.ndarray,
    deadline: Deadline,
) -> list[Formula]:
    """The most promising candidates, by a first pass over as many rows as is affordable."""
    rows = slice(max(_MOST_CELLS // len(candidates) // len(residuals), _FEWEST_ROWS))
    scores = []
    for formula in candidates:
        if deadline.passed:
            return []
        scores.append(evidence(levels_of(formula, rows), residuals[:, rows]))
    best_first = np.argsort(-np.array(scores), kind="stable")
    return [candidates[position] for position in best_first[:_SHORTLIST]]
