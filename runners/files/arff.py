"""ARFF, as Weka reads it: dense or sparse, with comments, date formats and weights."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import pandas as pd

from ...errors import InputError, shown
from ...table.frames import MAX_COLUMNS

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}]|[^\s,{}%'"]+|['"]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_CODE_POINTS = r"(?:\\u[0-9a-fA-F]{4})+"  # a run, since a pair of them may be one character
_ESCAPE = re.compile(rf"{_CODE_POINTS}|\\[0-3][0-7][0-7]|\\.")
# Java's date patterns, by their letter or by a longer run of it.
_JAVA = {"yy": "%y", "y": "%Y", "MMM": "%b", "MMMM": "%B", "M": "%m", "d": "%d", "D": "%j"}
_JAVA |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z"}
_JAVA |= {"EEEE": "%A", "E": "%a"}


class Arff(NamedTuple):
    table: pd.DataFrame  # indexed by line; nominal attributes are ``category``
    weights: pd.Series | None


class _Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, string or date
    values: dict[str, None]  # nominal
    pattern: str  # date

    @classmethod
    def of(cls, tokens: list[str]) -> "_Attribute":
        name, kind, *rest = tokens
        kind = {"{": "nominal", "real": "numeric", "integer": "numeric"}.get(kind.lower(), kind)
        if kind.lower() not in ("numeric", "nominal", "string", "date"):
            raise ValueError(f"the type {shown(kind)} is not read")
        values = dict.fromkeys(_text(token) for token in rest if token != "}")
        pattern = _strptime(_text(rest[0])) if kind.lower() == "date" and rest else ""
        return cls(_text(name), kind.lower(), values, pattern)

    def read(self, token: str | None) -> Any:
        """None stands for a value that a sparse row leaves out."""
        if token is None:
            return {"numeric": 0.0, "nominal": next(iter(self.values), None)}.get(self.kind)
        if token == "?":
            return None
        text = _text(token)
        if self.kind == "nominal" and text not in self.values:
            raise ValueError(f"{shown(text)} is not a declared value of {shown(self.name)}")
        if self.pattern:
            return datetime.strptime(text, self.pattern).isoformat()
        return float(text) if self.kind == "numeric" else text


def _unescaped(found: re.Match[str]) -> str:
    escape = found[0]
    if len(escape) == 2:
        return _ESCAPES.get(escape[1], escape[1])
    if escape[1] == "u":
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be")
    return chr(int(escape[1:], 8))


def _text(token: str) -> str:
    if token[0] in "'\"":
        return _ESCAPE.sub(_unescaped, token[1:-1])
    return re.sub(_CODE_POINTS, _unescaped, token) if "\\" in token else token


def _strptime(java: str) -> str:
    def code(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0].strip("'").replace("%", "%%")
        if found[1] not in _JAVA:
            raise ValueError(f"the date pattern {shown(found[0])} is not read")
        return _JAVA.get(found[0], _JAVA[found[1]])

    return re.sub(r"([a-zA-Z])\1*|'[^']*'|%", code, java)


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.lstrip("\ufeff").split("\n"), 1):
        if tokens := [token for token in _TOKEN.findall(line) if token[0] != "%"]:
            yield number, tokens


def _row(tokens: list[str], attributes: list[_Attribute]) -> tuple[list[Any], float]:
    weight = 1.0
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        tokens, weight = tokens[:-3], float(tokens[-2])
    cells: list[Any] = tokens
    if tokens[0] == "{" and tokens[-1] == "}" and len(tokens) % 2 == 0:
        cells = [None] * len(attributes)
        for position, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            if not 0 <= int(position) < len(cells):
                raise ValueError(f"there is no attribute {position}")
            cells[int(position)] = token
    if len(cells) != len(attributes):
        raise ValueError(f"it has {len(cells)} values for {len(attributes)} attributes")
    return [own.read(cell) for own, cell in zip(attributes, cells, strict=True)], weight


def read_arff(text: str) -> Arff:
    attributes: list[_Attribute] = []
    rows, weights, started = {}, {}, False
    for line, tokens in _lines(text):
        try:
            if "'" in tokens or '"' in tokens:
                raise ValueError("a quote is not closed")
            if started:
                rows[line], weights[line] = _row(tokens, attributes)
            elif tokens[0].lower() == "@attribute" and len(tokens) > 2:
                attributes.append(_Attribute.of(tokens[1:]))
            elif not (started := tokens[0].lower() == "@data") and tokens[0].lower() != "@relation":
                raise ValueError("it is no @relation, @attribute or @data")
            if len(attributes) > MAX_COLUMNS + 1:
                raise ValueError(f"the limit is {MAX_COLUMNS:,} attributes and the target")
        except (ValueError, re.error) as error:
            raise InputError(
                f"Line {line} is not valid ARFF: {error!s:.200}. Correct it."
            ) from None
    index = pd.Index(list(rows), name="line")
    table = pd.DataFrame(list(rows.values()), index, range(len(attributes)), dtype=object)
    dtypes = {"numeric": "float64", "nominal": "category"}
    table = table.astype({i: dtypes.get(own.kind, object) for i, own in enumerate(attributes)})
    weighted = pd.Series(list(weights.values()), index) if set(weights.values()) - {1} else None
    return Arff(table.set_axis([own.name for own in attributes], axis=1), weighted)
