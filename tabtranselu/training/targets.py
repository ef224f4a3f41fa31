"""Convert a target between the caller's form and the network's.

A target has three forms: ``y`` as the caller gives it, ``targets`` as metrics take them, and those
that the loss takes.
"""

from dataclasses import dataclass

import numpy as np

from ..losses import Loss, Scale
from ..table.target import as_numbers, codes_among


@dataclass(frozen=True, eq=False)
class ClassCoding:
    """A classifier's target. Metrics and the loss both take positions among the ``classes``."""

    classes: np.ndarray

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def read(self, y: np.ndarray) -> np.ndarray:
        return codes_among(self.classes, y)

    def for_loss(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def decode(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


@dataclass(frozen=True)
class NumberCoding:
    """A regressor's target. Metrics take it in its own units, and the loss on the ``scale``."""

    scale: Scale
    loss: Loss

    @property
    def outputs(self) -> int:
        return 1

    def read(self, y: np.ndarray) -> np.ndarray:
        targets = as_numbers(y)
        self.loss.check_targets(targets)
        return targets

    def for_loss(self, targets: np.ndarray) -> np.ndarray:
        standardised = targets - self.scale.centre
        if self.scale.unit != 0:
            standardised /= self.scale.unit
        return standardised.astype(np.float32)

    def decode(self, predictions: np.ndarray) -> np.ndarray:
        """Turn the network's predictions (rows, 1) into the target's own units (rows,)."""
        return predictions[:, 0] * self.scale.unit + self.scale.centre


TargetCoding = ClassCoding | NumberCoding
