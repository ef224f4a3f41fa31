"""Make a weight of n mean what n copies of the row would."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..rows import Rows

# With fewer distinct rows than this, a validation fold says nothing, and the table is "tiny".
FEWEST_TO_VALIDATE = 32
_MOST_ROWS_OF_TINY_TABLE = 8 * FEWEST_TO_VALIDATE
# Counts are expanded to this many rows, or to so many times the table if that is more.
_MOST_COPIES = 50_000
_MOST_COPIES_PER_ROW = 4
_MOST_REPEATS = 1_000  # of a merged row, in the encoding's counts
# A column is a continuous measurement if it has more distinct values than either of these.
_MOST_LEVELS = 255
_MOST_LEVELS_PER_ROW = 0.9


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample(Rows):
    """The rows that a fit uses, once weights have dropped, repeated or merged the caller's.

    Attributes
    ----------
    origins : ndarray
        Each row's position in the caller's table.
    is_tiny : bool
        Whether there are too few distinct rows to hold any out. Equal rows are then merged.
    """

    weights: np.ndarray
    origins: np.ndarray
    is_tiny: bool = False

    def merged(self, positions: np.ndarray, weights: np.ndarray, *, is_tiny: bool) -> "Sample":
        """Only the rows at these positions, with the weights of all that they stand for."""
        return Sample(
            features=self.features.iloc[positions],
            target=self.target[positions],
            weights=weights,
            origins=self.origins[positions],
            is_tiny=is_tiny,
        )


def are_counts(frame: pd.DataFrame, y: np.ndarray, weights: np.ndarray) -> bool:
    """Whether the weights look like the counts of an aggregated table.

    Copies of a row fall on both sides of a fold. That is right for counts, and a leak for weights
    that stress a class or a row. So weights that follow from the class are not counts, and neither
    are those beside a continuous measurement, which no two cases would share.
    """
    are_whole = (weights % 1 == 0).all()
    if weights.max() <= 1 or not are_whole:
        return False
    weights_per_target = pd.Series(weights).groupby(y).nunique()
    targets_repeat = len(weights_per_target) < len(y) / 2
    if targets_repeat and weights_per_target.max() == 1:
        return False
    levels = frame.select_dtypes(["number", "datetime", "datetimetz"]).nunique()
    most_levels = min(_MOST_LEVELS, max(FEWEST_TO_VALIDATE, _MOST_LEVELS_PER_ROW * len(y)))
    return bool((levels <= most_levels).all())


def expanded(weights: np.ndarray, *, counts: bool) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the rows to train on, and their weights.

    Rows of weight 0 are left out. If the weights are counts, each row is repeated so many times;
    very large counts become fewer and heavier copies.
    """
    if counts:
        most_copies = max(_MOST_COPIES, _MOST_COPIES_PER_ROW * len(weights))
        scale = min(1.0, most_copies / weights.sum())
        copies = np.ceil(weights * scale).astype(int)
    else:
        copies = np.where(weights > 0, 1, 0)
    positions = np.repeat(np.arange(len(weights)), copies)
    return positions, weights[positions] / copies[positions]


def without_copies(sample: Sample, counts: np.ndarray) -> Sample:
    """Each of the caller's rows once, with its count as its weight."""
    origins, first_copies = np.unique(sample.origins, return_index=True)
    return sample.merged(first_copies, counts[origins], is_tiny=False)


def merged_if_tiny(sample: Sample) -> Sample:
    """If the sample is too small to validate on, its distinct rows with their summed weights."""
    if len(sample) > _MOST_ROWS_OF_TINY_TABLE:
        return sample
    feature_hashes = pd.util.hash_pandas_object(sample.features, index=False).to_numpy()
    target_hashes = pd.util.hash_array(sample.target.astype(str).astype(object))
    hashes = np.column_stack([feature_hashes, target_hashes])
    _, first_rows, merged_into = np.unique(hashes, axis=0, return_index=True, return_inverse=True)
    if len(first_rows) >= FEWEST_TO_VALIDATE:
        return sample
    summed_weights = np.bincount(merged_into.ravel(), sample.weights)
    return sample.merged(first_rows, summed_weights, is_tiny=True)


def unmerged(weights: np.ndarray) -> np.ndarray:
    """Each merged row's position, once for each row that it stands for."""
    repeats = weights.round().clip(1, _MOST_REPEATS).astype(int)
    return np.repeat(np.arange(len(weights)), repeats)
