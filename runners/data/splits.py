"""Divide rows into training and test, and the training rows into folds in the same way.

The seed alone decides, so models are compared in pairs.
"""

import hashlib
import math

import numpy as np
import pandas as pd

from ...errors import InputError, shown, unknown
from ...splits import Validation
from .dataset import Dataset
from .specs import SplitSpec


def split_column(dataset: Dataset, split: SplitSpec) -> pd.Series | None:
    """Each row's group or time."""
    if not split.column:
        return None
    if split.column not in dataset.table:
        raise unknown("split column", split.column, dataset.table.columns)
    column = dataset.table[split.column]
    if split.kind == "time" and (column.dtype.kind not in "fM" or column.isna().any()):
        name = shown(split.column)
        raise InputError(f"To split by time, {name} needs a date or number in every row.")
    return column


def inner_folds(dataset: Dataset, split: SplitSpec, seed: int) -> Validation:
    """Held-out rows must be as new to a model as test rows are: other groups, or later times."""
    column = split_column(dataset, split)
    if split.kind == "time":
        return Validation.forward(column)
    return Validation.stratified(seed) if column is None else Validation.by_group(column, seed)


def split_of(dataset: Dataset, split: SplitSpec, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A trial's sorted training rows and test rows."""
    column = split_column(dataset, split)
    if split.kind == "given":
        if seed >= len(dataset.given):
            count = len(dataset.given)
            problem = f"This task has {count} splits, for the seeds from 0 to {count - 1}."
            raise InputError(problem if count else "Only an OpenML task has given splits.")
        return dataset.given[seed]
    if not split.folds:
        return split_rows(split.kind, split.test_size, seed, dataset.y, column)
    repeat, fold = divmod(seed, split.folds)
    if split.kind == "time":  # a first stretch only trains; each later one is tested on the past
        stretches = _stretches(column, split.folds + 1)
        return np.flatnonzero(stretches <= fold), np.flatnonzero(stretches == fold + 1)
    tested = _folds(split.kind, split.folds, repeat, dataset.y, column) == fold
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def digest(train: np.ndarray, test: np.ndarray) -> str:
    rows = np.concatenate([train, [-1], test]).astype("<i8")
    return hashlib.sha256(rows.tobytes()).hexdigest()[:12]


def _stretches(times: pd.Series, count: int) -> np.ndarray:
    """Each row's place among about equal stretches of time. Rows of one moment stay together."""
    moments, _ = pd.factorize(times, sort=True)
    sizes = np.bincount(moments)
    return ((sizes.cumsum() - sizes / 2) * count // len(moments)).astype(int)[moments]


def _folds(
    kind: str, count: int, repeat: int, y: np.ndarray, column: pd.Series | None
) -> np.ndarray:
    """Each row's fold."""
    generator = np.random.RandomState(repeat)
    if kind == "group":  # each group joins the fold that is smallest so far
        groups, _ = pd.factorize(column, use_na_sentinel=False)
        sizes, filled = np.bincount(groups), np.zeros(count)
        places = np.empty(len(sizes), int)
        for group in generator.permutation(len(sizes)):
            places[group] = filled.argmin()
            filled[places[group]] += sizes[group]
        return places[groups]
    order = generator.permutation(len(y))
    if kind == "stratified":  # rows that neighbour in the target are dealt to different folds
        order = order[np.argsort(y[order], kind="stable")]
    deals = generator.rand(math.ceil(len(y) / count), count).argsort(1).ravel()
    return deals[np.argsort(order)]


def split_rows(
    kind: str, test_size: float, seed: int, y: np.ndarray, column: pd.Series | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Sorted training rows and test rows. ``column`` holds the groups or the times."""
    rows = len(y)
    wanted = math.ceil(round(rows * test_size, 6))
    generator = np.random.RandomState(seed)  # its stream is the same in every NumPy version
    order = generator.permutation(rows)
    if kind == "random":
        test = order[:wanted]
    elif kind == "stratified":
        # Even steps through the rows sorted by target: that serves numbers as well as classes.
        by_target = order[np.argsort(y[order], kind="stable")]
        test = by_target[((np.arange(wanted) + generator.rand()) * rows / wanted).astype(int)]
    elif kind == "group":
        groups, _ = pd.factorize(column, use_na_sentinel=False)
        shuffled = generator.permutation(groups.max() + 1)
        sizes = np.bincount(groups)[shuffled].cumsum()[:-1]  # one group always trains
        taken = np.abs(sizes - wanted).argmin() + 1 if len(sizes) else 0
        test = np.flatnonzero(np.isin(groups, shuffled[:taken]))
    else:  # time: the latest rows; rows of one moment stay on one side
        moments, _ = pd.factorize(column, sort=True)
        test = np.flatnonzero(moments >= max(np.sort(moments)[-wanted], 1))
    return np.setdiff1d(np.arange(rows), test), np.sort(test)
