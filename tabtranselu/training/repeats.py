"""The rows that a fit uses: without those of weight 0, and repeated or merged where folds need it.

Nothing here depends on the unit of the weights.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..copies import is_aggregated
from ..rows import Rows

# With fewer distinct rows than this, a validation fold says nothing, and the table is "tiny".
FEWEST_TO_VALIDATE = 32
_MOST_ROWS_OF_TINY_TABLE = 8 * FEWEST_TO_VALIDATE
# An aggregated table is divided into this many rows, or so many times its own if that is more.
_MOST_PARTS = 50_000
_MOST_PARTS_PER_ROW = 4
_MOST_PARTS_OF_LIGHTEST_ROW = 8


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample(Rows):
    """The rows that a fit uses, once the caller's have been dropped, divided or merged.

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

    def reweighted(
        self, positions: np.ndarray, weights: np.ndarray, *, is_tiny: bool = False
    ) -> "Sample":
        """The rows at these positions, with these weights."""
        return Sample(
            features=self.features.iloc[positions],
            target=self.target[positions],
            weights=weights,
            origins=self.origins[positions],
            is_tiny=is_tiny,
        )


def divided_if_aggregated(sample: Sample) -> Sample:
    """If each row stands for many cases, divide it into equal parts, which take folds one by one.

    Whole rows would mislead early stopping. A member would hold out all of a segment's buyers, and
    train on all of its other customers, so the more it learned, the worse it would seem.
    """
    weights = sample.weights
    if np.ptp(weights) == 0 or not is_aggregated(sample.features, sample.target, weights):
        return sample
    most_parts = max(_MOST_PARTS, _MOST_PARTS_PER_ROW * len(sample))
    smallest_step = np.diff(np.unique(weights), prepend=0).min()  # one case, if they are counts
    part_weight = max(
        smallest_step, weights.min() / _MOST_PARTS_OF_LIGHTEST_ROW, weights.sum() / most_parts
    )
    part_counts = np.maximum((weights / part_weight).round(), 1).astype(int)
    positions = np.repeat(np.arange(len(sample)), part_counts)
    return sample.reweighted(positions, (weights / part_counts)[positions])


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
    return sample.reweighted(first_rows, summed_weights, is_tiny=True)
