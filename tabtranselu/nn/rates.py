"""Under the Poisson loss, a network's output stands for a rate, which is always positive.

The rate is the exponential of the output, up to about 20 times the mean target. From there it goes
on in a straight line, so that an unusual row cannot get an astronomical prediction.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

_BEND = 3.0  # the output at which the straight line begins. engine/train.c repeats it
_RATE_AT_BEND = 20.085536923187668  # its exponential
_LEAST_RATE = math.exp(-60)


def rates_of(outputs: Tensor, exp: Callable[[Tensor], Tensor] = torch.exp) -> Tensor:
    """``exp`` may be another form of the exponential. It is given no value above 0."""
    below_bend = (outputs - _BEND).clamp(max=0)
    above_bend = outputs - _BEND - below_bend
    return _RATE_AT_BEND * exp(below_bend) * (1 + above_bend)


def log_rates_of(outputs: Tensor) -> Tensor:
    """The logarithm of ``rates_of(outputs)``, which stays exact where the rate rounds to 0."""
    up_to_bend = outputs.clamp(max=_BEND)
    return up_to_bend + (outputs - up_to_bend).log1p()


def outputs_for(rates: Tensor) -> Tensor:
    """The inverse of ``rates_of``."""
    up_to_bend = rates.clamp(min=_LEAST_RATE, max=_RATE_AT_BEND)
    return up_to_bend.log() + (rates - up_to_bend) / _RATE_AT_BEND
