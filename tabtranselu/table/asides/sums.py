"""Find the rows of a table whose numbers are the sums of other rows.

Numbers come as an array (rows, columns), with 0 for a gap.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_ROUNDING = 1e-3  # as a share of a sum, whose parts may show fewer digits than were added
_SAME_RATIO = 1e-3  # the tolerance for two columns to count as multiples of each other
_LEAST_RARE_INTEGER = 20  # smaller whole numbers are often equal by chance
_FIRST_BLOCK_ROWS = 16
_MOST_CHECKPOINTS = 200


@dataclass(frozen=True)
class Sums:
    """What some rows add up to. Each field has one entry for each column."""

    total: np.ndarray
    absolute: np.ndarray  # the sum of the absolute values
    squares: np.ndarray
    count: np.ndarray  # of the numbers that are not 0

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Sums":
        return cls(
            total=numbers.sum(axis=0),
            absolute=np.abs(numbers).sum(axis=0),
            squares=np.square(numbers).sum(axis=0),
            count=(numbers != 0).sum(axis=0),
        )

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            total=self.total + other.total,
            absolute=self.absolute + other.absolute,
            squares=self.squares + other.squares,
            count=self.count + other.count,
        )

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(
            total=self.total - other.total,
            absolute=self.absolute - other.absolute,
            squares=self.squares - other.squares,
            count=self.count - other.count,
        )


def _are_equal(numbers: np.ndarray, totals: np.ndarray, tolerance: float = _ROUNDING) -> np.ndarray:
    """Where a number is that total, but for rounding. A 0 never is."""
    is_close = np.abs(totals - numbers) <= tolerance * np.abs(numbers)
    return is_close & (numbers != 0)


@dataclass(frozen=True)
class Comparison:
    """One row's numbers, beside the sums of the rows that it may be the total of."""

    numbers: np.ndarray  # (columns,)
    sums: Sums

    @property
    def _is_rarely_equal_by_chance(self) -> np.ndarray:
        return (np.abs(self.numbers) >= _LEAST_RARE_INTEGER) | (self.numbers % 1 != 0)

    def confirms_a_label(self) -> bool:
        """Whether a row that is called a total is one."""
        is_equal = _are_equal(self.numbers, self.sums.total)
        is_rare = self._is_rarely_equal_by_chance
        if (is_equal & is_rare & (self.sums.count >= 2)).any():
            return True
        equal_count = is_equal.sum()
        if equal_count == 0 or equal_count < np.count_nonzero(self.numbers):
            return False
        return bool(equal_count >= 2 or is_rare.any())

    def is_beyond_chance(self, *, stands_out: bool) -> bool:
        """Whether a row is a total even without a label.

        It takes less for a row that ``stands_out``: by its gaps, or as the first or the last.
        """
        # A sum of gains and losses stays small, and so meets many numbers by chance.
        has_mostly_one_sign = np.abs(self.sums.total) >= 0.8 * self.sums.absolute
        is_equal = _are_equal(self.numbers, self.sums.total, tolerance=_ROUNDING / 10)
        is_equal &= self._is_rarely_equal_by_chance & has_mostly_one_sign
        if is_equal.sum() < np.count_nonzero(self.numbers) / 2:
            return False
        is_sum_of_five = is_equal & (self.sums.count >= 5)
        if not stands_out:
            return self._count_independent(is_sum_of_five) >= 2
        is_sum_of_three = is_equal & (self.sums.count >= 3)
        return bool(is_sum_of_five.any()) or self._count_independent(is_sum_of_three) >= 2

    def _count_independent(self, columns: np.ndarray) -> int:
        """Count the columns in this mask. Multiples, such as net and gross price, count once."""
        if not columns.any():
            return 0
        # This ratio stays the same when a column is multiplied by a constant.
        ratios = np.sort(self.sums.squares[columns] / self.sums.absolute[columns] ** 2)
        differs_from_previous = np.diff(ratios) > _SAME_RATIO * ratios[1:]
        return 1 + int(differs_from_previous.sum())


