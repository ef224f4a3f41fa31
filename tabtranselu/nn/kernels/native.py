"""Load the compiled kernels for this processor, and call them."""

import ctypes
import functools
import os
import warnings
from pathlib import Path

import torch
from platformdirs import user_cache_path
from torch import Tensor

from . import building

LANES = 8


def level() -> str:
    """The widest vector instructions that torch finds, and that there are kernels for."""
    found = torch.backends.cpu.get_cpu_capability()
    return found if found in building.LEVELS else "DEFAULT"


@functools.cache
def _load() -> ctypes.CDLL | None:
    """A wheel holds the library. In a checkout it is built on first use, and cached."""
    shipped = Path(__file__).with_name(building.file_name(level()))
    cache = Path(os.environ.get("TABTRANSELU_CACHE") or user_cache_path("tabtranselu"))
    try:
        path = shipped if shipped.exists() else building.build(level(), cache / "kernels")
        return ctypes.CDLL(str(path))
    except OSError as error:
        warnings.warn(
            f"The CPU kernels could not be built ({error}), so stock torch operations run instead, "
            "more slowly. Install a C compiler, or set TABTRANSELU_KERNELS=torch to hide this.",
            stacklevel=2,
        )
        return None


def available() -> bool:
    """Whether the compiled kernels are in use. The first call may compile them."""
    return os.environ.get("TABTRANSELU_KERNELS") != "torch" and _load() is not None


def handles(tensor: Tensor) -> bool:
    """Whether an operation on this tensor can go to a compiled kernel."""
    return (
        tensor.is_cpu
        and tensor.dtype == torch.float32
        and not torch.compiler.is_compiling()
        and not torch.is_autocast_enabled("cpu")
        and tensor.numel() > 0
        and available()
    )


def address(value: Tensor | ctypes.Structure | int | None) -> int:
    """A tensor or a structure as its address. The caller answers for its layout, and its life."""
    if isinstance(value, ctypes.Structure):
        return ctypes.addressof(value)
    return value.data_ptr() if isinstance(value, Tensor) else value or 0


def call(name: str, *arguments: Tensor | ctypes.Structure | int | None) -> None:
    getattr(_load(), name)(*(ctypes.c_int64(address(own)) for own in arguments))
