"""A table as cells of plain text, which is built once and written out in each format."""

import math
from dataclasses import KW_ONLY, dataclass, field

_FIGURES = 5
_MOST_DECIMALS = 4


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    _: KW_ONLY
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column), from 0
    in_terminal: bool = True  # if not, the page also puts it after the plots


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
