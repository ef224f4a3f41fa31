"""The one writer for every path that a user names.

It replaces or deletes only what the product wrote, and never an input. A saved model says what it
is in its own bytes. A CSV file or a picture cannot, so each folder has a ledger with the digest of
every such file that was written there. A file whose digest is not in the ledger has been edited.
"""

import hashlib
import io
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

from . import atomic
from .errors import InputError

KEYED = False  # where a result is written does not change it: see runners/records/code.py
LEDGER = ".tabtranselu-outputs"
Content = str | bytes | IO[bytes]


@dataclass(frozen=True)
class Kind:
    """What a command writes. A command never replaces the files of another kind."""

    name: str
    recognises: Callable[[Path], bool]  # from its content, for a file that no ledger lists
    uses_ledger: bool = True
    patterns: tuple[str, ...] = ()  # for a kind that fills a folder: where its files may lie


class _Entry(NamedTuple):
    """A line of the ledger. Lines are only ever added, so commands can share a folder."""

    kind: str
    name: str
    digest: str
    source: str


def first_bytes(path: Path, count: int = 4096) -> bytes:
    """The start of a file, or nothing if there is no such file."""
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        return stream.read(count)


def _digest(path: Path) -> str:
    """Empty if there is no such file."""
    with suppress(FileNotFoundError):  # another command has just removed it
        if path.is_file():
            with path.open("rb") as stream:
                return _digest_of(stream)
    return ""


def _stream(content: Content) -> IO[bytes]:
    if isinstance(content, str):
        content = content.encode()
    if isinstance(content, bytes):
        return io.BytesIO(content)
    content.seek(0)
    return content


def _digest_of(content: Content) -> str:
    stream: Any = _stream(content)
    return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


def _fill(path: Path, content: Content) -> None:
    with path.open("wb") as stream:
        shutil.copyfileobj(_stream(content), stream)
        stream.flush()
        os.fsync(stream.fileno())  # a full disk may show only now


