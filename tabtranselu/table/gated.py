"""What an estimator needs to stand behind the gate, ours and the rivals' alike."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError
from ..recipes import Scaling
from .cells import Reading
from .encoding import Encoding
from .frames import as_frame, has_names
from .schema import Schema
from .storing import restored


class Gated(BaseEstimator):
    """Once fitted it has a ``schema_`` and an ``encoding_``."""

    encoding_: Encoding
    # The values of estimators that do not take these as parameters.
    column_types: Any = None
    categorical_features: Any = None
    keep_case: bool = False

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        """The forms in which the fitted network reads each number."""
        raise NotImplementedError

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def adopt_schema(self, schema: Schema) -> None:
        self.schema_, self.n_features_in_ = schema, len(schema.kinds)
        if schema.by_name:
            self.feature_names_in_ = np.array(list(schema.kinds), dtype=object)

    def _fit_schema(self, X: Any, rows: np.ndarray | None = None) -> pd.DataFrame:
        """Learn how to read the training rows, and give their features."""
        frame = as_frame(X) if rows is None else as_frame(X).iloc[rows]
        if isinstance(schema := self.column_types, Schema):
            values = schema.read(frame, Reading())
        else:
            if not isinstance(types := self.column_types or {}, Mapping):
                raise InputError(f"column_types must map columns to kinds; got {types!r}.")
            if not has_names(X):
                types = {f"x{k}" if isinstance(k, int) else k: v for k, v in types.items()}
            types = dict.fromkeys(self._categorical(frame), "category") | dict(types)
            reading = Reading(types, keep_case=self.keep_case)
            schema, values = Schema.learn(frame, reading)
            schema = replace(schema, by_name=has_names(X))
            reading.warn()
        self.adopt_schema(schema.fitted(values))
        return self.schema_.features(values)

    def _categorical(self, frame: pd.DataFrame) -> list[str]:
        given = [] if self.categorical_features is None else self.categorical_features
        try:
            if isinstance(given, str):
                return [given]
            if all(isinstance(name, str) for name in given):
                return list(given)
            return list(frame.columns[np.asarray(given)])
        except (IndexError, TypeError):
            raise InputError(
                "categorical_features must be names, positions or a mask of the "
                f"{frame.shape[1]} columns; got {given!r}."
            ) from None

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "schema_" in state and "kinds" in (old := vars(state["schema_"])):
            state["schema_"] = restored(old, state["encoding_"], state.get("metadata_", {}))
        super().__setstate__(state)

    def _read(self, X: Any) -> pd.DataFrame:
        return self.schema_.apply(X, type(self).__name__)

    def encode(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The network's two inputs for these rows: ``numbers`` (float32) and ``codes`` (int16)."""
        check_is_fitted(self)
        return self.encoding_.apply(self._read(X), self.scalings)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
