"""Divide rows into training and test, and the training rows into folds in the same way.

The seed alone decides, so models are compared in pairs.
"""

import math

import numpy as np
import pandas as pd

from ...errors import InputError, shown, unknown
from ...training.validation import Validation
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
