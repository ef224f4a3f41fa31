"""What an estimator needs to stand behind the gate, ours and the rivals' alike."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError, TableWarning, warn
from ..migrations import Migrated
from ..recipes import Scaling
from . import asides
from .encoding import Encoding
from .frames import as_frame, has_names
from .reading import Reading
from .schema import Schema

Method = TypeVar("Method", bound=Callable[..., Any])


def all_or_nothing(fit: Method) -> Method:
    """For ``fit``: it starts afresh, but if it fails or is stopped, the earlier fit stands."""

    @functools.wraps(fit)
    def guarded(estimator: Any, *arguments: Any, **options: Any) -> Any:
        state = vars(estimator)
        earlier = dict(state)
        for name in earlier:
            if name.endswith("_"):
                del state[name]
        try:
            return fit(estimator, *arguments, **options)
        except BaseException:
            state.clear()
            state.update(earlier)
            raise

    return cast(Method, guarded)


class Gated(Migrated, BaseEstimator):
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

    def _is_data(self, X: Any, y: np.ndarray) -> np.ndarray:
        """For each training row, whether it is neither a total nor a second header."""
        is_data = np.ones(len(y), bool)
        types = self.column_types
        if not has_names(X) or isinstance(types, Schema):
            return is_data
        frame = as_frame(X)
        if isinstance(types, Mapping) and set(frame) <= set(types):  # it has been read already
            return is_data
        table = pd.concat([frame.reset_index(drop=True), pd.Series(y, name="")], axis=1)
        found = asides.in_frame(table)
        is_data[list(found)] = False
        for sentence in asides.row_sentences(found, asides.LEFT_OUT):
            warn(sentence, TableWarning)
        return is_data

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
            reading = Reading(types, keep_case=self.keep_case, kept_rows=rows)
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
