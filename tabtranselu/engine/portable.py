"""Arithmetic on a network's outputs that gives the same bits on every processor.

Torch's own softmax, exp, log and sums round differently with each instruction set. Validation and
prediction use these in their place. The first three take float64, and are as accurate as float32.
On CUDA, in an export, for other types and without the engine, they are torch's.
"""

import torch
from torch import Tensor

from . import library

_LEAST_PROBABILITY = 1e-30


def softmax(logits: Tensor) -> Tensor:
    """Along the last axis."""
    if not library.handles(logits, torch.float64):
        return logits.softmax(-1)
    values = logits.detach().clone(memory_format=torch.contiguous_format)
    classes = values.shape[-1]
    library.call("softmax_in_place", values, values.numel() // classes, classes)
    return values


def log(probabilities: Tensor) -> Tensor:
    """A probability below 1e-30 counts as that."""
    values = probabilities.clamp(min=_LEAST_PROBABILITY)
    if not library.handles(values, torch.float64):
        return values.log()
    values = values.detach().contiguous()
    library.call("log_in_place", values, values.numel())
    return values


def exp_below_zero(exponents: Tensor) -> Tensor:
    """The exponential of values that are at most 0."""
    if not library.handles(exponents, torch.float64):
        return exponents.exp()
    values = exponents.detach().clone(memory_format=torch.contiguous_format)
    library.call("exp_in_place", values, values.numel())
    return values


def mean(values: Tensor, axis: int) -> Tensor:
    """Along a short axis, such as the members or the heads, whose parts are added in order."""
    first, *others = values.unbind(axis)
    return sum(others, start=first) / values.shape[axis]


def total(values: Tensor) -> float:
    """The sum of all the values. NumPy adds them in the same order everywhere."""
    return float(values.double().cpu().numpy().ravel().sum())
