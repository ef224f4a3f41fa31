"""A table as cells of plain text, which is built once and written out in each format."""

import math
from dataclasses import KW_ONLY, dataclass, field

_FIGURES = 5
_MOST_DECIMALS = 4


@dataclass(frozen=True)
class Table:
    """A table with its caption. Rows and columns count from 0.

    Attributes
    ----------
    bold : set of (row, column)
    key : dict
        What each of its marks, verdicts and columns means. Every format prints it with the table.
    deciding : tuple of int
        The columns that a phone shows beside the first. It shows the others on request.
    parts : tuple of Table
        Narrower tables that a phone shows in its place, if too many columns decide.
    in_terminal : bool
        If not, the page also puts it after the plots.
    """

    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    _: KW_ONLY
    bold: set[tuple[int, int]] = field(default_factory=set)
    key: dict[str, str] = field(default_factory=dict)
    deciding: tuple[int, ...] = (1, 2)
    parts: tuple["Table", ...] = ()
    in_terminal: bool = True

    @property
    def caption_with_key(self) -> str:
        definitions = [f"{term}: {meaning}." for term, meaning in self.key.items()]
        return " ".join([*definitions, self.caption]).strip()


def number(value: float | None, *, like: float | None = None, signed: bool = False) -> str:
    """Write a score with four decimals, or a large one with about five figures.

    With ``like``, it gets the decimals that that number would get.
    """
    if value is None:
        return "n/a"
    sign = "+" if signed else ""
    size = abs(like or value or 1)
    if size < 1e-3 or size >= 1e9:
        return f"{value:{sign}.3e}"
    whole_digits = 1 + int(math.log10(max(1, size)))
    decimals = min(max(_FIGURES - whole_digits, 0), _MOST_DECIMALS)
    return f"{value:{sign}.{decimals}f}"


def p_text(p: float | None) -> str:
    if p is None:
        return "n/a"
    if p < 0.001:
        return "<0.001"
    return f"{p:.3f}"
