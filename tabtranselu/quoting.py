"""Users' text as it may be shown: in a terminal, in a figure, or in a command to paste."""

import os
import re
import shlex
from collections.abc import Iterable

KEYED = False  # wording changes no result: see runners/records/code.py

# Control characters, those that reorder or break a line, and those that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object, keep: str = "") -> str:
    r"""The text with each control character, except those in ``keep``, spelled out.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """

    def spelled(match: re.Match[str]) -> str:
        character = match[0]
        if character in keep:
            return character
        return ascii(character).strip("'")

    return _UNPRINTABLE.sub(spelled, str(text))


def shell_word(word: str) -> str:
    """Quote a word so that a shell runs nothing in it, and a terminal gets no control character."""
    if not _UNPRINTABLE.search(word):
        return shlex.quote(word)

    def octal(match: re.Match[str]) -> str:
        return "".join(f"\\{byte:03o}" for byte in os.fsencode(match[0]))

    # A shell that lacks $'...' must still find the word's end, so no quote stands inside it.
    escaped = re.sub(r"[\\'!]", octal, word)
    return f"$'{_UNPRINTABLE.sub(octal, escaped)}'"


def shell_command(words: Iterable[str]) -> str:
    """A command that is safe to paste."""
    return " ".join(map(shell_word, words))


def flag_words(flag: str, value: str) -> list[str]:
    """A flag with its value, as unquoted words for ``shell_command``."""
    if value.startswith("-"):  # it would be taken for another flag
        return [f"{flag}={value}"]
    return [flag, value]


def shell_flag(flag: str, value: str) -> str:
    """A flag with its value, safe to paste."""
    return shell_command(flag_words(flag, value))
