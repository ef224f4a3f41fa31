"""``predict``: one row of answers for each row of a file, chunk by chunk."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ... import output
from ...deploy.predictor import LEFT_EMPTY, Predictor
from ...table import asides
from ..data.new_rows import named_chunks, opened_for, remarks
from ..data.own import find_column
from ..files.formats import TableFile
from ..files.options import ReadOptions
from ..files.outputs import predictions
from ..files.writing import write_chunks


@dataclass(frozen=True, kw_only=True)
class Extras:
    """The columns to write beside the predictions."""

    id_column: str | None = None
    interval: float | None = None
    reasons: int = 0


@dataclass(frozen=True, kw_only=True)
class Written:
    row_count: int
    remarks: list[str]


class _ReadAgainError(Exception):
    """Later rows have shown that earlier ones were read with the wrong convention."""


def predict_file(
    model_file: Path, table: str, *, out: Path, options: ReadOptions, extras: Extras
) -> Written:
    """Write a saved model's predictions for a table, which may be larger than the memory."""
    predictor = Predictor.load(model_file)
    inputs = (table, model_file)
    # Refuse at once only what cannot be ours: a doubtful file may hold these very predictions.
    output.File(out, predictions(predictor.outputs, strictly=False), inputs).check()
    destination = output.File(out, predictions(predictor.outputs), inputs)
    predictor.check(extras.interval, extras.reasons)
    with opened_for(predictor, table, options) as file:
        try:
            row_count = write_chunks(_answers(predictor, file, extras), destination)
        except _ReadAgainError:  # by now the reading has every clue that the file holds
            file.reading.start_again()
            row_count = write_chunks(_answers(predictor, file, extras), destination)
    return Written(row_count=row_count, remarks=remarks(file))


def _answers(predictor: Predictor, file: TableFile, extras: Extras) -> Iterator[pd.DataFrame]:
    """Yield the answers for each chunk. A row that is no data, such as a total, gets none."""
    reading = file.reading
    with reading.collecting_faults():
        for chunk in named_chunks(predictor, file):
            skipped = chunk.index.intersection(list(file.asides))
            if reading.faults or reading.is_revised:
                # Nothing will be written. Read on, to find the other faults and clues.
                if len(skipped) < len(chunk):
                    predictor.schema.read(chunk.drop(index=skipped), reading)
                continue
            answers = predictor.predict_chunk(
                chunk, skipped, reading, interval=extras.interval, reasons=extras.reasons
            )
            if extras.id_column:
                _insert_ids(answers, chunk, extras.id_column)
            yield answers
        if reading.is_revised:
            raise _ReadAgainError
    reading.notices += asides.sentences(file.asides, str(chunk.index.name), LEFT_EMPTY)


def _insert_ids(answers: pd.DataFrame, chunk: pd.DataFrame, id_column: str) -> None:
    name = find_column(id_column, list(chunk.columns), "id column")
    ids = _with_stable_type(chunk[name])
    if name in answers:
        name = f"{name}_id"
    answers.insert(0, name, ids)


def _with_stable_type(ids: pd.Series) -> pd.Series:
    """A Parquet file needs the same type in every chunk, but each has its own categories."""
    if isinstance(ids.dtype, pd.CategoricalDtype):
        ids = ids.astype(object).convert_dtypes()
    if ids.dtype == object:
        return ids.astype("string")
    return ids
