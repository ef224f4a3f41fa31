"""The random generators of the fit that this thread is running.

Initial weights, shuffles, noise and dropout draw from these, so fits in several threads neither
disturb each other nor touch torch's global generator.

``uniform``, ``normal`` and ``permutation`` give the same bits on every CPU. Torch's own
``uniform_`` and ``normal_`` do not, since they round differently with each instruction set.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_GENERATORS: ContextVar[dict[str, torch.Generator]] = ContextVar("generators")


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Within this block, draws on the CPU and on ``device`` follow from the seed."""
    generators = {"cpu": torch.Generator("cpu").manual_seed(seed)}
    if device is not None:
        generators[device.type] = torch.Generator(device).manual_seed(seed)
    token = _GENERATORS.set(generators)
    try:
        yield
    finally:
        _GENERATORS.reset(token)


def generator(device: torch.device | None = None) -> torch.Generator | None:
    """None outside ``seeded``, which torch takes to mean its global generator."""
    generators = _GENERATORS.get({})
    if device is None:
        return generators.get("cpu")
    return generators.get(device.type)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape, generator=generator())


def normal(*shape: int) -> Tensor:
    """Nearly normal initial weights, with mean 0 and variance 1: the sum of 12 uniform draws."""
    draws = torch.full(shape, -6.0)
    for _ in range(12):
        draws += torch.rand(shape, generator=generator())
    return draws


def noise_like(values: Tensor) -> Tensor:
    """Standard normal noise, for training in torch."""
    return torch.randn(values.shape, generator=generator(values.device), device=values.device)


def permutation(size: int, device: torch.device | None = None) -> Tensor:
    return torch.randperm(size, generator=generator(device), device=device)


def new_seed() -> int:
    """A seed for another generator, such as the engine's."""
    return int(torch.randint(2**62, (), generator=generator()))
