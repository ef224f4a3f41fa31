"""Run a fitted network over many rows. Shapes: M members, B rows, K outputs."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from . import hardware
from .errors import DivergenceError
from .nn.compiled import admission, program
from .nn.network import TabTranSELU

_TOKENS_AT_ONCE = 4_096  # for torch on a CPU: few enough for activations to stay in cache
_FLOATS_AT_ONCE = 2**20  # that the compiled network hands back


def for_members(network: TabTranSELU, numbers: Tensor, codes: Tensor) -> list[Tensor]:
    """The same rows for every member."""
    return [x.expand(network.members, *x.shape) for x in (numbers, codes.long())]


def passes(
    network: TabTranSELU, numbers: Tensor, codes: Tensor, index: Tensor, features: bool = False
) -> Iterator[tuple[Tensor, Tensor]]:
    """Batch by batch over the rows ``index`` (M, B): the head's inputs, and its outputs.

    They are (M, B, F), which is empty unless ``features``, and (M, B, heads, K).
    This is for training, when the network has no memory yet.
    """
    if admission.admits(network, numbers, codes):
        yield from _compiled_passes(network, numbers, codes, index, features)
        return
    for inputs in _torch_batches(network, numbers, codes, index):
        with torch.no_grad():
            outputs = network(*inputs)  # as a whole, so that its own hooks and forward count
            found = network.features(*inputs) if features else outputs[..., 0, :0]
        yield found, outputs


def _compiled_passes(
    network: TabTranSELU, numbers: Tensor, codes: Tensor, index: Tensor, features: bool
) -> Iterator[tuple[Tensor, Tensor]]:
    compiled = program.Compiled(network)
    compiled.check(codes)
    # Features go on to the memory, which gathers each neighbour's targets.
    floats = max(compiled.features, 512) if features else math.prod(compiled.outputs)
    for batch in index.split(max(_FLOATS_AT_ONCE // floats // len(index) // 64, 1) * 64, 1):
        yield compiled.run(numbers, codes, batch, features)


def _torch_batches(
    network: TabTranSELU, numbers: Tensor, codes: Tensor, index: Tensor
) -> Iterator[tuple[Tensor, Tensor]]:
    """The numbers and codes of the rows ``index`` (M, B), a few at a time."""
    rows = max(8, _TOKENS_AT_ONCE // (codes.shape[1] * network.members) // 8 * 8)
    for batch in index.split(rows * (1 if index.is_cpu else 16), 1):
        yield numbers[batch], codes[batch].long()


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
    has_memory = hasattr(network, "memory")
    moved = device.type != "cpu"  # a walk over all of its parts costs as much as one row
    if moved:
        network.to(device)
    try:
        compiled = admission.admits(network, numbers, codes)
        with torch.inference_mode(), hardware.threads_for_kernels(compiled):
            if compiled:
                batches = _compiled_passes(network, numbers, codes, index, aided and has_memory)
                outputs = (
                    network.memory(features, heads) if aided and has_memory else heads
                    for features, heads in batches
                )
            else:
                run = network if aided or not has_memory else network.unaided
                batches = _torch_batches(network, numbers, codes, index)
                outputs = (run(*inputs) for inputs in batches)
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
