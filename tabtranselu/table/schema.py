"""The gate that every table passes: any DataFrame or array in, numbers and categories out."""

import datetime
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils import check_array

from ..errors import InputError

MAX_COLUMNS = 1_000
# Text that spells numbers is taken as numbers once it has more values than a list of codes would.
_MOST_NUMERIC_CODES = 32
_ISO_DATE = r"\d{4}-\d\d-\d\d(?:[ T].*)?"

Kind = Literal["number", "category", "date", "datetime", "empty"]


@dataclass(frozen=True)
class Schema:
    """The columns seen in training, and how each is read."""

    kinds: dict[str, Kind]
    by_name: bool  # False for arrays, whose columns go by position

    @classmethod
    def infer(cls, X: Any) -> "Schema":
        frame = as_frame(X)
        if frame.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"The table has {frame.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}. "
                "Select or combine columns first."
            )
        return cls({name: _kind(frame[name]) for name in frame}, _has_names(X))

    def apply(self, X: Any, reader: str = "the model") -> pd.DataFrame:
        """Return float64 and ``category`` columns, in training order, with dates expanded."""
        frame = as_frame(X)
        if not (self.by_name and _has_names(X)):
            if frame.shape[1] != len(self.kinds):
                raise InputError(
                    f"X has {frame.shape[1]} features, but {reader} is expecting "
                    f"{len(self.kinds)} features as input."
                )
            frame = frame.set_axis(list(self.kinds), axis=1)
        if missing := [name for name in self.kinds if name not in frame]:
            raise InputError(
                f"The table lacks {', '.join(map(repr, missing))}, which the model was trained "
                "with. Add the column; it may be empty."
            )
        columns: dict[str, Any] = {}
        for name, kind in self.kinds.items():
            if kind == "number":
                columns[name] = _numbers(frame[name])
            elif kind == "category":
                columns[name] = _categories(frame[name])
            elif kind == "empty":
                columns[name] = np.full(len(frame), np.nan)
            else:
                for part, values in _date_parts(frame[name], kind == "datetime").items():
                    label = f"{name} ({part})"
                    while label in self.kinds:
                        label += "'"
                    columns[label] = values
        return pd.DataFrame(columns, copy=False)


def as_frame(X: Any) -> pd.DataFrame:
    """A DataFrame with distinct text column names, sharing X's data where it can."""
    if not isinstance(X, pd.DataFrame):
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)  # keeps numbers as numbers beside text
        array = check_array(X, dtype=None, ensure_all_finite=False)
        return pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)
    if 0 in X.shape:
        raise InputError(f"The table is empty: {X.shape[0]} rows and {X.shape[1]} columns.")
    names = [str(name) for name in X.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is called {repeated[0]!r}. Rename one of them.")
    return X.set_axis(names, axis=1)


def _has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame)


def _kind(column: pd.Series) -> Kind:
    values = column.dropna()
    if values.empty:
        return "empty"
    if isinstance(column.dtype, pd.CategoricalDtype) or "dictionary" in str(column.dtype):
        return "category"
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {column.name!r}.")
    if column.dtype.kind in "biufm":
        return "number"
    if column.dtype.kind != "M":
        distinct = pd.Series(_factorize(values)[1], name=column.name)
        if all(types.is_number(v) or types.is_bool(v) for v in distinct):
            return "number"
        if not all(isinstance(v, datetime.date) for v in distinct):
            text = distinct.astype(str).str.strip()
            text = text[text != ""]
            if (
                len(text) > _MOST_NUMERIC_CODES
                and not text.str.match(r"0\d").any()
                and pd.to_numeric(text, errors="coerce").notna().all()
            ):
                return "number"
            if text.empty or not text.str.fullmatch(_ISO_DATE).all() or _parse(text).isna().any():
                return "category"
    moments = _moments(values).dropna()
    return "date" if (moments == moments.dt.normalize()).all() else "datetime"


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    try:
        codes, distinct = pd.factorize(column)
    except TypeError as error:
        raise TypeError(
            f"Column {column.name!r} holds lists or dicts, but each argument must be a string, "
            "a number or a date. Flatten the column or leave it out."
        ) from error
    return codes, list(distinct)


def _require_read(column: pd.Series, read: pd.Series, expected: str) -> None:
    unread = column[read.isna().to_numpy() & column.notna().to_numpy()].astype(str)
    if len(unread := unread[unread.str.strip() != ""]):
        raise InputError(
            f"Column {column.name!r} held {expected} in training, but here it holds "
            f"{unread.iloc[0]!r}. Correct the value, or leave it empty."
        )


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    elif column.dtype.kind not in "biuf":
        read = pd.to_numeric(column.astype(object), errors="coerce")
        _require_read(column, read, "numbers")
        column = read
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    if (too_large := np.abs(values) > np.finfo(np.float32).max).any():
        row = int(too_large.argmax())
        raise InputError(
            f"Column {column.name!r} holds an infinite or too large value ({values[row]} in row "
            f"{row + 1}). Replace it with a finite number, or leave it empty."
        )
    return values


def _categories(column: pd.Series) -> pd.Categorical:
    codes, distinct = _factorize(column)
    # One missing value turns pandas' integers into floats; 1.0 is still the category "1".
    names = [
        str(int(v)) if isinstance(v, float | np.floating) and v.is_integer() else str(v)
        for v in distinct
    ]
    merged = pd.Categorical(names)
    return pd.Categorical.from_codes(np.append(merged.codes, -1)[codes], merged.categories)


def _parse(column: pd.Series) -> pd.Series:
    return pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)


def _moments(column: pd.Series) -> pd.Series:
    moments = _parse(column.astype(object) if isinstance(column.dtype, pd.ArrowDtype) else column)
    _require_read(column, moments, "dates such as 2024-12-31")
    return moments.dt.tz_localize(None)


def _date_parts(column: pd.Series, with_time: bool) -> dict[str, Any]:
    moments = _moments(column)
    parts = {
        "days": (moments - pd.Timestamp(0).as_unit("s")).dt.total_seconds() / 86_400,
        "day of year": moments.dt.day_of_year,
        "day of month": moments.dt.day,
        "weekday": moments.dt.day_of_week,
    }
    if with_time:
        parts["hour"] = moments.dt.hour + moments.dt.minute / 60
    return {part: _numbers(values) for part, values in parts.items()}
