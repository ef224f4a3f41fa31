"""Features that are computed from others: sums and ratios of numbers, and pairs of categories."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

Operation = Literal["+", "-", "*", "/", "&"]
ARITHMETIC: dict[Operation, np.ufunc] = {
    "-": np.subtract,
    "+": np.add,
    "*": np.multiply,
    "/": np.divide,
}
# Beyond these, a column's variance could overflow or vanish.
_LARGEST_RESULT = 1e100
_SMALLEST_RESULT = 1e-100
_CODES = 2**15  # more than any column has


@dataclass(frozen=True)
class Formula:
    """How a generated feature is made.

    Attributes
    ----------
    operation : str
        "+", "-", "*" or "/" for two numbers. "&" joins two categories into one.
    features : list of str
        The names of the two features that it is made of.
    """

    operation: Operation
    features: list[str]

    def __str__(self) -> str:
        return f" {self.operation} ".join(self.features)


def calculate(operation: Operation, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Combine two numeric columns. A result that is undefined or enormous counts as missing."""
    with np.errstate(all="ignore"):
        results = ARITHMETIC[operation](first, second)
    results = np.where(np.abs(results) < _SMALLEST_RESULT, 0.0, results)
    return np.where(np.abs(results) <= _LARGEST_RESULT, results, np.nan)


def pair_numbers(first_codes: np.ndarray, second_codes: np.ndarray) -> np.ndarray:
    """One whole number for each pair of codes."""
    return first_codes.astype(np.int64) * _CODES + second_codes


def paired(first_codes: np.ndarray, second_codes: np.ndarray) -> pd.Series:
    """A categorical column in which the codes 3 and 7 give the category "3&7"."""
    pairs, positions = np.unique(pair_numbers(first_codes, second_codes), return_inverse=True)
    names = [f"{pair // _CODES}&{pair % _CODES}" for pair in pairs.tolist()]
    return pd.Series(pd.Categorical.from_codes(positions, names))
