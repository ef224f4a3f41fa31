"""Errors that name a cause and a fix. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A table, file or setting cannot be used as it is."""


class DivergenceError(InputError):
    """Training or prediction left the range of finite numbers."""


def unknown(what: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a mistyped name: it suggests the nearest and lists the valid ones."""
    names = [str(choice) for choice in choices]
    folded = {choice.casefold(): choice for choice in names}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:50]) + (", ..." if len(names) > 50 else "")
    return InputError(f"Unknown {what} {name!r}.{hint} Choose from: {listed or '(none)'}.")
