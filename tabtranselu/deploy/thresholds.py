"""Where to draw the line between two classes, chosen on out-of-fold predictions."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, shown

_METRICS = ("f1", "accuracy", "balanced_accuracy")
FORMS = f"{', '.join(_METRICS)}, precision=0.9, recall=0.8, false_alarm=1,miss=10, or a probability"


@dataclass(frozen=True)
class Goal:
    text: str
    values: dict[str, float]  # empty for a metric; "at" for a given probability

    @classmethod
    def parse(cls, given: str | float) -> "Goal":
        if (text := str(given).replace(" ", "")) in _METRICS:
            return cls(text, {})
        try:
            pairs = (item.rpartition("=") for item in text.split(","))
            values = {name or "at": float(value) for name, _, value in pairs}
        except ValueError:
            values = {}
        costs = set(values) == {"false_alarm", "miss"}
        share = len(values) == 1 and set(values) <= {"at", "precision", "recall"}
        if not (
            (costs or share) and all(0 < v <= (1 if share else 1e300) for v in values.values())
        ):
            raise InputError(f"A threshold is one of {FORMS}; got {shown(given)}.")
        return cls(text, values)


@dataclass(frozen=True)
class Threshold:
    """The class at ``positive`` is predicted from this ``probability`` up."""

    positive: int
    probability: float
    goal: str

    def decide(self, shares: np.ndarray) -> np.ndarray:
        alarm = shares[:, self.positive] >= self.probability
        return np.where(alarm, self.positive, 1 - self.positive)

    @classmethod
    def choose(cls, goal: Goal, positive: int, y: np.ndarray, shares: np.ndarray) -> "Threshold":
        """Of equally good lines, the highest. It lies midway between two rows' probabilities."""
        if "at" in goal.values:
            return cls(positive, goal.values["at"], goal.text)
        levels, places = np.unique(-shares[:, positive], return_inverse=True)
        found, alarms = (
            np.r_[0, np.bincount(places, own).cumsum()] for own in (y == positive, None)
        )
        cases, false = found[-1], alarms - found
        if not 0 < cases < len(y):
            raise InputError("The held-out rows have one class, so no threshold can be chosen.")
        recall, precision = found / cases, found / alarms.clip(1)
        if wanted := goal.values.get("precision"):
            if precision.max() < wanted:
                raise InputError(
                    f"No threshold gives a precision of {wanted:g} on held-out rows; the most is "
                    f"{math.floor(100 * precision.max()) / 100:g}. Ask for less."
                )
            merit = np.where(precision >= wanted, recall, -1)
        elif wanted := goal.values.get("recall"):
            merit = np.where(recall >= wanted, precision, -1)
        elif goal.text == "f1":
            merit = found / (alarms + cases)
        else:
            even = (1, 1) if goal.text == "accuracy" else (cases, len(y) - cases)
            costs = (goal.values["false_alarm"], goal.values["miss"]) if goal.values else even
            merit = -(costs[0] * false + costs[1] * (cases - found))
        lines = np.r_[math.nextafter(1, 2), -(levels[:-1] + levels[1:]) / 2, 0]
        return cls(positive, float(lines[merit.argmax()]), goal.text)
