"""The rows that a network trains on. Shapes: M members, B rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class EncodedArrays(NamedTuple):
    """Rows as the network and the loss read them, in NumPy arrays.

    ``numbers`` and ``codes`` are what ``Encoding.apply`` gives. ``targets`` are integers for
    classes, and floats for regression.
    """

    numbers: np.ndarray
    codes: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def take(self, positions: np.ndarray) -> "EncodedArrays":
        return EncodedArrays(*(array[positions] for array in self))

    def followed_by(self, later: "EncodedArrays") -> "EncodedArrays":
        return EncodedArrays(*(np.concatenate(pair) for pair in zip(self, later, strict=True)))


@dataclass(frozen=True)
class EncodedRows:
    """``EncodedArrays`` as tensors on the device that trains, with a padding row at the end.

    The members train side by side, so their lists of rows must be equally long. The shorter
    lists are filled up with the padding row, whose weight is 0.
    """

    numbers: Tensor
    codes: Tensor
    targets: Tensor
    weights: Tensor

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray], device: torch.device) -> "EncodedRows":
        tensors = []
        for array in arrays:
            with_padding_row = np.concatenate([array, array[:1]])
            tensors.append(torch.from_numpy(with_padding_row).to(device))
        rows = cls(*tensors)
        rows.weights[-1] = 0
        return rows

    def padded(self, lists: Sequence[np.ndarray]) -> Tensor:
        """Stack each member's row positions into one index (M, B), filled with the padding row."""
        padding_row = len(self.weights) - 1
        longest = max(len(positions) for positions in lists)
        index = np.full((len(lists), longest), padding_row)
        for member, positions in enumerate(lists):
            index[member, : len(positions)] = positions
        return torch.from_numpy(index).to(self.weights.device)

    def inputs(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """The network's two inputs for the rows at ``index`` (M, B)."""
        return self.numbers[index], self.codes[index].long()