Judge = Callable[[int, Comparison], bool]  # whether the row at this position is a total


class RunningSums:
    """The sums of a table's data rows so far, carried from chunk to chunk."""

    def __init__(self, column_count: int) -> None:
        self._so_far = Sums.of(np.zeros((0, column_count)))
        self._checkpoints = [self._so_far]  # the sums at the top of the table, and at each total
        self._follows_total = False

    @property
    def means(self) -> np.ndarray:
        """Each column's mean, of the numbers that are not 0."""
        return self._so_far.total / self._so_far.count.clip(min=1)

    def find_totals(self, numbers: np.ndarray, *, is_known: np.ndarray, judge: Judge) -> list[int]:
        """The positions of the totals among the next rows, with those that are already known.

        ``judge`` is asked about each row that looks like a sum. A total changes the sums for the
        rows below it, so the search starts again there. It goes by blocks that double in size,
        which keeps its cost linear whether totals are many or absent.
        """
        totals = []
        start = 0
        block_rows = _FIRST_BLOCK_ROWS
        while start < len(numbers):
            block = slice(start, start + block_rows)
            total = self._add_until_total(numbers, block, is_known=is_known, judge=judge)
            if total is None:
                start += block_rows
                block_rows *= 2
                continue
            totals.append(total)
            self._checkpoints.append(self._so_far)
            del self._checkpoints[1:-_MOST_CHECKPOINTS]
            self._follows_total = True
            start = total + 1
            block_rows = _FIRST_BLOCK_ROWS
        return totals

    def _add_until_total(
        self, numbers: np.ndarray, block: slice, *, is_known: np.ndarray, judge: Judge
    ) -> int | None:
        """Add a block's rows to the sums, up to its first total. Give that total's position."""
        may_be_total = self._look_like_sums(numbers[block]) | is_known[block]
        next_to_add = block.start
        for row in (block.start + np.flatnonzero(may_be_total)).tolist():
            self._add(numbers[next_to_add:row])
            next_to_add = row
            if is_known[row]:
                return row
            if any(judge(row, comparison) for comparison in self._comparisons(numbers[row])):
                return row
        self._add(numbers[next_to_add : block.stop])
        return None

    def _add(self, numbers: np.ndarray) -> None:
        if len(numbers):
            self._so_far += Sums.of(numbers)
            self._follows_total = False

    @property
    def _usual_checkpoints(self) -> list[Sums]:
        """A total is of all the rows above it, or of those since the last total."""
        if len(self._checkpoints) == 1:
            return self._checkpoints
        return [self._checkpoints[0], self._checkpoints[-1]]

    def _look_like_sums(self, numbers: np.ndarray) -> np.ndarray:
        """For each of the next rows, whether any of its numbers is the sum of those above it."""
        totals_above = np.zeros_like(numbers)
        totals_above[1:] = numbers[:-1].cumsum(axis=0)
        totals_above += self._so_far.total
        looks_like_sum = np.zeros(len(numbers), bool)
        for checkpoint in self._usual_checkpoints:
            looks_like_sum |= _are_equal(numbers, totals_above - checkpoint.total).any(axis=1)
        looks_like_sum[0] |= self._follows_total
        return looks_like_sum

    def _comparisons(self, row_numbers: np.ndarray) -> list[Comparison]:
        """The next row, beside each run of rows that it may be the total of."""
        checkpoints = self._usual_checkpoints
        if self._follows_total:  # a total of totals may reach back to any earlier one
            earlier_totals = np.array([checkpoint.total for checkpoint in self._checkpoints])
            fits = _are_equal(row_numbers, self._so_far.total - earlier_totals).any(axis=1)
            checkpoints = [self._checkpoints[position] for position in np.flatnonzero(fits)]
        return [Comparison(row_numbers, self._so_far - checkpoint) for checkpoint in checkpoints]
