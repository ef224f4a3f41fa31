"""Find columns that give the target away."""

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..data.dataset import Dataset

_SAMPLE, _NEARLY_PERFECT = 2_000, 0.98


def leaking(dataset: Dataset) -> list[str]:
    """Columns from which a tree alone predicts other rows almost perfectly. Only a warning."""
    rows = np.random.RandomState(0).permutation(len(dataset.y))[:_SAMPLE]
    y, half, found = dataset.y[rows], len(rows) * 2 // 3, []
    if len(rows) < 20 or len(np.unique(y[half:])) < 2:
        return []
    for name in dataset.features:
        column = dataset.table[name].iloc[rows]
        order = column.rank() if column.dtype.kind in "fM" else pd.factorize(column)[0]
        x = np.nan_to_num(np.asarray(order, float), nan=-1)[:, None]
        tree = DecisionTreeClassifier() if dataset.classes else DecisionTreeRegressor()
        guess, truth = tree.fit(x[:half], y[:half]).predict(x[half:]), y[half:]
        if dataset.classes:
            quality = pd.Series(guess == truth).groupby(truth).mean().mean()
        else:
            quality = r2_score(truth, guess)
        if quality >= _NEARLY_PERFECT:
            found.append(name)
    return found
