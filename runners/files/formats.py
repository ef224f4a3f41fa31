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
import pyarrow.parquet
import python_calamine as calamine

from ...errors import InputError, shown, unknown
from ...table.cells import Reading
from ...table.frames import as_frame
from . import asides, delimited, grid
from .arff import read_arff
from .options import ReadOptions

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
    """The fields after ``expected`` fill as the file is read."""

    path: Path
    options: ReadOptions
    expected: Collection[str] = ()  # names that help to recognise a header
    notes: list[str] = field(default_factory=list)
    asides: dict[int, str] = field(default_factory=dict)  # rows that are no data, and what they are
    not_features: dict[str, str] = field(default_factory=dict)  # columns, and what they are
    weights: pd.Series | None = None

    def __post_init__(self) -> None:
        names = {"decimal", "date_order", "missing", "keep_case"}
        self.reading = Reading(**self.options.model_dump(include=names), from_file=True)

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Indexed by line, or by row for formats that have no lines."""
        if not self.path.is_file():
            raise InputError(f"There is no file {self.path}. Check the path.")
        try:
            with ExitStack() as stack:
                yield from asides.marked(map(as_frame, self._read(*self._open(stack))), self.asides)
        except UnicodeError:
            raise InputError(
                f"{self.path} is not {self.options.encoding or 'UTF-8'} text. Name its encoding: "
                "--encoding cp1252 is usual for files from Windows in Western languages."
            ) from None
        except _DAMAGED as error:
            reason = " ".join(str(error).split())[:200]
            raise InputError(f"{self.path} cannot be read ({reason}). Save it again.") from None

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
            yield from self._parquet(stream)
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

    def _text(self, stream: Any) -> IO[str]:
        encoding = self.options.encoding or json.detect_encoding(stream.peek(4)[:4])
        try:
            return io.TextIOWrapper(stream, codecs.lookup(encoding).name)
        except LookupError:
            raise unknown("encoding", encoding, ["utf-8", "cp1252", "utf-16"]) from None

    def _lines(self, text: IO[str]) -> Iterator[grid.Row]:
        skipped, given = self.options.skip_rows or 0, self.options.separator
        head = list(islice(text, skipped, skipped + grid.SAMPLE))
        head[:1] = [line.lstrip("\ufeff") for line in head[:1]]
        separator = "\t" if given in ("tab", r"\t") else given or delimited.find_separator(head)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(f"--separator must be one character or 'tab'; got {given!r}.")
        self.reading.separator = separator
        return delimited.split_lines(chain(head, text), separator, skipped, self.notes)

    def _sheet(self, stream: IO[bytes]) -> Iterator[grid.Row]:
        book, wanted = calamine.CalamineWorkbook.from_filelike(stream), self.options.sheet
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        sheets.sort(key=lambda sheet: sheet.visible != calamine.SheetVisibleEnum.Visible)
        names = [sheet.name for sheet in sheets]
        if wanted and wanted not in names:
            raise unknown("sheet", wanted, names)
        for name in [wanted] if wanted else names:
            if rows := book.get_sheet_by_name(name).to_python(skip_empty_area=False):
                if len(book.sheet_names) > 1 and not wanted:
                    count = len(book.sheet_names)
                    self.notes.append(
                        f"Read {shown(name)}, the first table in {count} sheets (--sheet)."
                    )
                for line, cells in islice(enumerate(rows, 1), self.options.skip_rows or 0, None):
                    yield (
                        line,
                        [int(c) if type(c) is float and c.is_integer() else c for c in cells],
                    )
                return

    def _parquet(self, stream: IO[bytes]) -> Iterator[pd.DataFrame]:
        file, done = pyarrow.parquet.ParquetFile(stream, pre_buffer=False), 0
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
        self.not_features |= {name: "the frame's index" for name in index if isinstance(name, str)}
        grid.check_width(width := len(file.schema_arrow) - len(self.not_features))
        for batch in file.iter_batches(max(grid.CHUNK_CELLS // max(width, 1), grid.SAMPLE)):
            rows = pd.RangeIndex(done + 1, (done := done + len(batch)) + 1, name="row")
            yield as_frame(batch.replace_schema_metadata(None)).set_axis(rows)
        if not done:
            raise InputError("The file is empty: it has no rows.")
