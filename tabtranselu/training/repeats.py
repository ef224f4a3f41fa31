"""The rows that a fit uses: without those of weight 0, and repeated or merged where folds need it.

Nothing here depends on the unit of the weights.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..copies import parts_if_aggregated
from ..rows import Rows

# With fewer distinct rows than this, a validation fold says nothing, and the table is "tiny".
FEWEST_TO_VALIDATE = 32
_MOST_ROWS_OF_TINY_TABLE = 8 * FEWEST_TO_VALIDATE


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
    """If each row stands for many cases, divide it into parts, which may go to different folds."""
    parts = parts_if_aggregated(sample.features, sample.target, sample.weights)
    if parts is None:
        return sample
    return sample.reweighted(parts.positions, parts.weights)


def merged_if_tiny(sample: Sample) -> Sample:
    """If the sample is too small to validate on, merge equal rows and sum their weights."""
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
