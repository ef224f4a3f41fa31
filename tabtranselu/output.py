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
from collections import defaultdict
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

_NOT_REPLACED = "so it is not replaced. Move or delete it, or write to another place."


@dataclass(frozen=True)
class Kind:
    """What a command writes. A command never replaces the files of another kind.

    Attributes
    ----------
    name : str
        As messages and the ledger spell it, such as "a saved model".
    recognises : callable
        It tells from a file's content whether it is of this kind, where no ledger lists it.
    uses_ledger : bool
        False if the content always tells.
    patterns : tuple of str
        For a kind that fills a folder, the glob patterns at which its files may lie.
    """

    name: str
    recognises: Callable[[Path], bool]
    uses_ledger: bool = True
    patterns: tuple[str, ...] = ()


@dataclass(frozen=True)
class File:
    """A single file to write. Through a symbolic link, it is the file that the link leads to.

    ``inputs`` are the files and folders that the command reads. They are never written to.
    """

    path: Path
    kind: Kind
    inputs: Sequence[str | PathLike[str]] = ()

    def check(self) -> None:
        """Raise now what ``write`` would raise, before any work is spent."""
        self._folder.check([self._target.name])

    def write(self, content: Content) -> None:
        self._folder.write({self._target.name: content})

    @property
    def _target(self) -> Path:
        if self.path.is_symlink():
            return _real(self.path)
        return self.path

    @property
    def _folder(self) -> "Folder":
        return Folder(self._target.parent, self.kind, self.inputs)


@dataclass(frozen=True)
class Folder:
    """A folder that gets files of one kind, and that may hold anything else beside them.

    Attributes
    ----------
    path : Path
    kind : Kind
    inputs : sequence of paths
        The files and folders that the command reads. They are never written to.
    source : str
        What the files are about, such as a table. If it is given, and the folder holds files about
        another source, those are first copied to ``earlier/``.
    """

    path: Path
    kind: Kind
    inputs: Sequence[str | PathLike[str]] = ()
    source: str = ""

    def names(self) -> list[str]:
        """The files of this kind that were written here and still exist, edited or not."""
        names = {entry.name for entry in _read_ledger(self.path) if entry.kind == self.kind.name}
        if not names:
            for pattern in self.kind.patterns:
                for path in filter(self.kind.recognises, self.path.glob(pattern)):
                    names.add(path.relative_to(self.path).as_posix())
        return sorted(name for name in names if (self.path / name).is_file())

    def check(self, names: Collection[str] = ()) -> None:
        """Raise now what ``write`` would raise for these files, before any work is spent."""
        self._check(names, new_digests={})

    def write(self, files: Mapping[str, Content], *, remove_stale: bool = False) -> None:
        """Write the files, by their names. None is replaced until all of them are on the disk.

        ``remove_stale`` deletes the files of this kind that an earlier command wrote and this one
        does not, unless they have been edited.
        """
        new_digests = {name: _content_digest(content) for name, content in files.items()}
        self._check(files, new_digests=new_digests)
        unedited_names = self._unedited_names()
        with ExitStack() as stack:  # each file takes its place as this block ends
            for name, content in files.items():
                temporary = stack.enter_context(atomic.replacing(self.path / name))
                _write_to_disk(temporary, content)
            if self._are_about_another_source(unedited_names):
                self._copy_to_earlier(unedited_names)
            if self.kind.uses_ledger:
                self._record(new_digests, unedited_names)
        if remove_stale:
            for name in set(unedited_names) - set(files):
                (self.path / name).unlink(missing_ok=True)

    def keep_copy(self) -> Path:
        """Copy the files of this kind to a new folder in ``earlier/``, and return that folder."""
        return self._copy_to_earlier(self.names())

    def _check(self, names: Collection[str], new_digests: Mapping[str, str]) -> None:
        obstacles = self._obstacles(names, new_digests)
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

    def _unedited_names(self) -> list[str]:
        """Of a kind that fills a folder, the earlier files that are still as they were written."""
        if not self.kind.patterns:
            return []
        names = self.names()
        obstacles = self._obstacles(names, new_digests={})
        return [name for name in names if name not in obstacles]

    def _obstacles(self, names: Collection[str], new_digests: Mapping[str, str]) -> dict[str, str]:
        """For each of these files that may not be replaced, the reason.

        ``new_digests`` has the digest of each one's new content, where that is known.
        """
        # Digests come first: another command adds its line to the ledger before it adds its file.
        digests = {name: _file_digest(self.path / name) for name in names}
        entries = _read_ledger(self.path)
        our_entries = [entry for entry in entries if entry.kind == self.kind.name]

        obstacles = {}
        for name, digest in digests.items():
            obstacle = self._obstacle_at(self.path / name)
            is_absent_or_empty = not digest or not first_bytes(self.path / name, 1)  # see `mktemp`
            would_be_lost = not is_absent_or_empty and digest != new_digests.get(name)
            if would_be_lost and not obstacle:
                obstacle = self._why_not_ours(name, digest, our_entries)
            if obstacle:
                obstacles[name] = obstacle
        return obstacles

    def _obstacle_at(self, path: Path) -> str | None:
        """What rules a path out, whoever wrote the file."""
        if _real(path).is_symlink():
            return "is a link that leads in a circle. Name another file."
        for given in map(Path, self.inputs):
            if given.is_dir() and given.resolve() in _real(path).parents:
                return f"is inside {given}, which is one of the inputs. Write to another place."
            if given.exists() and path.exists() and path.samefile(given):
                return "is one of the inputs, so it is not replaced. Write to another place."
        if path.exists() and not path.is_file():
            return "is a folder or a device. Name a file."
        if path.exists() and not os.access(path, os.W_OK):
            return "is write-protected. Allow writing to it, or write to another place."
        return None

    def _why_not_ours(self, name: str, digest: str, our_entries: list["_Entry"]) -> str | None:
        """None if the file is an output of this kind, and is as it was written."""
        written_digests = {entry.digest for entry in our_entries if entry.name == name}
        if digest in written_digests:
            return None
        if written_digests:
            return f"has been changed since tabtranselu wrote it, {_NOT_REPLACED}"
        # Once the ledger lists a folder's files, it lists them all. Until then, content decides.
        ledger_lists_all = self.kind.patterns and our_entries
        if not ledger_lists_all and self.kind.recognises(self.path / name):
            return None
        return f"exists, and is not {self.kind.name} from tabtranselu, {_NOT_REPLACED}"

    def _record(self, new_digests: Mapping[str, str], unedited_names: list[str]) -> None:
        """Add the new files to the ledger, and earlier ones that only their content had shown."""
        recorded = _read_ledger(self.path)
        entries = [
            _Entry(kind=self.kind.name, name=name, digest=digest, source=self._source_digest)
            for name, digest in new_digests.items()
        ]
        recorded_names = {entry.name for entry in recorded}
        for name in unedited_names:
            if name not in recorded_names:
                digest = _file_digest(self.path / name)
                entries.append(_Entry(kind=self.kind.name, name=name, digest=digest, source=""))
        _add_to_ledger(self.path, [entry for entry in entries if entry not in recorded])

    @property
    def _source_digest(self) -> str:
        if not self.source:
            return ""
        return hashlib.sha256(os.fsencode(self.source)).hexdigest()[:8]

    def _are_about_another_source(self, names: list[str]) -> bool:
        """Whether the ledger says of any of these files that it is only about other sources."""
        if not self.source:
            return False
        sources_by_file = defaultdict(set)
        for entry in _read_ledger(self.path):
            sources_by_file[entry.name, entry.digest].add(entry.source)
        for name in names:
            sources = sources_by_file[name, _file_digest(self.path / name)]
            if sources and sources.isdisjoint({"", self._source_digest}):
                return True
        return False

    def _copy_to_earlier(self, names: list[str]) -> Path:
        earlier = self.path / "earlier"
        earlier.mkdir(exist_ok=True)
        prefix = time.strftime("until-%Y-%m-%d-%H%M%S-")
        copies = Path(tempfile.mkdtemp(prefix=prefix, dir=earlier))
        shutil.copymode(self.path, copies)
        for name in names:
            with atomic.replacing(copies / name) as temporary:
                shutil.copy2(self.path / name, temporary)
        return copies


