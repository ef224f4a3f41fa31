"""A user's table: from the cells of a file, through the gate, to a dataset."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, shown, unknown
from ...quoting import printable
from ...table import asides
from ...table.cells import Cells
from ...table.frames import as_frame, matching
from ...table.kinds import Category, Ignored, Number
from ...table.personal import is_private_number
from ...table.reading import Reading
from ...table.schema import Schema, guess_kind
from ...table.target import read_target
from ...table.text import Text
from ..files import grid
from ..files.formats import TableFile
from ..files.options import ReadOptions
from .dataset import Dataset, fingerprint
from .leaks import leak_warnings
from .openml import local_file
from .specs import DatasetSpec, SplitSpec

MAX_CELLS, _FEW_IN_A_CLASS = 200_000_000, 10
FRAME = "(a dataframe)"  # in place of a path


@dataclass(frozen=True)
class OwnTable:
    dataset: Dataset
    schema: Schema
    raw: pd.DataFrame  # the dataset's rows as the file has them, with all of its columns
    weights: np.ndarray | None
    rows: np.ndarray  # their positions among the file's data rows
    labels: np.ndarray | None  # the classes, as predictions give them


@contextmanager
def opened(
    path: str, options: ReadOptions, expected: list[str], finds_asides: bool = True
) -> Iterator[TableFile]:
    with local_file(path) as (local, ignored):
        marked = dict.fromkeys(ignored, "marked so on OpenML")
        yield TableFile(local, options, expected, finds_asides, not_features=marked)


def find_column(name: str, columns: list[str], role: str = "column") -> str:
    """By name; failing that by its number from 1, or as "last"."""
    if found := matching(name, columns):
        return found
    if name == "last":
        return [own for own in columns if not own.startswith("__index_level_")][-1]
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    raise unknown(role, name, columns)


def data_rows(file: TableFile) -> pd.DataFrame:
    chunks, cells = [], 0
    for chunk in file.chunks():
        chunks.append(chunk)
        if (cells := cells + chunk.size) > MAX_CELLS:
            raise InputError(f"The table has over {MAX_CELLS:,} cells, the limit. Use a sample.")
    table = grid.joined(chunks)
    file.notes += asides.sentences(file.asides, str(table.index.name), asides.LEFT_OUT)
    if len(file.asides) == len(table):
        raise InputError(f"{file.path} has no rows of data. {file.notes[-1]}")
    return table.drop(index=list(file.asides)) if file.asides else table


def frame_rows(
    frame: Any, reading: Reading, known_values: Callable[[], Collection[str]] = tuple
) -> pd.DataFrame:
    """A dataframe's rows that are data, numbered from 0. ``reading`` is told of the others."""
    table = as_frame(frame).reset_index(drop=True)
    data = asides.without_asides(table, reading, asides.LEFT_OUT, known_values)
    return data.reset_index(drop=True)


def _split_values(
    column: pd.Series, reading: Reading, kind: str | None, by_group: bool
) -> pd.Series:
    """Read even where the column is no feature, as an identifier is not."""
    cells = Cells(column, reading)
    if kind in (None, "ignore", "identifier", "private"):
        kind = Category.name if cells.loses_digits and by_group else guess_kind(cells).name
    types = {cells.name: Category.name if kind == Text.name else str(kind)}
    return Schema.learn(column.to_frame(), replace(reading, types=types))[1][cells.name]


def read_own(spec: DatasetSpec, split: SplitSpec, finds_asides: bool = True) -> OwnTable:
    with opened(str(spec.path), spec.read, [spec.target], finds_asides) as file:
        return _own(data_rows(file), spec, split, file)


def own_frame(frame: Any, spec: DatasetSpec, split: SplitSpec) -> OwnTable:
    """The same for a dataframe, whose labels stay as they were given."""
    source = _Frame(spec.read)
    raw = frame_rows(frame, source.reading)
    table = _own(raw, spec, split, source)
    dataset = table.dataset
    given = pd.Series(raw[dataset.target].to_numpy(object)[table.rows]).groupby(dataset.y).first()
    return replace(table, labels=given.infer_objects().to_numpy()) if dataset.classes else table


class _Frame:
    """In place of a file, which would have more to say of itself."""

    notes: list[str] = []
    not_features: dict[str, str] = {}
    weights = None

    def __init__(self, options: ReadOptions) -> None:
        self.reading = Reading(keep_case=options.keep_case)


