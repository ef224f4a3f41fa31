"""The decision threshold between two classes, chosen on out-of-fold predictions."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, shown

_METRICS = ("f1", "accuracy", "balanced_accuracy")
FORMS = f"{', '.join(_METRICS)}, precision=0.9, recall=0.8, false_alarm=1,miss=10, or a probability"
_LARGEST_COST = 1e300
_ROUNDING = 1e-12  # sums of weights that differ by a smaller share than this are equal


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
    def is_fixed(self) -> bool:
        """Whether it names the probability itself, so that no rows are needed to choose one."""
        return "at" in self.values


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
    """The class at position ``positive`` is predicted from this ``probability`` up."""

    positive: int
    probability: float
    goal: str

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's predicted class, 0 or 1, from probabilities of shape (rows, 2)."""
        is_positive = probabilities[:, self.positive] >= self.probability
        return np.where(is_positive, self.positive, 1 - self.positive)

    @classmethod
    def choose(
        cls,
        goal: Goal,
        target: np.ndarray,
        probabilities: np.ndarray,
        *,
        positive: int,
        weights: np.ndarray | None = None,
    ) -> "Threshold":
        """Return the threshold that best meets the goal; of equally good ones, the highest."""
        if goal.is_fixed:
            return cls(positive, goal.values["at"], goal.text)
        if weights is None:
            weights = np.ones(len(target))
        candidates = _Candidates.of(probabilities[:, positive], target == positive, weights)
        if not (candidates.positives and candidates.negatives):
            raise InputError("The held-out rows have one class, so no threshold can be chosen.")
        merit = candidates.merit(goal)
        is_best = np.isclose(merit, merit.max(), rtol=_ROUNDING, atol=0)
        return cls(positive, float(candidates.thresholds[is_best][0]), goal.text)


@dataclass(frozen=True, kw_only=True)
class _Candidates:
    """Every distinct threshold, highest first, with the weight of the rows that reach it."""

    thresholds: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray

    @classmethod
    def of(
        cls, probabilities: np.ndarray, is_positive: np.ndarray, weights: np.ndarray
    ) -> "_Candidates":
        """No row reaches the first threshold, and all reach the last."""
        negated, places = np.unique(-probabilities, return_inverse=True)
        descending = -negated
        midpoints = (descending[:-1] + descending[1:]) / 2
        true_positives = np.bincount(places, weights * is_positive).cumsum()
        false_positives = np.bincount(places, weights * ~is_positive).cumsum()
        return cls(
            thresholds=np.r_[math.nextafter(1, 2), midpoints, 0],
            true_positives=np.r_[0, true_positives],
            false_positives=np.r_[0, false_positives],
        )

    @property
    def positives(self) -> float:
        return self.true_positives[-1]

    @property
    def negatives(self) -> float:
        return self.false_positives[-1]

    def merit(self, goal: Goal) -> np.ndarray:
        """Score each threshold for this goal. Greater is better."""
        alarms = self.true_positives + self.false_positives
        precision = self.true_positives / np.where(alarms > 0, alarms, 1)
        recall = self.true_positives / self.positives
        if "precision" in goal.values:
            is_enough = _reaches(precision, goal.values["precision"])
            if not is_enough.any():
                raise InputError(
                    f"No threshold gives a precision of {goal.values['precision']:g} on held-out "
                    f"rows; the most is {math.floor(100 * precision.max()) / 100:g}. Ask for less."
                )
            return np.where(is_enough, recall, -1)
        if "recall" in goal.values:
            return np.where(_reaches(recall, goal.values["recall"]), precision, -1)
        if goal.text == "f1":
            return 2 * self.true_positives / (alarms + self.positives)
        if goal.text == "accuracy":
            return -self._cost(false_alarm=1, miss=1)
        if goal.text == "balanced_accuracy":
            return -self._cost(false_alarm=1 / self.negatives, miss=1 / self.positives)
        return -self._cost(**goal.values)

    def _cost(self, *, false_alarm: float, miss: float) -> np.ndarray:
        false_negatives = self.positives - self.true_positives
        return false_alarm * self.false_positives + miss * false_negatives


def _reaches(shares: np.ndarray, least: float) -> np.ndarray:
    return shares >= least * (1 - _ROUNDING)
