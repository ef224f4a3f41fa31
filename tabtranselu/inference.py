"""Run a fitted network over many rows: in the engine if it is admitted, and otherwise in torch.

Shapes: M members, B rows, F features, K outputs.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from . import hardware
from .engine import neighbours, portable
from .engine.admission import admit
from .engine.lowering import TABTRANSELU
from .engine.program import Outputs, Program
from .errors import DivergenceError
from .losses import Loss
from .nn.network import TabTranSELU
from .nn.rates import rates_of

_TOKENS_AT_ONCE = 4_096  # for torch on a CPU: few enough for activations to stay in the cache
_GPU_BATCH_FACTOR = 16
_FLOATS_AT_ONCE = 2**20  # that the engine hands back
_MEMORY_FLOATS = 512  # for each row, the memory gathers about this many of its neighbours' values


def for_members(network: TabTranSELU, numbers: Tensor, codes: Tensor) -> list[Tensor]:
    """The network's two inputs, with the same rows for every member."""
    return [rows.expand(network.members, *rows.shape) for rows in (numbers, codes.long())]


def member_values(outputs: Tensor, loss: Loss) -> Tensor:
    """Each member's mean over its heads, for a regressor. (M, B, heads, 1) -> (M, B, 1)"""
    if loss.name == "poisson":
        outputs = rates_of(outputs, portable.exp_below_zero)
    return portable.mean(outputs, 2)


def passes(
    network: TabTranSELU, numbers: Tensor, codes: Tensor, index: Tensor, *, features: bool = False
) -> Iterator[Outputs]:
    """The outputs for the rows at ``index`` (M, B), a batch at a time.

    This is for training, when the network has no memory yet.
    """
    program = admit(network, TABTRANSELU, numbers, codes)
    if program is not None:
        for batch in _engine_batches(program, index, features=features):
            yield program.run(numbers, codes, batch, features=features)
        return
    for batch in _torch_batches(codes, index):
        inputs = (numbers[batch], codes[batch].long())
        with torch.no_grad():
            heads = network(*inputs)  # as a whole, so that its own hooks and forward count
            head_inputs = heads[..., 0, :0]
            if features:
                head_inputs = network.features(*inputs)
        yield Outputs(head_inputs, heads)


def answers(
    network: TabTranSELU,
    inputs: tuple[np.ndarray, np.ndarray],
    *,
    combine: Callable[[Tensor], Tensor],
    device: torch.device,
    aided: bool = True,
) -> np.ndarray:
    """Predict encoded rows.

    ``combine`` turns the members' outputs (M, B, heads, K) into one answer a row. Without
    ``aided``, the network's memory is left out.
    """
    numbers, codes = (torch.from_numpy(array).to(device) for array in inputs)
    network = hardware.on_device(network, device)
    program = admit(network, TABTRANSELU, numbers, codes)
    with torch.inference_mode(), hardware.threads_for_engine(when=program is not None):
        if program is None:
            batches = _outputs_in_torch(network, numbers, codes, aided=aided)
        else:
            batches = _outputs_in_engine(network, program, numbers, codes, aided=aided)
        combined = torch.cat([combine(outputs.double()).cpu() for outputs in batches])
    is_finite = combined.isfinite().all(1)
    if not is_finite.all():
        raise DivergenceError(
            f"The prediction for row {int(is_finite.int().argmin()) + 1} is not a finite number. "
            "Check that row for extreme values, or train with a lower learning_rate."
        )
    return combined.numpy()


def _outputs_in_engine(
    network: TabTranSELU, program: Program, numbers: Tensor, codes: Tensor, *, aided: bool
) -> Iterator[Tensor]:
    memory = None
    if aided:
        memory = network.memory
    needs_features = memory is not None
    for batch in _engine_batches(program, _all_rows(network, codes), features=needs_features):
        outputs = program.run(numbers, codes, batch, features=needs_features)
        if memory is None:
            yield outputs.heads
        else:
            yield memory(outputs.features, outputs.heads, neighbours.nearest)


def _outputs_in_torch(
    network: TabTranSELU, numbers: Tensor, codes: Tensor, *, aided: bool
) -> Iterator[Tensor]:
    for batch in _torch_batches(codes, _all_rows(network, codes)):
        if aided or network.memory is None:
            yield network(numbers[batch], codes[batch].long())
        else:
            yield network.unaided(numbers[batch], codes[batch].long())


def _all_rows(network: TabTranSELU, codes: Tensor) -> Tensor:
    return torch.arange(len(codes), device=codes.device).expand(network.members, -1)


def _engine_batches(program: Program, index: Tensor, *, features: bool) -> tuple[Tensor, ...]:
    floats_per_row = math.prod(program.output_shape)
    if features:
        floats_per_row = max(program.n_features, _MEMORY_FLOATS)
    rows = _FLOATS_AT_ONCE // floats_per_row // len(index)
    return index.split(max(rows // 64, 1) * 64, 1)


def _torch_batches(codes: Tensor, index: Tensor) -> tuple[Tensor, ...]:
    rows = _TOKENS_AT_ONCE // (codes.shape[1] * len(index))
    rows = max(rows // 8, 1) * 8
    if not index.is_cpu:
        rows *= _GPU_BATCH_FACTOR
    return index.split(rows, 1)
