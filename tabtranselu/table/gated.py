"""The base class of every estimator that reads raw tables, ours and the rivals' alike."""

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
    """Make a ``fit`` method start afresh, and restore the earlier fit if it fails or is stopped."""

    @functools.wraps(fit)
    def guarded(estimator: Any, *arguments: Any, **options: Any) -> Any:
        state = vars(estimator)
        earlier_state = dict(state)
        for name in earlier_state:
            if name.endswith("_"):  # a fitted attribute
                del state[name]
        try:
            return fit(estimator, *arguments, **options)
        except BaseException:
            state.clear()
            state.update(earlier_state)
            raise

    return cast(Method, guarded)


class Gated(Migrated, BaseEstimator):
    """Base class that infers the input schema, and validates new rows against it.

    Once fitted, it has a ``schema_`` and an ``encoding_``.
    """

    encoding_: Encoding
    # These apply to subclasses that do not take them as parameters.
    column_types: Any = None
    categorical_features: Any = None
    keep_case: bool = False

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        """The forms in which the fitted network reads each number."""
        raise NotImplementedError

    def _is_data(self, X: Any, y: np.ndarray) -> np.ndarray:
        """Return a mask of the training rows that are neither totals nor repeated headers."""
        is_data = np.ones(len(y), dtype=bool)
        if not has_names(X) or isinstance(self.column_types, Schema):
            return is_data
        frame = as_frame(X)
        # A caller who gives every column's kind has read the table already.
        if isinstance(self.column_types, Mapping) and set(frame) <= set(self.column_types):
            return is_data
        table = pd.concat([frame.reset_index(drop=True), pd.Series(y, name="")], axis=1)
        other_rows = asides.in_frame(table)
        is_data[list(other_rows)] = False
        for sentence in asides.row_sentences(other_rows, asides.LEFT_OUT):
            warn(sentence, TableWarning)
        return is_data

    def adopt_schema(self, schema: Schema) -> None:
        """Set ``schema_``, with the attributes that scikit-learn derives from the input."""
        self.schema_ = schema
        self.n_features_in_ = len(schema.columns)
        if schema.by_name:
            self.feature_names_in_ = np.array(list(schema.columns), dtype=object)

    def _fit_schema(self, X: Any, rows: np.ndarray | None = None) -> pd.DataFrame:
        """Learn the schema from the rows at these positions, or from all; return their features."""
        schema, values = self._infer_schema(X, rows)
        return self._fit_features(schema, values)

    def _infer_schema(self, X: Any, rows: np.ndarray | None) -> tuple[Schema, pd.DataFrame]:
        """Return the kinds of the columns, and the values of these rows as they read them."""
        frame = as_frame(X)
        if rows is not None:
            frame = frame.iloc[rows]
        if isinstance(self.column_types, Schema):
            schema = self.column_types
            values = schema.read(frame, Reading())
        else:
            types = self._declared_types(frame, by_name=has_names(X))
            reading = Reading(types=types, keep_case=self.keep_case, kept_rows=rows)
            schema, values = Schema.learn(frame, reading)
            schema = replace(schema, by_name=has_names(X))
            reading.warn()
        return schema, values

    def _fit_features(self, schema: Schema, values: pd.DataFrame) -> pd.DataFrame:
        """Fit the components of any free text, adopt the schema, and return the features."""
        self.adopt_schema(schema.fitted(values))
        return self.schema_.features(values)

    def _declared_types(self, frame: pd.DataFrame, *, by_name: bool) -> dict[str, str]:
        """Merge ``categorical_features`` and ``column_types``, which has the last word."""
        column_types = self.column_types or {}
        if not isinstance(column_types, Mapping):
            raise InputError(f"column_types must map columns to kinds; got {column_types!r}.")
        types = dict.fromkeys(self._categorical_names(frame), "category")
        for column, kind in column_types.items():
            if isinstance(column, int) and not by_name:
                column = f"x{column}"  # as `as_frame` names an array's columns
            types[column] = kind
        return types

    def _categorical_names(self, frame: pd.DataFrame) -> list[str]:
        given = self.categorical_features
        if given is None:
            return []
        if isinstance(given, str):
            return [given]
        try:
            if all(isinstance(name, str) for name in given):
                return list(given)
            return list(frame.columns[np.asarray(given)])
        except (IndexError, TypeError):
            raise InputError(
                "categorical_features must be names, positions or a mask of the "
                f"{frame.shape[1]} columns; got {given!r}."
            ) from None

    def _read(self, X: Any) -> pd.DataFrame:
        return self.schema_.apply(X, reader=type(self).__name__)

    def encode(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the network's two inputs: ``numbers`` (float32) and ``codes`` (int16).

        Parameters
        ----------
        X : dataframe or array
            Raw rows, as ``predict`` takes them.
        """
        check_is_fitted(self)
        return self.encoding_.apply(self._read(X), self.scalings)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags
