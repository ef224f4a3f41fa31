"""Find the table in rows of text: its separator, its header, and its cells."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import pandas as pd

from ...errors import InputError
from ...table.schema import MAX_COLUMNS
from .options import ReadOptions
from .text import fold

Row = tuple[int, list[str]]  # the line that it starts on, and its cells
SAMPLE = 200
CHUNK_CELLS = 400_000
_SEPARATORS = "\t;|,"  # in a tie the comma loses: it may be a decimal mark
_NUMERIC = re.compile(r"[-+(]?[$€£]?[\d.,][\d.,' :/-]*([eE][-+]?\d+)?[%)]?")


def find_separator(lines: list[str]) -> str:
    def fit(separator: str) -> float:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if row)
        width, rows = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        return rows / widths.total() if width > 1 else 0

    best = max(_SEPARATORS, key=fit)
    return best if fit(best) else "\t"  # one column, whose cells may hold a decimal comma


def split_lines(lines: Iterable[str], separator: str, skipped: int) -> Iterator[Row]:
    current: list[str] = []  # the lines of the row being read

    def remembered() -> Iterator[str]:
        for line in lines:
            current.append(line)
            yield line

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if len(current) > 1:
                # An unclosed quote swallows the rows below it. Strict parsing can tell.
                list(csv.reader(current, delimiter=separator, skipinitialspace=True, strict=True))
            current.clear()
            yield skipped + start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {skipped + start}: {error}. Check its quotes.") from None


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _is_title(cells: list[str], width: int) -> bool:
    filled = _filled(cells)
    if cells[0].startswith("#") and len(cells) != width:
        return True
    if len(cells) < width:
        return len(filled) <= max(1, width // 2)
    return len(filled) <= min(2, (width - 1) // 2) and not _NUMERIC.fullmatch(filled[0].strip())


def _is_header(first: list[str], body: list[list[str]], expected: Collection[str]) -> bool:
    heads = [fold(cell) for cell in first]
    columns = [{fold(row[i]) for row in body if i < len(row)} for i in range(len(first))]
    new = [head for head, column in zip(heads, columns, strict=True) if head not in column]
    if {fold(name) for name in expected if not name.isdigit()} & set(new):
        return True
    if len(heads) > 2 and heads == list(map(str, range(len(heads)))):
        return True
    over_numbers = [
        head
        for head, column in zip(heads, columns, strict=True)
        if head not in ("", "?", "na", "nan")
        and 2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in column) > len(column)
    ]
    if over_numbers:
        return not all(_NUMERIC.fullmatch(head) for head in over_numbers)
    return 2 * len(new) >= len(heads)


def positional(width: int) -> list[str]:
    return [f"column_{i}" for i in range(1, width + 1)]


def frames(
    rows: Iterator[Row], options: ReadOptions, expected: Collection[str], notes: list[str]
) -> Iterator[pd.DataFrame]:
    """Chunks of text cells, indexed by line. ``expected`` names help to recognise a header."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    sample = list(islice(rows, SAMPLE))
    if not sample:
        raise InputError("The file is empty. Give a table with a header and rows.")
    widths = Counter(len(cells) for _, cells in sample)
    width = max(widths, key=lambda size: (widths[size], size))
    while options.skip_rows is None and len(sample) > 2 and _is_title(sample[0][1], width):
        line, cells = sample.pop(0)
        notes.append(f"Skipped line {line} as a title: {_filled(cells)[0][:60]!r} (--skip-rows).")
    first, header = sample[0][1], options.header
    if header is None:
        header = _is_header(first, [cells for _, cells in sample[1:]], expected)
        if not header:
            notes.append(
                f"No header found: the columns are column_1 to column_{len(first)} (--header)."
            )
    if len(first) > MAX_COLUMNS + 1:
        raise InputError(
            f"The file has {len(first):,} columns; the limit is {MAX_COLUMNS:,} and the target. "
            "Select columns first."
        )
    names = positional(len(first))
    if header:
        names = [" ".join(cell.split()) or name for cell, name in zip(first, names, strict=True)]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"More than one column is called {repeated[0]!r}. Rename one of them.")
    width = len(names)
    least = max(i for i, cell in enumerate(first, 1) if cell.strip()) if header else width
    body = (row for row in chain(sample, rows) if not (header and row[1] == first))
    found = False
    while chunk := list(islice(body, max(CHUNK_CELLS // width, SAMPLE))):
        for line, cells in chunk:
            if len(cells) != width:
                if len(cells) < least or _filled(cells[width:]):
                    raise InputError(
                        f"Line {line} has {len(cells)} cells, but the table has {width} columns. "
                        "Correct that line, or set --separator or --skip-rows."
                    )
                cells[:] = (cells + [""] * width)[:width]
        lines, values = zip(*chunk, strict=True)
        found = True
        yield pd.DataFrame(list(values), pd.Index(lines, name="line"), names, dtype="str")
    if not found:
        raise InputError("The file has a header but no rows, so it is empty.")
