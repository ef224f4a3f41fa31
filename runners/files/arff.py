"""Read ARFF as Weka does: dense or sparse, with comments, date formats and weights."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pandas as pd

from ...errors import InputError, shown
from ...table.frames import MAX_COLUMNS

_TOKEN = re.compile(
    r"'(?:[^'\\]|\\.)*+'"  # in single quotes
    r'|"(?:[^"\\]|\\.)*+"'  # in double quotes
    r"|%.*"  # a comment
    r"|[{}]"
    r"""|[^\s,{}%'"]+"""  # a bare word or number
    r"""|['"]"""  # a quote that is not closed
)
_CODE_POINTS = r"(?:\\u[0-9a-fA-F]{4})+"  # a run, since a pair of them may be one character
_ESCAPE = re.compile(rf"{_CODE_POINTS}|\\[0-3][0-7][0-7]|\\.")
_CONTROL_CHARACTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}

_KIND_OF_TYPE = {
    **dict.fromkeys(["numeric", "real", "integer"], "numeric"),
    **dict.fromkeys(["{", "nominal"], "nominal"),
    "string": "string",
    "date": "date",
}
_DTYPE_OF_KIND = {"numeric": "float64", "nominal": "category", "string": object, "date": object}

# A Java date pattern is made of runs of one letter, and of text in quotes.
_JAVA_DATE_PART = re.compile(r"(?P<letter>[a-zA-Z])(?P=letter)*|'[^']*'|%")
_DIRECTIVE_OF_RUN = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"}
_DIRECTIVE_OF_LETTER = {
    **{"y": "%Y", "M": "%m", "d": "%d", "D": "%j", "E": "%a"},
    **{"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z"},
}


@dataclass(frozen=True)
class Arff:
    """The content of an ARFF file.

    Attributes
    ----------
    table : DataFrame
        Indexed by line. Nominal attributes have the dtype ``category``.
    weights : Series or None
        Each row's weight, with the same index. None if they are all 1.
    """

    table: pd.DataFrame
    weights: pd.Series | None


def read_arff(text: str) -> Arff:
    """Parse a whole file. An ``InputError`` names the first line that is not valid."""
    parser = _Parser()
    for line, tokens in _tokens_by_line(text):
        try:
            parser.take(line, tokens)
        except (ValueError, re.error) as error:
            message = f"Line {line} is not valid ARFF: {error!s:.200}. Correct it."
            raise InputError(message) from None
    return parser.result()


