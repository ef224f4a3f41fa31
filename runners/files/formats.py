"""Open a file of any supported format as chunks of rows."""

import codecs
import csv
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import fsspec.compression
import fsspec.utils
import pandas as pd
import pyarrow
import pyarrow.parquet

from ...errors import InputError, unknown
from . import grid
from .arff import read_arff
from .options import ReadOptions

_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    pyarrow.ArrowException,
    OSError,
)


@dataclass
class TableFile:
    path: str
    options: ReadOptions
    expected: Collection[str] = ()
    notes: list[str] = field(default_factory=list)
    separator: str | None = None  # known once a text file's first chunk is read

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Indexed by line, or by row for formats that have no lines."""
        suffixes = [suffix.lower() for suffix in Path(self.path).suffixes[-2:]] or [""]
        if self.path.startswith("openml:"):
            yield _numbered(self._openml(), 0)
            return
        if not Path(self.path).is_file():
            raise InputError(f"There is no file {self.path}. Check the path.")
        if suffixes[-1] in (".xls", ".ods", ".json", ".numbers", ".feather", ".pkl"):
            raise InputError(f"{suffixes[-1]} files are not read. Save it as CSV, xlsx or Parquet.")
        try:
            if suffixes[-1] in (".parquet", ".pq"):
                yield from self._parquet()
            elif suffixes[-1] in (".xlsx", ".xlsm"):
                yield from grid.frames(self._sheet(), self.options, self.expected, self.notes)
            elif ".arff" in suffixes:
                with self._text() as text:
                    yield _numbered(read_arff(text.read()), 0)
            else:
                yield from self._delimited()
        except UnicodeError:
            raise InputError(
                f"{self.path} is not {self.options.encoding or 'UTF-8'} text. Name its encoding: "
                "--encoding cp1252 is usual for files from Windows in Western languages."
            ) from None
        except _DAMAGED as error:
            raise InputError(f"{self.path} cannot be read ({error}). Save it again.") from None

    @contextmanager
    def _text(self) -> Iterator[io.TextIOWrapper]:
        if self.options.encoding:
            try:
                codecs.lookup(self.options.encoding)
            except LookupError:
                raise unknown(
                    "encoding", self.options.encoding, ["utf-8", "cp1252", "utf-16"]
                ) from None
        unpack = fsspec.compression.compr[fsspec.utils.infer_compression(self.path)]
        with Path(self.path).open("rb") as file, unpack(file, mode="rb") as stream:
            encoding = self.options.encoding or json.detect_encoding(stream.peek(4)[:4])
            yield io.TextIOWrapper(stream, encoding)

    def _delimited(self) -> Iterator[pd.DataFrame]:
        csv.field_size_limit(1 << 24)
        skipped = self.options.skip_rows or 0
        with self._text() as text:
            head = list(islice(text, skipped, skipped + grid.SAMPLE))
            head[:1] = [line.lstrip("\ufeff") for line in head[:1]]
            given = self.options.separator
            self.separator = "\t" if given in ("tab", r"\t") else given or grid.find_separator(head)
            if len(self.separator) != 1:
                raise InputError(f"--separator must be one character or 'tab'; got {given!r}.")
            rows = grid.split_lines(chain(head, text), self.separator, skipped)
            yield from grid.frames(rows, self.options, self.expected, self.notes)

    def _sheet(self) -> Iterator[grid.Row]:
        import openpyxl

        try:
            book = openpyxl.load_workbook(self.path, read_only=True, data_only=True)
        except (KeyError, ValueError, SyntaxError) as error:
            raise zipfile.BadZipFile(f"not a workbook: {error}") from None
        name = self.options.sheet or book.sheetnames[0]
        if name not in book.sheetnames:
            raise unknown("sheet", name, book.sheetnames)
        if len(book.sheetnames) > 1 and not self.options.sheet:
            self.notes.append(
                f"Read the first of {len(book.sheetnames)} sheets, {name!r} (--sheet)."
            )
        rows: Any = enumerate(book[name].iter_rows(values_only=True), 1)
        width = 0
        for line, cells in islice(rows, self.options.skip_rows or 0, None):
            width = max(width, len(cells))  # some writers leave out a row's empty last cells
            texts = ["" if cell is None else str(cell) for cell in cells]
            yield line, texts + [""] * (width - len(texts))
        book.close()

    def _parquet(self) -> Iterator[pd.DataFrame]:
        done = 0
        with pyarrow.parquet.ParquetFile(self.path, pre_buffer=False) as file:
            for batch in file.iter_batches(max(grid.CHUNK_CELLS // max(len(file.schema), 1), 1)):
                yield _numbered(batch.to_pandas(ignore_metadata=True), done)
                done += len(batch)
        if not done:
            raise InputError("The file is empty: it has no rows.")

    def _openml(self) -> pd.DataFrame:
        from ..data.sources import from_openml

        identifier = self.path.removeprefix("openml:")
        if not identifier.isdecimal():
            raise InputError(f"Give OpenML's number, as in openml:31; got {self.path!r}.")
        try:
            return from_openml(int(identifier))
        except OSError as error:
            raise InputError(f"OpenML did not give {self.path}: {error}") from None


def _numbered(frame: pd.DataFrame, done: int) -> pd.DataFrame:
    if frame.empty:
        raise InputError("The file is empty: it has no rows.")
    return frame.set_axis(pd.RangeIndex(done + 1, done + 1 + len(frame), name="row"))
