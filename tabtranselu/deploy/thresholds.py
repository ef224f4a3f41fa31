"""The decision threshold between two classes, chosen on out-of-fold predictions."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ..errors import InputError, shown, warn
from ..predicted import PredictedRows
from .confidence import ShareBound

_METRICS = ("f1", "accuracy", "balanced_accuracy")
FORMS = f"{', '.join(_METRICS)}, precision=0.9, recall=0.8, false_alarm=1,miss=10, or a probability"
_LARGEST_COST = 1e300
_ROUNDING = 1e-12  # sums of weights that differ by a smaller share than this are equal
_RISK = 0.1  # of a broken promise
# One confidence bound may take only half of that. The rest is left for the kept model, whose
# averaged probabilities differ from those of the members that were tested.
_BOUND_RISK = _RISK / 2
_MEMBER_VARIANCE = 1.0  # of the log odds among a bag's members: as much as unstable trees have
_FEWEST_ALARMS = 20  # at which the search for a precision may start
_RISK_OF_MOVING = 0.005  # for each threshold that may replace the one that the costs imply


@dataclass(frozen=True)
class Goal:
    """What a threshold should achieve, such as ``f1`` or ``recall=0.8``.

    ``values`` holds the numbers in ``text`` by name. A fixed probability is named ``at``.
    """

    text: str
    values: dict[str, float]

    @classmethod
    def parse(cls, goal: str | float) -> "Goal":
        text = str(goal).replace(" ", "")
        if text in _METRICS:
            return cls(text, {})
        values = _named_numbers(text)
        if not _is_goal(values):
            raise InputError(f"A threshold is one of {FORMS}; got {shown(goal)}.")
        return cls(text, values)

    @property
    def implied(self) -> float | None:
        """The threshold that it names, or at which its two costs break even; if either."""
        if "miss" in self.values:
            return self.values["false_alarm"] / (self.values["false_alarm"] + self.values["miss"])
        return self.values.get("at")

    @property
    def needs_rows(self) -> bool:
        """Whether no threshold can be chosen for it without held-out rows."""
        return self.implied is None


def _named_numbers(text: str) -> dict[str, float]:
    """Parse ``a=1,b=2``. The result is empty if the text has another form."""
    values = {}
    for item in text.split(","):
        name, _, number = item.rpartition("=")
        try:
            values[name or "at"] = float(number)
        except ValueError:
            return {}
    return values


def _is_goal(values: dict[str, float]) -> bool:
    if set(values) == {"false_alarm", "miss"}:
        return all(0 < cost <= _LARGEST_COST for cost in values.values())
    if set(values) in ({"at"}, {"precision"}, {"recall"}):
        return all(0 < share <= 1 for share in values.values())
    return False


@dataclass(frozen=True)
class Threshold:
    """The class at position ``positive`` is predicted from this ``probability`` up.

    For a goal of precision or recall, ``promised`` is what new rows reach nine times in ten. It is
    less than the goal if the held-out rows were too few to show that.
    """

    positive: int
    probability: float
    goal: str
    promised: float | None = None

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's predicted class, 0 or 1, from probabilities of shape (rows, 2)."""
        is_positive = probabilities[:, self.positive] >= self.probability
        return np.where(is_positive, self.positive, 1 - self.positive)

    @classmethod
    def choose(cls, goal: Goal, held_out: PredictedRows, *, positive: int) -> "Threshold":
        """Return the threshold for this goal. It warns if it can promise only less."""
        has_both_classes = len(np.unique(held_out.rows.target)) == 2
        if goal.implied is not None and ("at" in goal.values or not has_both_classes):
            return cls(positive, goal.implied, goal.text)
        if not has_both_classes:
            raise InputError(
                "The held-out rows have one class, so no threshold can be chosen. Add rows of the "
                "other class, or give the threshold as a probability."
            )

        candidates = _Candidates.of(held_out, positive)
        if goal.implied is not None:
            return cls(positive, _for_costs(candidates, implied=goal.implied), goal.text)
        if goal.text in _METRICS:
            return cls(positive, _for_metric(candidates, goal.text), goal.text)

        ((name, least),) = goal.values.items()
        if name == "recall":
            promise = _for_recall(candidates, least)
        else:
            promise = _for_precision(candidates, least)
        if promise.share < least:
            units = "rows"
            if held_out.rows.groups is not None:
                units = "groups"
            warn(
                f"There are too few {units} to promise a {name} of {least:g} on new ones. With 90% "
                f"confidence, this threshold reaches {promise.share:g}. Train on more {units}, or "
                "set a lower goal."
            )
        return cls(positive, promise.threshold, goal.text, promised=promise.share)


