"""Find a table's header in the first rows of a file, below any titles."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from ...errors import InputError, shown
from ...table.frames import MAX_COLUMNS, fold, plain_name
from .options import ReadOptions

Row = tuple[int, list[Any]]  # the line that it starts on, and its cells
NUMERIC = re.compile(r"[-+(]?[$€£]?[\d.,][\d.,' :/-]*+([eE][-+]?\d+)?[%)]?")
_MOST_TITLES = 50


def filled(cells: list[Any]) -> list[Any]:
    return [cell for cell in cells if str(cell).strip()]


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS + 1:
        raise InputError(
            f"The file has {columns:,} columns; the limit is {MAX_COLUMNS:,} and the target. "
            "Select columns first."
        )


def _known_names(expected: Collection[str]) -> set[str]:
    """A column may also be given by its number or as "last", which no header holds."""
    return {plain_name(name) for name in expected if not (name.isdigit() or name == "last")}


def _count_known(cells: list[Any], known: set[str]) -> int:
    names_in_row = {plain_name(str(cell)[:300]) for cell in cells}
    return len(known & names_in_row)


def names_found(cells: list[Any], expected: Collection[str]) -> int:
    """How many of the expected names stand in this row."""
    return _count_known(cells, _known_names(expected))


def header_by_names(rows: list[list[Any]], expected: Collection[str]) -> int | None:
    """The position of the row with the most expected names, if a row has enough of them.

    A title may hold a name too, so of several such rows the first full one is taken.
    """
    known = _known_names(expected)
    if not known:
        return None
    counts = [_count_known(cells, known) for cells in rows[:_MOST_TITLES]]
    best = max(counts, default=0)
    if not best or best < min(2, len(known)):
        return None
    sizes = {place: len(filled(rows[place])) for place, count in enumerate(counts) if count == best}
    largest = max(sizes.values())
    # A header may leave one cell empty, over an index.
    return next(place for place, size in sizes.items() if size >= max(largest - 1, largest * 0.6))


def _is_title(cells: list[str], width: int) -> bool:
    texts = filled(cells)
    if cells[0].startswith("#") and len(cells) != width:
        return True
    if len(cells) < width:
        return len(texts) <= max(1, width // 2)
    return len(texts) <= min(2, (width - 1) // 2) and not NUMERIC.fullmatch(texts[0].strip())


def _over_numbers(first: list[str], body: list[list[str]]) -> list[str]:
    """The cells of a row that stand over a column of numbers."""
    found = []
    for place, cell in enumerate(first):
        column = {fold(row[place]) for row in body if place < len(row)}
        numbers = sum(bool(NUMERIC.fullmatch(text)) for text in column)
        if fold(cell) not in ("", "?", "na", "nan") and 2 * numbers > len(column):
            found.append(fold(cell))
    return found


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    heads = [fold(cell) for cell in first]
    if len(heads) > 2 and heads == list(map(str, range(len(heads)))):
        return True
    cells_over_numbers = _over_numbers(first, body)
    if cells_over_numbers:
        return not all(NUMERIC.fullmatch(cell) for cell in cells_over_numbers)
    columns = [{fold(row[i]) for row in body if i < len(row)} for i in range(len(first))]
    new = [head for head, column in zip(heads, columns, strict=True) if head not in column]
    return 2 * len(new) >= len(heads)


def _count_titles(rows: list[list[str]], width: int) -> int:
    """Without known names: the rows above a full row of words over numbers, or plain titles."""
    for place, cells in enumerate(rows[:10]):
        if len(filled(cells)) > 0.6 * width:
            over_numbers = _over_numbers(cells, rows[place + 1 :]) if place else []
            if over_numbers and not any(map(NUMERIC.fullmatch, over_numbers)):
                return place
            break
    count = 0
    while len(rows) - count > 2 and _is_title(rows[count], width):
        count += 1
    return count


def find_top(
    sample: list[Row], options: ReadOptions, expected: Collection[str], notes: list[str]
) -> tuple[Row, bool]:
    """The table's first row, and whether that is a header."""
    lines = [line for line, cells in sample if filled(cells)]
    rows = [[str(cell) for cell in cells] for _, cells in sample if filled(cells)]
    if not rows:
        raise InputError("The file is empty. Give a table with a header and rows.")
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda size: (widths[size], size))
    check_width(width)
    named = None if options.header is False else header_by_names(rows, expected)
    titles = 0
    if options.skip_rows is None:
        titles = _count_titles(rows, width) if named is None else named
    for line, cells in zip(lines[:titles], rows, strict=False):
        notes.append(f"Skipped line {line} as a title: {shown(filled(cells)[0])} (--skip-rows).")
    first = rows[titles]
    check_width(len(first))
    header = options.header
    if header is None:
        header = bool(names_found(first, expected)) or _is_header(first, rows[titles + 1 :])
        if not header:
            last = f"column_{len(first)}"
            notes.append(f"No header found: the columns are column_1 to {last} (--header).")
    return (lines[titles], first), header
