"""Apply a config's ``split`` to a dataset. The splitting itself is in the library's splits.py."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ... import splits
from ...copies import find_copies
from ...errors import InputError, shown, unknown
from ...rows import Rows
from ...splits import Fold
from .dataset import Dataset
from .specs import SplitSpec


def rows_of(dataset: Dataset, split: SplitSpec) -> Rows:
    """The dataset's rows, with the groups or the times that the split names."""
    groups = None
    times = None
    if split.kind == "group":
        groups = groups_of(_split_columns(dataset, split))
    elif split.kind == "time":
        column = _split_columns(dataset, split).iloc[:, 0]
        if column.dtype.kind not in "fM" or column.isna().any():
            name = shown(split.column)
            raise InputError(f"To split by time, {name} needs a date or number in every row.")
        times, _ = pd.factorize(column, sort=True)
    return Rows(
        features=dataset.X,
        target=dataset.y,
        weights=dataset.weights,
        groups=groups,
        times=times,
        copies=dataset.copies,
    )


def with_copies_found(dataset: Dataset, split: SplitSpec) -> Dataset:
    """A user's table, marked so that a split which draws single rows keeps copies together."""
    if not split.draws_single_rows:
        return dataset
    return replace(dataset, copies=find_copies(dataset.X, dataset.y))


def _split_columns(dataset: Dataset, split: SplitSpec) -> pd.DataFrame:
    for name in split.columns:
        if name not in dataset.table:
            raise unknown("split column", name, dataset.table.columns)
    return dataset.table[list(split.columns)]


def groups_of(columns: pd.DataFrame) -> np.ndarray:
    """Number the rows' combinations of values, in order of appearance. A gap counts as a value."""
    groups = np.zeros(len(columns), dtype=np.int64)
    for _, column in columns.items():
        codes, values = pd.factorize(column, use_na_sentinel=False)
        groups, _ = pd.factorize(groups * len(values) + codes)
    return groups


def split_of(dataset: Dataset, split: SplitSpec, seed: int) -> Fold:
    """A trial's training rows and test rows, as sorted positions."""
    if split.kind == "given":
        return _given_split(dataset, seed)
    rows = rows_of(dataset, split)
    stratify = split.kind == "stratified"
    if split.folds:
        return splits.cross_validation_fold(
            rows, fold_count=split.folds, seed=seed, stratify=stratify
        )
    return splits.hold_out(rows, test_size=split.test_size, seed=seed, stratify=stratify)


def _given_split(dataset: Dataset, seed: int) -> Fold:
    count = len(dataset.given)
    if count == 0:
        raise InputError(
            "Only an OpenML task comes with its own splits. Choose another kind of split."
        )
    if seed >= count:
        raise InputError(f"This task has {count} splits. Use seeds from 0 to {count - 1}.")
    return Fold(*dataset.given[seed])


def check_splittable(dataset: Dataset, split: SplitSpec) -> None:
    """Raise ``InputError`` unless every fold has rows on both of its sides."""
    groups = rows_of(dataset, split).groups
    if groups is not None and split.folds:
        group_count = len(np.unique(groups))
        if group_count < split.folds:
            raise InputError(
                f"{split.column!r} has {group_count} groups, too few for {split.folds} folds. "
                "Use fewer folds or another column."
            )
    for seed in range(split.folds or 1):
        train, test = split_of(dataset, split, seed)
        if len(train) < 2 or len(test) == 0 or not dataset.features:
            fix = "fewer folds" if split.folds else "another test size"
            raise InputError(
                f"This split leaves {len(train)} training rows, {len(test)} test rows and "
                f"{len(dataset.features)} features. Use more rows, {fix} or another column."
            )
