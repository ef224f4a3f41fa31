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

_OUR_FRAMES = ("tabtranselu.", "contextlib")  # by their module's name
_LONGEST_VALUE = 60  # characters
_MOST_CHOICES = 50


class InputError(ValueError):
    """A table, file or setting cannot be used as it is."""


class DivergenceError(InputError):
    """Training or prediction left the range of finite numbers."""


class TooLittleTimeError(InputError):
    """A time limit ran out before there was a useful model."""


class TableWarning(UserWarning):
    """A value was read in a way that may not be what was meant."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that led here, however deep the call went."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(_OUR_FRAMES):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def shown(value: object, most: int = _LONGEST_VALUE) -> str:
    """A user's value as a message quotes it: short, and on one line.

    >>> print(shown("Wolverhampton", most=8))
    'Wolverh…'
    """
    text = str(value)
    if len(text) > most:
        text = text[: most - 1] + "…"
    return repr(text)


def unknown(what: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a mistyped name. It suggests the nearest choice, and lists them.

    >>> print(unknown("metric", "rsme", ["mae", "rmse"]))
    Unknown metric 'rsme'. Did you mean 'rmse'? Choose from: mae, rmse.
    """
    names = [str(choice)[:_LONGEST_VALUE] for choice in choices]
    message = f"Unknown {what} {shown(name)}."

    by_lower_case = {choice.casefold(): choice for choice in names}
    mistyped = str(name)[:_LONGEST_VALUE].casefold()
    nearest = difflib.get_close_matches(mistyped, by_lower_case, n=1)
    if nearest:
        message += f" Did you mean {by_lower_case[nearest[0]]!r}?"

    listed = printable(", ".join(names[:_MOST_CHOICES]))
    if len(names) > _MOST_CHOICES:
        listed += ", ..."
    return InputError(f"{message} Choose from: {listed or '(none)'}.")