@dataclass(frozen=True)
class Folder:
    """A folder that gets files of one kind, and that may hold anything else beside them.

    ``source`` names what the files are about. If it is given, and the folder holds files about
    another source, those are first copied to ``earlier/``.
    """

    path: Path
    kind: Kind
    inputs: Sequence[str | PathLike[str]] = ()
    source: str = ""

    def names(self) -> list[str]:
        """The files of this kind that were written here and still exist, edited or not."""
        names = {entry.name for entry in self._entries() if entry.kind == self.kind.name}
        if not names:
            for pattern in self.kind.patterns:
                for path in filter(self.kind.recognises, self.path.glob(pattern)):
                    names.add(path.relative_to(self.path).as_posix())
        return sorted(name for name in names if (self.path / name).is_file())

    def check(self, names: Collection[str] = ()) -> None:
        """Raise now what ``write`` would raise for these files, before any work is spent."""
        self._check(dict.fromkeys(names, ""))

    def _check(self, incoming: Mapping[str, str]) -> None:
        obstacles = self._obstacles(incoming)
        if obstacles:
            first_name = next(iter(obstacles))
            raise InputError(f"{self.path / first_name} {obstacles[first_name]}")
        nearest = next(path for path in (self.path, *self.path.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, so it cannot hold the output. Name a folder.")
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(nearest)) from None

    def write(self, files: Mapping[str, Content], *, remove_stale: bool = False) -> None:
        """Write the files. None is replaced until all of them are on the disk.

        ``remove_stale`` deletes the files of this kind that an earlier command wrote and this one
        does not, unless they have been edited.
        """
        incoming = {name: _digest_of(content) for name, content in files.items()}
        self._check(incoming)
        earlier_names = self.names() if self.kind.patterns else []
        obstacles = self._obstacles(dict.fromkeys(earlier_names, ""))
        untouched = [name for name in earlier_names if name not in obstacles]
        with ExitStack() as stack:
            entries = []
            for name, content in files.items():
                temporary = stack.enter_context(atomic.replacing(self.path / name))
                _fill(temporary, content)
                entries.append(_Entry(self.kind.name, name, incoming[name], self._source_key))
            self._keep_if_about_another_source(untouched)
            if self.kind.uses_ledger:
                self._record(entries, adopted=untouched)
        if remove_stale:
            for name in set(untouched) - set(files):
                (self.path / name).unlink(missing_ok=True)

    @property
    def _source_key(self) -> str:
        if not self.source:
            return ""
        return hashlib.sha256(os.fsencode(self.source)).hexdigest()[:8]

    def _entries(self) -> set[_Entry]:
        ledger = self.path / LEDGER
        entries = set()
        for line in ledger.read_bytes().splitlines() if ledger.is_file() else ():
            with suppress(ValueError, TypeError):  # a line that a full disk cut short
                entry = _Entry(*map(str, json.loads(line)))
                # A folder may come from someone else. Its ledger has no say outside it.
                name = Path(entry.name)
                if not name.is_absolute() and ".." not in name.parts:
                    entries.add(entry)
        return entries

    def _record(self, entries: list[_Entry], adopted: list[str]) -> None:
        """``adopted`` files may have been known by their content alone, which ends with this."""
        known = self._entries()
        listed = {entry.name for entry in known}
        for name in adopted:
            if name not in listed:
                entries.append(_Entry(self.kind.name, name, _digest(self.path / name), ""))
        lines = "".join(f"\n{json.dumps(entry)}" for entry in entries if entry not in known)
        # In a folder such as /tmp the ledger may be another user's. Content then has to tell.
        with suppress(PermissionError), (self.path / LEDGER).open("ab") as ledger:
            ledger.write(lines.encode())

    def _obstacles(self, incoming: Mapping[str, str]) -> dict[str, str]:
        """Why each of these files may not be replaced, for those that may not.

        ``incoming`` has the digest of each one's new content, where that is known.
        """
        # Digests come first: another command adds its line to the ledger before it adds its file.
        digests = {name: _digest(self.path / name) for name in incoming}
        entries = self._entries()
        written = {(entry.kind, entry.name, entry.digest) for entry in entries}
        kinds = {entry.name: entry.kind for entry in entries}
        is_listed_folder = bool(self.kind.patterns) and self.kind.name in kinds.values()
        obstacles = {}
        for name in incoming:
            path = self.path / name
            if obstacle := self._obstacle_at(path):
                obstacles[name] = obstacle
            elif not digests[name] or not first_bytes(path, 1):
                continue  # absent, or empty as `mktemp` leaves it
            elif (
                digests[name] == incoming[name] or (self.kind.name, name, digests[name]) in written
            ):
                continue
            elif kinds.get(name) == self.kind.name:
                obstacles[name] = (
                    "has been changed since tabtranselu wrote it, so it is not replaced. "
                    "Move or delete it, or write to another place."
                )
            elif is_listed_folder or not self.kind.recognises(path):
                obstacles[name] = (
                    f"exists, and is not {self.kind.name} from tabtranselu, so it is not replaced. "
                    "Move or delete it, or write to another place."
                )
        return obstacles

    def _obstacle_at(self, path: Path) -> str | None:
        """What rules a path out, whoever wrote the file."""
        if Path(os.path.realpath(path)).is_symlink():
            return "is a link that leads in a circle. Name another file."
        for given in map(Path, self.inputs):
            if given.is_dir() and given.resolve() in Path(os.path.realpath(path)).parents:
                return f"is inside {given}, which is one of the inputs. Write to another place."
            if given.exists() and path.exists() and path.samefile(given):
                return "is one of the inputs, so it is not replaced. Write to another place."
        if path.exists() and not path.is_file():
            return "is a folder or a device. Name a file."
        if path.exists() and not os.access(path, os.W_OK):
            return "is write-protected. Allow writing to it, or write to another place."
        return None

    def _keep_if_about_another_source(self, names: list[str]) -> None:
        if not self.source:
            return
        sources: dict[tuple[str, str], set[str]] = {}
        for entry in self._entries():
            sources.setdefault((entry.name, entry.digest), set()).add(entry.source)
        present = [sources.get((name, _digest(self.path / name)), {""}) for name in names]
        if all(about & {"", self._source_key} for about in present):
            return
        (self.path / "earlier").mkdir(exist_ok=True)
        stamp = time.strftime("until-%Y-%m-%d-%H%M%S-")
        place = Path(tempfile.mkdtemp(prefix=stamp, dir=self.path / "earlier"))
        shutil.copymode(self.path, place)
        for name in names:
            with atomic.replacing(place / name) as temporary:
                shutil.copy2(self.path / name, temporary)


@dataclass(frozen=True)
class File:
    """A single file. Through a symbolic link, it is the file that the link leads to."""

    path: Path
    kind: Kind
    inputs: Sequence[str | PathLike[str]] = ()

    def _place(self) -> tuple[Folder, str]:
        path = Path(os.path.realpath(self.path)) if self.path.is_symlink() else self.path
        return Folder(path.parent, self.kind, self.inputs), path.name

    def check(self) -> None:
        """Raise now what ``write`` would raise, before any work is spent."""
        folder, name = self._place()
        folder.check([name])

    def write(self, content: Content) -> None:
        folder, name = self._place()
        folder.write({name: content})
