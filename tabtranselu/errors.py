"""Errors that name a cause and a fix. The command line prints them without a traceback."""

import difflib
import inspect
import warnings
from collections.abc import Iterable

from .quoting import printable

KEYED = False  # wording changes no result: see runners/records/code.py
# A report repeats its trials' warnings that begin with one of these.
RUNS_IN_TORCH = "The network runs in torch, more slowly, because"
TAKES_NO_WEIGHTS = "The rows' weights count in the scores, but not in the training of"


class InputError(ValueError):
    """A table, file or setting cannot be used as it is."""


class DivergenceError(InputError):
    """Training or prediction left the range of finite numbers."""


class TableWarning(UserWarning):
    """A value was read in a way that may not be what was meant."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that led here, however deep the call went."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("tabtranselu.", "contextlib")):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def shown(value: object, most: int = 60) -> str:
    """A user's value as a message quotes it: short, and on one line."""
    text = str(value)
    return repr(text if len(text) <= most else text[: most - 1] + "…")


def unknown(what: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a mistyped name: it suggests the nearest and lists the valid ones."""
    names = [str(choice)[:60] for choice in choices]
    folded = {choice.casefold(): choice for choice in names}
    nearest = difflib.get_close_matches(str(name)[:60].casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listed = printable(", ".join(names[:50])) + (", ..." if len(names) > 50 else "")
    return InputError(f"Unknown {what} {shown(name)}.{hint} Choose from: {listed or '(none)'}.")
