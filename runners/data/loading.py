"""Load the dataset that a config names: a user's file, a task, or a pinned table."""

import os
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from ... import atomic
from ...errors import InputError, unknown
from ...table.reading import Reading
from ...table.schema import Schema
from .. import environment
from . import openml, sources, tabarena_tables
from .dataset import Dataset, fingerprint
from .labelled import read_own
from .specs import DatasetSpec, Source, SplitSpec
from .splits import check_splittable
from .tabarena import Table

_LOCAL_SOURCES = ("folder", "cache", "sklearn")
# The keys with which a config changes how a task's table is read.
_READING_KEYS = {"read", "drop", "labels", "weight_column", "fingerprint"}


class UnavailableError(InputError):
    """No source gave the dataset. Other datasets can still run."""


class OfflineError(UnavailableError):
    """None of TabArena's tables can be downloaded, so the others need not be tried."""


def needs_tabarena_download(spec: DatasetSpec) -> bool:
    name = spec.path or ""
    if not name.startswith(tabarena_tables.PREFIX):
        return False
    return not tabarena_tables.is_on_this_machine(tabarena_tables.table_named(name))


def load(spec: DatasetSpec, split: SplitSpec) -> Dataset:
    if spec.path is None:
        dataset = _pinned_dataset(spec, split)
    elif spec.path.startswith(tabarena_tables.PREFIX):
        dataset = _tabarena_dataset(spec, split)
    elif spec.path.startswith(openml.TASK):
        dataset = _task_dataset(spec, split)
    else:
        dataset = read_own(spec, split).dataset
    check_splittable(dataset, split)
    return dataset


def _tabarena_dataset(spec: DatasetSpec, split: SplitSpec) -> Dataset:
    """One of TabArena's tables, from the data folder or else from OpenML."""
    table = tabarena_tables.table_named(str(spec.path))
    if _is_read_otherwise(spec, split):
        raise InputError(
            f"{spec.path} is read as TabArena gives it. To change its columns or their roles, "
            f"use {tabarena_tables.task_name(table)}, or a dataset with the `path` of your copy."
        )
    path = tabarena_tables.local_file(table)
    copy = str(path)
    try:
        if path.exists():
            return tabarena_tables.from_local_file(table)
        copy = "OpenML's copy"
        return tabarena_tables.from_task(table, _tabarena_task(table))
    except tabarena_tables.MismatchError as error:
        raise UnavailableError(_mismatch_message(copy, table, error)) from None


def _tabarena_task(table: Table) -> openml.Task:
    name = tabarena_tables.task_name(table)
    if not (_is_allowed("openml") or openml.is_cached(name)):
        raise _offline_error(table, "TABTRANSELU_SOURCES rules out OpenML")
    try:
        return openml.task(name)
    except ConnectionError as error:
        raise _offline_error(table, f"OpenML cannot be reached: {error}") from None
    except OSError as error:
        raise UnavailableError(
            f"{table.name} could not be downloaded from OpenML: {error}"
        ) from None


def _offline_error(table: Table, reason: str) -> OfflineError:
    folder = tabarena_tables.local_file(table).parent
    return OfflineError(
        f"TabArena's {table.name} is not in {folder}/, and {reason}. Let this machine download it, "
        f"or set TABTRANSELU_DATA to a folder that holds tabarena/{table.name}.parquet."
    )


def _is_read_otherwise(spec: DatasetSpec, split: SplitSpec) -> bool:
    return bool(spec.model_dump(include=_READING_KEYS, exclude_defaults=True) or split.column)


def _mismatch_message(copy: str, table: Table, error: Exception) -> str:
    return (
        f"{copy} is not TabArena's {table.name}: {error}. "
        "So it is not rated beside the published results."
    )


def _task_dataset(spec: DatasetSpec, split: SplitSpec) -> Dataset:
    """An OpenML task's table, with the task's target and its splits."""
    name = str(spec.path)
    try:
        task = openml.task(name)
    except OSError as error:
        raise UnavailableError(f"{name} could not be downloaded from OpenML: {error}") from None
    table = tabarena_tables.table_for(name)
    if table and not _is_read_otherwise(spec, split):
        try:
            dataset = tabarena_tables.from_task(table, task)
        except tabarena_tables.MismatchError as error:
            print(_mismatch_message(name, table, error), file=sys.stderr)
        else:  # a large table's task has more repeats than TabArena uses
            further = [(train, np.sort(test)) for train, test in task.splits[table.split_count :]]
            return replace(dataset, given=(*dataset.given, *further))
    return _read_as_own_file(task, spec, split)


def _read_as_own_file(task: openml.Task, spec: DatasetSpec, split: SplitSpec) -> Dataset:
    changes = {
        "path": str(task.file),
        "target": task.target,
        "task": task.kind,
        "drop": (*spec.drop, *task.ignored),
    }
    # The task's splits count every row, so none may be taken for a total or a footer.
    table = read_own(spec.model_copy(update=changes), split, finds_asides=False)
    given = []
    for train_rows, test_rows in task.splits:
        train = np.flatnonzero(np.isin(table.positions, train_rows))
        test = np.flatnonzero(np.isin(table.positions, test_rows))
        given.append((train, test))
    return replace(table.dataset, given=tuple(given))


