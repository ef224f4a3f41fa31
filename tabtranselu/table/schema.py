"""The gate that every table passes: any dataframe or array in, numbers and categories out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, shown, unknown
from ..migrations import Migrated
from .cells import Cells
from .frames import MAX_COLUMNS, as_frame, has_names, matching
from .kinds import Boolean, Category, Ignored, Kind, Number
from .personal import is_private_category, is_private_number
from .private import Private
from .reading import Reading
from .text import Text
from .times import Date, DateTime, Duration, TimeOfDay
from .values import MONTH_OF_YEAR, matches

# In the order in which they are tried. What none of them recognises is a category.
_RECOGNISED: tuple[type[Kind], ...] = (Boolean, Date, TimeOfDay, Duration, Number, Text)
_OTHERS: tuple[type[Kind], ...] = (DateTime, Category, Private, Ignored)
KINDS = {kind.name: kind for kind in _RECOGNISED + _OTHERS} | {"identifier": Ignored}
_PLAIN_NUMBER = r"-?(?:\d{1,7}|\d*[.,]\d+)"  # eight digits may be a date
_FEW_VALUES = 50  # so few numbers and words lose nothing as categories
_FEW_ROWS = 16  # as in a served request, where the cost of each column is what counts
_COMPONENTS, _ALL_COMPONENTS = 30, 240  # of one text column, and of all of a table's


@dataclass(frozen=True)
class Schema(Migrated):
    """The columns seen in training, and how each is read. It is stored with the model."""

    columns: dict[str, Kind]
    by_name: bool = True  # False for arrays, whose columns go by position
    missing: tuple[str, ...] = ()  # the user's own spellings of a gap
    unreadable_as_missing: bool = False

    @classmethod
    def infer(cls, X: Any, **options: Any) -> "Schema":
        """Options: ``types``, ``decimal``, ``date_order``, ``missing``, ``keep_case`` and
        ``unreadable_as_missing``."""
        schema, values = cls.learn(X, reading := Reading(**options))
        reading.warn()
        return schema.fitted(values)

    @classmethod
    def learn(cls, X: Any, reading: Reading) -> tuple["Schema", pd.DataFrame]:
        """Decide what each column is, and read it. Text still has to be ``fitted``."""
        frame = as_frame(X)
        if frame.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"The table has {frame.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}. "
                "Select or combine columns first."
            )
        asked = {}
        for name, kind_name in reading.types.items():
            if (found := matching(str(name), frame)) is None:
                raise unknown("column", name, frame)
            if str(kind_name) not in KINDS:
                raise unknown("column type", kind_name, KINDS)
            asked[found] = KINDS[kind_name]
        cells = {name: Cells(frame[name], reading) for name in frame}
        guessed = {name: asked.get(name) or guess_kind(own) for name, own in cells.items()}
        _gather(reading, (kind.clues(cells[name]) for name, kind in guessed.items()))
        columns, parts = {}, {}
        with reading.collecting_faults():
            for name, column_cells in cells.items():
                kind, column_parts = _learned(guessed[name], column_cells, asked=name in asked)
                columns[name] = kind
                parts[name] = column_parts
        if not any(parts.values()):
            raise InputError(
                "No column is left to learn from: each is empty, an identifier or left out. "
                f"Keep one with {reading.to_type(frame.columns[0], 'category')}."
            )
        schema = cls(columns, has_names(X), tuple(reading.missing), reading.unreadable_as_missing)
        return schema, schema._joined(parts, frame.index)

    def fitted(self, values: pd.DataFrame) -> "Schema":
        """With an encoding of each text column, fitted to these rows."""
        texts = {name: kind for name, kind in self.columns.items() if isinstance(kind, Text)}
        size = min(_COMPONENTS, max(4, _ALL_COMPONENTS // max(len(texts), 1)))
        fitted = {name: kind.fitted(values[name], size) for name, kind in texts.items()}
        return replace(self, columns=self.columns | fitted)

    @property
    def kinds(self) -> dict[str, str]:
        return {name: kind.name for name, kind in self.columns.items()}

    @property
    def used(self) -> dict[str, Kind]:
        return {name: kind for name, kind in self.columns.items() if not isinstance(kind, Ignored)}

    def categories(self) -> set[str]:
        """The values that it knows by name, of all columns."""
        named = (kind for kind in self.columns.values() if isinstance(kind, Category))
        return {value for kind in named for value in kind.known}

    def select(self, X: Any, reader: str = "the model") -> pd.DataFrame:
        """The columns that are used, as they stand, under their names in training."""
        frame, used = as_frame(X), list(self.used)
        if not has_names(X) or not (self.by_name or set(used) <= set(frame)):
            if frame.shape[1] not in (len(self.columns), len(used)):
                raise InputError(
                    f"X has {frame.shape[1]} features, but {reader} is expecting "
                    f"{len(self.columns)} features as input."
                )
            names = used if frame.shape[1] == len(used) else list(self.columns)
            return frame.set_axis(names, axis=1)[used]
        spare = [name for name in frame if name not in self.columns]
        found = [name if name in frame else matching(name, spare) for name in used]
        if lacking := [shown(n) for n, own in zip(used, found, strict=True) if own is None]:
            raise InputError(
                f"The table lacks {', '.join(lacking[:10])}{' and more' * (len(lacking) > 10)}, "
                "which the model was trained with. Add the column; it may be empty."
            )
        return frame if list(frame) == used else frame[found].set_axis(used, axis=1)

    def read(self, X: Any, reading: Reading, reader: str = "the model") -> pd.DataFrame:
        """The values, as they were meant in training. What is in doubt goes to ``reading``."""
        frame, parts = self.select(X, reader), {}
        reading.missing = tuple({*reading.missing, *self.missing})
        reading.unreadable_as_missing |= self.unreadable_as_missing
        rest = self.used
        if len(frame) <= _FEW_ROWS and not (reading.missing or np.float32 in list(frame.dtypes)):
            for name, items in zip(frame, frame.to_numpy(object).T.tolist(), strict=True):
                parts[name] = {"": rest[name].plain(items)}
            rest = {name: kind for name, kind in rest.items() if parts[name][""] is None}
        cells = {name: Cells(frame[name], reading) for name in rest}
        _gather(reading, (kind.news(cells[name]) for name, kind in rest.items()))
        with reading.collecting_faults():
            for name, kind in rest.items():
                parts[name] = kind.read(cells[name])
        for name, kind in rest.items():
            if _too_many(gaps := int(parts[name][""].isna().sum()), len(frame), kind.missing):
                problem = f"is missing, against {kind.missing:.0%} of the rows in training."
                cells[name].doubt(f"{problem} Check where it comes from.", rows=gaps)
        return self._joined(parts, frame.index)

    def features(self, values: pd.DataFrame) -> pd.DataFrame:
        """float64 and ``category`` columns, with dates and text expanded, and ids hashed."""
        if not any(isinstance(kind, Date | Text | Private) for kind in self.columns.values()):
            return values
        parts = {n: self.columns.get(n, Kind()).features(values[n]) for n in values}
        return self._joined(parts, values.index)

    def groups(self, features: Iterable[str]) -> dict[str, list[str]]:
        """For each column that is used, the features that are made of it."""
        found: dict[str, list[str]] = {name: [] for name in self.used}
        for feature in features:
            owner = feature
            while owner and owner not in found:
                owner = owner.rpartition(" (")[0]
            found[owner].append(feature)
        return found

    def apply(self, X: Any, reader: str = "the model") -> pd.DataFrame:
        """From any table to its features, with a ``TableWarning`` for each doubt."""
        values = self.read(X, reading := Reading(), reader)
        reading.warn()
        return self.features(values)

    def describe(self, values: pd.DataFrame) -> dict[str, str]:
        lines = {}
        for name, kind in self.columns.items():
            if isinstance(kind, Ignored):
                lines[name] = f"left out: {kind.reason}"
            else:
                gaps = values[name].isna().sum()
                lines[name] = kind.describe(values[name]) + f"; {gaps:,} missing" * bool(gaps)
        return lines

    def _joined(self, parts: dict[str, dict[str, Any]], index: pd.Index) -> pd.DataFrame:
        columns = {}
        for name, own in parts.items():
            for part, values in own.items():
                label = f"{name} ({part})" if part else name
                while part and label in self.columns:
                    label += "'"
                columns[label] = getattr(values, "array", values)
        return pd.DataFrame(columns, index, copy=False)


def guess_kind(cells: Cells) -> type[Kind]:
    if cells.declared:
        return Text if Text.recognises(cells) else Category
    if cells.numeric and not cells.raw.count():
        return Category
    plain = not cells.numeric and len(cells.sample) and matches(cells.sample, _PLAIN_NUMBER).all()
    if plain and not matches(cells.sample, MONTH_OF_YEAR).all():
        return Number if Number.recognises(cells) else Category  # the others are slow to rule out
    spelled = not cells.numeric and cells.raw.dtype.kind not in "mM" and len(cells.sample)
    words = spelled and matches(cells.sample, r"\D*").all()  # the other kinds need a digit
    kinds = (Boolean, Text) if words else _RECOGNISED
    return next((kind for kind in kinds if kind.recognises(cells)), Category)


def _gather(reading: Reading, clues: Iterable[dict[str, set[str]]]) -> None:
    """One clear value settles how the table's unclear ones are read."""
    for own in clues:
        for option, found in own.items():
            reading.clear[option] |= found


