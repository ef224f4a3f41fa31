"""The random generators of the fit that this thread is running.

Initial weights, noise and dropout draw from these, so fits in several threads neither disturb each
other nor touch torch's global generator.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_GENERATORS: ContextVar[dict[str, torch.Generator]] = ContextVar("generators")


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    places = [torch.device("cpu"), *([device] if device else [])]
    token = _GENERATORS.set({p.type: torch.Generator(p).manual_seed(seed) for p in places})
    try:
        yield
    finally:
        _GENERATORS.reset(token)


def generator(device: torch.device | None = None) -> torch.Generator | None:
    """None outside ``seeded``, which torch takes to mean its global generator."""
    return _GENERATORS.get({}).get(device.type if device else "cpu")


def normal(*shape: int, device: torch.device | None = None) -> Tensor:
    return torch.randn(shape, generator=generator(device), device=device)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high, generator=generator())


def permutation(size: int, device: torch.device | None = None) -> Tensor:
    return torch.randperm(size, generator=generator(device), device=device)
