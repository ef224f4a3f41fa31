"""``predict``: one row of answers for each row of a file, chunk by chunk."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from ... import output
from ...deploy.predictor import LEFT_EMPTY, Predictor
from ...table import asides
from ..data.own import find_column, opened
from ..files.formats import TableFile
from ..files.grid import positional
from ..files.outputs import predictions
from ..files.writing import write_chunks
from .flags import read_options


def with_names(predictor: Predictor, rows: pd.DataFrame) -> pd.DataFrame:
    """A file without a header has the training file's columns, with or without the target."""
    features = [name for name in predictor.columns if name != predictor.target]
    layouts = {tuple(positional(len(names))): names for names in (features, predictor.columns)}
    return rows.set_axis(list(layouts.get(tuple(rows.columns), rows.columns)), axis=1)


def named_chunks(predictor: Predictor, file: TableFile) -> Iterator[pd.DataFrame]:
    return (with_names(predictor, chunk) for chunk in file.chunks())


@contextmanager
def opened_for(predictor: Predictor, args: Namespace) -> Iterator[TableFile]:
    """The command's file, to be read with what the model knows of its columns and values."""
    with opened(args.file, read_options(args), list(predictor.schema.used)) as file:
        file.known_values = predictor.schema.categories()
        yield file


def told(file: TableFile) -> list[str]:
    """All that the reader and the gate have to say of a file that has been read."""
    return [*file.notes, *(f"Warning: {text}" for text in file.reading.warnings())]


class _ReadAgainError(Exception):
    """Later rows have shown that earlier ones were read with the wrong convention."""


def _answers(predictor: Predictor, file: TableFile, args: Namespace) -> Iterator[pd.DataFrame]:
    reading = file.reading
    with reading.collecting_faults():
        for chunk in named_chunks(predictor, file):
            skipped = chunk.index.intersection(list(file.asides))
            if reading.faults or reading.is_revised:  # nothing will be written: only read on
                if len(skipped) < len(chunk):
                    predictor.schema.read(chunk.drop(index=skipped), reading)
                continue
            result = predictor.predict_chunk(
                chunk, skipped, reading, interval=args.interval, reasons=args.reasons
            )
            if args.id:
                name = find_column(args.id, list(chunk.columns), "id column")
                ids = _with_stable_type(chunk[name])
                result.insert(0, f"{name}_id" if name in result else name, ids)
            yield result
        if reading.is_revised:
            raise _ReadAgainError
    reading.notices += asides.sentences(file.asides, str(chunk.index.name), LEFT_EMPTY)


def _with_stable_type(ids: pd.Series) -> pd.Series:
    """A Parquet file needs the same type in every chunk, and each has its own categories."""
    if isinstance(ids.dtype, pd.CategoricalDtype):
        ids = ids.astype(object).convert_dtypes()
    if ids.dtype == object:
        return ids.astype("string")
    return ids


def predict(args: Namespace) -> int:
    predictor = Predictor.load(args.model)
    inputs = [args.file, args.model]
    # A file that only looks like ours may yet turn out to hold these very predictions.
    output.File(args.out, predictions(predictor.outputs, strictly=False), inputs).check()
    destination = output.File(args.out, predictions(predictor.outputs), inputs)
    predictor.check(args.interval, args.reasons)
    with opened_for(predictor, args) as file:
        try:
            rows = write_chunks(_answers(predictor, file, args), destination)
        except _ReadAgainError:  # by now the reading has every clue that the file holds
            file.reading.start_again()
            rows = write_chunks(_answers(predictor, file, args), destination)
    print(*told(file), f"Wrote {rows:,} predictions to {args.out}", sep="\n")
    return 0
