"""Rows that stand in a table but are no data: units under the header, and a total at the end."""

import re
from collections.abc import Iterator

import pandas as pd

from ...errors import shown
from ...table import values
from ...table.frames import fold

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt):?")
_SAMPLE = 200


def marked(chunks: Iterator[pd.DataFrame], asides: dict[int, str]) -> Iterator[pd.DataFrame]:
    """The same chunks. Before each comes, its asides are in ``asides``, by their place."""
    chunk, before = next(chunks), None
    head = _texts(chunk.iloc[:_SAMPLE])
    if len(head) > 2 and (unit := _unit(head)):
        asides[head.index[0]] = f"a row of units, such as {shown(unit)}"
    for following in chunks:
        yield chunk
        before, chunk = chunk.iloc[-_SAMPLE:], following
    tail = _texts(pd.concat([before, chunk.iloc[-_SAMPLE:]]))
    if len(tail) > 1 and tail.index[-1] in chunk.index:
        column = tail.iloc[:, int((tail.iloc[-1] != "").argmax())]  # of its first filled cell
        totals = column[[bool(_TOTAL.fullmatch(fold(text))) for text in column]]
        if list(totals.index) == [tail.index[-1]]:
            asides[tail.index[-1]] = f"a {shown(totals.iloc[0])} row"
    yield chunk


def _texts(rows: pd.DataFrame) -> pd.DataFrame:
    texts = rows.astype(object).where(rows.notna(), "").map(lambda cell: str(cell)[:80].strip())
    return texts[(texts != "").any(axis=1)]


def _unit(rows: pd.DataFrame) -> str | None:
    """The first row's word over a column of numbers, if no cell of that row is like its column."""
    found = []
    for _, column in rows.items():
        first, rest = column.iloc[0], column.iloc[1:].astype(values.TEXT)
        if first.lower() in ("", "?", *values.MISSING_WORDS):
            continue
        rest = rest[~rest.str.lower().isin(["", "?", *values.MISSING_WORDS])]
        if first in set(rest) or re.search(r"^\W*\d[\d\W]*$|^\W?\d", first):
            return None
        if len(rest) and values.matches(rest, r"[-+]?[\d.,]+(e[-+]?\d+)?").all():
            found.append(first)
    return found[0] if found else None
