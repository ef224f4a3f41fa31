"""Turn the arguments of an estimator's ``fit`` into the ``TrainingSet`` that its networks learn."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .. import metrics
from ..copies import count_copies, describe_copies, distinct_rows, find_copies
from ..errors import InputError, TableWarning, warn
from ..options import EstimatorParameters
from ..recipes import Recipe
from ..rows import Rows, without_unit
from ..splits import Validation
from ..table.encoding import Encoding
from ..table.frames import as_frame
from ..table.schema import Schema
from ..table.target import check_targets, check_weights, class_weights
from . import repeats
from .repeats import Sample
from .rows import EncodedArrays
from .scouting import scouted_encoding
from .seen import SeenRows
from .stopping import StopMetric
from .targets import ClassCoding, TargetCoding
from .training_set import TrainingSet

_COPIES_WORTH_TELLING = 0.02  # as a share of the rows


def checked_rows(X: Any, y: Any, *, weights: Any, groups: Any = None) -> Rows:
    """The caller's rows as one value, with a valid target and a valid weight for each."""
    row_count = len(as_frame(X))
    return Rows(
        features=X,
        target=check_targets(y, row_count),
        weights=check_weights(weights, row_count),
        groups=groups,
    )


def checked_validation_rows(X: Any, y: Any, *, weights: Any, has_folds: bool) -> Rows | None:
    """The rows of ``X_val``, if there are any. ``has_folds`` says if cv or groups were given."""
    if X is None and y is None:
        if weights is not None:
            raise InputError("sample_weight_val weights the rows of X_val. Give X_val and y_val.")
        return None
    if X is None or y is None or has_folds:
        raise InputError("Give X_val and y_val together, and without cv or groups.")
    try:
        return checked_rows(X, y, weights=weights)
    except InputError as error:
        raise InputError(f"In the validation rows: {error}") from None


