"""Open a file of any supported format as chunks of rows."""

import codecs
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import fsspec.compression
import fsspec.utils
import pandas as pd
import pyarrow
import python_calamine as calamine

from ...errors import InputError, shown, unknown
from ...table import asides
from ...table.frames import as_frame
from ...table.reading import Reading
from . import delimited, grid, workbooks
from .arff import read_arff
from .headers import Row
from .options import ReadOptions
from .parquet import Parquet

_PARQUET = (".parquet", ".pq")
_START_OF_PARQUET = b"PAR1\x15"  # its magic number, and the first byte of a page's header
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLES = (*_PARQUET, *_WORKBOOKS, ".arff", ".csv", ".tsv", ".data")
_NOT_READ = (".json", ".jsonl", ".numbers", ".feather", ".pkl", ".tar", ".tgz", ".7z", ".rar")
_ERRORS_OF_DAMAGED_FILES = (
    OSError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    pyarrow.ArrowException,
    json.JSONDecodeError,  # in what pandas notes in a Parquet file
    calamine.CalamineError,
    RuntimeError,  # a zip with a password, or with a compression that Python lacks
)


class _Unpacked(NamedTuple):
    """A table's own bytes, out of any zip or compression."""

    suffix: str  # ".csv" for "table.csv.gz"
    stream: Any


