"""The rows that a network trains on, and their losses. Shapes: M members, B rows, K outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class EncodedRows:
    """Encoded rows, on the device that trains. Class targets are integers."""

    numbers: Tensor
    codes: Tensor
    targets: Tensor
    weights: Tensor

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray], device: torch.device) -> "EncodedRows":
        """With one more row, of weight 0, to pad the shorter of the members' lists of rows."""
        rows = cls(*(torch.from_numpy(np.concatenate([a, a[:1]])).to(device) for a in arrays))
        rows.weights[-1] = 0
        return rows

    def padded(self, lists: Sequence[np.ndarray]) -> Tensor:
        index = np.full((len(lists), max(map(len, lists))), len(self.weights) - 1)
        for own, rows in zip(index, lists, strict=True):
            own[: len(rows)] = rows
        return torch.from_numpy(index).to(self.weights.device)

    def inputs(self, index: Tensor) -> tuple[Tensor, Tensor]:
        return self.numbers[index], self.codes[index].long()


Rows = EncodedRows


def row_losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy or squared error. (M, B, heads, K) and (M, B) -> (M, B), averaging heads."""
    if targets.is_floating_point():
        return (outputs[..., 0] - targets[..., None]).square().mean(-1)
    chosen = targets[..., None, None].expand(*outputs.shape[:-1], 1)
    return (outputs.logsumexp(-1) - outputs.gather(-1, chosen)[..., 0]).mean(-1)
