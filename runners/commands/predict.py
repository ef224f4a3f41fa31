"""``predict``: one row of answers for each row of a file, chunk by chunk."""

from argparse import Namespace
from collections.abc import Iterator

import pandas as pd

from ...deploy.predictor import Predictor
from ..data.own import find_column, opened
from ..files.formats import TableFile
from ..files.grid import positional
from ..files.writing import write_chunks
from .flags import read_options, require_writable


def with_names(predictor: Predictor, rows: pd.DataFrame) -> pd.DataFrame:
    """A file without a header has the training file's columns, with or without the target."""
    features = [name for name in predictor.columns if name != predictor.target]
    layouts = {tuple(positional(len(names))): names for names in (features, predictor.columns)}
    return rows.set_axis(list(layouts.get(tuple(rows.columns), rows.columns)), axis=1)


def named_chunks(predictor: Predictor, file: TableFile) -> Iterator[pd.DataFrame]:
    return (with_names(predictor, chunk) for chunk in file.chunks())


def told(file: TableFile) -> list[str]:
    """All that the reader and the gate have to say of a file that has been read."""
    return [*file.notes, *(f"Warning: {text}" for text in file.reading.warnings())]


def _answers(predictor: Predictor, file: TableFile, args: Namespace) -> Iterator[pd.DataFrame]:
    carried, asked = args.id, {"interval": args.interval, "reasons": args.reasons}
    for chunk in named_chunks(predictor, file):
        asides = chunk.index.intersection(list(file.asides))
        if len(asides) < len(chunk):
            result = predictor.predict(chunk.drop(index=asides), file.reading, **asked)
        else:  # only for its columns and their types
            result = predictor.blank(**asked)
        if predictor.classes is not None:  # a type that can hold a gap
            result["prediction"] = result["prediction"].convert_dtypes()
        result = result.reindex(chunk.index)
        for place in asides:
            where = f"{str(chunk.index.name).capitalize()} {place}"
            file.notes.append(
                f"Warning: {where} is {file.asides[place]}. Its answer is left empty."
            )
        if carried:
            name = find_column(carried, list(chunk.columns), "id column")
            ids = chunk[name].astype("string") if chunk[name].dtype == object else chunk[name]
            result.insert(0, f"{name}_id" if name in result else name, ids)
        yield result


def predict(args: Namespace) -> int:
    require_writable(args.out, args.file, args.model)
    predictor = Predictor.load(args.model)
    predictor.check(args.interval, args.reasons)
    with opened(args.file, read_options(args), list(predictor.schema.used)) as file:
        rows = write_chunks(_answers(predictor, file, args), args.out)
    print(*told(file), f"Wrote {rows:,} predictions to {args.out}", sep="\n")
    return 0
