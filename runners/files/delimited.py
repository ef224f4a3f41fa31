"""Split the lines of a CSV or TSV file into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ...errors import InputError
from .headers import Row, usual_width

MAX_CELL = 200_000  # characters
_SEPARATORS = "\t;|,"  # in a tie the comma loses, since it may be a decimal mark

# What may stand between a cell's quotes, in CSV and in the exports of some databases.
_WITH_DOUBLED_QUOTES = r'[^"]|""'
_WITH_BACKSLASHES = r'[^"\\]|\\.'


def choose_separator(first_lines: list[str], given: str | None) -> str:
    """The user's separator, or else the one that splits the most lines into equally many cells."""
    if given in ("tab", r"\t"):
        return "\t"
    if given:
        if len(given) != 1 or given in '"\r\n':
            raise InputError(f"--separator must be one character or 'tab'; got {given!r}.")
        return given
    csv.field_size_limit(MAX_CELL * len(first_lines) + 1)
    # A table of one column fits none, and gets the tab: its cells may hold a decimal comma.
    return max(_SEPARATORS, key=lambda separator: _share_of_usual_width(first_lines, separator))


def _share_of_usual_width(lines: list[str], separator: str) -> float:
    """The share of the rows that have the usual number of cells. It is 0 if that number is 1."""
    reader = csv.reader((line[:MAX_CELL] for line in lines), delimiter=separator)
    rows = [cells for cells in reader if cells]
    width = usual_width(rows)
    if width <= 1:
        return 0
    return sum(len(cells) == width for cells in rows) / len(rows)


def split_lines(
    lines: Iterable[str], separator: str, *, first_line: int, notes: list[str]
) -> Iterator[Row]:
    """Give each row with the number of the line that it starts on.

    ``notes`` gets a warning about the first cell that may have swallowed rows.
    """
    lines_of_row: list[str] = []

    def remembered_lines() -> Iterator[str]:
        for line in lines:
            if '\\"' in line and not lines_of_row:
                line = _with_quotes_doubled(line, separator)
            lines_of_row.append(line)
            yield line

    csv.field_size_limit(MAX_CELL)
    reader = csv.reader(remembered_lines(), delimiter=separator, skipinitialspace=True)
    start = first_line
    has_warned = False
    try:
        for cells in reader:
            if len(lines_of_row) > 1:
                warning = _check_quotes(lines_of_row, separator, width=len(cells), start=start)
                if warning and not has_warned:
                    notes.append(warning)
                    has_warned = True
            lines_of_row.clear()
            yield start, cells
            start = first_line + reader.line_num
    except csv.Error as error:
        problem = str(error)
        if "limit" in problem:
            problem = f"a cell has over {MAX_CELL:,} characters"
        raise InputError(f"Line {start}: {problem}. Check its quotes, or shorten it.") from None


def _with_quotes_doubled(line: str, separator: str) -> str:
    r"""Rewrite a line that has \" for a quote inside a cell, where CSV has "".

    A line that is valid as it stands, as one with "C:\data\" is, stays as it is.
    """
    mark = re.escape(separator)

    def is_valid(quoted_character: str) -> bool:
        quoted_cell = rf' *+"(?:{quoted_character})*+" *+'
        bare_cell = rf'(?! *")[^{mark}]*+'
        cell = f"(?:{quoted_cell}|{bare_cell})"
        return bool(re.fullmatch(rf"{cell}(?:{mark}{cell})*+", line.rstrip("\r\n")))

    def as_csv(escape: re.Match[str]) -> str:
        if escape[0] == '\\"':
            return '""'
        return escape[0]

    # As in "12\", wide": read as CSV, the cell would end early and leave a stray quote.
    would_end_early = re.search(rf'\\"{mark}[^"]*(?<!{mark})"(?:{mark}|\s*$)', line)
    if is_valid(_WITH_DOUBLED_QUOTES) and not would_end_early:
        return line
    if not is_valid(_WITH_BACKSLASHES):
        return line
    return re.sub(r"\\.", as_csv, line)


def _check_quotes(lines: list[str], separator: str, *, width: int, start: int) -> str | None:
    """Check a row of several lines. Raise an error if it has swallowed rows, or warn if it may.

    Two stray quotes make one cell of the rows between them. Each of its lines then has as many
    separators as a row.
    """
    # A quote that is never closed swallows all the rows below it. Strict parsing raises for that.
    list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))

    counts = [line.count(separator) for line in lines if line.strip()]
    count_in_row = width - 1
    are_like_rows = _are_like_full_rows(counts, count_in_row)
    if not (are_like_rows or _are_like_short_rows(counts, count_in_row)):
        return None
    message = (
        f"Line {start}: a quote opens a cell that runs to line {start + len(lines) - 1}, over what "
        'look like rows. If they are rows, remove the quote, or write a cell of one quote as """".'
    )
    is_too_regular_for_prose = are_like_rows and (len(counts) - 1) * count_in_row >= 6
    if is_too_regular_for_prose:
        raise InputError(f"{message} If not, save the table as Parquet or xlsx.")
    return f"Warning: {message}"


def _are_like_full_rows(counts: list[int], count_in_row: int) -> bool:
    """Whether each line has at least a row's separators, and one in the middle has no more."""
    if min(counts) < count_in_row:
        return False
    inner_counts = counts[1:-1]
    return count_in_row == 0 or not inner_counts or min(inner_counts) == count_in_row


def _are_like_short_rows(counts: list[int], count_in_row: int) -> bool:
    """Whether most lines in the middle have the same number of separators, nearly a row's."""
    inner_counts = counts[1:-1]
    if not inner_counts:
        return False
    [(usual_count, line_count)] = Counter(inner_counts).most_common(1)
    is_nearly_a_row = usual_count >= max(2, count_in_row - 2)
    return is_nearly_a_row and line_count >= max(3, 0.8 * len(inner_counts))
