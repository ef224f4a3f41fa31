"""The schema that every table passes through: any frame or array in, numbers and categories out.

``learn`` and ``read`` turn raw cells into values, which are still readable: dates are dates, and
text is text. ``features`` turns those into the floats and categories that models get.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import parameters as rules
from ..deadline import current_preparation
from ..errors import InputError, shown, unknown
from ..migrations import Migrated
from .cells import Cells
from .frames import MAX_COLUMNS, as_frame, has_names, matching
from .guessing import RECOGNISED_KINDS, guess_kind, learn_as_declared, learn_as_guessed
from .kinds import Category, Ignored, Kind
from .private import Private
from .reading import Reading
from .text import Text
from .times import Date, DateTime

_ALL_KINDS: tuple[type[Kind], ...] = (*RECOGNISED_KINDS, DateTime, Category, Private, Ignored)
# By the names with which users set them.
KINDS = {kind.name: kind for kind in _ALL_KINDS} | {"identifier": Ignored}
_FEW_ROWS = 16  # as in a served request, where the cost of each column is what counts
_MOST_COLUMNS_NAMED = 10
_FEWEST_COMPONENTS = 4  # of a text column
_MOST_COMPONENTS = 30
_COMPONENTS_PER_TABLE = 240
_OPTION_RULES = {
    "types": rules.or_none(
        rules.Rule("a dict of kinds by column", lambda value: isinstance(value, Mapping))
    ),
    "decimal": rules.one_of(None, ".", ","),
    "date_order": rules.one_of(None, "dmy", "mdy", "ymd"),
}

Parts = dict[str, Any]  # a column's parts by name, as ``Kind.read`` gives them


@dataclass(frozen=True)
class Schema(Migrated):
    """The columns seen in training, and how each is read. It is stored with the model.

    Attributes
    ----------
    columns : dict
        Each column's kind, with what was learned about it. ``kinds`` gives only their names.
    by_name : bool
        Whether new rows' columns are found by name. Those of an array go by position.
    missing : tuple of str
        The user's own spellings of a gap.
    unreadable_as_missing : bool
        Whether a stray word among numbers or dates is a gap, in place of an error.

    Examples
    --------
    >>> import pandas as pd
    >>> from tabtranselu import Schema
    >>> schema = Schema.infer(pd.DataFrame({"price": ["$3", "$12.50"], "shop": ["a", "b"]}))
    >>> schema.kinds
    {'price': 'number', 'shop': 'category'}
    >>> schema.apply(pd.DataFrame({"shop": ["B"], "price": ["$7"]}))
       price shop
    0    7.0    b
    """

    columns: dict[str, Kind]
    by_name: bool = True
    missing: tuple[str, ...] = ()
    unreadable_as_missing: bool = False

    @classmethod
    def infer(
        cls,
        X: Any,
        *,
        types: Mapping[str, str] | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        missing: Iterable[str | float] | str | float = (),
        keep_case: bool = False,
        unreadable_as_missing: bool = False,
    ) -> "Schema":
        """Learn a schema from training rows.

        Parameters
        ----------
        X : dataframe or array
            The features, without the target.
        types : dict, optional
            The kinds of some columns, such as ``{"zip": "category"}``. The others are guessed.
        decimal : "." or ",", optional
            The decimal mark, where the table does not show it.
        date_order : "dmy", "mdy" or "ymd", optional
            The order in dates such as 01/02/24, where the table does not show it.
        missing : str or list of str
            Further spellings of a gap, such as "-999".
        keep_case : bool
            Whether categories that differ only in letter case stay apart.
        unreadable_as_missing : bool
            Whether a stray word among numbers or dates is a gap, in place of an error.
        """
        rules.check({"types": types, "decimal": decimal, "date_order": date_order}, _OPTION_RULES)
        if isinstance(missing, str) or not isinstance(missing, Iterable):
            missing = [missing]
        reading = Reading(
            types=types or {},
            decimal=decimal,
            date_order=date_order,
            missing=tuple(str(spelling) for spelling in missing),
            keep_case=keep_case,
            unreadable_as_missing=unreadable_as_missing,
        )
        schema, values = cls.learn(X, reading)
        reading.warn()
        return schema.fitted(values)

    @classmethod
    def learn(cls, X: Any, reading: Reading) -> tuple["Schema", pd.DataFrame]:
        """Decide what each column is, and return the schema with the rows' values.

        Its text columns give no features until it is ``fitted``.
        """
        frame = as_frame(X)
        if frame.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"The table has {frame.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}. "
                "Select or combine columns first."
            )
        declared = _declared_kinds(frame, reading)
        preparation = current_preparation()
        cells = {}
        kinds = {}
        for name in frame:
            preparation.check_time("reading the table")
            cells[name] = Cells(frame[name], reading)
            kinds[name] = declared.get(name) or guess_kind(cells[name])
        for name, kind in kinds.items():
            preparation.check_time("reading the table")
            _record_clues(reading, kind.clues(cells[name]))

        learned = {}
        with reading.collecting_faults():
            for name, kind in kinds.items():
                preparation.check_time("reading the table")
                if name in declared:
                    learned[name] = learn_as_declared(kind, cells[name])
                else:
                    learned[name] = learn_as_guessed(kind, cells[name])
        schema = cls(
            columns={name: column.kind for name, column in learned.items()},
            by_name=has_names(X),
            missing=tuple(reading.missing),
            unreadable_as_missing=reading.unreadable_as_missing,
        )
        if not schema.used:
            raise InputError(
                "No column is left to learn from: each is empty, an identifier or left out. "
                f"Keep one with {reading.to_type(frame.columns[0], 'category')}."
            )
        parts = {name: column.parts for name, column in learned.items()}
        return schema, schema._joined(parts, frame.index)

    def fitted(self, values: pd.DataFrame) -> "Schema":
        """Return a copy in which the components of each text column are fitted to these rows."""
        texts = {name: kind for name, kind in self.columns.items() if isinstance(kind, Text)}
        fair_share = _COMPONENTS_PER_TABLE // max(len(texts), 1)
        components = min(_MOST_COMPONENTS, max(_FEWEST_COMPONENTS, fair_share))
        fitted = {name: kind.fitted(values[name], components) for name, kind in texts.items()}
        return replace(self, columns=self.columns | fitted)

    @property
    def kinds(self) -> dict[str, str]:
        """The name of each column's kind."""
        return {name: kind.name for name, kind in self.columns.items()}

    @property
    def used(self) -> dict[str, Kind]:
        """The columns that are not left out."""
        return {name: kind for name, kind in self.columns.items() if not isinstance(kind, Ignored)}

    def categories(self) -> set[str]:
        """Return the categories that it knows by name, of all columns together."""
        kinds = (kind for kind in self.columns.values() if isinstance(kind, Category))
        return {category for kind in kinds for category in kind.known}

    def apply(self, X: Any, reader: str = "the model") -> pd.DataFrame:
        """Turn new rows into features: float64 and ``category`` columns.

        A value that cannot be read raises ``InputError``, and a doubtful one is a ``TableWarning``.

        Parameters
        ----------
        X : dataframe or array
            Rows with the columns of training, in any order if they have names.
        reader : str
            What an error about the number of columns calls the model.
        """
        reading = Reading()
        values = self.read(X, reading, reader)
        reading.warn()
        return self.features(values)

    def select(self, X: Any, reader: str = "the model") -> pd.DataFrame:
        """Return the raw columns that are used, under their names in training."""
        frame = as_frame(X)
        used = list(self.used)
        if has_names(X) and (self.by_name or set(used) <= set(frame)):
            return self._select_by_name(frame, used)
        if frame.shape[1] == len(used):
            return frame.set_axis(used, axis=1)
        if frame.shape[1] == len(self.columns):
            return frame.set_axis(list(self.columns), axis=1)[used]
        raise InputError(
            f"X has {frame.shape[1]} features, but {reader} is expecting "
            f"{len(self.columns)} features as input."
        )

    def _select_by_name(self, frame: pd.DataFrame, used: list[str]) -> pd.DataFrame:
        """Find each used column, even if its name has changed in letter case, spaces or dashes."""
        if list(frame) == used:
            return frame
        new_names = [name for name in frame if name not in self.columns]
        names_in_frame = []
        absent = []
        for name in used:
            name_in_frame = name if name in frame else matching(name, new_names)
            names_in_frame.append(name_in_frame)
            if name_in_frame is None:
                absent.append(name)
        if absent:
            raise _absent_columns_error(absent)
        return frame[names_in_frame].set_axis(used, axis=1)

    def read(self, X: Any, reading: Reading, reader: str = "the model") -> pd.DataFrame:
        """Return the values of new rows, read as in training. Doubts go to ``reading``."""
        frame = self.select(X, reader)
        reading.missing = tuple({*reading.missing, *self.missing})
        reading.unreadable_as_missing |= self.unreadable_as_missing
        used = self.used
        parts = self._read_plain_columns(frame, reading)
        remaining = {name: Cells(frame[name], reading) for name in used if name not in parts}
        for name, cells in remaining.items():
            _record_clues(reading, used[name].new_clues(cells))
        with reading.collecting_faults():
            for name, cells in remaining.items():
                current_preparation().check_time("reading the table")
                parts[name] = used[name].read(cells)
        for name, cells in remaining.items():
            _doubt_new_gaps(cells, parts[name][""], usual_share=used[name].missing)
        return self._joined({name: parts[name] for name in used}, frame.index)

    def _read_plain_columns(self, frame: pd.DataFrame, reading: Reading) -> dict[str, Parts]:
        """Of a few rows, read the columns whose values need no checks: see ``Kind.plain``."""
        if len(frame) > _FEW_ROWS or reading.missing or np.float32 in list(frame.dtypes):
            return {}
        parts = {}
        for name, items in zip(frame, frame.to_numpy(object).T.tolist(), strict=True):
            values = self.columns[name].plain(items)
            if values is not None:
                parts[name] = {"": values}
        return parts

    def features(self, values: pd.DataFrame) -> pd.DataFrame:
        """Return float64 and ``category`` columns, with dates and text expanded and ids hashed."""
        if not any(isinstance(kind, Date | Text | Private) for kind in self.columns.values()):
            return values
        parts = {}
        for name in values:
            current_preparation().check_time("reading the table")
            kind = self.columns.get(name, Kind())  # a number's unit has no kind, and stays as it is
            parts[name] = kind.features(values[name])
        return self._joined(parts, values.index)

    def groups(self, features: Iterable[str]) -> dict[str, list[str]]:
        """For each column that is used, return the names of the features that are made of it."""
        groups: dict[str, list[str]] = {name: [] for name in self.used}
        for feature in features:
            column = feature
            while column and column not in groups:  # "joined (weekday)" is made of "joined"
                column = column.rpartition(" (")[0]
            groups[column].append(feature)
        return groups

    def describe(self, values: pd.DataFrame) -> dict[str, str]:
        """Return a line for the user about each column."""
        lines = {}
        for name, kind in self.columns.items():
            if isinstance(kind, Ignored):
                lines[name] = f"left out: {kind.reason}"
                continue
            lines[name] = kind.describe(values[name])
            gaps = values[name].isna().sum()
            if gaps:
                lines[name] += f"; {gaps:,} missing"
        return lines

    def _joined(self, parts_by_column: dict[str, Parts], index: pd.Index) -> pd.DataFrame:
        columns = {}
        for name, parts in parts_by_column.items():
            for part_name, values in parts.items():
                # A series goes in as its array, so that pandas does not align it.
                columns[self._label(name, part_name)] = getattr(values, "array", values)
        return pd.DataFrame(columns, index=index, copy=False)

    def _label(self, column: str, part_name: str) -> str:
        """Name a part, as in "joined (weekday)", so that it differs from every column."""
        if not part_name:
            return column
        label = f"{column} ({part_name})"
        while label in self.columns:
            label += "'"
        return label


