"""A quick estimate of how much a model gains by having seen other rows of an entity.

It only decides whether the real models are tested on new entities. No score of it is quoted.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from ...rows import Rows

_SAMPLE_SIZE = 3_000
_MOST_ROWS_OF_AN_ENTITY = 20
_MOST_FEATURES = 60
_MOST_CLASSES = 10
_CLIPPED_SHARE = 0.01  # at each end of a numeric target
_FOLDS = 4
_TREES = 12
_SHRINKAGES = (0.1, 1.0, 4.0)  # as many made-up rows, with a residual of 0, join each entity
_LEAST_GAIN = 0.02  # as a share of the target's variance
_STANDARD_ERRORS = 2


@dataclass(frozen=True, kw_only=True)
class Probe:
    """A sample of whole entities, with the target as columns of numbers."""

    rows: Rows
    entities: np.ndarray  # numbered from 0 up, in a random order
    target: np.ndarray  # (rows, outputs)

    @classmethod
    def of(cls, rows: Rows, entities: np.ndarray) -> "Probe":
        """``rows`` are shuffled, and ``entities`` numbers them from 0 up."""
        shuffled = np.random.RandomState(0).permutation(entities.max() + 1)[entities]
        place_in_entity = pd.Series(shuffled).groupby(shuffled).cumcount().to_numpy()
        allowed = np.flatnonzero(place_in_entity < _MOST_ROWS_OF_AN_ENTITY)
        positions = allowed[np.argsort(shuffled[allowed], kind="stable")[:_SAMPLE_SIZE]]
        sample = rows.take(positions)
        return cls(rows=sample, entities=shuffled[positions], target=_as_columns(sample.target))

    def ratio_without_features(self) -> float:
        """As ``error_ratio``, for a model that predicts a constant. It costs next to nothing."""
        return self._ratio(self.target - self.target.mean(axis=0))

    def error_ratio(self) -> float:
        """The RMSE on new entities over that on known ones; or 1, if the gap could be chance.

        A small forest predicts each entity without having seen it. For a known entity, that
        prediction is corrected by the mean residual of the entity's other rows.
        """
        inputs = _as_numbers(self.rows.features, self.target)
        residuals = np.empty_like(self.target)
        for fold in range(_FOLDS):
            is_held_out = self.entities % _FOLDS == fold
            forest = ExtraTreesRegressor(
                _TREES, min_samples_leaf=3, max_features=0.7, random_state=fold
            )
            forest.fit(inputs[~is_held_out], self.target[~is_held_out].squeeze())
            predicted = forest.predict(inputs[is_held_out]).reshape(is_held_out.sum(), -1)
            residuals[is_held_out] = self.target[is_held_out] - predicted
        return self._ratio(residuals)

    def _ratio(self, residuals: np.ndarray) -> float:
        by_entity = pd.DataFrame(residuals).groupby(self.entities)
        sums_of_others = by_entity.transform("sum").to_numpy() - residuals
        other_rows = np.bincount(self.entities)[self.entities, None] - 1
        attempts = [
            np.square(residuals - sums_of_others / (other_rows + shrinkage)).sum(axis=1)
            for shrinkage in _SHRINKAGES
        ]
        known_errors = min(attempts, key=np.sum)
        new_errors = np.square(residuals).sum(axis=1)

        gains = np.bincount(self.entities, weights=new_errors - known_errors)
        is_clear = gains.mean() > _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
        matters = gains.sum() > _LEAST_GAIN * len(self.target) * self.target.var(axis=0).sum()
        if not (is_clear and matters):
            return 1.0
        return float(np.sqrt(new_errors.sum() / known_errors.sum()))


def _as_columns(target: np.ndarray) -> np.ndarray:
    """A column of zeros and ones for each common class, or the numbers without their outliers."""
    if target.dtype.kind != "f":
        commonest = np.argsort(-np.bincount(target))[:_MOST_CLASSES]
        return (target[:, None] == commonest).astype(float)
    low, high = np.quantile(target, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
    return target.clip(low, high)[:, None]


def _as_numbers(features: pd.DataFrame, target: np.ndarray) -> np.ndarray:
    """Each column's ranks. Of a wide table, only the columns that go most with the target."""
    columns = []
    for _, column in features.items():
        codes, _ = pd.factorize(column, sort=column.dtype.kind in "fM")
        columns.append(codes)
    inputs = np.column_stack(columns).astype(np.float32)
    standardised = (inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1)
    relevance = np.abs(standardised.T @ target).max(axis=1)
    return inputs[:, np.argsort(-relevance, kind="stable")[:_MOST_FEATURES]]