@dataclass(frozen=True, kw_only=True)
class Preparer:
    """Chooses the validation rule and the features, and encodes the rows of one fit.

    Attributes
    ----------
    parameters : EstimatorParameters
        As the caller set them.
    recipe : Recipe
    schema : Schema
        Fitted to the training rows.
    read_features : callable
        It reads further rows by that schema.
    coding : ClassCoding or NumberCoding
        Fitted to the training rows' target.
    seed : int
    """

    parameters: EstimatorParameters
    recipe: Recipe
    schema: Schema
    read_features: Callable[[Any], pd.DataFrame]
    coding: TargetCoding
    seed: int

    def prepare(
        self, rows: Rows, sample: Sample, validation_rows: Rows | None
    ) -> tuple[TrainingSet, SeenRows]:
        """``sample`` holds those of the caller's ``rows`` that count, as the schema reads them."""
        rule = self._validation_rule(rows, sample)
        if validation_rows is not None:
            return self._with_validation_rows(sample, rule, validation_rows)
        return self._with_folds(rows, sample, rule)

    def _with_folds(
        self, rows: Rows, sample: Sample, rule: Validation
    ) -> tuple[TrainingSet, SeenRows]:
        """Each member holds out a fold of the rows, unless there are too few or none is wanted."""
        cv = self.parameters.cv
        holds_out = self.recipe.validation_fraction > 0 or len(rule.given) > 0
        stop_on_chose_loss = self.recipe.loss != self.parameters.loss
        if self.parameters.stop_on and not holds_out and not stop_on_chose_loss:
            warn("stop_on has no effect, since no rows are held out. Set validation_fraction.")

        if holds_out and rule.keys is None and not rule.given:
            sample = repeats.divided_if_aggregated(sample)
        encoding = self._fit_encoding(sample, rule)
        if holds_out:
            sample = repeats.merged_if_tiny(sample)

        validation = None
        if not sample.is_tiny:
            validation = rule.take(sample.origins)
            if holds_out and not isinstance(cv, Validation):
                _tell_of_copies(rule)
        elif cv is not None or rows.groups is not None:
            warn(
                "The table has too few distinct rows to hold any out, so cv and groups have no "
                "effect. Collect more rows to get early stopping and out-of-fold predictions."
            )

        data = TrainingSet(
            arrays=self._encode(sample, encoding, self._class_weights(sample)),
            encoding=encoding,
            outputs=self.coding.outputs,
            validation=validation,
            stop_metric=self._stop_metric(sample.target),
            origins=sample.origins,
            origin_count=len(rows),
            validates_on_weighted_rows=holds_out and bool(np.ptp(sample.weights) > 0),
        )
        return data, SeenRows.of(sample, rule)

    def _with_validation_rows(
        self, sample: Sample, rule: Validation, validation_rows: Rows
    ) -> tuple[TrainingSet, SeenRows]:
        """Every member trains on the whole sample, and holds out the rows of ``X_val``."""
        held_out = self._read_validation_sample(validation_rows)
        encoding = self._fit_encoding(sample, rule)
        weight_of_class = self._class_weights(sample)
        training_arrays = self._encode(sample, encoding, weight_of_class)
        held_out_arrays = self._encode(held_out, encoding, weight_of_class)
        training_positions = np.arange(len(sample))
        held_out_positions = len(sample) + np.arange(len(held_out))
        data = TrainingSet(
            arrays=training_arrays.followed_by(held_out_arrays),
            encoding=encoding,
            outputs=self.coding.outputs,
            validation=Validation.explicit([(training_positions, held_out_positions)]),
            stop_metric=self._stop_metric(np.concatenate([sample.target, held_out.target])),
            origins=np.concatenate([sample.origins, held_out.origins]),
            origin_count=len(validation_rows),
            validates_on_weighted_rows=False,
        )
        return data, SeenRows.of(sample, rule, held_out)

    def _validation_rule(self, rows: Rows, sample: Sample) -> Validation:
        """The rule for the caller's rows. Unless they have chosen it, it keeps copies together."""
        cv = self.parameters.cv
        copies = None
        leaves_rows_open = cv is None or isinstance(cv, Integral)
        if leaves_rows_open and rows.groups is None:
            among_sample = find_copies(sample.features, sample.target)
            if among_sample is not None:
                copies = np.arange(len(rows))
                copies[sample.origins] = sample.origins[among_sample]
        return Validation.of(
            cv,
            as_frame(rows.features),
            rows.target,
            groups=rows.groups,
            classifier=isinstance(self.coding, ClassCoding),
            copies=copies,
        )

    def _read_validation_sample(self, rows: Rows) -> Sample:
        """The rows of ``X_val`` that have weight, as the fitted schema and classes read them."""
        weights = without_unit(check_weights(rows.weights, len(rows)))
        origins = np.flatnonzero(weights)
        return Sample(
            features=self.read_features(rows.features).iloc[origins],
            target=self.coding.read(rows.target[origins]),
            weights=weights[origins],
            origins=origins,
        )

    def _fit_encoding(self, sample: Sample, rule: Validation) -> Encoding:
        # A value is trusted by the number of its rows, and copies are no further evidence.
        if rule.copies is not None and self.recipe.tokens == "views":
            originals, _ = distinct_rows(rule.copies[sample.origins])
            sample = sample.reweighted(originals, sample.weights[originals])
        targets = self.coding.for_loss(sample.target)
        scouted = Rows(features=sample.features, target=targets, weights=sample.weights)
        if rule.given and not rule.is_by_time:  # the caller may keep some rows out of training
            trained_on = np.concatenate([fold.train for fold in rule.given])
            scouted = scouted.take(np.flatnonzero(np.isin(sample.origins, trained_on)))
        return scouted_encoding(
            Encoding.fit(sample.features, targets, sample.weights),
            scouted,
            schema=self.schema,
            recipe=self.recipe,
            outputs=self.coding.outputs,
            seed=self.seed,
        )

    def _class_weights(self, sample: Sample) -> np.ndarray | None:
        class_weight = self.parameters.class_weight
        if class_weight is None or not isinstance(self.coding, ClassCoding):
            return None
        return class_weights(class_weight, self.coding.classes, sample.target, sample.weights)

    def _encode(
        self, sample: Sample, encoding: Encoding, weight_of_class: np.ndarray | None
    ) -> EncodedArrays:
        numbers, codes = encoding.apply(sample.features, self.recipe.scalings)
        weights = sample.weights / sample.weights.mean()
        if weight_of_class is not None:
            weights = weights * weight_of_class[sample.target]
        return EncodedArrays(
            numbers=numbers,
            codes=codes,
            targets=self.coding.for_loss(sample.target),
            weights=weights.astype(np.float32),
        )

    def _stop_metric(self, targets: np.ndarray) -> StopMetric | None:
        if self.parameters.stop_on is None:
            return None
        metric = metrics.get(self.parameters.stop_on)
        return StopMetric(metric=metric, targets=targets, decode=self.coding.decode)


def _tell_of_copies(rule: Validation) -> None:
    copies = rule.copies
    if copies is not None and count_copies(copies) >= _COPIES_WORTH_TELLING * len(copies):
        warn(describe_copies(copies), TableWarning)
