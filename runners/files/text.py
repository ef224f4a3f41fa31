"""Match names and labels whatever their case, padding or final full stop."""

import unicodedata
from collections.abc import Iterable

from ...errors import unknown


def fold(text: str) -> str:
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.removesuffix(".") or folded


def matching(name: str, choices: Iterable[str]) -> str | None:
    """The exact name, or else the only one that differs from it in case, spaces or dashes."""
    choices = list(choices)
    if name in choices:
        return name
    for form in (fold, lambda text: "".join(c for c in fold(text) if c not in " _-")):
        if len(found := [choice for choice in choices if form(choice) == form(name)]) == 1:
            return found[0]
    return None


def find_column(name: str, columns: list[str], role: str = "column") -> str:
    """By name; failing that by its number from 1, or as "last"."""
    if found := matching(name, columns):
        return found
    if name == "last":
        return columns[-1]
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    raise unknown(role, name, columns)