@dataclass
class TableFile:
    """A user's file, which can be read in chunks any number of times.

    Parameters
    ----------
    path : Path
        A file, or a folder of Parquet parts.
    options : ReadOptions
    expected : collection of str
        Names that help to recognise the header, such as the target's.
    finds_asides : bool
        Whether to look for rows that are no data, such as totals.
    known_values : collection of str
        A model's categories. A row that has one of them is data.

    Attributes
    ----------
    reading : Reading
        Pass it on with the chunks, when their values are read.
    notes : list of str
        What the user should be told, such as the lines that were skipped.
    asides : dict
        A description of each row that is no data, by its index.
    not_features : dict
        A description of each column that the file marks as no feature, by its name.
    weights : Series or None
        The rows' weights, if an ARFF file has them.
    """

    path: Path
    options: ReadOptions
    expected: Collection[str] = ()
    finds_asides: bool = True
    known_values: Collection[str] = ()

    notes: list[str] = field(default_factory=list)
    asides: dict[int, str] = field(default_factory=dict)
    not_features: dict[str, str] = field(default_factory=dict)
    weights: pd.Series | None = None

    def __post_init__(self) -> None:
        self.reading = Reading(
            decimal=self.options.decimal,
            date_order=self.options.date_order,
            missing=self.options.missing,
            keep_case=self.options.keep_case,
            unreadable_as_missing=self.options.unreadable_as_missing,
            from_file=True,
        )
        self._is_text = False

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Read the file from its start. Rows are indexed by line, or by number if it has no lines.

        Rows that are no data are included. They are in ``asides`` before their chunk comes.
        """
        if not self.path.exists():
            raise InputError(f"There is no file {self.path}. Check the path.")
        if not (self.path.is_file() or self.path.is_dir()):
            raise InputError(f"{self.path} is a pipe or a device. Save the table as a file.")
        self.notes.clear()
        self.asides.clear()
        try:
            with ExitStack() as stack:
                chunks: Iterator[pd.DataFrame] = map(as_frame, self._frames(stack))
                if self.finds_asides:
                    chunks = self._noting_asides(chunks)
                yield from chunks
        except (UnicodeError, *_ERRORS_OF_DAMAGED_FILES) as error:
            if isinstance(error, UnicodeError) and self._is_text:
                raise self._encoding_error() from None
            reason = " ".join(str(error).split())[:200]
            raise InputError(f"{self.path} cannot be read ({reason}). Save it again.") from None

    def _frames(self, stack: ExitStack) -> Iterator[pd.DataFrame]:
        """Read by the file's format. What is opened for that stays open as long as ``stack``."""
        if self.path.is_dir():
            return self._parquet_frames(Parquet.of_folder(self.path))
        suffix, stream = stack.enter_context(self._unpacked())
        if suffix in _NOT_READ:
            raise InputError(f"{suffix} files are not read. Save it as CSV, xlsx or Parquet.")
        if suffix in _PARQUET or stream.peek(8).startswith(_START_OF_PARQUET):
            return self._parquet_frames(Parquet.of_file(stream))
        if suffix == ".arff":
            arff = read_arff(self._as_text(stream).read())
            self.weights = arff.weights
            return iter([arff.table])

        is_workbook = suffix in _WORKBOOKS
        if is_workbook:
            rows = workbooks.sheet_rows(
                stream, self.options, expected=self.expected, notes=self.notes
            )
        else:
            rows = self._delimited_rows(self._as_text(stream))
        return grid.frames(
            rows, self.options, expected=self.expected, notes=self.notes, typed=is_workbook
        )

    def _parquet_frames(self, parquet: Parquet) -> Iterator[pd.DataFrame]:
        self.not_features |= dict.fromkeys(parquet.index_columns, "the frame's index")
        return parquet.frames()

    def _delimited_rows(self, text: IO[str]) -> Iterator[Row]:
        skipped = self.options.skip_rows or 0
        first_lines = list(islice(text, skipped, skipped + grid.SAMPLE_ROWS))
        if first_lines:  # `--encoding utf-8` leaves the byte-order mark in the text
            first_lines[0] = first_lines[0].lstrip("\ufeff")
        separator = delimited.choose_separator(first_lines, given=self.options.separator)
        self.reading.separator = separator
        lines = chain(first_lines, text)
        return delimited.split_lines(lines, separator, first_line=skipped + 1, notes=self.notes)

    def _noting_asides(self, chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Pass the chunks on, after adding their asides to ``asides``."""
        decimal = self.options.decimal
        if decimal is None and self.reading.separator == ";":
            decimal = ","
        finder = asides.Finder(decimal=decimal, known_values=self.known_values)
        for chunk, rows_after in _with_rows_after(chunks):
            for position, description in finder.find(chunk, rows_after).items():
                self.asides[chunk.index[position]] = description
            yield chunk

    @contextmanager
    def _unpacked(self) -> Iterator[_Unpacked]:
        with ExitStack() as stack:
            name = PurePath(self.path.name.lower())
            stream: Any = stack.enter_context(self.path.open("rb"))
            if name.suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                member = self._choose_member(archive)
                name = PurePath(member.lower())
                stream = stack.enter_context(archive.open(member))
            compression = fsspec.utils.infer_compression(name.name)
            if compression:
                decompressed = fsspec.compression.compr[compression](stream, mode="rb")
                name = PurePath(name.stem)
                stream = stack.enter_context(decompressed)
            yield _Unpacked(name.suffix, stream)

    def _choose_member(self, archive: zipfile.ZipFile) -> str:
        """The file in a zip that the user has named, or else its only table."""
        names = [entry.filename for entry in archive.infolist() if entry.file_size]
        names = [name for name in names if not PurePath(name).name.startswith(".")]
        given = self.options.member
        if given:
            candidates = [name for name in names if given in (name, PurePath(name).name)]
            if not candidates:
                raise unknown("member", given, names)
        else:
            tables = [name for name in names if name.lower().endswith(_TABLES)]
            candidates = tables or names

        if not candidates:
            raise InputError(f"{self.path} is empty.")
        if len(candidates) > 1:
            listed = ", ".join(map(shown, candidates[:10]))
            raise InputError(f"{self.path} holds {listed}. Pick one with --member NAME.")
        [member] = candidates
        if len(names) > 1:
            self.notes.append(
                f"Read {shown(member)} of {len(names)} files in the zip. Use --member to read "
                "another."
            )
        return member

    def _as_text(self, stream: Any, errors: str = "strict") -> IO[str]:
        """Decode in the user's encoding, or else in UTF-8, UTF-16 or UTF-32, as JSON is."""
        self._is_text = True
        encoding = self.options.encoding or json.detect_encoding(stream.peek(4)[:4])
        try:
            return io.TextIOWrapper(stream, encoding=codecs.lookup(encoding).name, errors=errors)
        except LookupError:
            raise unknown("encoding", encoding, ["utf-8", "cp1252", "utf-16"]) from None

    def _first_undecodable_line(self) -> int:
        """Read the file again to find it."""
        # UTF-16 without a byte-order mark fails at once, even when bad bytes are replaced.
        with self._unpacked() as unpacked, suppress(UnicodeError):
            lines = self._as_text(unpacked.stream, errors="replace")
            for number, text in enumerate(lines, start=1):
                if "\ufffd" in text:
                    return number
        return 1

    def _encoding_error(self) -> InputError:
        """The error for a byte that the encoding lacks."""
        line = self._first_undecodable_line()
        given = self.options.encoding
        advice = (
            "Name its encoding: --encoding cp1252 is usual for files from Windows in Western "
            "languages."
        )
        if given and codecs.lookup(given).name == "cp1252":
            advice = "Correct that line, or name another encoding, such as latin-1 or cp850."
        if given and codecs.lookup(given).name == "utf-16":
            advice = "If it is UTF-16 without a byte-order mark, leave --encoding out."
        return InputError(f"Line {line} of {self.path} is not {given or 'UTF-8'} text. {advice}")


def _with_rows_after(chunks: Iterator[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, int]]:
    """Each chunk with the length of the next one, which is 0 after the last.

    A short chunk joins the one before it, so that a table's last rows are judged beside others.
    """
    chunk = next(chunks)
    for following in chunks:
        if len(following) < grid.SAMPLE_ROWS:
            chunk = grid.joined([chunk, following])
        else:
            yield chunk, len(following)
            chunk = following
    yield chunk, 0
