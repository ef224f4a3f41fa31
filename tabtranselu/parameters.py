"""Rules for estimator parameters, so that a bad value is refused before any training."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from .errors import InputError

MAX_CLASSES = 1_000


class Rule(NamedTuple):
    expected: str
    accepts: Callable[[Any], bool]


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
    return Rule(
        " or ".join(map(repr, choices)), lambda v: not isinstance(v, list | tuple) and v in choices
    )


def or_auto(rule: Rule) -> Rule:
    return Rule(f"'auto' or {rule.expected}", lambda v: v == "auto" or rule.accepts(v))


def list_of(rule: Rule, least: int = 0) -> Rule:
    return Rule(
        f"a list{' that is not empty' if least else ''}, each item {rule.expected}",
        lambda v: isinstance(v, list | tuple) and len(v) >= least and all(map(rule.accepts, v)),
    )


FLAG = one_of(True, False)
POSITIVE = real("a number above 0", lambda v: v > 0)
NOT_NEGATIVE = real("a number from 0 up", lambda v: v >= 0)
SHARE = real("a number from 0 to below 1", lambda v: 0 <= v < 1)


def check(values: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    for name, rule in rules.items():
        if name in values and not rule.accepts(values[name]):
            raise InputError(f"{name} must be {rule.expected}; got {values[name]!r}.")
