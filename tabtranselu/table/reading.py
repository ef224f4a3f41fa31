"""One pass of the gate over a table, which may come in chunks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError, TableWarning, shown, warn
from ..quoting import shell_flag

CELLS_NAMED = 12  # of each column, in one error
_COLUMNS_NAMED = 10


@dataclass
class Fault:
    """The cells of one column that have the same problem."""

    column: str
    problem: str  # what follows the first cell's text, as in "is not a number."
    unreadable: bool  # whether `unreadable_as_missing` mends it
    cells: list[tuple[str, str]] = field(default_factory=list)  # the first ones: place, text
    count: int = 0

    def __str__(self) -> str:
        (place, text), *others = self.cells
        message = f"{place}, column {shown(self.column)}: {shown(text)} {self.problem}"
        named = [f"{place.lower()} ({shown(text, 20)})" for place, text in others]
        if self.count > len(self.cells):
            named.append(f"and {self.count - len(self.cells):,} more")
        if named:
            message += f" The same goes for {', '.join(named)}."
        return message


@dataclass
class Reading:
    """The user's options, and what a table has shown so far."""

    types: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    keep_case: bool = False
    separator: str | None = None  # of a text file: a hint at its decimal mark
    from_file: bool = False
    unreadable_as_missing: bool = False

    # A convention is a decimal mark or an order of day and month. Values such as 1,5 or 25/12/2024
    # can be read in one way only, and so show it: for the table by option, and for each column.
    clear: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    column_clues: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    # The conventions that rows were read with: column, option, default, and the one chosen.
    choices: set[tuple[str, str, str | None, str | None]] = field(default_factory=set)

    doubts: Counter[tuple[str, str]] = field(default_factory=Counter)  # rows, by column and problem
    examples: dict[tuple[str, str], str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)  # warnings that are about no one column
    faults: dict[tuple[str, str], Fault] = field(default_factory=dict)  # by column and problem
    collects_faults: bool = False
    kept_rows: np.ndarray | None = None  # if some of a frame's rows are left out: the others

    def row_number(self, position: int) -> int:
        """In the user's frame, from 1."""
        return 1 + int(position if self.kept_rows is None else self.kept_rows[position])

    def settle(self, column: str, option: str, clues: set[str], default: str | None) -> str | None:
        """The convention to read a column with, given the clues in its latest rows."""
        self.column_clues[column, option] |= clues
        chosen = self._convention(column, option, default)
        self.choices.add((column, option, default, chosen))
        return chosen

    def _convention(self, column: str, option: str, default: str | None) -> str | None:
        """The user's option; or what the column shows, or the table; or else the default."""
        if given := getattr(self, option):
            return given
        evidence = [self.column_clues[column, option], self.clear[option]]
        if default is None:
            shown_by = [clues for key, clues in self.column_clues.items() if key[1] == option]
            evidence.append(self.clear[option].union(*shown_by))
        return next((min(clues) for clues in evidence if len(clues) == 1), default)

    @property
    def is_revised(self) -> bool:
        """Whether later chunks have shown another convention than earlier ones were read with."""
        return any(
            self._convention(column, option, default) != chosen
            for column, option, default, chosen in self.choices
        )

    def start_again(self) -> None:
        """Forget all but the conventions that the table has shown."""
        for found in (self.choices, self.doubts, self.examples, self.notices, self.faults):
            found.clear()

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
        faults = list(self.faults.values())
        self.faults.clear()
        if not faults:
            return
        lines = [str(fault) for fault in faults[:_COLUMNS_NAMED]]
        others = [shown(fault.column, 24) for fault in faults[_COLUMNS_NAMED:]]
        if others:
            lines.append(f"More such cells are in {', '.join(others[:20])}.")
        if any(fault.unreadable for fault in faults):
            fix = "make them missing, as pandas.to_numeric and to_datetime do with errors='coerce'"
            if self.from_file:
                fix = "add --unreadable-as-missing to treat them all as missing"
            lines.append(f"Correct such cells, or {fix}.")
        raise InputError("\n".join(lines))

    def to_set(self, option: str, value: str) -> str:
        flag = f"--{option.replace('_', '-')} {value}"
        return f"use {flag}" if self.from_file else "convert the column first"

    def to_type(self, column: str, kind: str) -> str:
        if self.from_file:
            return shell_flag("--type", f"{column}={kind}")
        return f"column_types={{{column!r}: {kind!r}}}"

    def warnings(self) -> list[str]:
        messages = list(self.notices)
        for (name, problem), rows in self.doubts.items():
            opening = f"In {rows:,} of the rows," if rows else "Column"
            if (name, problem) in self.examples:
                problem = problem.replace("…?", self.examples[name, problem], 1)
            messages.append(f"{opening} {shown(name)} {problem}")
        return messages

    def warn(self) -> None:
        for message in self.warnings():
            warn(message, TableWarning)