@dataclass(frozen=True, kw_only=True)
class _Candidates:
    """Every distinct threshold, highest first, with the rows that reach it.

    No row reaches the first threshold, and all reach the last.
    """

    held_out: PredictedRows
    probabilities: np.ndarray  # for each row
    is_positive: np.ndarray  # for each row
    thresholds: np.ndarray
    alarm_counts: np.ndarray  # in rows; the next two are sums of weights
    true_positives: np.ndarray
    false_positives: np.ndarray

    @classmethod
    def of(cls, held_out: PredictedRows, positive: int) -> "_Candidates":
        probabilities = held_out.predictions[:, positive]
        is_positive = held_out.rows.target == positive
        negated, places = np.unique(-probabilities, return_inverse=True)
        descending = -negated
        midpoints = (descending[:-1] + descending[1:]) / 2
        true_positives = np.bincount(places, np.where(is_positive, held_out.weights, 0)).cumsum()
        false_positives = np.bincount(places, np.where(is_positive, 0, held_out.weights)).cumsum()
        return cls(
            held_out=held_out,
            probabilities=probabilities,
            is_positive=is_positive,
            thresholds=np.r_[math.nextafter(1, 2), midpoints, 0],
            alarm_counts=np.r_[0, np.bincount(places).cumsum()],
            true_positives=np.r_[0, true_positives],
            false_positives=np.r_[0, false_positives],
        )

    @property
    def false_negatives(self) -> np.ndarray:
        return self.true_positives[-1] - self.true_positives

    @property
    def alarms(self) -> np.ndarray:
        return self.true_positives + self.false_positives

    @property
    def precisions(self) -> np.ndarray:
        return self.true_positives / np.where(self.alarms > 0, self.alarms, 1)

    def bound_on_class(self, is_class: np.ndarray, *, is_counted: np.ndarray) -> ShareBound:
        """The bound on the share that one of the two classes has, among rows such as these."""
        return ShareBound.of(
            self.held_out,
            is_hit=is_class,
            is_counted=is_counted,
            hit_weights=self.held_out.weights[is_class],
            miss_weights=self.held_out.weights[~is_class],
        )


@dataclass(frozen=True, kw_only=True)
class _Promise:
    threshold: float
    share: float  # the precision or the recall that it promises


def _for_metric(candidates: _Candidates, metric: str) -> float:
    """Return the threshold with the best score; of equally good ones, the highest."""
    positives = candidates.true_positives[-1]
    negatives = candidates.false_positives[-1]
    if metric == "f1":
        merit = candidates.true_positives / (candidates.alarms + positives)
    elif metric == "accuracy":
        merit = -candidates.false_positives - candidates.false_negatives
    else:
        merit = -candidates.false_positives / negatives - candidates.false_negatives / positives
    is_best = np.isclose(merit, merit.max(), rtol=_ROUNDING, atol=0)
    return float(candidates.thresholds[is_best][0])


def _for_recall(candidates: _Candidates, least: float) -> _Promise:
    """Return the most precise threshold whose bound reaches ``least``, or else find every row.

    Recall can only rise as the threshold falls, so the search adds no risk. Of equally precise
    thresholds the lowest is taken, since it finds the most.
    """
    recalls = candidates.true_positives / candidates.true_positives[-1]
    just_enough = candidates.thresholds[_reaches(recalls, least)][0]
    positive_weights = candidates.held_out.weights[candidates.is_positive]
    bound = ShareBound.of(
        candidates.held_out,
        is_hit=candidates.probabilities >= just_enough,
        is_counted=candidates.is_positive,
        hit_weights=positive_weights,
        miss_weights=positive_weights,
    )
    bounds = bound.lower(candidates.true_positives, candidates.false_negatives, risk=_BOUND_RISK)
    if bounds.max() < least:
        threshold = candidates.thresholds[bounds.argmax()]
        return _Promise(threshold=_lowered_for_bag(threshold), share=_rounded_down(bounds.max()))
    precisions = np.where(bounds >= least, candidates.precisions, -1)
    threshold = candidates.thresholds[_reaches(precisions, precisions.max())][-1]
    return _Promise(threshold=_lowered_for_bag(threshold), share=least)