class _Entry(NamedTuple):
    """A line of the ledger. Lines are only ever added, so commands can share a folder."""

    kind: str
    name: str
    digest: str
    source: str  # a digest of the folder's source, or "" if it had none


def _read_ledger(folder: Path) -> set[_Entry]:
    ledger = folder / LEDGER
    if not ledger.is_file():
        return set()
    entries = set()
    for line in ledger.read_bytes().splitlines():
        try:
            entry = _Entry(*map(str, json.loads(line)))
        except (ValueError, TypeError):  # a line that a full disk cut short
            continue
        # A folder may come from someone else, so its ledger must not name files outside it.
        name = Path(entry.name)
        if not name.is_absolute() and ".." not in name.parts:
            entries.add(entry)
    return entries


def _add_to_ledger(folder: Path, entries: list[_Entry]) -> None:
    lines = "".join(f"\n{json.dumps(entry)}" for entry in entries)
    # In a folder such as /tmp the ledger may be another user's. Content then has to tell.
    with suppress(PermissionError), (folder / LEDGER).open("ab") as ledger:
        ledger.write(lines.encode())


def first_bytes(path: Path, count: int = 4096) -> bytes:
    """The start of a file, or nothing if there is no such file."""
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        return stream.read(count)


def _real(path: Path) -> Path:
    """Follow links. Unlike ``Path.resolve``, this does not raise if they lead in a circle."""
    return Path(os.path.realpath(path))


def _as_stream(content: Content) -> IO[bytes]:
    if isinstance(content, str):
        content = content.encode()
    if isinstance(content, bytes):
        return io.BytesIO(content)
    content.seek(0)
    return content


def _content_digest(content: Content) -> str:
    stream: Any = _as_stream(content)
    return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


def _file_digest(path: Path) -> str:
    """The digest of a file's content, or "" if there is no such file."""
    with suppress(FileNotFoundError):  # another command has just removed it
        if path.is_file():
            with path.open("rb") as stream:
                return _content_digest(stream)
    return ""


def _write_to_disk(path: Path, content: Content) -> None:
    with path.open("wb") as stream:
        shutil.copyfileobj(_as_stream(content), stream)
        stream.flush()
        os.fsync(stream.fileno())  # a full disk may show only now
