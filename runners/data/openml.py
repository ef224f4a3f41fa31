"""OpenML's datasets, its tasks with their own splits, and its suites of tasks."""

import hashlib
import io
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from ... import atomic
from ...errors import InputError
from .. import environment
from ..files.arff import read_arff
from .fetching import download

# A name such as "openml-task:31" is one of these prefixes and a number.
DATASET = "openml:"
TASK = "openml-task:"
SUITE = "openml-suite:"


class LocalFile(NamedTuple):
    """A table on this machine."""

    path: Path
    ignored: list[str]  # the columns that OpenML says to leave out


@dataclass(frozen=True)
class Task:
    """An OpenML task whose table has been downloaded.

    Attributes
    ----------
    file : Path
    target : str
    kind : "classification" or "regression"
    ignored : list of str
        The columns that OpenML says to leave out.
    splits : list
        The training rows and the test rows of each split: by repeat, and then by fold.
    """

    file: Path
    target: str
    kind: str
    ignored: list[str]
    splits: list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class _DatasetDescription:
    """What ``download.openml_dataset`` gives."""

    parquet: str | None  # an address
    arff: str  # an address
    md5: str | None  # of the ARFF file
    ignored: list[str]


def number_in(name: str) -> int:
    """The number in a name such as "openml-task:31"."""
    prefix, _, identifier = name.partition(":")
    if not (identifier.isascii() and identifier.isdecimal()):
        raise InputError(f"Give OpenML's number, as in {prefix}:31; got {name!r}.")
    return int(identifier)


@contextmanager
def local_file(path: str) -> Iterator[LocalFile]:
    """The file that a user names. If that is ``openml:<id>``, it is downloaded first."""
    if not path.startswith(DATASET):
        yield LocalFile(Path(path), ignored=[])
        return
    with ExitStack() as stack:
        try:
            file = stack.enter_context(dataset_file(number_in(path)))
        except OSError as error:
            raise InputError(f"{path} could not be downloaded from OpenML: {error}") from None
        yield file


@contextmanager
def dataset_file(identifier: int) -> Iterator[LocalFile]:
    """Download a dataset to a temporary file."""
    dataset = _DatasetDescription(**_describe("dataset", identifier))
    with tempfile.TemporaryDirectory() as folder:
        path = _download_table(dataset, Path(folder) / "table", identifier)
        yield LocalFile(path, ignored=dataset.ignored)


def read_table(path: Path) -> pd.DataFrame:
    """A Parquet or ARFF file's columns, with the types that the file gives them."""
    if path.suffix == ".arff":
        return read_arff(path.read_text(encoding="utf-8")).table
    return pd.read_parquet(path)


def suite(name: str) -> list[str]:
    """The names of a suite's tasks."""
    path = _cache_file(name)
    if not path.exists():
        try:
            atomic.write(path, json.dumps(_describe("suite", number_in(name))))
        except OSError as error:
            raise InputError(f"{name} could not be downloaded from OpenML: {error}") from None
    return [f"{TASK}{number}" for number in json.loads(path.read_text())]


def task(name: str) -> Task:
    """A task from the cache. The first call downloads it."""
    path = _cache_file(name)
    if not path.exists():
        _download_task(number_in(name), path)
    stored = json.loads(path.read_text())
    file = path.with_suffix(stored["suffix"])
    ignored = [column for column in stored["ignored"] if column != stored["target"]]
    if file.suffix == ".parquet":  # some of these files already lack the ignored columns
        present = pyarrow.parquet.read_schema(file).names
        ignored = [column for column in ignored if column in present]
    return Task(
        file=file,
        target=stored["target"],
        kind=stored["kind"],
        ignored=ignored,
        splits=[(np.array(train), np.array(test)) for train, test in stored["splits"]],
    )


def is_cached(name: str) -> bool:
    return _cache_file(name).exists()


def _cache_file(name: str) -> Path:
    """Tasks and suites are downloaded once, so that a cluster's jobs need no network."""
    prefix, _, _ = name.partition(":")
    return environment.openml_cache() / f"{prefix}-{number_in(name)}.json"


def _describe(what: str, identifier: int) -> Any:
    """Ask OpenML about a "dataset", a "task" or a "suite".

    A ``ConnectionError`` means that there is no use in asking about another.
    """
    with tempfile.TemporaryDirectory() as cache_folder:  # the client's cache is not safe to share
        try:
            return json.loads(download(f"openml_{what}", str(identifier), cache_folder))
        except TimeoutError as error:  # the answer is short, so it is not a slow download
            raise ConnectionError(str(error)) from None


def _download_task(identifier: int, path: Path) -> None:
    """Write a task's table beside ``path``, and then its description and its splits to ``path``."""
    description = _describe("task", identifier)
    print(f"Downloading OpenML's task {identifier}.", file=sys.stderr)
    dataset = _DatasetDescription(**description["dataset"])
    table_path = _download_table(dataset, path, identifier)
    description["suffix"] = table_path.suffix
    description["ignored"] = dataset.ignored
    description["splits"] = _download_splits(description["splits"])
    atomic.write(path, json.dumps(description))


def _download_splits(address: str) -> list[tuple[list[int], list[int]]]:
    table = _read_splits(download("url", address))
    splits = []
    for _, split in table.groupby(["repeat", "fold"]):
        rows = split["rowid"].astype(int)
        train = rows[split["type"] == "TRAIN"].tolist()
        test = rows[split["type"] == "TEST"].tolist()
        splits.append((train, test))
    return splits


def _read_splits(content: bytes) -> pd.DataFrame:
    """Read an ARFF file's rows as CSV. There are millions, which is too many for ``read_arff``."""
    data_line = re.search(rb"(?im)^@data", content)
    if data_line is None:
        raise OSError("its splits are not an ARFF file")
    header = content[: data_line.end()].decode()
    return pd.read_csv(
        io.BytesIO(content[data_line.end() :]),
        names=list(read_arff(header).table),
        dtype={"type": "category"},
        comment="%",
        quotechar="'",
        skipinitialspace=True,
    )


def _download_table(dataset: _DatasetDescription, path: Path, identifier: int) -> Path:
    """Write a dataset's Parquet file, or failing that its ARFF, to ``path`` with that suffix."""
    if dataset.parquet:
        try:
            content = download("url", dataset.parquet)
            pyarrow.parquet.read_schema(pyarrow.BufferReader(content))
        except (OSError, pyarrow.ArrowException) as error:
            notice = f"OpenML {identifier}: trying ARFF, since Parquet failed: {error}"
            print(notice, file=sys.stderr)
        else:
            atomic.write(path.with_suffix(".parquet"), content)
            return path.with_suffix(".parquet")

    content = download("url", dataset.arff)
    if dataset.md5 and hashlib.md5(content).hexdigest() != dataset.md5:
        raise OSError(f"{dataset.arff} does not have the checksum that OpenML gives")
    atomic.write(path.with_suffix(".arff"), content)
    return path.with_suffix(".arff")
