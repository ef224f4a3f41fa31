"""Read a file of new rows with what a fitted model knows of its columns and values."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from ...deploy.predictor import Predictor
from ..files.formats import TableFile
from ..files.grid import positional
from ..files.options import ReadOptions
from .own import opened


@contextmanager
def opened_for(predictor: Predictor, path: str, options: ReadOptions) -> Iterator[TableFile]:
    """Open the file. The model's columns help to find its header, and its categories are known."""
    with opened(path, options, list(predictor.schema.used)) as file:
        file.known_values = predictor.schema.categories()
        yield file


def with_names(predictor: Predictor, rows: pd.DataFrame) -> pd.DataFrame:
    """Give rows that had no header the training file's names, with or without the target."""
    all_names = list(predictor.columns)
    feature_names = [name for name in all_names if name != predictor.target]
    for names in (all_names, feature_names):
        if list(rows.columns) == list(positional(len(names))):
            return rows.set_axis(names, axis="columns")
    return rows


def named_chunks(predictor: Predictor, file: TableFile) -> Iterator[pd.DataFrame]:
    for chunk in file.chunks():
        yield with_names(predictor, chunk)


def remarks(file: TableFile) -> list[str]:
    """Return the reader's notes on a file that has been read, and the warnings about its values."""
    warnings = [f"Warning: {text}" for text in file.reading.warnings()]
    return [*file.notes, *warnings]
