"""Convert any dataframe or array to a pandas frame, and find its columns by name."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import narwhals.stable.v1 as narwhals
import numpy as np
import pandas as pd
import pyarrow
from sklearn.utils import check_array

from ..errors import InputError, shown

MAX_COLUMNS = 2_000


def has_names(X: Any) -> bool:
    """Whether X is a dataframe or a structured array, whose columns have names."""
    if type(X) is np.ndarray:
        return bool(X.dtype.names)
    # The type is asked first, because a lazy frame warns when it is asked for its columns.
    return hasattr(type(X), "columns") or hasattr(X, "columns")


def as_frame(X: Any) -> pd.DataFrame:
    """A pandas frame with distinct text column names, which shares X's data where it can.

    The columns of a plain array are named x0, x1 and so on.
    """
    if not has_names(X):
        return _from_array(X)
    frame = _from_named_columns(X)
    if 0 in frame.shape:
        raise InputError(f"The table is empty: {frame.shape[0]} rows and {frame.shape[1]} columns.")
    names = [str(name) for name in frame.columns]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"More than one column is called {shown(repeated[0])}. Rename one.")
    if list(frame.columns) == names:
        return frame.copy(deep=False)
    return frame.set_axis(names, axis=1)


def _from_array(X: Any) -> pd.DataFrame:
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # keeps numbers as numbers beside text
    if isinstance(X, np.ma.MaskedArray):
        dtype_with_gaps = float if X.dtype.kind in "biuf" else object
        X = np.ma.filled(X.astype(dtype_with_gaps), np.nan)
    array = check_array(X, dtype=None, ensure_all_finite=False)
    names = [f"x{position}" for position in range(array.shape[1])]
    return pd.DataFrame(array, columns=names, copy=False)


def _from_named_columns(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, np.ndarray):
        return pd.DataFrame(X)
    if isinstance(X, pyarrow.Table | pyarrow.RecordBatch):
        return _from_arrow(X)
    try:
        table = narwhals.from_native(X).lazy().collect().to_arrow()
    except pyarrow.ArrowException as error:
        raise _unreadable_column_error(error) from None
    return _from_arrow(table)


def _from_arrow(table: pyarrow.Table | pyarrow.RecordBatch) -> pd.DataFrame:
    """Integers stay integers beside a gap, and an index that pandas stored is left out."""
    schema = table.schema
    integer_types = filter(pyarrow.types.is_integer, schema.types)
    pandas_dtypes = {arrow_type: pd.ArrowDtype(arrow_type) for arrow_type in integer_types}
    index_names = (schema.pandas_metadata or {}).get("index_columns", ())
    positions = [position for position, name in enumerate(schema.names) if name not in index_names]
    table = table.select(positions)
    try:
        return table.to_pandas(ignore_metadata=True, types_mapper=pandas_dtypes.get)
    except (ValueError, OverflowError) as error:  # such as a date after the year 9999
        raise _unreadable_column_error(error) from None


def _unreadable_column_error(cause: Exception) -> InputError:
    return InputError(
        f"A column has a type that cannot be read ({cause}). Cast it to numbers, text or dates "
        "first."
    )


def fold(text: str) -> str:
    """The text without letter case, extra spaces or a final full stop.

    >>> fold("  New  YORK. ")
    'new york'
    """
    words = unicodedata.normalize("NFKC", text).casefold().split()
    folded = " ".join(words)
    if folded == ".":
        return folded
    return folded.removesuffix(".")


def plain_name(name: str) -> str:
    """A column's name without letter case, spaces, underscores or dashes."""
    return "".join(character for character in fold(name) if character not in " _-")


def matching(name: str, choices: Iterable[str]) -> str | None:
    """The exact name, or else the only choice that differs from it in case, spaces or dashes.

    >>> matching("sale price", ["Sale_Price", "year"])
    'Sale_Price'
    """
    choices = list(choices)
    if name in choices:
        return name
    for simplified in (fold, plain_name):
        alike = [choice for choice in choices if simplified(choice) == simplified(name)]
        if len(alike) == 1:
            return alike[0]
    return None
