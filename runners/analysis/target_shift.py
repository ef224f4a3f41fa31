"""Tell whether the target of new rows is spread otherwise than it was in training."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ...deploy.profile import Profile
from .bootstrap import ScoredRows

_SIGNIFICANCE = 0.01
_LEAST_RATIO = 1.25  # between a class's two shares
_LEAST_DISTANCE = 0.2  # between two means, in standard deviations


@dataclass(frozen=True, kw_only=True)
class TargetShift:
    """The mean of the target, or the share of one class, as it was and as it is.

    Attributes
    ----------
    position : int or None
        The class's position. None for regression.
    before, now : float
    is_from_training : bool
        False if the predictor holds no summary of its target. ``before`` is then the mean of
        its predictions for the new rows.
    """

    position: int | None
    before: float
    now: float
    is_from_training: bool


def target_shift(predicted: ScoredRows, profile: Profile | None) -> TargetShift | None:
    """The shift, if it is both large and more than chance. Like drift, it ignores weights."""
    if predicted.predictions.values.ndim == 2:
        return _shift_of_classes(predicted, profile)
    return _shift_of_mean(predicted, profile)


def _shift_of_classes(predicted: ScoredRows, profile: Profile | None) -> TargetShift | None:
    predictions = predicted.predictions
    class_count = predictions.values.shape[1]
    now = np.bincount(predictions.target, minlength=class_count) / len(predicted)
    before = predictions.values.mean(axis=0)
    training_rows = len(predicted)
    is_from_training = False
    if profile is not None and profile.target is not None:
        training_rows = profile.row_count
        before = np.array(profile.target["counts"]) / training_rows
        is_from_training = True

    share_of_units = predicted.units / len(predicted)  # as if a group's rows were all alike
    sizes = share_of_units * np.array([[training_rows], [len(predicted)]])
    candidates = [
        position
        for position in np.argsort(-np.abs(now - before), kind="stable")
        if max(now[position], before[position])
        > _LEAST_RATIO * min(now[position], before[position])
    ]
    if class_count == 2 and candidates:  # the other class only mirrors it
        candidates = [predictions.positive]
    tests = 1 if class_count == 2 else class_count
    for position in candidates:
        shares = np.array([[before[position]], [now[position]]])
        counts = np.round(sizes * np.hstack([shares, 1 - shares])).astype(int)
        if stats.fisher_exact(counts).pvalue * tests < _SIGNIFICANCE:
            return TargetShift(
                position=int(position),
                before=float(before[position]),
                now=float(now[position]),
                is_from_training=is_from_training,
            )
    return None


def _shift_of_mean(predicted: ScoredRows, profile: Profile | None) -> TargetShift | None:
    predictions = predicted.predictions
    now = float(predictions.target.mean())
    before = float(predictions.values.mean())
    std = float(predictions.target.std())
    # The larger spread counts for both, since a small sample of a skewed target understates it.
    variance = std**2 / len(predicted)
    is_from_training = False
    if profile is not None and profile.target is not None:
        before = profile.target["mean"]
        larger_std = max(std, profile.target["std"])
        variance = larger_std**2 * (1 / len(predicted) + 1 / profile.row_count)
        std = profile.target["std"]
        is_from_training = True

    standard_error = math.sqrt(variance * len(predicted) / predicted.units)
    least_distance = max(_LEAST_DISTANCE * std, stats.norm.isf(_SIGNIFICANCE / 2) * standard_error)
    if abs(now - before) <= least_distance or predicted.units < 2:
        return None
    return TargetShift(position=None, before=before, now=now, is_from_training=is_from_training)
