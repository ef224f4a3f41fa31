"""Keep control characters from the terminal, whichever command or library prints them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from ..quoting import printable


class _Filtered:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        redraw = "\r" if text.startswith("\r") else ""  # as a progress bar does
        self._stream.write(redraw + printable(text.removeprefix(redraw), keep="\n\t"))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def filtered() -> Iterator[None]:
    stdout: Any = _Filtered(sys.stdout)
    stderr: Any = _Filtered(sys.stderr)
    with redirect_stdout(stdout), redirect_stderr(stderr):
        yield
