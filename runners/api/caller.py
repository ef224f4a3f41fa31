"""Who is calling: a Python program, or the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COMMAND_LINE: ContextVar[str] = ContextVar("command_line", default="")
_OTHER_FLAGS = {"params": "--set", "column_types": "--type"}


@contextmanager
def from_command_line(text: str) -> Iterator[None]:
    """Within this, experiments record the command, and messages name flags."""
    token = _COMMAND_LINE.set(text)
    try:
        yield
    finally:
        _COMMAND_LINE.reset(token)


def command_line() -> str:
    """The command that is running, or "" in a Python program."""
    return _COMMAND_LINE.get()


def option(argument: str) -> str:
    """An argument as the caller spells it: ``test_size=`` or ``--test-size``."""
    if not command_line():
        return f"{argument}="
    return _OTHER_FLAGS.get(argument, "--" + argument.replace("_", "-"))
