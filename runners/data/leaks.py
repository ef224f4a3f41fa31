"""Warn of what flatters a score: columns that give the target away, and repeated rows."""

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ...errors import shown
from ...table.reading import Reading
from .dataset import Dataset
from .specs import SplitSpec
from .splits import split_column, split_rows

_SAMPLE, _NEARLY_PERFECT, _MANY_REPEATS = 2_000, 0.98, 0.1


def leak_warnings(dataset: Dataset, split: SplitSpec, reading: Reading) -> list[str]:
    warnings = [
        f"Warning: {shown(name)} alone gives the target away. If it is not known at prediction "
        f"time, use {reading.to_type(name, 'ignore')}"
        for name in _leaking(dataset, split)
    ]
    rows = dataset.table[[*dataset.features, dataset.target]]
    repeats = pd.util.hash_pandas_object(rows, index=False).duplicated().mean()
    if repeats >= _MANY_REPEATS:
        warnings.append(
            f"Warning: {repeats:.0%} of the rows repeat an earlier one, in the columns that are "
            "used. Unless they are separate cases, remove them: a model scores for remembering."
        )
    return warnings


def _leaking(dataset: Dataset, split: SplitSpec) -> list[str]:
    """Columns from which a tree alone predicts almost perfectly, across a split of this kind."""
    rows = np.random.RandomState(0).permutation(len(dataset.y))[:_SAMPLE]
    y, by, found = dataset.y[rows], split_column(dataset, split), []
    kind = "random" if split.kind == "given" else split.kind
    train, test = split_rows(kind, 1 / 3, 0, y, None if by is None else by.iloc[rows])
    if len(rows) < 20 or len(np.unique(y[test])) < 2:
        return []
    for name in (name for name in dataset.features if name != split.column):
        column = dataset.table[name].iloc[rows]
        order = column.rank() if column.dtype.kind in "fM" else pd.factorize(column)[0]
        x = np.nan_to_num(np.asarray(order, float), nan=-1)[:, None]
        tree = DecisionTreeClassifier() if dataset.classes else DecisionTreeRegressor()
        guess, truth = tree.fit(x[train], y[train]).predict(x[test]), y[test]
        if dataset.classes:
            quality = pd.Series(guess == truth).groupby(truth).mean().mean()
        else:
            quality = r2_score(truth, guess)
        if quality >= _NEARLY_PERFECT:
            found.append(name)
    return found
