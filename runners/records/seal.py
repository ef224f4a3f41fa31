"""Skip slow work, such as drawing a report, that has been done already."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ... import atomic
from .. import environment


@dataclass(frozen=True)
class Seal:
    """A digest of some work's inputs, its files and our source, stored when the work is done.

    Attributes
    ----------
    path : Path
        The file that stores the digest.
    inputs : object
        All else that the work depends on. Its ``repr`` must show any change.
    files : callable
        It lists the files that the work reads or writes. Each counts by its size and its time.
    """

    path: Path
    inputs: object
    files: Callable[[], Iterable[Path]]

    @property
    def holds(self) -> bool:
        """Whether nothing has changed since ``renew``, so that the work need not be repeated."""
        return self.path.is_file() and self.path.read_bytes() == self._digest().encode()

    def renew(self) -> None:
        """Record that the work has just been done."""
        atomic.write(self.path, self._digest())

    def _digest(self) -> str:
        file_states = []
        for path in sorted({*self.files(), *environment.sources()}):
            if path.is_file():
                status = path.stat()
                file_states.append((path, status.st_size, status.st_mtime_ns))
        return hashlib.sha256(ascii([self.inputs, file_states]).encode()).hexdigest()
