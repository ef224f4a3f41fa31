"""Tell that slow work has been done already: on the same inputs, by this code, and undisturbed."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ... import atomic
from .. import environment


@dataclass(frozen=True)
class Seal:
    path: Path
    inputs: object  # with a repr that says all
    files: Callable[[], Iterable[Path]]  # that the work reads or leaves

    def _digest(self) -> str:
        paths = sorted(own for own in {*self.files(), *environment.sources()} if own.is_file())
        states = [(path, (own := path.stat()).st_size, own.st_mtime_ns) for path in paths]
        return hashlib.sha256(ascii([self.inputs, states]).encode()).hexdigest()

    @property
    def holds(self) -> bool:
        return self.path.is_file() and self.path.read_bytes() == self._digest().encode()

    def renew(self) -> None:
        atomic.write(self.path, self._digest())
