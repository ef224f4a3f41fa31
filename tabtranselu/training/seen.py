"""The rows of a fit, which an estimator keeps in memory until it is first saved or evaluated."""

from dataclasses import dataclass, replace

import numpy as np

from ..rows import Rows
from ..splits import Validation, inner_folds
from .repeats import Sample

KEYED = False  # it changes no result: see runners/records/code.py


@dataclass(frozen=True, kw_only=True)
class SeenRows:
    """The rows from which ``deploy.expectation.summarise`` estimates the model's score.

    No pickle and no file holds them.

    Attributes
    ----------
    training : Rows
        As the schema has read them.
    validation : Rows or None
        Those of ``X_val``.
    origins : ndarray
        For each validation row, or else each training row, its place in ``oof_predictions_``.
    rule : Validation
        Divides the training rows as the fit did: by their groups or times, or into given folds.
    """

    training: Rows
    validation: Rows | None
    origins: np.ndarray
    rule: Validation

    @classmethod
    def of(cls, sample: Sample, rule: Validation, held_out: Sample | None = None) -> "SeenRows":
        """``rule`` was made for the caller's rows, and has their groups, times or copies."""
        keys = {}
        if rule.keys is not None:
            keys[rule.kind] = rule.keys[sample.origins]
        training = _as_rows(sample, groups=keys.get("group"), times=keys.get("time"))
        if rule.copies is not None:
            training = replace(training, copies=rule.copies[sample.origins])
        rule_for_sample = inner_folds(training, seed=0)
        if rule.given and not sample.is_tiny:
            rule_for_sample = rule.take(sample.origins)

        seen = cls(training=training, validation=None, origins=sample.origins, rule=rule_for_sample)
        if held_out is None:
            return seen
        return replace(seen, validation=_as_rows(held_out), origins=held_out.origins)


def _as_rows(
    sample: Sample, *, groups: np.ndarray | None = None, times: np.ndarray | None = None
) -> Rows:
    weights = None
    if np.ptp(sample.weights) > 0:
        weights = sample.weights
    return Rows(
        features=sample.features, target=sample.target, weights=weights, groups=groups, times=times
    )
