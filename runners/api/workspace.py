"""Where a call keeps its trials and finds a user's configs, and whether it reports progress."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ...errors import TableWarning, warn
from .. import environment
from ..records.store import Store

AnyPath = str | PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Workspace:
    store: Store
    config_dir: Path | None
    verbose: bool

    @classmethod
    def at(
        cls,
        folder: AnyPath | None = None,
        *,
        config_dir: AnyPath | None = None,
        verbose: bool = True,
    ) -> "Workspace":
        """``folder`` is the output folder, which is `results/` by default."""
        results_folder = environment.results_folder()
        if folder:
            results_folder = Path(folder).expanduser().resolve()
        if config_dir is not None:
            config_dir = Path(config_dir).expanduser().resolve()
        return cls(store=Store(results_folder), config_dir=config_dir, verbose=verbose)

    def say(self, *lines: str) -> None:
        if self.verbose and lines:
            print(*lines, sep="\n", flush=True)

    def show_notes(self, notes: list[str]) -> None:
        """Say how a table was read. What was in doubt reaches a quiet caller too, as warnings."""
        if self.verbose and notes:
            self.say(*notes, "")
            return
        for note in notes:
            if note.startswith("Warning: "):
                warn(note.removeprefix("Warning: "), TableWarning)
