"""Run a fitted network over many rows. Shapes: M members, B rows, K outputs."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..errors import DivergenceError
from .network import TabTranSELU

_TOKENS_AT_ONCE = 4_096  # on a CPU: few enough for activations to stay in cache


def for_members(network: TabTranSELU, numbers: Tensor, codes: Tensor) -> list[Tensor]:
    """The same rows for every member."""
    return [x.expand(network.members, *x.shape) for x in (numbers, codes.long())]


def rows_at_once(network: TabTranSELU, codes: Tensor) -> int:
    return max(8, _TOKENS_AT_ONCE // (codes.shape[1] * network.members) // 8 * 8)


def answers(
    network: TabTranSELU,
    inputs: tuple[np.ndarray, np.ndarray],
    combine: Callable[[Tensor], Tensor],
    device: torch.device,
    aided: bool = True,
) -> np.ndarray:
    """``combine`` turns the members' outputs (M, B, heads, K) into one answer a row."""
    numbers, codes = map(torch.from_numpy, inputs)
    batch = rows_at_once(network, codes) * (1 if device.type == "cpu" else 16)
    moved = device.type != "cpu"  # a walk over all of its parts costs as much as one row
    if moved:
        network.to(device)
    try:
        with torch.inference_mode():
            run = network if aided else network.unaided
            outputs = (
                run(*for_members(network, n.to(device), c.to(device)))
                for n, c in zip(numbers.split(batch), codes.split(batch), strict=True)
            )
            result = torch.cat([combine(part.double()).cpu() for part in outputs])
    finally:
        if moved:
            network.cpu()
    if not (finite := result.isfinite().all(1)).all():
        raise DivergenceError(
            f"The prediction for row {int(finite.int().argmin()) + 1} is not a finite number. "
            "Check that row for extreme values, or train with a lower learning_rate."
        )
    return result.numpy()
