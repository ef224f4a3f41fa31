"""What a recipe's networks learn from."""

from dataclasses import dataclass, replace

import numpy as np

from ..splits import Validation
from ..table.encoding import Encoding
from .rows import EncodedArrays
from .stopping import StopMetric


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    """What the members learn from.

    Attributes
    ----------
    arrays : EncodedArrays
        All rows, both to train on and to hold out.
    encoding : Encoding
        How they were encoded, which sets the size of the network's inputs.
    outputs : int
        The number of classes, or 1 for regression.
    validation : Validation or None
        Which rows each member holds out. None for a table that is too small to hold any out.
    stop_metric : StopMetric or None
        What picks the best epoch, if not the loss.
    origins : ndarray
        Each row's position in the table that out-of-fold predictions are given for.
    origin_count : int
        The number of rows in that table.
    validates_on_weighted_rows : bool
        Whether rows of unequal ``sample_weight`` are split into folds.
    """

    arrays: EncodedArrays
    encoding: Encoding
    outputs: int
    validation: Validation | None
    stop_metric: StopMetric | None
    origins: np.ndarray
    origin_count: int
    validates_on_weighted_rows: bool

    def without_generated(self) -> "TrainingSet":
        """The same rows, without the generated features."""
        encoding = self.encoding
        numbers, codes = encoding.inputs_without_generated(self.arrays.numbers, self.arrays.codes)
        arrays = self.arrays._replace(numbers=numbers, codes=codes)
        return replace(self, arrays=arrays, encoding=encoding.without_generated())
