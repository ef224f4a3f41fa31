"""Declare an estimator's parameters, and refuse a bad value before any training."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from .errors import InputError


class Rule(NamedTuple):
    """The values that a parameter may take: in words for the user, and as a test."""

    expected: str
    accepts: Callable[[Any], bool]


def parameter(*, default: Any, rule: Rule, group: str, help: str) -> Any:
    """Declare a dataclass field that is an estimator's parameter.

    ``rule`` is its range. ``help`` explains it in ``help()`` and in the reference, under the
    heading ``group``.
    """
    return dataclasses.field(default=default, metadata={"rule": rule, "group": group, "help": help})


def rules_of(declaring_class: Any) -> dict[str, Rule]:
    """The rule of each field of a dataclass whose fields are all declared with ``parameter``."""
    return {field.name: field.metadata["rule"] for field in dataclasses.fields(declaring_class)}


def check(values: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    """Raise ``InputError`` for the first value that breaks the rule of the same name."""
    for name, rule in rules.items():
        if name in values and not rule.accepts(values[name]):
            raise InputError(f"{name} must be {rule.expected}; got {values[name]!r}.")


def is_sequence(value: Any) -> bool:
    """Whether this is a list, a tuple, a range, an array or Hydra's list, but not text."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def whole(least: int) -> Rule:
    def accepts(value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Integral):
            return False
        return int(value) >= least

    return Rule(f"a whole number from {least} up", accepts)


def real(expected: str, within: Callable[[float], bool]) -> Rule:
    def accepts(value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Real):
            return False
        return math.isfinite(value) and within(float(value))

    return Rule(expected, accepts)


def one_of(*choices: Any) -> Rule:
    expected = " or ".join(repr(choice) for choice in choices)
    return Rule(expected, lambda value: not is_sequence(value) and value in choices)


def choices_of(literal_type: Any) -> Rule:
    """Accept the values that a ``Literal`` type lists."""
    return one_of(*get_args(literal_type))


def either(first: Rule, second: Rule) -> Rule:
    expected = f"{first.expected} or {second.expected}"
    return Rule(expected, lambda value: first.accepts(value) or second.accepts(value))


def or_auto(rule: Rule) -> Rule:
    return either(one_of("auto"), rule)


def or_none(rule: Rule) -> Rule:
    return either(one_of(None), rule)


def list_of(rule: Rule, *, may_be_empty: bool = True) -> Rule:
    def accepts(items: Any) -> bool:
        if not is_sequence(items):
            return False
        if len(items) == 0:
            return may_be_empty
        return all(rule.accepts(item) for item in items)

    if may_be_empty:
        return Rule(f"a list, each item {rule.expected}", accepts)
    return Rule(f"a list that is not empty, each item {rule.expected}", accepts)


def unchecked(expected: str) -> Rule:
    """Only describe the values, for a parameter that is checked where it is used."""
    return Rule(expected, lambda value: True)


def _is_random_state(value: Any) -> bool:
    if value is None or isinstance(value, np.random.RandomState):
        return True
    return whole(0).accepts(value) and value < 2**32


FLAG = choices_of(Literal[True, False])
POSITIVE = real("a number above 0", lambda value: value > 0)
NOT_NEGATIVE = real("a number from 0 up", lambda value: value >= 0)
SHARE = real("a number from 0 to below 1", lambda value: 0 <= value < 1)
UP_TO_HALF = real("a number from 0 to 0.5", lambda value: 0 <= value <= 0.5)
TIME_LIMIT = or_none(real("seconds from 0 up", lambda value: value >= 0))
RANDOM_STATE = Rule("None, a whole number from 0 to 2**32 - 1, or a RandomState", _is_random_state)
# The rules for the parameters that the rival networks share.
TRAINING = {
    "epochs": whole(0),
    "learning_rate": POSITIVE,
    "weight_decay": NOT_NEGATIVE,
    "dropout": SHARE,
    "validation_fraction": UP_TO_HALF,
    "patience": whole(1),
    "time_limit": TIME_LIMIT,
    "random_state": RANDOM_STATE,
}


def draw_seed(random_state: Any) -> int:
    """Draw a seed for one fit.

    Unlike in scikit-learn, None does not draw from NumPy's global generator.
    """
    if not isinstance(random_state, np.random.RandomState):
        random_state = np.random.RandomState(random_state)
    return int(random_state.randint(2**31))
