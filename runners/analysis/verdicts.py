"""Judge a predictor's score on new rows: against a constant, and against what it expected."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats

from ... import metrics
from ...deploy.expectation import Basis
from ...deploy.quantiles import effective_rows
from ...metrics import Metric
from .bootstrap import ScoredRows, deviations
from .statistics import UPPER_QUANTILE

Verdict = Literal["as good", "worse", "broken", "better than a constant", "cannot tell"]
Cause = Literal[
    "training rows", "few rows", "few groups", "few of a class", "inverted", "constant", "noise"
]

FEWEST_ROWS = 20
_FEWEST_GROUPS = 5
_FEWEST_OUTSIDE_COMMONEST_CLASS = 5  # resampling says little about fewer
_INVERSION_SIGNIFICANCE = 0.001
_NEGLIGIBLE = 0.02  # of an error; with enough rows, any difference is significant
_BROKEN_LEAD = 0.25  # of the expected lead over a constant
# "As good" must rule out a quarter more error, held between these shares of that lead.
_TOLERATED_ERROR = 0.25
_TOLERATED_LEAD = (0.1, 0.5)


@dataclass(frozen=True)
class Range:
    """An estimate, and half the width of its 95% interval."""

    value: float
    margin: float

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """A verdict, with its evidence.

    Attributes
    ----------
    verdict : str
    cause : str or None
        Why it is "broken" or "cannot tell".
    lead : Range or None
        How much better the score is than a constant's.
    decline : Range or None
        How much worse the score is than expected. It allows for the noise in both.
    tolerance : float or None
        The decline that "as good" has to rule out.
    """

    verdict: Verdict
    cause: Cause | None = None
    lead: Range | None = None
    decline: Range | None = None
    tolerance: float | None = None


@dataclass(frozen=True, kw_only=True)
class Expected:
    score: float
    basis: Basis


def judge(
    predicted: ScoredRows,
    constant: ScoredRows,
    metric: Metric,
    *,
    expected: Expected | None,
    target_has_shifted: bool,
    resamples: int,
) -> Judgement:
    """Give the verdict on ``predicted``. ``constant`` has one answer for all of the same rows."""
    shortage = _shortage(predicted, target_has_shifted=target_has_shifted)
    if shortage:
        return Judgement(verdict="cannot tell", cause=shortage)

    score = predicted.scores([metric])[metric.name]
    constant_score = constant.scores([metric]).get(metric.name, math.nan)
    noise = deviations(predicted, [metric], resamples=resamples)[metric.name]
    constant_noise = deviations(constant, [metric], resamples=resamples).get(metric.name, 0.0)
    multiple = stats.t.ppf(UPPER_QUANTILE, predicted.units - 1)
    multiple *= math.sqrt(predicted.units / (predicted.units - 1))  # a bootstrap's spread is short
    lead = Range(metric.sign * (score - constant_score), multiple * (noise - constant_noise).std())

    useless_lead = _NEGLIGIBLE * abs(metric.as_error(constant_score))
    decline = None
    tolerance = None
    verdict: Verdict = "better than a constant"
    if expected is not None:
        expected_lead = max(metric.sign * (expected.score - constant_score), 0.0)
        expected_error = abs(metric.as_error(expected.score))
        useless_lead = max(useless_lead, _BROKEN_LEAD * expected_lead)
        spread = noise.std() * math.sqrt(1 + _variance_ratio(predicted, expected.basis))
        decline = Range(metric.sign * (expected.score - score), multiple * spread)
        least, most = (share * expected_lead for share in _TOLERATED_LEAD)
        tolerance = float(np.clip(_TOLERATED_ERROR * expected_error, least, most))
        verdict = _against_expected(decline, tolerance, negligible=_NEGLIGIBLE * expected_error)

    cause: Cause | None = None
    beats_constant = lead.low > 0
    if not beats_constant and _is_inverted(predicted):
        verdict = "broken"
        cause = "inverted"
    elif not beats_constant and lead.high <= useless_lead:
        verdict = "broken"
        cause = "constant"
    elif verdict == "cannot tell" or (not beats_constant and verdict != "worse"):
        verdict = "cannot tell"
        cause = "noise"
    return Judgement(verdict=verdict, cause=cause, lead=lead, decline=decline, tolerance=tolerance)


def _against_expected(decline: Range, tolerance: float, *, negligible: float) -> Verdict:
    if decline.low > 0 and decline.value > negligible:
        return "worse"
    if decline.high <= tolerance:
        return "as good"
    return "cannot tell"


def _variance_ratio(predicted: ScoredRows, basis: Basis) -> float:
    """The variance of the expected score over that of the new one, if nothing has changed."""
    if predicted.groups is not None and basis.groups is not None:
        return predicted.units / basis.groups
    return len(predicted) / basis.rows


def _shortage(predicted: ScoredRows, *, target_has_shifted: bool) -> Cause | None:
    predictions = predicted.predictions
    rows = len(predicted)
    if predictions.weights is not None:
        rows = effective_rows(predictions.weights)
    if rows < FEWEST_ROWS:
        return "few rows"
    if predicted.units < _FEWEST_GROUPS:
        return "few groups"
    if predictions.values.ndim == 2 and not target_has_shifted:
        outside_commonest = len(predicted) - np.bincount(predictions.target).max()
        if outside_commonest < _FEWEST_OUTSIDE_COMMONEST_CLASS:
            return "few of a class"
    return None


def _is_inverted(predicted: ScoredRows) -> bool:
    """Whether higher predictions clearly go with lower targets: a one-sided test of their ranks."""
    predictions = predicted.predictions
    if predictions.values.ndim == 1:
        if np.ptp(predictions.values) == 0 or np.ptp(predictions.target) == 0:
            return False
        correlation = stats.spearmanr(predictions.values, predictions.target).statistic
        z = correlation * math.sqrt(len(predicted) - 1)
    else:
        area = metrics.get("roc_auc").score(predictions.target, predictions.values)
        if math.isnan(area):
            return False
        commonest = np.bincount(predictions.target).max()
        others = len(predicted) - commonest
        z = (area - 0.5) / math.sqrt((len(predicted) + 1) / (12 * commonest * others))
    z *= math.sqrt(predicted.units / len(predicted))  # as if a group's rows were all alike
    return bool(stats.norm.cdf(z) < _INVERSION_SIGNIFICANCE)