def _pinned_dataset(spec: DatasetSpec, split: SplitSpec) -> Dataset:
    table = _pinned_table(spec)
    for name in (spec.target, *spec.drop, *spec.read.types):
        if name not in table:
            raise unknown(f"column of {spec.name}", name, table.columns)
    table = _chosen_rows(spec, table).reset_index(drop=True)

    types = spec.read.types
    if types:  # these are read as a user's columns are; the others are what their dtypes say
        _, values = Schema.learn(table[list(types)], Reading(dict(types)))
        ignored = [name for name in types if name not in values]
        table = table.drop(columns=ignored).assign(**values)

    not_features = [spec.target, *spec.drop]
    if split.kind == "group" and len(split.columns) == 1:  # the test rows' values are all new
        not_features.append(str(split.column))
    features = [name for name in table if name not in not_features]
    return Dataset(
        table=table,
        target=spec.target,
        task=spec.task or "classification",
        features=features,
        texts=tuple(name for name in features if types.get(name) == "text"),
    )


def _chosen_rows(spec: DatasetSpec, table: pd.DataFrame) -> pd.DataFrame:
    if spec.rows:
        table = table.iloc[np.loadtxt(environment.CONF / "dataset" / spec.rows, dtype=int)]
    if spec.drop_repeats:
        table = table.drop_duplicates()
    table = table.dropna(subset=spec.target)
    if spec.least_class_rows:
        class_sizes = table.groupby(spec.target, observed=True).transform("size")
        table = table[class_sizes >= spec.least_class_rows]
    return table


def canonical(spec: DatasetSpec, table: pd.DataFrame) -> pd.DataFrame:
    """The one form that every source must arrive at: float64 numbers, and text categories."""
    names = list(spec.columns) or [str(name) for name in table]
    table = table.set_axis(names, axis=1).reset_index(drop=True)
    columns = {}
    for name, column in table.items():
        if name == spec.target and spec.task == "classification":
            columns[name] = _as_text(column).replace(spec.labels).astype("category")
        elif column.dtype.kind in "iuf":
            columns[name] = column.astype("float64")
        else:
            columns[name] = _as_text(column).astype("category")
    table = pd.DataFrame(columns)
    if spec.sort_rows:  # OpenML and UCI order some tables differently
        return table.sort_values(list(table), ignore_index=True)
    return table


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype == "str":  # a call for each cell is slow
        return column
    return column.astype(object).map(str).where(column.notna())


def _pinned_table(spec: DatasetSpec) -> pd.DataFrame:
    """The table from the first source that gives the pinned fingerprint."""
    for source in spec.sources:
        if not _is_allowed(source.kind):
            continue
        try:
            table = _fetch_checked(spec, source)
        except Exception as error:  # parsers and clients raise many kinds; all mean "try the next"
            _skip(spec, source, error)
            continue
        if source.kind not in _LOCAL_SOURCES:
            _cache(spec, table)
        return table

    files = " and ".join(file.name for file in spec.files)
    addresses = [source.urls for source in spec.sources if source.urls]
    if addresses:
        files += f" (from {' '.join(addresses[0])})"
    raise UnavailableError(
        f"No source gave {spec.name}. Put {files} in {environment.data_folder()}/, "
        "or set TABTRANSELU_DATA to the folder that holds the data."
    )


def _is_allowed(source_kind: str) -> bool:
    allowed_kinds = os.environ.get("TABTRANSELU_SOURCES")
    return not allowed_kinds or source_kind in (*allowed_kinds.split(","), "sklearn")


def _fetch_checked(spec: DatasetSpec, source: Source) -> pd.DataFrame:
    table = canonical(spec, sources.fetch(spec, source))
    actual = fingerprint(table)
    if actual != spec.fingerprint:
        raise ValueError(f"its fingerprint is {actual}, not the pinned {spec.fingerprint}")
    return table


def _cache(spec: DatasetSpec, table: pd.DataFrame) -> None:
    try:
        with atomic.replacing(sources.cache_file(spec)) as temporary:
            table.to_parquet(temporary)
    except OSError as error:
        print(f"{spec.name}: not cached: {error}", file=sys.stderr)


def _skip(spec: DatasetSpec, source: Source, error: Exception) -> None:
    if source.kind in _LOCAL_SOURCES and isinstance(error, FileNotFoundError):
        return
    reason = " ".join(str(error).split())[:300]
    if source.kind == "cache":
        cached = sources.cache_file(spec)
        if cached.exists() and os.access(cached.parent, os.W_OK):
            cached.replace(cached.with_suffix(".damaged"))
        reason = f"damaged, and set aside ({reason})"
    print(f"{spec.name}: skipped source {source.kind}: {reason}", file=sys.stderr)
