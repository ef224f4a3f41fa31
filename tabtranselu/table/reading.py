"""The state of one pass over a table, which may come in chunks.

A ``Reading`` holds the user's options, and collects three things as the columns are read:

- clues to the table's conventions, which are its decimal mark and its order of day and month;
- doubts, which become warnings;
- faults, which become one error that names all of the cells that cannot be read.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..errors import InputError, TableWarning, shown, warn
from ..quoting import shell_flag

CELLS_NAMED = 12  # of each column, in one error
_FAULTS_DESCRIBED = 10
_FURTHER_COLUMNS_NAMED = 20


@dataclass
class Fault:
    """The cells of one column that have the same problem."""

    column: str
    problem: str  # what follows the first cell's text, as in "is not a number."
    unreadable: bool  # whether `unreadable_as_missing` mends it
    cells: list[tuple[str, str]] = field(default_factory=list)  # the first few: place and text
    count: int = 0

    def __str__(self) -> str:
        first_place, first_text = self.cells[0]
        message = f"{first_place}, column {shown(self.column)}: {shown(first_text)} {self.problem}"
        others = [f"{place.lower()} ({shown(text, most=20)})" for place, text in self.cells[1:]]
        if self.count > len(self.cells):
            others.append(f"and {self.count - len(self.cells):,} more")
        if others:
            message += f" The same goes for {', '.join(others)}."
        return message


class _Choice(NamedTuple):
    """The convention that some rows of a column were read with."""

    column: str
    option: str
    default: str | None
    chosen: str | None


@dataclass
class Reading:
    """The user's options for reading a table, and what the table has shown so far.

    Parameters
    ----------
    types : mapping
        The kinds that the user has set, such as ``{"zip": "category"}``.
    decimal : "." or ",", optional
    date_order : "dmy", "mdy" or "ymd", optional
    missing : tuple of str
        The user's own spellings of a gap.
    keep_case : bool
        Whether categories that differ only in letter case stay apart.
    separator : str, optional
        The separator of a text file, which is a hint at its decimal mark.
    from_file : bool
        Whether messages name lines and flags, in place of rows and Python arguments.
    unreadable_as_missing : bool
        Whether a stray word among numbers or dates is a gap, in place of an error.
    """

    types: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    keep_case: bool = False
    separator: str | None = None
    from_file: bool = False
    unreadable_as_missing: bool = False

    # A value such as 1,5 or 25/12/2024 can be read in only one way, and so is a clue. These are
    # the conventions that clues have shown: by option for the table, and by column and option.
    table_clues: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    column_clues: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    choices: set[_Choice] = field(default_factory=set)

    # These three are keyed by column and problem. ``doubts`` counts the rows.
    doubts: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str], str] = field(default_factory=dict)
    faults: dict[tuple[str, str], Fault] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)  # warnings that are about no one column
    collects_faults: bool = False
    kept_rows: np.ndarray | None = None  # the positions that remain, if a frame's rows are left out

    def row_number(self, position: int) -> int:
        """The row's number in the user's frame, counted from 1."""
        if self.kept_rows is not None:
            position = self.kept_rows[position]
        return int(position) + 1

    def settle(
        self, column: str, option: str, *, clues: set[str], default: str | None
    ) -> str | None:
        """Take in the clues of a column's latest rows, and give the convention to read them with.

        ``option`` is "decimal" or "date_order". None means that nothing decides it.
        """
        self.column_clues[column, option] |= clues
        chosen = self._convention(column, option, default)
        self.choices.add(_Choice(column, option, default, chosen))
        return chosen

    def _convention(self, column: str, option: str, default: str | None) -> str | None:
        """The user's option comes first, then the column's clues, the table's, and the default."""
        set_by_user = getattr(self, option)
        if set_by_user:
            return set_by_user
        evidence = [self.column_clues[column, option], self.table_clues[option]]
        if default is None:
            evidence.append(self._all_clues(option))
        for clues in evidence:
            if len(clues) == 1:
                return next(iter(clues))
        return default

    def _all_clues(self, option: str) -> set[str]:
        """The table's clues, with those of later rows that only agree with training."""
        all_clues = set(self.table_clues[option])
        for (_, column_option), clues in self.column_clues.items():
            if column_option == option:
                all_clues |= clues
        return all_clues

    @property
    def is_revised(self) -> bool:
        """Whether later chunks have shown another convention than earlier ones were read with."""
        return any(
            self._convention(choice.column, choice.option, choice.default) != choice.chosen
            for choice in self.choices
        )

    def start_again(self) -> None:
        """Forget all but the conventions that the table has shown."""
        self.choices.clear()
        self.doubts.clear()
        self.examples.clear()
        self.notices.clear()
        self.faults.clear()

    @contextmanager
    def collecting_faults(self) -> Iterator[None]:
        """Read on past cells that cannot be read, and name them all in one error at the end."""
        if self.collects_faults:  # a caller further out will raise
            yield
            return
        self.collects_faults = True
        try:
            yield
        except InputError:
            self.raise_faults()  # the gaps that they left may be this error's cause
            raise
        finally:
            self.collects_faults = False
        self.raise_faults()

    def raise_faults(self) -> None:
        """Raise one error for the faults so far, if there are any, and forget them."""
        faults = list(self.faults.values())
        self.faults.clear()
        if not faults:
            return
        lines = [str(fault) for fault in faults[:_FAULTS_DESCRIBED]]
        further_columns = [shown(fault.column, most=24) for fault in faults[_FAULTS_DESCRIBED:]]
        if further_columns:
            listed = ", ".join(further_columns[:_FURTHER_COLUMNS_NAMED])
            lines.append(f"More such cells are in {listed}.")
        if any(fault.unreadable for fault in faults):
            fix = "make them missing, as pandas.to_numeric and to_datetime do with errors='coerce'"
            if self.from_file:
                fix = "add --unreadable-as-missing to treat them all as missing"
            lines.append(f"Correct such cells, or {fix}.")
        raise InputError("\n".join(lines))

    def to_set(self, option: str, value: str) -> str:
        """Advice on how to set an option, such as "use --date-order dmy"."""
        if self.from_file:
            return f"use --{option.replace('_', '-')} {value}"
        return "convert the column first"

    def to_type(self, column: str, kind: str) -> str:
        """The flag or the argument that sets a column's kind, such as "--type zip=category"."""
        if self.from_file:
            return shell_flag("--type", f"{column}={kind}")
        return f"column_types={{{column!r}: {kind!r}}}"

    def warnings(self) -> list[str]:
        """The notices, and a message for each doubt."""
        messages = list(self.notices)
        for (column, problem), rows in self.doubts.items():
            example = self.examples.get((column, problem))
            if example is not None:
                problem = problem.replace("<text>", example, 1)
            if rows:
                messages.append(f"In {rows:,} of the rows, {shown(column)} {problem}")
            else:
                messages.append(f"Column {shown(column)} {problem}")
        return messages

    def warn(self) -> None:
        """Issue each of ``warnings`` as a ``TableWarning``."""
        for message in self.warnings():
            warn(message, TableWarning)
