"""Choose the sheet of a workbook that holds the table, and read its rows."""

from collections.abc import Collection, Iterator
from typing import IO, Any, NamedTuple

import python_calamine as calamine

from ...errors import shown, unknown
from .grid import SAMPLE_ROWS
from .headers import Row, count_names, filled, header_by_names
from .options import ReadOptions

_FEW_ROWS = 10


def sheet_rows(
    stream: IO[bytes], options: ReadOptions, *, expected: Collection[str], notes: list[str]
) -> Iterator[Row]:
    """The rows of the user's sheet, or else of the one that looks most like the table.

    ``expected`` are names that its header may have. ``notes`` is told of the choice.
    """
    book = calamine.CalamineWorkbook.from_filelike(stream)
    names = _sheet_names(book)
    name = options.sheet or _best_sheet(book, names, expected)
    if name is None:  # every sheet is empty
        return
    if name not in names:
        raise unknown("sheet", name, names)
    if len(book.sheet_names) > 1 and not options.sheet:
        notes.append(
            f"Read {shown(name)}, of {len(book.sheet_names)} sheets. Use --sheet to read another."
        )

    rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    skipped = options.skip_rows or 0
    for line, cells in enumerate(rows[skipped:], start=skipped + 1):
        for position, cell in enumerate(cells):
            if type(cell) is float and cell.is_integer():  # a workbook has no integers of its own
                cells[position] = int(cell)
        yield line, cells


def _sheet_names(book: calamine.CalamineWorkbook) -> list[str]:
    """The sheets that have cells, unlike charts. Hidden ones come last."""
    worksheet = calamine.SheetTypeEnum.WorkSheet
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == worksheet]
    sheets.sort(key=lambda sheet: sheet.visible != calamine.SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets]


class _Merit(NamedTuple):
    """How much a sheet looks like the table. Sheets are compared field by field."""

    name_count: int  # how many of the expected names its header has
    has_header_on_top: bool
    is_long: bool


def _best_sheet(
    book: calamine.CalamineWorkbook, names: list[str], expected: Collection[str]
) -> str | None:
    """The first of the sheets with the most merit. None if they are all empty."""
    if len(names) == 1:
        return names[0]
    merits = {}
    headers = {}
    for name in names:
        first_rows = book.get_sheet_by_name(name).to_python(nrows=SAMPLE_ROWS)
        rows = [cells for cells in first_rows if filled(cells)]
        position = header_by_names(rows, expected)
        if position is not None:
            headers[name] = set(map(str, filled(rows[position])))
            merits[name] = _merit_with_header(rows, position, expected)
        elif rows:
            is_long = len(rows) > _FEW_ROWS and len(rows[0]) > 1
            merits[name] = _Merit(name_count=0, has_header_on_top=False, is_long=is_long)

    for name, header in headers.items():
        is_summary = any(header < other for other in headers.values())  # it has only some columns
        if is_summary:
            del merits[name]
    return max(merits, key=merits.__getitem__, default=None)


def _merit_with_header(rows: list[list[Any]], position: int, expected: Collection[str]) -> _Merit:
    header = rows[position]
    width = len(filled(header))
    # A sheet that lists the columns has the target's name too, but below rows that are as wide.
    has_only_titles_above = all(len(filled(cells)) < width for cells in rows[:position])
    return _Merit(
        name_count=count_names(header, expected),
        has_header_on_top=has_only_titles_above and width > 1,
        is_long=len(rows) - position > _FEW_ROWS,
    )
