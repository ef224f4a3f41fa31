"""Run a fitted network over many rows. Shapes: M members, B rows, K outputs."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from .. import hardware
from ..errors import DivergenceError
from .compiled import program
from .network import TabTranSELU

_TOKENS_AT_ONCE = 4_096  # for torch on a CPU: few enough for activations to stay in cache
_FLOATS_AT_ONCE = 2**20  # that the compiled network hands back


def for_members(network: TabTranSELU, numbers: Tensor, codes: Tensor) -> list[Tensor]:
    """The same rows for every member."""
    return [x.expand(network.members, *x.shape) for x in (numbers, codes.long())]


def passes(
    network: TabTranSELU, numbers: Tensor, codes: Tensor, index: Tensor, features: bool = False
) -> Iterator[tuple[Tensor, Tensor]]:
    """Batch by batch over the rows ``index`` (M, B): the head's inputs, and its outputs.

    They are (M, B, F), which may be empty unless ``features``, and (M, B, heads, K).
    """
    if program.handles(network):
        compiled = program.Compiled(network)
        compiled.check(codes)
        # Features go on to the memory, which gathers each neighbour's targets.
        floats = max(compiled.features, 512) if features else math.prod(compiled.outputs)
        for batch in index.split(max(_FLOATS_AT_ONCE // floats // len(index) // 64, 1) * 64, 1):
            yield compiled.run(numbers, codes, batch, features)
        return
    rows = max(8, _TOKENS_AT_ONCE // (codes.shape[1] * network.members) // 8 * 8)
    for batch in index.split(rows * (1 if index.is_cpu else 16), 1):
        with torch.no_grad():
            found = network.features(numbers[batch], codes[batch].long())
            outputs = network.head(found)
        yield found, outputs


def answers(
    network: TabTranSELU,
    inputs: tuple[np.ndarray, np.ndarray],
    combine: Callable[[Tensor], Tensor],
    device: torch.device,
    aided: bool = True,
) -> np.ndarray:
    """``combine`` turns the members' outputs (M, B, heads, K) into one answer a row."""
    numbers, codes = (torch.from_numpy(own).to(device) for own in inputs)
    index = torch.arange(len(codes), device=device).expand(network.members, -1)
    aided = aided and hasattr(network, "memory")
    moved = device.type != "cpu"  # a walk over all of its parts costs as much as one row
    if moved:
        network.to(device)
    try:
        with torch.inference_mode(), hardware.threads_for_kernels(program.handles(network)):
            outputs = (
                network.memory(features, own) if aided else own
                for features, own in passes(network, numbers, codes, index, aided)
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
