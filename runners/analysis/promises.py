"""Check the recall or the precision that a predictor's threshold promised, on new rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...deploy.confidence import ShareBound
from ...deploy.thresholds import Goal, Threshold
from ...predicted import PredictedRows
from .statistics import LOWER_QUANTILE

# The scores that a threshold trades against each other. Either can be promised.
PROMISED_SCORES = ("precision", "recall")
_ROUNDING = 1e-12

Outcome = Literal["kept", "broken", "cannot tell"]


@dataclass(frozen=True, kw_only=True)
class Promise:
    """A threshold's promise, and what became of it on some rows.

    Attributes
    ----------
    name : str
        "precision" or "recall".
    least : float
        The score that was promised.
    outcome : str
        It is "kept" if the rows reach that score, and "broken" if they fall short of it by more
        than chance explains.
    """

    name: str
    least: float
    outcome: Outcome


def checked_promise(threshold: Threshold | None, predicted: PredictedRows) -> Promise | None:
    """Return None if no score was promised."""
    if threshold is None or threshold.promised is None:
        return None
    (name,) = Goal.parse(threshold.goal).values
    decisions = threshold.decide(predicted.predictions)
    is_counted = decisions == threshold.positive
    if name == "recall":
        is_counted = predicted.rows.target == threshold.positive
    is_wrong = decisions != predicted.rows.target
    outcome = _outcome(predicted, threshold.promised, is_counted=is_counted, is_wrong=is_wrong)
    return Promise(name=name, least=threshold.promised, outcome=outcome)


def _outcome(
    predicted: PredictedRows, least: float, *, is_counted: np.ndarray, is_wrong: np.ndarray
) -> Outcome:
    """Hold the share of right decisions among the counted rows against ``least``."""
    if not is_counted.any():
        return "cannot tell"
    weights = predicted.weights[is_counted]
    wrong_weight = weights[is_wrong[is_counted]].sum()
    right_weight = weights[~is_wrong[is_counted]].sum()
    if right_weight / weights.sum() >= least - _ROUNDING:
        return "kept"

    # A bootstrap would be sure of a recall of 0 from a single missed row. This bound is not.
    bound = ShareBound.of(
        predicted, is_hit=is_wrong, is_counted=is_counted, hit_weights=weights, miss_weights=weights
    )
    least_wrong_share = bound.lower(wrong_weight, right_weight, risk=LOWER_QUANTILE)
    if 1 - least_wrong_share < least:
        return "broken"
    return "cannot tell"
