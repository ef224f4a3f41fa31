"""The structures of ``program.h``. Every field is eight bytes wide."""

import ctypes
from enum import IntEnum
from typing import Any

import torch
from torch import Tensor

from ..kernels import native

NONE = -1


class Kind(IntEnum):
    NUMBERS, SINUSOIDS, VIEWS, PLACE, DENSE, ATTEND, NORMALISE, FLATTEN, MEAN = range(9)


class Activation(IntEnum):
    LINEAR, SELU, RELU = range(3)


def fields(whole: str, real: str = "") -> list[tuple[str, Any]]:
    """Addresses and whole numbers, then real ones."""
    pairs = (whole, ctypes.c_int64), (real, ctypes.c_double)
    return [(name, kind) for names, kind in pairs for name in names.split()]


class Structure(ctypes.Structure):
    """It takes tensors and other structures for its addresses, and keeps them alive."""

    def __init__(self, **values: Any) -> None:
        self.held = {k: v.contiguous() if isinstance(v, Tensor) else v for k, v in values.items()}
        super().__init__(**{name: native.address(value) for name, value in self.held.items()})


class Program(Structure):
    """``layers`` has a row for each: its kind, two inputs, six parameters, its output's channels
    and tokens, its activation, heads, and the elements in 2^16 that it drops. ``parameters`` has
    each one's address in member 0, the floats from one member's to the next, its rows and columns.

    ``outputs`` and ``features`` are layers. ``places`` is each member's token for each column, and
    the tokens from ``own_tokens`` on are shared. A pass takes ``blocks`` vectors of rows.
    """

    _fields_ = fields(
        """layers parameters outputs first curve_first places trust bins curve_gain divisors
        n_layers n_parameters n_outputs features members blocks
        columns numeric resolutions own_tokens cosines""",
        "noise category_gain shared_gain",
    )


class Table(Structure):
    """Encoded rows, and each member's list of ``length`` of them."""

    _fields_ = fields("numbers codes classes values weights index length")

    @classmethod
    def of(cls, numbers: Tensor, codes: Tensor, index: Tensor, **targets: Tensor) -> "Table":
        inputs = {"numbers": numbers.float(), "codes": codes.to(torch.int16)}
        return cls(**inputs, **targets, index=index.long(), length=index.shape[1])
