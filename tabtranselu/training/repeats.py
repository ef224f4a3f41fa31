"""Make a weight of n mean what n copies of the row would."""

import numpy as np
import pandas as pd

# With fewer distinct rows than this, a validation part says nothing.
FEWEST_TO_VALIDATE = 32
_ROOM = 50_000  # rows that counts may always be expanded to
_MOST_REPEATS = 1_000  # of a merged row, in the encoding's counts


def are_counts(frame: pd.DataFrame, y: np.ndarray, weights: np.ndarray) -> bool:
    """Whether the table looks aggregated.

    Copies of a row fall on both sides of a fold. That is right for counts, and a leak for weights
    that stress a class or a row. So weights that follow from the class are not counts, and neither
    are those beside a continuous measurement, which no two cases would share.
    """
    if weights.max() <= 1 or (weights % 1).any():
        return False
    by_target = pd.Series(weights).groupby(y).nunique()
    if by_target.max() == 1 and len(by_target) < len(y) / 2:
        return False
    distinct = frame.select_dtypes(["number", "datetime", "datetimetz"]).nunique()
    return not (distinct > min(255, max(FEWEST_TO_VALIDATE, 0.9 * len(y)))).any()


def expanded(weights: np.ndarray, counts: bool) -> tuple[np.ndarray, np.ndarray]:
    """Row positions, and their weights. Rows of weight 0 go, and counted ones are repeated."""
    copies = (weights > 0).astype(int)
    if counts:  # very large counts become fewer, heavier copies
        scale = min(1.0, max(_ROOM, 4 * len(weights)) / weights.sum())
        copies = np.ceil(weights * scale).astype(int)
    rows = np.repeat(np.arange(len(weights)), copies)
    return rows, weights[rows] / copies[rows]


def merged_if_tiny(
    table: pd.DataFrame, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """For a table too small to validate on: its distinct rows, and their summed weights."""
    if len(table) > 8 * FEWEST_TO_VALIDATE:
        return None
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    keys = np.column_stack([rows, pd.util.hash_array(y.astype(str).astype(object))])
    _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    if len(first) >= FEWEST_TO_VALIDATE:
        return None
    return first, np.bincount(group.ravel(), weights)


def unmerged(weights: np.ndarray) -> np.ndarray:
    """Each merged row's position, once for each row that it stands for."""
    return np.repeat(np.arange(len(weights)), weights.round().clip(1, _MOST_REPEATS).astype(int))
