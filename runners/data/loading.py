"""Load a dataset: a user's file, or the first source that gives the pinned table."""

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
from . import openml, sources
from .dataset import Dataset, fingerprint
from .own import read_own
from .specs import DatasetSpec, Source, SplitSpec
from .splits import split_column, split_of

_LOCAL = ("folder", "cache", "sklearn")


class UnavailableError(InputError):
    """No source gave the dataset. Other datasets can still run."""


def load(spec: DatasetSpec, split: SplitSpec) -> Dataset:
    if (spec.path or "").startswith(openml.TASK):
        dataset = _task(spec, split)
    else:
        dataset = read_own(spec, split).dataset if spec.path else _pinned(spec, split)
    return splittable(dataset, split)


def splittable(dataset: Dataset, split: SplitSpec) -> Dataset:
    if split.kind == "group" and split.folds:
        groups = len(set(pd.factorize(split_column(dataset, split))[0]))
        if groups < split.folds:
            raise InputError(
                f"{split.column!r} has {groups} groups, too few for {split.folds} folds. Use fewer "
                "folds or another column."
            )
    for seed in range(split.folds or 1):
        train, test = split_of(dataset, split, seed)
        if len(train) < 2 or not len(test) or not dataset.features:
            fix = "fewer folds" if split.folds else "another test size"
            raise InputError(
                f"This split leaves {len(train)} training rows, {len(test)} test rows and "
                f"{len(dataset.features)} features. Use more rows, {fix} or another column."
            )
    return dataset


def _task(spec: DatasetSpec, split: SplitSpec) -> Dataset:
    """An OpenML task's table, with the task's target and its splits."""
    try:
        task = openml.task(str(spec.path))
    except OSError as error:
        raise UnavailableError(f"OpenML did not give {spec.path}: {error}") from None
    drop = (*spec.drop, *task.ignored)
    changes = {"path": str(task.file), "target": task.target, "task": task.kind, "drop": drop}
    task_spec = spec.model_copy(update=changes)
    # The task's splits count every row.
    table = read_own(task_spec, split, finds_asides=False)
    given = []
    for train_rows, test_rows in task.splits:
        train = np.flatnonzero(np.isin(table.rows, train_rows))
        test = np.flatnonzero(np.isin(table.rows, test_rows))
        given.append((train, test))
    return replace(table.dataset, given=tuple(given))


def _pinned(spec: DatasetSpec, split: SplitSpec) -> Dataset:
    frame = _pinned_table(spec)
    for name in (spec.target, *spec.drop, *spec.read.types):
        if name not in frame:
            raise unknown(f"column of {spec.name}", name, frame.columns)
    frame = _chosen_rows(spec, frame).reset_index(drop=True)
    if types := spec.read.types:  # these pass the gate; the others are as their dtypes say
        typed = Schema.learn(frame[list(types)], Reading(dict(types)))[1]
        frame = frame.drop(columns=[name for name in types if name not in typed]).assign(**typed)
    groups = split.column if split.kind == "group" else None  # no feature: test groups are new
    features = [name for name in frame if name not in (spec.target, groups, *spec.drop)]
    texts = tuple(name for name in features if types.get(name) == "text")
    return Dataset(frame, spec.target, spec.task or "classification", features, texts=texts)


def _chosen_rows(spec: DatasetSpec, frame: pd.DataFrame) -> pd.DataFrame:
    if spec.rows:
        frame = frame.iloc[np.loadtxt(environment.CONF / "dataset" / spec.rows, dtype=int)]
    frame = (frame.drop_duplicates() if spec.drop_repeats else frame).dropna(subset=spec.target)
    if spec.least_class_rows:
        sizes = frame.groupby(spec.target, observed=True).transform("size")
        frame = frame[sizes >= spec.least_class_rows]
    return frame


def canonical(spec: DatasetSpec, table: pd.DataFrame) -> pd.DataFrame:
    """The one form that every source must arrive at: float64 numbers, and text categories."""
    table = table.set_axis(list(spec.columns) or [str(name) for name in table], axis=1)
    columns = {}
    for name, column in table.reset_index(drop=True).items():
        is_label = name == spec.target and spec.task == "classification"
        if column.dtype.kind in "iuf" and not is_label:
            columns[name] = column.astype("float64")
        else:
            text = column
            if column.dtype != "str":  # a call for each cell is slow
                text = column.astype(object).map(str).where(column.notna())
            columns[name] = (text.replace(spec.labels) if is_label else text).astype("category")
    table = pd.DataFrame(columns)
    # OpenML and UCI order some tables differently.
    return table.sort_values(list(table), ignore_index=True) if spec.sort_rows else table


def _pinned_table(spec: DatasetSpec) -> pd.DataFrame:
    allowed = os.environ.get("TABTRANSELU_SOURCES")
    for source in spec.sources:
        if allowed and source.kind not in (*allowed.split(","), "sklearn"):
            continue
        try:
            table = canonical(spec, sources.fetch(spec, source))
            if (found := fingerprint(table)) != spec.fingerprint:
                raise ValueError(f"its fingerprint is {found}, not the pinned {spec.fingerprint}")
        except Exception as error:  # parsers and clients raise many kinds; all mean "try the next"
            _skip(spec, source, error)
            continue
        if source.kind not in _LOCAL:
            try:
                with atomic.replacing(sources.cache_file(spec)) as temporary:
                    table.to_parquet(temporary)
            except OSError as error:
                print(f"{spec.name}: not cached: {error}", file=sys.stderr)
        return table
    files = " and ".join(file.name for file in spec.files)
    origin = next(
        (f" (from {' '.join(source.urls)})" for source in spec.sources if source.urls), ""
    )
    raise UnavailableError(
        f"No source gave {spec.name}. Put {files}{origin} in {environment.data_folder()}/, "
        "or set TABTRANSELU_DATA to the folder that holds the data."
    )


def _skip(spec: DatasetSpec, source: Source, error: Exception) -> None:
    if source.kind in _LOCAL and isinstance(error, FileNotFoundError):
        return
    reason = " ".join(str(error).split())[:300]
    if source.kind == "cache":
        cached = sources.cache_file(spec)
        if cached.exists() and os.access(cached.parent, os.W_OK):
            cached.replace(cached.with_suffix(".damaged"))
        reason = f"damaged, and set aside ({reason})"
    print(f"{spec.name}: skipped source {source.kind}: {reason}", file=sys.stderr)
