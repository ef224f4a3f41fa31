"""Find each query's nearest keys."""

import torch
from torch import Tensor

from ... import hardware
from . import native

STRIDE = 4  # the number of keys is a multiple of this


def nearest(queries: Tensor, keys: Tensor, bias: Tensor, wanted: int) -> tuple[Tensor, Tensor]:
    """The positions of the lowest ``bias - query · key``, in no order, and their distances.

    Those are measured again: the product that ranked them is too coarse for a row's own copy.
    (members, rows, width), (members, keys, width), (members, 1, keys) -> (members, rows, wanted)
    """
    (members, stored, width), wanted = keys.shape, min(wanted, keys.shape[1])
    fits = bias.numel() == members * stored and queries.shape[::2] == (members, width)
    if fits and not stored % STRIDE and all(map(native.handles, (queries, keys, bias))):
        out = torch.empty(members, rows := queries.shape[1], wanted, dtype=torch.int64)
        distances = queries.new_empty(out.shape)
        inputs = [own.contiguous() for own in (queries, keys, bias)]
        sizes = members, rows, stored, width, wanted
        native.call("nearest", *inputs, distances, out, *sizes, hardware.threads())
        return out, distances
    each = zip(bias, queries, keys.mT, strict=True)  # one member's scores at a time
    out = torch.stack([torch.addmm(*own, alpha=-1).topk(wanted, largest=False)[1] for own in each])
    found = keys[torch.arange(members, device=out.device)[:, None, None], out]
    return out, (found - queries[:, :, None]).square().sum(-1).sqrt()
