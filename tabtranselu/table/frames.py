"""Any dataframe or array as a pandas frame, and its columns by name."""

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

MAX_COLUMNS = 1_000


def has_names(X: Any) -> bool:
    if type(X) is np.ndarray:
        return bool(X.dtype.names)
    return hasattr(type(X), "columns") or hasattr(X, "columns")  # a lazy frame warns if asked


def as_frame(X: Any) -> pd.DataFrame:
    """A pandas frame with distinct text column names, sharing X's data where it can."""
    if not has_names(X):
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)  # keeps numbers as numbers beside text
        if isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
        array = check_array(X, dtype=None, ensure_all_finite=False)
        return pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)
    if isinstance(X, np.ndarray):
        X = pd.DataFrame(X)
    elif not isinstance(X, pd.DataFrame | pyarrow.Table | pyarrow.RecordBatch):
        try:
            X = narwhals.from_native(X).lazy().collect().to_arrow()
        except pyarrow.ArrowException as error:
            raise InputError(f"A column's type is not read ({error}). Cast it first.") from None
    if not isinstance(X, pd.DataFrame):  # whole numbers stay whole beside a gap
        whole = {t: pd.ArrowDtype(t) for t in X.schema.types if pyarrow.types.is_integer(t)}
        index = (X.schema.pandas_metadata or {}).get("index_columns", ())
        kept = [i for i, n in enumerate(X.schema.names) if n not in index]
        X = X.select(kept).to_pandas(ignore_metadata=True, types_mapper=whole.get)
    if 0 in X.shape:
        raise InputError(f"The table is empty: {X.shape[0]} rows and {X.shape[1]} columns.")
    names = [str(name) for name in X.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is called {shown(repeated[0])}. Rename one.")
    return X.copy(deep=False) if list(X.columns) == names else X.set_axis(names, axis=1)


def fold(text: str) -> str:
    """Without case, padding or a final full stop."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.removesuffix(".") or folded


def plain_name(name: str) -> str:
    """A column's name without case, spaces or dashes."""
    return "".join(character for character in fold(name) if character not in " _-")


def matching(name: str, choices: Iterable[str]) -> str | None:
    """The exact name, or else the only one that differs from it in case, spaces or dashes."""
    if name in (choices := list(choices)):
        return name
    for form in (fold, plain_name):
        if len(found := [choice for choice in choices if form(choice) == form(name)]) == 1:
            return found[0]
    return None
