"""Guard all that a command or a library prints: against control characters, and a closed pipe."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO

from ..quoting import printable


class _Filtered:
    """A stream that makes control characters harmless before it writes them."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        safe_text = printable(text.removeprefix("\r"), keep="\n\t")
        if text.startswith("\r"):  # a progress bar is redrawing its line
            safe_text = "\r" + safe_text
        with self._outlasting_its_reader():
            self._stream.write(safe_text)
        return len(text)

    def flush(self) -> None:
        with self._outlasting_its_reader():
            self._stream.flush()

    @contextmanager
    def _outlasting_its_reader(self) -> Iterator[None]:
        """Discard the text once a reader such as ``head`` has left, so that the work goes on."""
        try:
            yield
        except BrokenPipeError:
            with Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def filtered() -> Iterator[None]:
    """Filter all that is written to standard output and standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a character of the user's
        sys.stdout.reconfigure(errors="backslashreplace")
    stdout: Any = _Filtered(sys.stdout)
    stderr: Any = _Filtered(sys.stderr)
    with redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            yield
        finally:
            with suppress(OSError):  # Python flushes again as it exits, and reports any such fault
                stdout.flush()
