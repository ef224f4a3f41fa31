"""Find the rows of a table whose numbers are the sums of the rows above them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_ROUNDING = 1e-3  # of a sum: its parts may be shown with fewer digits than were added
_FIRST_BLOCK = 16
_MOST_STARTS = 200


@dataclass(frozen=True)
class Match:
    """How one row's numbers compare with a stretch of rows that ends just above it."""

    numbers: np.ndarray  # (columns,), with 0 for a gap
    sums: np.ndarray
    absolute_sums: np.ndarray
    terms: np.ndarray  # how many of the stretch's numbers are not 0
    squares: np.ndarray

    def _equal(self, tolerance: float) -> np.ndarray:
        close = np.abs(self.sums - self.numbers) <= tolerance * np.abs(self.numbers)
        return close & (self.numbers != 0)

    @property
    def _telling(self) -> np.ndarray:
        """Small whole numbers are often equal by chance."""
        return (np.abs(self.numbers) >= 20) | (self.numbers % 1 != 0)

    def confirms_a_label(self) -> bool:
        """Whether a row that is called a total is one."""
        equal = self._equal(_ROUNDING)
        if (equal & self._telling & (self.terms >= 2)).any():
            return True
        all_equal = equal.sum() == np.count_nonzero(self.numbers)
        return bool(equal.any() and all_equal and (equal.sum() >= 2 or self._telling.any()))

    def is_beyond_chance(self, stands_out: bool) -> bool:
        """Whether a row without such a label is a total. It ``stands_out`` by gaps, or as last."""
        one_sign = np.abs(self.sums) >= 0.8 * self.absolute_sums
        equal = self._equal(_ROUNDING / 10) & self._telling & one_sign
        if 2 * equal.sum() < np.count_nonzero(self.numbers):
            return False
        if not stands_out:
            return self._independent(equal & (self.terms >= 5)) >= 2
        return bool((equal & (self.terms >= 5)).any()) or (
            self._independent(equal & (self.terms >= 3)) >= 2
        )

    def _independent(self, columns: np.ndarray) -> int:
        """How many of these are no multiples of each other, as a net and a gross price are."""
        unevenness = np.sort(self.squares[columns] / self.absolute_sums[columns] ** 2)
        return int(columns.any() + (np.diff(unevenness) > 1e-3 * unevenness[1:]).sum())


def terms_of(numbers: np.ndarray) -> np.ndarray:
    """What each row adds to a ``Match``: (rows, columns) to (rows, 4, columns)."""
    return np.stack([numbers, np.abs(numbers), numbers != 0, numbers**2], axis=1)


class RunningSums:
    """The sums of a table's data rows, carried from chunk to chunk."""

    def __init__(self, columns: int) -> None:
        self._so_far = np.zeros((4, columns))  # the sums of ``terms_of`` the rows
        self._starts = [self._so_far]  # their values at the top, and after each total
        self._follows_total = False

    @property
    def means(self) -> np.ndarray:
        """Of the numbers that are not 0."""
        return self._so_far[0] / self._so_far[2].clip(1)

    def totals(
        self, numbers: np.ndarray, known: np.ndarray, is_total: Callable[[int, Match], bool]
    ) -> list[int]:
        """The positions of the totals among the next rows, the ``known`` ones included.

        ``is_total`` judges each row that looks like a sum. The rows are searched in blocks that
        double in size, so the cost is linear whether totals are many or absent.
        """
        found = []
        start = 0
        size = _FIRST_BLOCK
        while start < len(numbers):
            block = numbers[start : start + size]
            through = self._so_far + terms_of(block).cumsum(axis=0)
            above = np.concatenate([self._so_far[None], through[:-1]])
            candidates = self._candidates(block, above) | known[start : start + size]
            for offset in np.flatnonzero(candidates):
                matches = self._matches(block[offset], above[offset], first=offset == 0)
                position = start + int(offset)
                if known[position] or any(is_total(position, match) for match in matches):
                    found.append(position)
                    self._so_far = above[offset]
                    self._starts.append(self._so_far)
                    del self._starts[1:-_MOST_STARTS]
                    self._follows_total = True
                    start = position + 1
                    size = _FIRST_BLOCK
                    break
            else:
                self._so_far = through[-1]
                self._follows_total = False
                start += size
                size *= 2
        return found

    def _candidates(self, block: np.ndarray, above: np.ndarray) -> np.ndarray:
        candidates = np.zeros(len(block), bool)
        for start in (self._starts[0], self._starts[-1]):
            close = np.abs(above[:, 0] - start[0] - block) <= _ROUNDING * np.abs(block)
            candidates |= (close & (block != 0)).any(axis=1)
        candidates[0] |= self._follows_total
        return candidates

    def _matches(self, numbers: np.ndarray, above: np.ndarray, first: bool) -> list[Match]:
        """A total is of all rows, or of those since the last. One of totals may start at any."""
        starts = [self._starts[0], self._starts[-1]]
        if first and self._follows_total:
            gaps = np.abs(above[0] - np.stack(self._starts)[:, 0] - numbers)
            close = ((gaps <= _ROUNDING * np.abs(numbers)) & (numbers != 0)).any(axis=1)
            starts = [self._starts[position] for position in np.flatnonzero(close)]
        return [Match(numbers, *(above - start)) for start in starts]
