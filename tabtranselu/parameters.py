"""Rules for estimator parameters, so that a bad value is refused before any training."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError


class Rule(NamedTuple):
    expected: str
    accepts: Callable[[Any], bool]


def is_sequence(value: Any) -> bool:
    """A list, a tuple, a range, an array, or Hydra's own list; not text."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def whole(least: int) -> Rule:
    return Rule(
        f"a whole number from {least} up",
        lambda v: isinstance(v, Integral) and not isinstance(v, bool) and int(v) >= least,
    )


def real(expected: str, within: Callable[[float], bool]) -> Rule:
    return Rule(
        expected,
        lambda v: (
            isinstance(v, Real)
            and not isinstance(v, bool)
            and math.isfinite(v)
            and within(float(v))
        ),
    )


def one_of(*choices: Any) -> Rule:
    return Rule(" or ".join(map(repr, choices)), lambda v: not is_sequence(v) and v in choices)


def or_auto(rule: Rule) -> Rule:
    return Rule(
        f"'auto' or {rule.expected}", lambda v: one_of("auto").accepts(v) or rule.accepts(v)
    )


def list_of(rule: Rule, least: int = 0) -> Rule:
    return Rule(
        f"a list{' that is not empty' if least else ''}, each item {rule.expected}",
        lambda v: is_sequence(v) and len(v) >= least and all(map(rule.accepts, v)),
    )


FLAG = one_of(True, False)
POSITIVE = real("a number above 0", lambda v: v > 0)
NOT_NEGATIVE = real("a number from 0 up", lambda v: v >= 0)
SHARE = real("a number from 0 to below 1", lambda v: 0 <= v < 1)
# For the parameters that every network here takes.
TRAINING = {
    "epochs": whole(0),
    "learning_rate": POSITIVE,
    "weight_decay": NOT_NEGATIVE,
    "dropout": SHARE,
    "validation_fraction": real("a number from 0 to 0.5", lambda v: 0 <= v <= 0.5),
    "patience": whole(1),
    "time_limit": Rule("None or seconds from 0 up", lambda v: v is None or NOT_NEGATIVE.accepts(v)),
    "random_state": Rule(
        "None, a whole number from 0 to 2**32 - 1, or a RandomState",
        lambda v: (
            v is None or isinstance(v, np.random.RandomState) or (whole(0).accepts(v) and v < 2**32)
        ),
    ),
}


def draw_seed(random_state: Any) -> int:
    """A seed for one fit. Unlike scikit-learn's, None leaves NumPy's global generator alone."""
    if not isinstance(random_state, np.random.RandomState):
        random_state = np.random.RandomState(random_state)
    return int(random_state.randint(2**31))


def check(values: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    for name, rule in rules.items():
        if name in values and not rule.accepts(values[name]):
            raise InputError(f"{name} must be {rule.expected}; got {values[name]!r}.")
