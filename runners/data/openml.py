"""OpenML's datasets, its tasks with their own splits, and its suites of tasks."""

import hashlib
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from ... import atomic
from ...errors import InputError
from .. import environment
from ..files.arff import read_arff
from .fetching import download

DATASET, TASK, SUITE = "openml:", "openml-task:", "openml-suite:"


@dataclass(frozen=True)
class Task:
    file: Path
    target: str
    kind: str
    ignored: list[str]
    splits: list[tuple[np.ndarray, np.ndarray]]  # by repeat, then by fold


def number_in(name: str) -> int:
    prefix, _, identifier = name.partition(":")
    if not (identifier.isascii() and identifier.isdecimal()):
        raise InputError(f"Give OpenML's number, as in {prefix}:31; got {name!r}.")
    return int(identifier)


def _described(what: str, identifier: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:  # the client's cache is not safe to share
        return json.loads(download(f"openml_{what}", str(identifier), folder))


@contextmanager
def openml_file(identifier: int, found: Any = None) -> Iterator[tuple[Path, list[str]]]:
    """A dataset's Parquet file, or failing that its ARFF; and the columns to leave out."""
    found = found or _described("dataset", identifier)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.parquet"
        try:
            path.write_bytes(download("url", found["parquet"]) if found["parquet"] else b"")
            pyarrow.parquet.read_schema(path)
        except (OSError, pyarrow.ArrowException) as error:
            if found["parquet"]:
                print(
                    f"OpenML {identifier}: trying ARFF, since Parquet failed: {error}",
                    file=sys.stderr,
                )
            content, path = download("url", found["arff"]), path.with_suffix(".arff")
            if found["md5"] and hashlib.md5(content).hexdigest() != found["md5"]:
                raise OSError(
                    f"{found['arff']} does not have the checksum that OpenML gives"
                ) from None
            path.write_bytes(content)
        yield path, found["ignored"]


@contextmanager
def local_file(path: str) -> Iterator[tuple[Path, list[str]]]:
    """The file that a user names, fetched first if it is ``openml:<id>``."""
    if not path.startswith(DATASET):
        yield Path(path), []
        return
    with ExitStack() as stack:
        try:
            found = stack.enter_context(openml_file(number_in(path)))
        except OSError as error:
            raise InputError(f"OpenML did not give {path}: {error}") from None
        yield found


def _cached(name: str) -> Path:
    """Tasks and suites are fetched once, so that a cluster's jobs need no network."""
    return environment.openml_cache() / f"{name.partition(':')[0]}-{number_in(name)}.json"


def suite(name: str) -> list[str]:
    if not (path := _cached(name)).exists():
        try:
            atomic.write(path, json.dumps(_described("suite", number_in(name))))
        except OSError as error:
            raise InputError(f"OpenML did not give {name}: {error}") from None
    return [f"{TASK}{number}" for number in json.loads(path.read_text())]


def task(name: str) -> Task:
    if not (path := _cached(name)).exists():
        found = _described("task", number_in(name))
        with openml_file(number_in(name), found["dataset"]) as (file, ignored):
            atomic.write(path.with_suffix(file.suffix), file.read_bytes())
        rows = read_arff(download("url", found["splits"]).decode()).table
        splits = [
            [own["rowid"][own["type"] == side].astype(int).tolist() for side in ("TRAIN", "TEST")]
            for _, own in rows.groupby(["repeat", "fold"])
        ]
        found |= {"suffix": file.suffix, "ignored": ignored, "splits": splits}
        atomic.write(path, json.dumps(found))
    found = json.loads(path.read_text())
    sides = [(np.array(train), np.array(test)) for train, test in found["splits"]]
    ignored = [column for column in found["ignored"] if column != found["target"]]
    return Task(path.with_suffix(found["suffix"]), found["target"], found["kind"], ignored, sides)
