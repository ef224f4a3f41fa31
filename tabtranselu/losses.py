"""The losses that a regressor can train on, and what each asks of the target.

``training/losses.py`` computes them in torch, and ``engine/train.c`` in C.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .errors import InputError

LossName = Literal["squared_error", "absolute_error", "quantile", "poisson"]
_SHARE_OF_ORDINARY_ROWS = 0.99  # the others may be outliers, which must not set the scale


@dataclass(frozen=True)
class Scale:
    """The network learns ``(target - centre) / unit``."""

    centre: float = 0.0
    unit: float = 1.0


@dataclass(frozen=True)
class Loss:
    """A regressor's loss. A classifier has the default, and trains on the log loss regardless.

    Attributes
    ----------
    name : str
        As scikit-learn's ``HistGradientBoostingRegressor`` spells it.
    quantile : float or None
        The quantile of the target that the loss is lowest at. None if that is the mean.
    """

    name: LossName = "squared_error"
    quantile: float | None = None

    @classmethod
    def named(cls, name: LossName | Literal["auto"], quantile: float | None = None) -> "Loss":
        """The loss that an estimator's ``loss`` and ``quantile`` ask for."""
        if name == "absolute_error":
            return cls(name, quantile=0.5)
        if name == "poisson":
            return cls(name)
        if name == "squared_error":
            return cls()
        if quantile is not None:
            return cls("quantile", quantile=quantile)
        return cls()

    def check_targets(self, targets: np.ndarray) -> None:
        """Raise ``InputError`` if the loss is not defined for these targets."""
        if self.name != "poisson":
            return
        negative = targets[targets < 0]
        if len(negative) > 0:
            raise InputError(
                "The Poisson loss is for counts and rates, but the target is negative in "
                f"{len(negative):,} of {len(targets):,} rows (down to {negative.min():g}). "
                "Correct those rows, or use the squared or the absolute error."
            )

    def best_constant(self, targets: np.ndarray, weights: np.ndarray | None) -> float:
        """The one answer for all of these rows that has the lowest loss."""
        if self.quantile is None:
            return float(np.average(targets, weights=weights))
        return _quantile(targets, self.quantile, weights=weights)

    def scale_of(self, targets: np.ndarray, weights: np.ndarray) -> Scale:
        """A scale on which a new network starts at the best constant, with errors of about 1."""
        if self.name == "poisson":  # an output of 0 stands for a rate of 1
            return Scale(unit=self.best_constant(targets, weights))
        if self.quantile is None:
            mean = np.average(targets, weights=weights)
            variance = np.average(np.square(targets - mean), weights=weights)
            return Scale(centre=float(mean), unit=float(np.sqrt(variance)))
        centre = self.best_constant(targets, weights)
        distances = np.abs(targets - _quantile(targets, 0.5, weights=weights))
        is_apart = distances > 0  # most targets may be equal, as claims of 0 are
        if not is_apart.any():
            return Scale(centre=centre, unit=0.0)
        farthest = _quantile(
            distances[is_apart], _SHARE_OF_ORDINARY_ROWS, weights=weights[is_apart]
        )
        unit = np.average(distances.clip(max=farthest), weights=weights)
        return Scale(centre=centre, unit=float(unit))


USUAL = Loss()


def _quantile(values: np.ndarray, level: float, *, weights: np.ndarray | None) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
