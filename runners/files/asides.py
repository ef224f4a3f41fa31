"""Rows that stand in a table but are no data: units under the header, and totals at the end."""

import re
from collections.abc import Iterator

import pandas as pd

from ...errors import shown
from ...table import values
from ...table.frames import fold

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|mittelwert)\b[\W\d]*")
_FOLLOWING = re.compile(r"(count|n|median|min|max|minimum|maximum|std|sd)\b[\W\d]*")
_SAMPLE, _MOST_TOTALS = 200, 6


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
    found = _totals(tail) or ({} if before is not None else _sums(chunk))
    asides |= {place: what for place, what in found.items() if place in chunk.index}
    yield chunk


def _totals(tail: pd.DataFrame) -> dict[int, str]:
    """From a row whose label alone says so: it, other figures, and notes of one cell."""
    found: dict[int, str] = {}
    for place, row in tail.iloc[1:].iloc[-_MOST_TOTALS:].iterrows():
        filled = row != ""
        column = tail.iloc[:, int(filled.argmax())]
        label, alone = column[place], (column == column[place]).sum() == 1
        follows = found and (filled.sum() == 1 or _FOLLOWING.fullmatch(fold(label)))
        is_total = alone and (follows or _TOTAL.fullmatch(fold(label)))
        found = found | {place: f"a {shown(label)} row"} if is_total else {}
    return found


def _sums(rows: pd.DataFrame) -> dict[int, str]:
    """A last row whose numbers are mostly the sums of those above them."""
    last = pd.to_numeric(_texts(rows.iloc[-1:]).stack(), errors="coerce").dropna()
    if len(rows) < 6 or last.empty:
        return {}
    matched = 0
    for (_, name), value in last.iloc[:5].items():
        above = pd.to_numeric(rows[name].iloc[:-1].astype(str), errors="coerce").astype(float)
        many = (above.fillna(0) != 0).sum() >= 5 and abs(value) > above.abs().max()
        matched += bool(many and abs(above.sum() - value) <= 1e-4 * abs(value))
    return {rows.index[-1]: "a row of sums"} if 2 * matched >= len(last.iloc[:5]) else {}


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
