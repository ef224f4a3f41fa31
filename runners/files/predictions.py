"""Predict a file's rows as ``fit`` read its own, and write them chunk by chunk."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from ... import atomic
from ...errors import InputError
from ...table.encoding import UNKNOWN
from ..data.own import Reading, read_like
from ..files.options import ColumnType
from ..reporting.formats import spreadsheet_safe
from ..spec import parse
from .formats import TableFile

_KINDS: dict[str, ColumnType] = {"datetime": "date", "date": "date", "number": "number"}


def reading_of(model: Any) -> Reading:
    """A model fitted in Python has no record of a file; its schema says enough."""
    if saved := getattr(model, "metadata_", {}).get("reading"):
        return parse(Reading, saved, "The model's reading")
    kinds = {name: _KINDS.get(kind, "category") for name, kind in model.schema_.kinds.items()}
    return Reading(kinds=kinds, target="target", columns=(*kinds, "target"), decimal=".")


def known_categories(model: Any) -> dict[str, list[str]]:
    return {column.name: column.values for column in model.encoding_.categories}


def model_inputs(model: Any, file: TableFile) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    file.expected = list(model.schema_.kinds)
    return read_like(file, reading_of(model), known_categories(model))


class UnknownCategories:
    """Counts values that the model has no embedding for: a relabelled column shows no other way."""

    def __init__(self, model: Any) -> None:
        self._columns = model.encoding_.categories
        self._rows: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, X: pd.DataFrame) -> None:
        for column in self._columns:
            values = X[column.name]
            if len(unknown := values[column.codes(values) == UNKNOWN]):
                self._rows[column.name] += len(unknown)
                self._examples.setdefault(column.name, unknown.iloc[0][:60])

    def warnings(self) -> list[str]:
        return [
            f"Warning: in {rows:,} of the rows, {name!r} has a value that the model does not know, "
            f"such as {self._examples[name]!r}. If it is an old value renamed, change it back."
            for name, rows in self._rows.items()
        ]


def predictions(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    if not hasattr(model, "classes_"):
        return pd.DataFrame({"prediction": model.predict(X)}, index=X.index)
    probabilities = model.predict_proba(X)
    names = [f"probability_{label}" for label in model.classes_]
    result = pd.DataFrame(probabilities, index=X.index, columns=names)
    result.insert(0, "prediction", model.classes_[probabilities.argmax(1)])
    return result


def write_chunks(chunks: Iterable[pd.DataFrame], path: Path) -> int:
    """The number of rows. After an error, no partial file is left."""
    suffix, rows = path.suffix.lower(), 0
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"--out must end in .csv, .tsv or .parquet; got {path.name!r}.")
    with atomic.replacing(path) as temporary, ExitStack() as stack:
        for chunk in chunks:
            if suffix == ".parquet":
                table = pyarrow.Table.from_pandas(chunk, preserve_index=False)
                if not rows:
                    writer = stack.enter_context(
                        pyarrow.parquet.ParquetWriter(temporary, table.schema)
                    )
                writer.write_table(table.cast(writer.schema))
            else:
                separator = "\t" if suffix == ".tsv" else ","
                spreadsheet_safe(chunk).to_csv(
                    temporary, sep=separator, mode="a", header=not rows, index=False
                )
            rows += len(chunk)
    return rows