def _declared_kinds(frame: pd.DataFrame, reading: Reading) -> dict[str, type[Kind]]:
    """Return the kinds that the user has set, by the columns' names in the frame."""
    declared = {}
    for given_name, kind_name in reading.types.items():
        name = matching(str(given_name), frame)
        if name is None:
            raise unknown("column", given_name, frame)
        if str(kind_name) not in KINDS:
            raise unknown("column type", kind_name, KINDS)
        declared[name] = KINDS[kind_name]
    return declared


def _record_clues(reading: Reading, clues_by_option: dict[str, set[str]]) -> None:
    """Add a column's clues to the table's, which settle how all ambiguous values are read."""
    for option, clues in clues_by_option.items():
        reading.table_clues[option] |= clues


def _absent_columns_error(names: list[str]) -> InputError:
    listed = ", ".join(shown(name) for name in names[:_MOST_COLUMNS_NAMED])
    if len(names) > _MOST_COLUMNS_NAMED:
        listed += " and more"
    return InputError(
        f"The table lacks {listed}, which the model was trained with. "
        "Add the column; it may be empty."
    )


def _doubt_new_gaps(cells: Cells, values: pd.Series, usual_share: float | None) -> None:
    """Warn if a column is missing throughout, or far more often than in training."""
    if usual_share is None or usual_share >= 0.9:
        return
    rows = len(values)
    gaps = int(values.isna().sum())
    if gaps == rows:
        is_unusual = usual_share**rows < 0.001  # the chance that this happens by itself
    else:
        is_unusual = gaps / rows - usual_share > max(0.25, 2 / rows**0.5)
    if is_unusual:
        problem = f"is missing, against {usual_share:.0%} of the rows in training."
        cells.doubt(f"{problem} Check where it comes from.", rows=gaps)
