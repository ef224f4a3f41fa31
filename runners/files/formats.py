"""Open a file of any supported format as chunks of rows."""

import codecs
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import IO, Any

import fsspec.compression
import fsspec.utils
import pandas as pd
import pyarrow
import python_calamine as calamine

from ...errors import InputError, shown, unknown
from ...table import asides
from ...table.frames import as_frame
from ...table.reading import Reading
from . import delimited, grid, headers
from .arff import read_arff
from .options import ReadOptions
from .parquet import Parquet

_PARQUET, _WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLES = (*_PARQUET, *_WORKBOOKS, ".arff", ".csv", ".tsv", ".data")
_NOT_READ = (".json", ".jsonl", ".numbers", ".feather", ".pkl", ".tar", ".tgz", ".7z", ".rar")
_DAMAGED = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError),
    *(pyarrow.ArrowException, calamine.CalamineError),
    RuntimeError,  # a zip with a password, or with a compression that Python lacks
)


@dataclass
class TableFile:
    """The fields after ``known_values`` fill as the file is read."""

    path: Path
    options: ReadOptions
    expected: Collection[str] = ()  # names that help to recognise a header
    finds_asides: bool = True
    known_values: Collection[str] = ()  # categories of a model: a row with one is data
    notes: list[str] = field(default_factory=list)
    asides: dict[int, str] = field(default_factory=dict)  # rows that are no data, and what they are
    not_features: dict[str, str] = field(default_factory=dict)  # columns, and what they are
    weights: pd.Series | None = None

    def __post_init__(self) -> None:
        names = {"decimal", "date_order", "missing", "keep_case", "unreadable_as_missing"}
        self.reading = Reading(**self.options.model_dump(include=names), from_file=True)

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Indexed by line, or by row for formats that have no lines.

        Before a chunk comes, those of its rows that are no data are in ``asides``.
        """
        if not self.path.exists():
            raise InputError(f"There is no file {self.path}. Check the path.")
        if not (self.path.is_file() or self.path.is_dir()):
            raise InputError(f"{self.path} is a pipe or a device. Save the table as a file.")
        self.notes.clear()
        self.asides.clear()
        try:
            with ExitStack() as stack:
                if self.path.is_dir():
                    chunks = self._parquet(Parquet.of_folder(self.path))
                else:
                    chunks = self._read(*self._open(stack))
                chunks = map(as_frame, chunks)
                yield from self._marked(chunks) if self.finds_asides else chunks
        except UnicodeError:
            raise self._not_text() from None
        except _DAMAGED as error:
            reason = " ".join(str(error).split())[:200]
            raise InputError(f"{self.path} cannot be read ({reason}). Save it again.") from None

    def _marked(self, chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        chunk: pd.DataFrame | None = next(chunks)
        usual_mark = "," if self.reading.separator == ";" else None
        finder = asides.Finder(self.options.decimal or usual_mark, self.known_values)
        while chunk is not None:
            following = next(chunks, None)
            while following is not None and len(following) < grid.SAMPLE:
                # The last rows are judged beside others, however the file's length falls.
                chunk = grid.joined([chunk, following])
                following = next(chunks, None)
            rows_after = 0 if following is None else len(following)
            for position, what in finder.find(chunk, rows_after).items():
                self.asides[chunk.index[position]] = what
            yield chunk
            chunk = following

    def _not_text(self) -> InputError:
        """The error for a byte that the encoding lacks. The file is read again to find its line."""
        with ExitStack() as stack:
            lines = self._text(self._open(stack)[1], errors="replace")
            number = next((n for n, line in enumerate(lines, 1) if "\ufffd" in line), 1)
        given = self.options.encoding
        advice = (
            "Name its encoding: --encoding cp1252 is usual for files from Windows in Western "
            "languages."
        )
        if given and codecs.lookup(given).name == "cp1252":
            advice = "Correct that line, or name another encoding, such as latin-1 or cp850."
        return InputError(f"Line {number} of {self.path} is not {given or 'UTF-8'} text. {advice}")

    def _open(self, stack: ExitStack) -> tuple[str, Any]:
        """The table's own suffix, and its bytes."""
        stream: Any = stack.enter_context(self.path.open("rb"))
        name = PurePath(self.path.name.lower())
        if name.suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(stream))
            member = self._member(archive)
            name, stream = PurePath(member.lower()), stack.enter_context(archive.open(member))
        if packing := fsspec.utils.infer_compression(name.name):
            unpacked = fsspec.compression.compr[packing](stream, mode="rb")
            return PurePath(name.stem).suffix, stack.enter_context(unpacked)
        return name.suffix, stream

    def _member(self, archive: zipfile.ZipFile) -> str:
        names = [own.filename for own in archive.infolist() if own.file_size]
        names = [name for name in names if not PurePath(name).name.startswith(".")]
        if wanted := self.options.member:
            found = [name for name in names if wanted in (name, PurePath(name).name)]
            if not found:
                raise unknown("member", wanted, names)
        else:
            found = [name for name in names if name.lower().endswith(_TABLES)] or names
        if len(found) != 1:
            listed = ", ".join(map(shown, found[:10]))
            problem = f"holds {listed}. Pick one with --member NAME" if found else "is empty"
            raise InputError(f"{self.path} {problem}.")
        if len(names) > 1:
            self.notes.append(
                f"Read {shown(found[0])} of {len(names)} files in the zip (--member)."
            )
        return found[0]

    def _read(self, suffix: str, stream: Any) -> Iterator[pd.DataFrame]:
        if suffix in _NOT_READ:
            raise InputError(f"{suffix} files are not read. Save it as CSV, xlsx or Parquet.")
        if suffix in _PARQUET:
            yield from self._parquet(Parquet.of_file(stream))
        elif suffix in _WORKBOOKS:
            yield from grid.frames(
                self._sheet(stream), self.options, self.expected, self.notes, True
            )
        elif suffix == ".arff":
            table, self.weights = read_arff(self._text(stream).read())
            yield table
        else:
            rows = self._lines(self._text(stream))
            yield from grid.frames(rows, self.options, self.expected, self.notes)

    def _text(self, stream: Any, errors: str = "strict") -> IO[str]:
        encoding = self.options.encoding or json.detect_encoding(stream.peek(4)[:4])
        try:
            return io.TextIOWrapper(stream, codecs.lookup(encoding).name, errors)
        except LookupError:
            raise unknown("encoding", encoding, ["utf-8", "cp1252", "utf-16"]) from None

    def _lines(self, text: IO[str]) -> Iterator[headers.Row]:
        skipped, given = self.options.skip_rows or 0, self.options.separator
        head = list(islice(text, skipped, skipped + grid.SAMPLE))
        head[:1] = [line.lstrip("\ufeff") for line in head[:1]]
        separator = "\t" if given in ("tab", r"\t") else given or delimited.find_separator(head)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(f"--separator must be one character or 'tab'; got {given!r}.")
        self.reading.separator = separator
        return delimited.split_lines(chain(head, text), separator, skipped, self.notes)

    def _sheet(self, stream: IO[bytes]) -> Iterator[headers.Row]:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        sheets.sort(key=lambda sheet: sheet.visible != calamine.SheetVisibleEnum.Visible)
        names = [sheet.name for sheet in sheets]
        name = self.options.sheet or self._best_sheet(book, names)
        if name is None:
            return
        if name not in names:
            raise unknown("sheet", name, names)
        if len(book.sheet_names) > 1 and not self.options.sheet:
            self.notes.append(f"Read {shown(name)}, of {len(book.sheet_names)} sheets (--sheet).")
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        for line, cells in islice(enumerate(rows, 1), self.options.skip_rows or 0, None):
            yield line, [int(c) if type(c) is float and c.is_integer() else c for c in cells]

    def _best_sheet(self, book: calamine.CalamineWorkbook, names: list[str]) -> str | None:
        """The first whose header has the most expected names; or else the first that has cells."""
        if len(names) == 1:
            return names[0]
        merits = {}
        columns = {}
        for name in names:
            top = book.get_sheet_by_name(name).to_python(nrows=grid.SAMPLE)
            rows = [cells for cells in top if headers.filled(cells)]
            place = headers.header_by_names(rows, self.expected)
            if place is not None:
                # A sheet that lists the columns has the target's name too, but in a later row.
                width = len(headers.filled(rows[place]))
                is_top = all(len(headers.filled(cells)) < width for cells in rows[:place])
                columns[name] = set(map(str, headers.filled(rows[place])))
                found = headers.names_found(rows[place], self.expected)
                has_header_on_top = is_top and width > 1
                is_long = len(rows) - place > 10
                merits[name] = (found, has_header_on_top, is_long)
            elif rows:
                is_long = len(rows) > 10 and len(rows[0]) > 1
                merits[name] = (0, False, is_long)
        # A summary has only some of its table's columns.
        for name, names_in_sheet in columns.items():
            if any(names_in_sheet < others for others in columns.values()):
                del merits[name]
        return max(merits, key=merits.__getitem__, default=None)

    def _parquet(self, parquet: Parquet) -> Iterator[pd.DataFrame]:
        self.not_features |= dict.fromkeys(parquet.index_columns, "the frame's index")
        return parquet.frames()
