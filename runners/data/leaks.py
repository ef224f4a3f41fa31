"""Warn of what flatters a score: columns that give the target away."""

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ...errors import shown
from ...splits import Fold, hold_out
from ...table.reading import Reading
from .dataset import Dataset
from .specs import SplitSpec
from .splits import rows_of

_SAMPLE_SIZE = 2_000
_FEWEST_ROWS = 20
_NEARLY_PERFECT = 0.98


def leak_warnings(dataset: Dataset, split: SplitSpec, reading: Reading) -> list[str]:
    return [
        f"Warning: {shown(name)} alone gives the target away. If it is not known at prediction "
        f"time, use {reading.to_type(name, 'ignore')}"
        for name in _leaking_columns(dataset, split)
    ]


def _leaking_columns(dataset: Dataset, split: SplitSpec) -> list[str]:
    """Columns from which a tree alone predicts almost perfectly, across a split of this kind."""
    positions = np.random.RandomState(0).permutation(len(dataset.y))[:_SAMPLE_SIZE]
    sample = rows_of(dataset, split).take(positions)
    fold = hold_out(sample, test_size=1 / 3, seed=0, stratify=split.kind == "stratified")
    if len(sample) < _FEWEST_ROWS or len(np.unique(sample.target[fold.held_out])) < 2:
        return []
    leaking = []
    for name, column in sample.features.items():
        if name in split.columns:
            continue
        if _tree_score(column, sample.target, fold) >= _NEARLY_PERFECT:
            leaking.append(name)
    return leaking


def _tree_score(column: pd.Series, target: np.ndarray, fold: Fold) -> float:
    """How well a tree predicts the held-out rows from one column: balanced accuracy, or R²."""
    if column.dtype.kind in "fM":
        codes = column.rank().fillna(-1).to_numpy(float)
    else:
        codes, _ = pd.factorize(column)
    inputs = codes[:, None]
    is_regression = target.dtype.kind == "f"
    tree = DecisionTreeRegressor() if is_regression else DecisionTreeClassifier()
    tree.fit(inputs[fold.train], target[fold.train])
    predicted = tree.predict(inputs[fold.held_out])
    truth = target[fold.held_out]
    if is_regression:
        return r2_score(truth, predicted)
    recalls = pd.Series(predicted == truth).groupby(truth).mean()
    return recalls.mean()
