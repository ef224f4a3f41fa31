"""The engine's search for a row's nearest stored rows, which holds no matrix of scores."""

import torch
from torch import Tensor

from .. import hardware
from ..nn import memory
from . import definitions, library, structures

KEYS_AT_ONCE = 4  # the engine needs a multiple of this many keys


def nearest(queries: Tensor, keys: Tensor, bias: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """What ``nn.memory.nearest`` gives. That function runs itself wherever the engine cannot."""
    members, stored, width = keys.shape
    fits = (
        stored % KEYS_AT_ONCE == 0
        and bias.numel() == members * stored
        and queries.shape[::2] == (members, width)
        and all(library.handles(tensor) for tensor in (queries, keys, bias))
    )
    if not fits or definitions.objection({"nearest": memory.nearest}):
        return memory.nearest(queries, keys, bias, count)
    rows = queries.shape[1]
    positions = torch.empty(members, rows, min(count, stored), dtype=torch.int64)
    distances = queries.new_empty(positions.shape)
    search = structures.Search(
        queries=queries.contiguous(),
        keys=keys.contiguous(),
        bias=bias.contiguous(),
        positions=positions,
        distances=distances,
        members=members,
        rows=rows,
        stored=stored,
        width=width,
        neighbours=positions.shape[-1],
    )
    library.call("nearest", search, hardware.threads())
    return positions, distances