def _own(
    raw: pd.DataFrame, spec: DatasetSpec, split: SplitSpec, file: TableFile | _Frame
) -> OwnTable:
    names, reading = list(raw.columns), file.reading
    target = find_column(spec.target, names, "target column")
    by = split.column and find_column(split.column, names, "split column")
    asked: dict[str, str] = {find_column(name, names): k for name, k in spec.read.types.items()}
    asked |= {find_column(name, names, "column to drop"): Ignored.name for name in spec.drop}
    if target == by or target in asked:
        raise InputError(
            f"{shown(target)} is the target, so it cannot be split by, dropped or given a --type. "
            "Set its kind with --task."
        )
    if len(names) == 1:
        raise InputError(f"The file has only the column {shown(target)}. Check --separator.")
    unused = {name: why for name, why in file.not_features.items() if name not in (*asked, target)}
    unused |= {by: "the groups"} if by and split.kind == "group" else {}
    times = by if split.kind == "time" and by not in asked else None
    if times and is_private_number(Cells(raw[times], reading)):
        unused[times] = "ids that order the rows"  # as a feature, they would be hashed
    unused = {name: why for name, why in unused.items() if name in names}

    labels = Cells(
        raw[target].astype(object).replace(spec.labels) if spec.labels else raw[target], reading
    )
    if spec.task == "regression" or guess_kind(labels) is Number:
        reading.clear["decimal"] |= Number.clues(labels)["decimal"]
    reading.types = asked | dict.fromkeys(unused, Ignored.name)
    with reading.collecting_faults():
        schema, values = Schema.learn(raw.drop(columns=target), reading)
        y, kind = read_target(labels, spec.task and spec.task == "classification")
    reasons = {name: Ignored(reason=why) for name, why in unused.items()}
    schema = replace(schema, columns=schema.columns | reasons)
    task = "classification" if isinstance(kind, Category) else "regression"

    columns = {**values, target: y}
    if by and by not in values:
        columns[by] = _split_values(raw[by], reading, asked.get(by), by_group=split.kind == "group")
    order = dict.fromkeys([*(name for name in names if name in columns), *columns])
    labelled = y.notna().to_numpy()
    table = pd.DataFrame({name: columns[name] for name in order})[labelled].reset_index(drop=True)
    flags = ("--task", "--type") if reading.from_file else ("task=", "column_types=")
    lines = schema.describe(values)
    lines[target] = f"the target, for {task} ({flags[0]}): {kind.describe(y)}"
    notes = [f"Read {len(raw):,} rows and {len(names)} columns.", *file.notes]
    pad = min(max(map(len, names)), 30)
    for name in names:
        notes.append(
            f"  {printable(name[:60]):<{pad}}  {lines[name]}"
            + f" ({flags[1]})" * (name not in columns)
        )
    notes += [f"Left out {len(raw) - len(table):,} rows without a target."] * (not labelled.all())
    notes += [f"Warning: {text}" for text in reading.warnings()]
    if task == "classification" and (sizes := y.value_counts()).min() < _FEW_IN_A_CLASS:
        notes.append(
            f"Warning: The class {shown(sizes.idxmin())} has only {sizes.min()} of the rows, too "
            "few to learn or to score it well. Add rows, or merge rare classes."
        )
    task_is_guessed_from_frame = not (spec.task or labels.declared or reading.from_file)
    is_multiclass = task == "classification" and y.nunique() > 2
    if task_is_guessed_from_frame and is_multiclass and Number.recognises(labels):
        notes.append(
            f"Warning: The target {shown(target)} has {y.nunique()} different numbers, so the task "
            'is classification. If they are amounts or counts, pass task="regression".'
        )
    if file.weights is not None:
        notes.append("The rows have weights: `fit` trains with them, and comparisons do not.")
    texts = tuple(name for name, own in schema.columns.items() if isinstance(own, Text))
    dataset = Dataset(table, target, task, list(values), notes, texts)  # type: ignore[arg-type]
    notes += leak_warnings(dataset, split.model_copy(update={"column": by}), reading)
    _check_fingerprint(spec, dataset)
    if by and by != split.column:  # under the spelling that was asked for, too
        dataset = replace(dataset, table=table.assign(**{str(split.column): table[by]}))
    weights = None if file.weights is None else file.weights[raw.index].to_numpy()[labelled]
    classes = np.array(dataset.classes, object) if dataset.classes else None
    return OwnTable(dataset, schema, raw[labelled], weights, np.flatnonzero(labelled), classes)


def _check_fingerprint(spec: DatasetSpec, dataset: Dataset) -> None:
    """The one that reports print, or that of the bare table."""
    if spec.fingerprint and spec.fingerprint != (found := dataset.summary.fingerprint):
        if spec.fingerprint == fingerprint(dataset.table):
            return
        raise InputError(
            f"{spec.path} has the fingerprint {found}, not the pinned {spec.fingerprint}. If the "
            "file or the way it is read was meant to change, put the new one in the config."
        )