def _tokens_by_line(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the tokens of each line that has more than a comment."""
    lines = text.lstrip("\ufeff").split("\n")
    for number, line in enumerate(lines, start=1):
        tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        if tokens:
            yield number, tokens


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, nominal, string or date
    nominal_values: dict[str, None] = field(default_factory=dict)  # a set that keeps its order
    date_format: str = ""  # for strptime. Without one, a date stays the text that it is

    @classmethod
    def parse(cls, tokens: list[str]) -> "_Attribute":
        """From the tokens that follow "@attribute"."""
        name, type_name, *details = tokens
        kind = _KIND_OF_TYPE.get(type_name.lower())
        if kind is None:
            raise ValueError(f"the type {shown(type_name)} is not read")
        if kind == "nominal":
            values = dict.fromkeys(_unquoted(token) for token in details if token != "}")
            return cls(_unquoted(name), kind, nominal_values=values)
        if kind == "date" and details:
            return cls(_unquoted(name), kind, date_format=_strptime_format(_unquoted(details[0])))
        return cls(_unquoted(name), kind)

    @property
    def sparse_default(self) -> float | str | None:
        """The value of a cell that a sparse row leaves out."""
        if self.kind == "numeric":
            return 0.0
        return next(iter(self.nominal_values), None)

    def read(self, token: str | None) -> float | str | None:
        """A cell's value. The token is None where a sparse row leaves it out."""
        if token is None:
            return self.sparse_default
        if token == "?":
            return None
        text = _unquoted(token)
        if self.kind == "numeric":
            return float(text)
        if self.kind == "nominal" and text not in self.nominal_values:
            raise ValueError(f"{shown(text)} is not a declared value of {shown(self.name)}")
        if self.date_format:
            return datetime.strptime(text, self.date_format).isoformat()
        return text


class _Parser:
    """Takes a file line by line, and raises ``ValueError`` at one that is not valid."""

    def __init__(self) -> None:
        self._attributes: list[_Attribute] = []
        self._has_reached_data = False
        self._lines: list[int] = []
        self._rows: list[list[Any]] = []
        self._weights: list[float] = []

    def take(self, line: int, tokens: list[str]) -> None:
        if "'" in tokens or '"' in tokens:
            raise ValueError("a quote is not closed")
        if self._has_reached_data:
            self._take_row(line, tokens)
        else:
            self._take_declaration(tokens)

    def _take_declaration(self, tokens: list[str]) -> None:
        keyword = tokens[0].lower()
        if keyword == "@attribute" and len(tokens) > 2:
            self._attributes.append(_Attribute.parse(tokens[1:]))
            if len(self._attributes) > MAX_COLUMNS + 1:
                raise ValueError(f"the limit is {MAX_COLUMNS:,} attributes and the target")
        elif keyword == "@data":
            self._has_reached_data = True
        elif keyword != "@relation":
            raise ValueError("it is no @relation, @attribute or @data")

    def _take_row(self, line: int, tokens: list[str]) -> None:
        weight = 1.0
        ends_with_weight = len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"  # {2.5}
        if ends_with_weight:
            weight = float(tokens[-2])
            tokens = tokens[:-3]

        width = len(self._attributes)
        cells: list[Any] = tokens
        is_sparse = tokens[0] == "{" and tokens[-1] == "}" and len(tokens) % 2 == 0  # {0 a, 4 b}
        if is_sparse:
            cells = _dense(tokens[1:-1], width)
        if len(cells) != width:
            raise ValueError(f"it has {len(cells)} values for {width} attributes")

        self._rows.append(list(map(_Attribute.read, self._attributes, cells)))
        self._lines.append(line)
        self._weights.append(weight)

    def result(self) -> Arff:
        index = pd.Index(self._lines, name="line")
        names = [attribute.name for attribute in self._attributes]
        dtypes = [_DTYPE_OF_KIND[attribute.kind] for attribute in self._attributes]
        # The names may repeat, so the columns go by position until they have their dtypes.
        table = pd.DataFrame(self._rows, index=index, columns=range(len(names)), dtype=object)
        table = table.astype(dict(enumerate(dtypes))).set_axis(names, axis=1)
        if all(weight == 1 for weight in self._weights):
            return Arff(table, weights=None)
        return Arff(table, weights=pd.Series(self._weights, index=index))


def _dense(pairs: list[str], width: int) -> list[str | None]:
    """From a sparse row's positions and tokens, in turn, to a token or None for each attribute."""
    cells: list[str | None] = [None] * width
    for position, token in zip(pairs[::2], pairs[1::2], strict=True):
        if not 0 <= int(position) < width:
            raise ValueError(f"there is no attribute {position}")
        cells[int(position)] = token
    return cells


def _unquoted(token: str) -> str:
    """The text that a token stands for."""
    if token[0] in "'\"":
        return _ESCAPE.sub(_unescaped, token[1:-1])
    if "\\" in token:
        return re.sub(_CODE_POINTS, _unescaped, token)
    return token


def _unescaped(match: re.Match[str]) -> str:
    code = match[0][1:]  # after the backslash
    if len(code) == 1:
        return _CONTROL_CHARACTERS.get(code, code)
    if code.startswith("u"):
        return bytes.fromhex(match[0].replace("\\u", "")).decode("utf-16-be")
    return chr(int(code, 8))


def _strptime_format(java_pattern: str) -> str:
    """Translate a date pattern of Java's.

    >>> _strptime_format("dd MMM yyyy 'at' HH:mm")
    '%d %b %Y at %H:%M'
    """

    def translated(match: re.Match[str]) -> str:
        part = match[0]
        letter = match["letter"]
        if letter is None:
            return part.strip("'").replace("%", "%%")
        if letter not in _DIRECTIVE_OF_LETTER:
            raise ValueError(f"the date pattern {shown(part)} is not read")
        return _DIRECTIVE_OF_RUN.get(part, _DIRECTIVE_OF_LETTER[letter])

    return _JAVA_DATE_PART.sub(translated, java_pattern)
