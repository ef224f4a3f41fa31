"""Columns of true and false."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..cells import Cells
from ..values import matches
from .base import Kind

TRUE_OR_FALSE = "(?i)true|false"
_VALUES = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0, "0": 0.0, "1": 1.0}


@dataclass(frozen=True)
class Boolean(Kind):
    """True and false, which are read as 1 and 0. New rows may also say yes and no."""

    name: ClassVar = "boolean"

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.numeric:
            return cells.raw.dtype.kind == "b"
        is_word = matches(cells.sample, TRUE_OR_FALSE)
        return bool(is_word.any() and (is_word | cells.sample.isin(["0", "1"])).all())

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        words = cells.candidates.str.lower().str.removesuffix(".0")
        values = cells.require(words.map(_VALUES).astype(float), "true or false")
        return {"": cells.spread(values)}

    def plain(self, items: list[Any]) -> Any:
        if all(type(item) is bool for item in items):
            return np.array(items, float)
        return None

    def describe(self, values: pd.Series) -> str:
        return f"boolean, {values.mean():.0%} true"
