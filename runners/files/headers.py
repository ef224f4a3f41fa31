"""Find a table's header in the first rows of a file, below any titles."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ...errors import InputError, shown
from ...table.frames import MAX_COLUMNS, fold, plain_name
from .options import ReadOptions

# The line that a row starts on, and its cells. A plain tuple, since a file has millions of them.
Row = tuple[int, list[Any]]

# Anything that looks like a number, a date or a time.
NUMERIC = re.compile(r"[-+(]?[$€£]?[\d.,][\d.,' :/-]*+([eE][-+]?\d+)?[%)]?")

_MOST_TITLES = 50
_MOST_TITLES_WITHOUT_NAMES = 10
_NEARLY_FULL = 0.6  # as a share of a row's cells


class NoDataNote(str):
    """A note on skipped lines that held no data, such as a title. The rows are not in doubt."""


@dataclass(frozen=True)
class Top:
    """A table's first row, which is its header or else its first row of data."""

    line: int
    cells: list[str]
    is_header: bool


def filled(cells: list[Any]) -> list[Any]:
    """The cells that are not blank."""
    return [cell for cell in cells if str(cell).strip()]


def usual_width(rows: list[list[str]]) -> int:
    """The commonest number of cells in a row. In a tie it is the larger, and without rows 0."""
    rows_by_width = Counter(map(len, rows))
    return max(rows_by_width, key=lambda width: (rows_by_width[width], width), default=0)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS + 1:
        raise InputError(
            f"The file has {columns:,} columns; the limit is {MAX_COLUMNS:,} and the target. "
            "Select columns first."
        )


def find_top(
    sample: list[Row], options: ReadOptions, expected: Collection[str], notes: list[str]
) -> Top:
    """Find where the table starts among a file's first rows.

    ``expected`` are names that its header may have. ``notes`` is told of what is skipped.
    """
    lines = []
    rows = []
    for line, cells in sample:
        if filled(cells):
            lines.append(line)
            rows.append([str(cell) for cell in cells])
    if not rows and options.skip_rows:
        raise InputError(f"The file is empty below line {options.skip_rows:,}. Lower --skip-rows.")
    if not rows:
        raise InputError("The file is empty. Give a table with a header and rows.")
    check_width(usual_width(rows))

    title_count = _count_titles(rows, options, expected)
    for line, cells in zip(lines[:title_count], rows[:title_count], strict=True):
        note = (
            f"Skipped line {line} as a title: {shown(filled(cells)[0])}. If that is wrong, set "
            "--skip-rows."
        )
        notes.append(NoDataNote(note))
    first, *body = rows[title_count:]
    check_width(len(first))

    is_header = options.header
    if is_header is None:
        is_header = count_names(first, expected) > 0 or _looks_like_header(first, body)
        if not is_header:
            columns = f"column_1 to column_{len(first)}"
            notes.append(
                f"No header found: the columns are {columns}. If the first row holds their names, "
                "add --header."
            )
    return Top(line=lines[title_count], cells=first, is_header=is_header)


def count_names(cells: list[Any], expected: Collection[str]) -> int:
    """How many of the expected names stand in this row."""
    return len(_plain_names(expected) & _as_plain_names(cells))


def _plain_names(expected: Collection[str]) -> set[str]:
    """Leave out columns that are given by their number or as "last", which no header holds."""
    return {plain_name(name) for name in expected if not (name.isdigit() or name == "last")}


def _as_plain_names(cells: list[Any]) -> set[str]:
    return {plain_name(str(cell)[:300]) for cell in cells}


def header_by_names(rows: list[list[Any]], expected: Collection[str]) -> int | None:
    """The position of the row with the most expected names, if a row has enough of them.

    A title may hold a name too, so of several such rows the first full one is taken.
    """
    names = _plain_names(expected)
    if not names:
        return None
    name_counts = [len(names & _as_plain_names(cells)) for cells in rows[:_MOST_TITLES]]
    most_names = max(name_counts, default=0)
    if most_names < min(2, len(names)):
        return None
    candidates = [position for position, count in enumerate(name_counts) if count == most_names]
    widest = max(len(filled(rows[position])) for position in candidates)
    full_width = max(widest - 1, widest * _NEARLY_FULL)  # an index may have no name above it
    return next(position for position in candidates if len(filled(rows[position])) >= full_width)


def _count_titles(rows: list[list[str]], options: ReadOptions, expected: Collection[str]) -> int:
    """How many of these rows stand above the table."""
    if options.skip_rows is not None:  # the user's titles are already gone
        return 0
    if options.header is not False:
        position = header_by_names(rows, expected)
        if position is not None:
            return position
    width = usual_width(rows)
    position = _header_by_numbers(rows, width)
    if position is not None:
        return position
    count = 0
    while len(rows) - count > 2 and _looks_like_title(rows[count], width):
        count += 1
    return count


def _header_by_numbers(rows: list[list[str]], width: int) -> int | None:
    """The position of the first full row, if it is below titles and has only words over numbers."""
    for position, cells in enumerate(rows[:_MOST_TITLES_WITHOUT_NAMES]):
        if len(filled(cells)) <= _NEARLY_FULL * width:
            continue
        if position == 0:
            return None
        over_numbers = _cells_over_numbers(cells, rows[position + 1 :])
        if over_numbers and not any(map(NUMERIC.fullmatch, over_numbers)):
            return position
        return None
    return None


def _looks_like_title(cells: list[str], width: int) -> bool:
    if cells[0].startswith("#") and len(cells) != width:  # a comment
        return True
    texts = filled(cells)
    if len(cells) < width:
        return len(texts) <= max(1, width // 2)
    # A spreadsheet pads its titles with empty cells.
    is_nearly_empty = len(texts) <= min(2, (width - 1) // 2)
    return is_nearly_empty and not NUMERIC.fullmatch(texts[0].strip())


def _looks_like_header(first: list[str], body: list[list[str]]) -> bool:
    """Whether the row has words over numbers or, without numbers, values that its columns lack."""
    texts = [fold(cell) for cell in first]
    numbered_by_pandas = [str(position) for position in range(len(texts))]
    if len(texts) > 2 and texts == numbered_by_pandas:
        return True
    over_numbers = _cells_over_numbers(first, body)
    if over_numbers:
        return not all(map(NUMERIC.fullmatch, over_numbers))
    is_new = [text not in _distinct_texts(body, column) for column, text in enumerate(texts)]
    return sum(is_new) >= len(texts) / 2


def _cells_over_numbers(first: list[str], body: list[list[str]]) -> list[str]:
    """The cells of a row, folded, that stand over a column of numbers."""
    over_numbers = []
    for column, cell in enumerate(first):
        if fold(cell) in ("", "?", "na", "nan"):
            continue
        below = _distinct_texts(body, column)
        number_count = sum(bool(NUMERIC.fullmatch(text)) for text in below)
        if number_count > len(below) / 2:
            over_numbers.append(fold(cell))
    return over_numbers


def _distinct_texts(rows: list[list[str]], column: int) -> set[str]:
    distinct_cells = {cells[column] for cells in rows if column < len(cells)}
    return {fold(cell) for cell in distinct_cells}
