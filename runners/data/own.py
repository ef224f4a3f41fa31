"""Read a user's table for training, and later files in just the same way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ...errors import InputError
from ...parameters import MAX_CLASSES
from ..files.columns import Column, Style, usual_decimal
from ..files.formats import TableFile
from ..files.grid import positional
from ..files.options import ColumnType, ReadOptions
from ..files.text import find_column, fold, matching
from ..spec import Spec
from .dataset import Dataset
from .leaks import leak_warnings
from .specs import Task

MAX_CELLS = 200_000_000
_MOST_NUMBERED_CLASSES = 10
_TOTALS = ("total", "totals", "grand total", "sum")


class Reading(Spec):
    """How a training file was read. It is saved with the model."""

    kinds: dict[str, ColumnType]  # of the features
    target: str
    columns: tuple[str, ...]  # all of the file's, in order
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class TrainingTable:
    dataset: Dataset
    reading: Reading
    split_column: str | None


def _whole(file: TableFile) -> pd.DataFrame:
    chunks, cells = [], 0
    for chunk in file.chunks():
        chunks.append(chunk)
        if (cells := cells + chunk.size) > MAX_CELLS:
            raise InputError(f"The table has over {MAX_CELLS:,} cells, the limit. Use a sample.")
    table = pd.concat(chunks)
    last = [fold(str(cell)) for cell in table.iloc[-1].dropna() if str(cell).strip()]
    above = table.iloc[:-1, 0].astype("str").str.casefold()
    if last and last[0].rstrip(":") in _TOTALS and not above.isin(_TOTALS).any():
        file.notes.append(f"Left out the last row, which is a {last[0]!r}.")
        return table.iloc[:-1]
    return table


def _target(column: Column, task: Task | None, style: Style) -> tuple[pd.Series, Task]:
    name, kind = column.raw.name, column.guess()
    if kind == "number" or task == "regression":
        y = column.convert("number", style)
        few = y.nunique() <= _MOST_NUMBERED_CLASSES and (y.dropna() % 1 == 0).all()
        task = task or ("classification" if few or y.nunique() == 2 else "regression")
        if task == "classification":
            y = Column(y, ReadOptions()).categories()
    else:
        y, task = column.categories(), "classification"
    distinct, rows = y.nunique(), y.count()
    if distinct < 2:
        found = "is empty" if not distinct else f"has only one class or value, {y.dropna().iloc[0]}"
        raise InputError(f"The target {name!r} {found}. There must be two or more to predict.")
    if task == "classification" and (
        distinct > MAX_CLASSES or (rows >= 20 and distinct > rows / 2)
    ):
        raise InputError(
            f"The target {name!r} has {distinct:,} classes in {rows:,} rows; the limit is "
            f"{MAX_CLASSES:,}, and half the rows. Check --target, or use --task regression."
        )
    return y, task


def _describe(column: pd.Series, kind: ColumnType) -> str:
    if kind == "category":
        examples = ", ".join(repr(str(v)[:24]) for v in column.value_counts().index[:3])
        text = f"category, {column.nunique():,} values, such as {examples}"
    elif kind == "number":
        text = f"number, {column.min():.10g} to {column.max():.10g}"
    else:
        text = f"date, {column.min()} to {column.max()}".replace(" 00:00:00", "")
    return text + f"; {column.isna().sum():,} missing" * bool(column.isna().any())


def read_for_training(
    path: str, target: str, task: Task | None, options: ReadOptions, split_column: str | None = None
) -> TrainingTable:
    file = TableFile(path, options, [target])
    raw = _whole(file)
    names = list(raw.columns)
    target = find_column(target, names, "target column")
    split_column = split_column and find_column(split_column, names, "split column")
    if split_column == target:
        raise InputError(f"The split column cannot be the target, {target!r}.")
    forced = {find_column(name, names): kind for name, kind in options.types.items()}
    if target in forced:
        raise InputError(f"{target!r} is the target: set its type with --task, not with --type.")
    columns = {name: Column(raw[name], options) for name in names}
    kinds = {name: forced.get(name) or column.guess() for name, column in columns.items()}
    numeric = [columns[name] for name in names if kinds[name] == "number"]
    usual = Style(usual_decimal(file.separator, numeric), None)
    style = Style.of(((columns[name], kinds[name]) for name in names), options, usual)
    y, task = _target(columns[target], task, style)

    table, lines, features = {}, {}, {}
    for name, column in columns.items():
        kind = kinds[name]
        if name == target:
            table[name] = y
            summary = _describe(y, "number" if task == "regression" else "category")
            lines[name] = f"the target, for {task} (--task): {summary}"
            continue
        reason = "as asked" if kind == "ignore" else None
        reason = reason if name in forced else column.reason_to_ignore(kind)
        if not reason or name == split_column:
            table[name] = column.convert(kind, style)
        if reason:
            lines[name] = f"left out: {reason} (--type)"
        else:
            features[name], lines[name] = kind, _describe(table[name], kind)
            if kind == "category" and (merged := column.texts.nunique() - table[name].nunique()):
                lines[name] += f"; {merged} other spellings merged"
    if not features:
        raise InputError(
            f"No column is left to learn from beside {target!r}. Check --separator, or keep one "
            "with --type COLUMN=category."
        )
    frame = pd.DataFrame(table)[y.notna()].reset_index(drop=True)
    pad = min(max(map(len, names)), 30)
    notes = [f"Read {len(raw):,} rows and {len(names)} columns.", *file.notes]
    notes += [f"  {name:<{pad}}  {line}" for name, line in lines.items()]
    if len(frame) < len(raw):
        notes.append(f"Left out {len(raw) - len(frame):,} rows without a target.")
    dataset = Dataset(frame, target, task, list(features), notes)
    notes += leak_warnings(dataset)
    reading = Reading(
        kinds=features,
        target=target,
        columns=tuple(names),
        decimal=style.decimal,
        date_order=style.date_order,
        missing=options.missing,
    )
    return TrainingTable(dataset, reading, split_column)


def convert_like(
    raw: pd.DataFrame,
    reading: Reading,
    known: Mapping[str, Sequence[str]],
    options: ReadOptions,
    style: Style | None = None,
) -> tuple[pd.DataFrame, Style]:
    """The features, read as in training. ``known`` gives each column's categories."""
    options = options.model_copy(update={"missing": options.missing + reading.missing})
    found = {name: matching(name, raw.columns) for name in reading.kinds}
    if missing := [repr(name) for name in found if found[name] is None]:
        raise InputError(
            f"The table lacks {', '.join(missing)}, which the model was trained with. "
            "Add the column; it may be empty."
        )
    columns = {
        name: (Column(raw[found[name]], options), kind) for name, kind in reading.kinds.items()
    }
    style = style or Style.of(columns.values(), options, Style(reading.decimal, reading.date_order))
    converted = {
        name: column.convert(kind, style, known.get(name, ()))
        for name, (column, kind) in columns.items()
    }
    return pd.DataFrame(converted), style


def read_like(
    file: TableFile, reading: Reading, known: Mapping[str, Sequence[str]]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each chunk as it stands, and its features. The first chunk settles the style."""
    style = None
    for raw in file.chunks():
        if list(raw.columns) == positional(len(reading.columns) - 1):  # no header, and no target
            raw.columns = [name for name in reading.columns if name != reading.target]
        elif list(raw.columns) == positional(len(reading.columns)):
            raw.columns = list(reading.columns)
        features, style = convert_like(raw, reading, known, file.options, style)
        yield raw, features