def _lowered_for_bag(threshold: float) -> float:
    """A mean of probabilities is nearer to a half than its typical member's probability.

    So a bag reaches a high threshold less often than the members that were tested. To second
    order, its log odds fall short by their variance among the members, times ``threshold - 0.5``.
    """
    if threshold <= 0.5:
        return float(threshold)
    return float(expit(logit(threshold) - _MEMBER_VARIANCE * (threshold - 0.5)))


def _for_precision(candidates: _Candidates, least: float) -> _Promise:
    """Return the threshold with the most recall that is shown to reach ``least``, or the surest.

    Precision can rise and fall by chance, so some one of many thresholds would pass by luck. The
    search therefore starts at a few fixed places, which share the risk, and goes down from each
    only until a threshold fails (fixed-sequence testing).
    """
    precisions = candidates.precisions
    is_enough = _reaches(precisions, least)
    starts = _starts(candidates)
    typical = max([starts[0], *np.flatnonzero(is_enough)[-1:]])
    is_alarm = candidates.probabilities >= candidates.thresholds[typical]
    bound = candidates.bound_on_class(candidates.is_positive, is_counted=is_alarm)
    risk = min(_RISK / len(starts), _BOUND_RISK)
    bounds = bound.lower(candidates.true_positives, candidates.false_positives, risk=risk)

    passing_starts = starts[bounds[starts] >= least]
    if len(passing_starts) > 0:
        start = passing_starts[-1]
        passing_count = np.logical_and.accumulate(bounds[start:] >= least).sum()
        most_found = candidates.true_positives[start : start + passing_count].argmax()
        threshold = candidates.thresholds[start + most_found]
        return _Promise(threshold=float(threshold), share=least)
    if not is_enough.any():
        raise InputError(
            f"No threshold gives a precision of {least:g} on held-out rows; the most is "
            f"{_rounded_down(precisions.max()):g}, and {_rounded_down(bounds[starts].max()):g} can "
            "be promised on new rows. Ask for a lower precision."
        )
    if is_enough[starts].any():  # these may well meet the goal, though they cannot promise it
        starts = starts[is_enough[starts]]
    surest = starts[bounds[starts].argmax()]
    threshold = candidates.thresholds[surest]
    return _Promise(threshold=float(threshold), share=_rounded_down(bounds[surest]))


def _starts(candidates: _Candidates) -> np.ndarray:
    """The places with as many alarms as there are positive rows, half as many, and so on."""
    alarm_counts = [candidates.is_positive.sum()]
    while alarm_counts[-1] / 2 >= _FEWEST_ALARMS:
        alarm_counts.append(alarm_counts[-1] / 2)
    return np.unique(np.searchsorted(candidates.alarm_counts, alarm_counts))


def _for_costs(candidates: _Candidates, *, implied: float) -> float:
    """Return the implied threshold, unless another is clearly cheaper.

    Moving the threshold changes the answer for the rows in between. That pays if their share of
    positives is above ``implied``, going down, or below it, going up. Each move is judged by the
    saving that a confidence bound on that share assures.
    """
    is_alarm = candidates.probabilities >= implied
    start = np.searchsorted(candidates.alarm_counts, is_alarm.sum())
    positives = np.abs(candidates.true_positives - candidates.true_positives[start])
    negatives = np.abs(candidates.false_positives - candidates.false_positives[start])

    down = candidates.bound_on_class(candidates.is_positive, is_counted=~is_alarm)
    up = candidates.bound_on_class(~candidates.is_positive, is_counted=is_alarm)
    margins = np.r_[
        up.lower(negatives[:start], positives[:start], risk=_RISK_OF_MOVING) - (1 - implied),
        down.lower(positives[start:], negatives[start:], risk=_RISK_OF_MOVING) - implied,
    ]
    savings = margins * (positives + negatives)
    if savings.max() <= 0:
        return implied
    return float(candidates.thresholds[savings.argmax()])


def _reaches(shares: np.ndarray, least: float) -> np.ndarray:
    return shares >= least * (1 - _ROUNDING)


def _rounded_down(share: float) -> float:
    return math.floor(100 * share) / 100
