"""What a predictor keeps of the entities in its training rows, such as patients or customers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .sketch import Sketch


@dataclass(frozen=True, kw_only=True)
class KnownEntities:
    """The entities that a model was trained on, and its scores on further rows of theirs.

    Attributes
    ----------
    columns : list of str
        The rows that agree in all of these are of one entity.
    count : int
    plural : str
        What they are called, such as "patients".
    expected_known : dict
        The scores to expect for these entities. ``Predictor.expected`` has those for new ones.
    basis : dict or None
        The fields of those scores' ``Basis``.
    sketch : dict
        The fields of a ``Sketch`` that has one row for each entity.
    """

    columns: list[str]
    count: int
    plural: str
    expected_known: dict[str, float]
    basis: dict[str, Any] | None = field(repr=False)
    sketch: dict[str, Any] = field(repr=False)

    def new_share(self, keys: pd.DataFrame, weights: np.ndarray | None) -> float:
        """Estimate the share of these rows that are of other entities than the known ones."""
        return Sketch(**self.sketch).unseen_share(keys, weights)

    def expected_for_mix(self, of_new: dict[str, float], *, new_share: float) -> dict[str, float]:
        """The scores to expect if this share of the rows is of new entities."""
        if new_share == 0:
            return self.expected_known
        if new_share == 1:
            return of_new
        shares = [new_share, 1 - new_share]
        mixed = {}
        for name in of_new:
            if name not in self.expected_known:
                continue
            scores = np.array([of_new[name], self.expected_known[name]])
            if name == "rmse":  # its square is the mean over the rows
                mixed[name] = float(np.sqrt(shares @ scores**2))
            else:
                mixed[name] = float(shares @ scores)
        return mixed
