"""Divide rows into training and test. The seed alone decides, so models are compared in pairs."""

import math

import numpy as np
import pandas as pd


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