def _too_many(gaps: int, rows: int, usual: float | None) -> bool:
    """Whether a column is missing throughout, or far more often than in training."""
    if usual is None or usual >= 0.9:
        return False
    return usual**rows < 0.001 if gaps == rows else gaps / rows - usual > max(0.25, 2 / rows**0.5)


def _learned(guess: type[Kind], cells: Cells, asked: bool) -> tuple[Kind, dict[str, pd.Series]]:
    reading = cells.reading
    ignored = None if asked else Ignored.instead_of(guess, cells)
    if ignored:
        return _left_out(ignored, guess, cells), {}
    if not asked and _is_private(guess, cells):
        private = Private.learn(cells)
        if not private.known:  # no value has enough rows to learn from
            return _left_out(Ignored(reason="an identifier"), guess, cells), {}
        kind: Kind = private
    else:
        kind = guess.learn(cells)
    parts = kind.read(cells)
    faults = [fault for fault in reading.faults.values() if fault.column == cells.name]
    only_words = bool(faults) and all(fault.unreadable for fault in faults)
    is_small_scale = guess is Number and len(cells.texts) <= _FEW_VALUES  # 1 to 20, and ">20"
    if only_words and is_small_scale and not (asked or reading.from_file):
        for fault in faults:
            del reading.faults[fault.column, fault.problem]
        cells.doubt(f"is taken as a category. {faults[0]}")
        return _learned(Category, cells, asked=False)
    if not asked:
        kind.review(cells)
    return kind.having_read(parts[""]) if parts else kind, parts


def _is_private(guess: type[Kind], cells: Cells) -> bool:
    if guess is Category:
        return is_private_category(cells)
    return guess is Number and is_private_number(cells)


def _left_out(ignored: Ignored, guess: type[Kind], cells: Cells) -> Ignored:
    if not cells.reading.from_file:  # a file's columns are all listed
        keep = cells.reading.to_type(cells.name, guess.name)
        cells.doubt(f"is left out as {ignored.reason}. {keep} keeps it.")
    return ignored
