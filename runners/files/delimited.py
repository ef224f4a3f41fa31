"""Split lines of text into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ...errors import InputError
from .headers import Row

MAX_CELL = 200_000  # characters
_SEPARATORS = "\t;|,"  # in a tie the comma loses: it may be a decimal mark


def find_separator(lines: list[str]) -> str:
    def fit(separator: str) -> float:
        rows = csv.reader((line[:MAX_CELL] for line in lines), delimiter=separator)
        widths = Counter(len(row) for row in rows if row)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        return count / widths.total() if width > 1 else 0

    csv.field_size_limit(MAX_CELL * len(lines) + 1)
    best = max(_SEPARATORS, key=fit)
    return best if fit(best) else "\t"  # one column, whose cells may hold a decimal comma


def split_lines(
    lines: Iterable[str], separator: str, skipped: int, notes: list[str]
) -> Iterator[Row]:
    current: list[str] = []  # the lines of the row being read

    def remembered() -> Iterator[str]:
        for line in lines:
            if '\\"' in line and not current:
                line = _with_quotes_doubled(line, separator)
            current.append(line)
            yield line

    csv.field_size_limit(MAX_CELL)
    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True)
    start, doubted = skipped + 1, False
    try:
        for cells in reader:
            if len(current) > 1:
                # An unclosed quote swallows the rows below it. Strict parsing can tell.
                list(csv.reader(current, delimiter=separator, skipinitialspace=True, strict=True))
                if (doubt := _swallowed(current, cells, separator, start)) and not doubted:
                    notes.append(doubt)
                    doubted = True
            current.clear()
            yield start, cells
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        problem = f"a cell has over {MAX_CELL:,} characters" if "limit" in str(error) else error
        raise InputError(f"Line {start}: {problem}. Check its quotes, or shorten it.") from None


def _with_quotes_doubled(line: str, separator: str) -> str:
    r"""Databases write a quote inside a cell as \", where CSV has "".

    A line that is valid as it stands, as one with "C:\data\" is, stays so.
    """
    mark = re.escape(separator)

    def has_cells(quoted: str) -> bool:
        cell = rf'(?: *+"(?:{quoted})*+" *+|(?! *")[^{mark}]*+)'
        return bool(re.fullmatch(rf"{cell}(?:{mark}{cell})*+", line.rstrip("\r\n")))

    # As in "12\", wide": read as CSV, the cell would end early and leave a stray quote.
    ends_early = rf'\\"{mark}[^"]*(?<!{mark})"(?:{mark}|\s*$)'
    if has_cells(r'[^"]|""') and not re.search(ends_early, line):
        return line
    if not has_cells(r'[^"\\]|\\.'):
        return line
    return re.sub(r"\\(.)", lambda found: '""' if found[1] == '"' else found[0], line)


def _swallowed(lines: list[str], cells: list[str], separator: str, start: int) -> str | None:
    """Two stray quotes make one cell of the rows between them. Each line then looks like a row."""
    filled = [line for line in lines if line.strip()]
    counts, needed = [line.count(separator) for line in filled], len(cells) - 1
    exact = min(counts) >= needed and (not needed or min(counts[1:-1], default=needed) == needed)
    usual, lines_so = max(Counter(counts[1:-1]).items(), key=lambda own: own[1], default=(0, 0))
    ragged = usual >= max(2, needed - 2) and lines_so >= max(3, 0.8 * len(counts[1:-1]))
    if not (exact or ragged):
        return None
    message = (
        f"Line {start}: a quote opens a cell that runs to line {start + len(lines) - 1}, over what "
        'look like rows. If they are rows, remove the quote, or write a cell of one quote as """".'
    )
    if exact and (len(filled) - 1) * needed >= 6:  # too regular for prose
        raise InputError(f"{message} If not, save the table as Parquet or xlsx.")
    return f"Warning: {message}"
