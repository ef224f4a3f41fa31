"""What `predict`, `explain` and a served model hold: raw rows in, a table of answers out."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..table.cells import Reading
from ..table.schema import Schema
from .saving import load_model


class Fitted(Protocol):
    schema_: Schema

    def answer(self, features: pd.DataFrame) -> np.ndarray:
        """Probabilities, or a column of values, for rows that have passed ``schema_``."""


@dataclass(frozen=True)
class Predictor:
    model: Fitted
    classes: np.ndarray | None = None
    # If it was fitted from a file: its target, and all of its columns in order.
    target: str = "target"
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Any) -> "Predictor":
        file = getattr(model, "metadata_", {}).get("reading", {})
        target = file.get("target", "target")
        columns = file.get("columns", [*model.schema_.columns, target])
        return cls(model, getattr(model, "classes_", None), target, tuple(columns))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Predictor":
        return cls.of(load_model(path))

    @property
    def schema(self) -> Schema:
        return self.model.schema_

    @property
    def outputs(self) -> list[str]:
        labels = () if self.classes is None else self.classes
        return ["prediction", *(f"probability_{label}" for label in labels)]

    def predict(self, rows: Any, reading: Reading) -> pd.DataFrame:
        """A row for each row. What the gate doubts goes to ``reading``."""
        features = self.schema.features(self.schema.read(rows, reading))
        answers = self.model.answer(features)
        if self.classes is None:
            return pd.DataFrame(answers, features.index, self.outputs)
        result = pd.DataFrame(answers, features.index, self.outputs[1:])
        result.insert(0, "prediction", self.classes[answers.argmax(1)])
        return result

    def blank(self) -> pd.DataFrame:
        """The answer for a row that has nothing in it."""
        return self.predict(pd.DataFrame(dict.fromkeys(self.schema.used, [None]), [-1]), Reading())
