"""Load the compiled library for this processor, and call it."""

import ctypes
import functools
import os
import warnings
from pathlib import Path

import torch
from platformdirs import user_cache_path
from torch import Tensor

from . import building

Argument = Tensor | ctypes.Structure | ctypes.Array | int | None


def instruction_set() -> str:
    """The widest vector instructions that torch finds, and that the engine is built for."""
    capability = torch.backends.cpu.get_cpu_capability()
    if capability in building.INSTRUCTION_SETS:
        return capability
    return "DEFAULT"


@functools.cache
def load() -> ctypes.CDLL | None:
    """A wheel holds the library. In a checkout it is built on first use, and cached."""
    path = Path(__file__).with_name(building.file_name(instruction_set()))
    cache = Path(os.environ.get("TABTRANSELU_CACHE") or user_cache_path("tabtranselu"))
    try:
        if not path.exists():
            path = building.build(instruction_set(), cache / "kernels")
        return ctypes.CDLL(str(path))
    except OSError as error:
        warnings.warn(
            f"The CPU engine could not be built ({error}), so torch runs instead, more slowly. "
            "Install a C compiler, or set TABTRANSELU_KERNELS=torch to hide this.",
            stacklevel=2,
        )
        return None


def available() -> bool:
    """Whether the engine is in use. The first call may compile it."""
    return os.environ.get("TABTRANSELU_KERNELS") != "torch" and load() is not None


def handles(tensor: Tensor, dtype: torch.dtype = torch.float32) -> bool:
    """Whether the engine can read this tensor. It cannot while torch traces or autocasts."""
    return (
        tensor.is_cpu
        and tensor.dtype == dtype
        and not torch.compiler.is_compiling()
        and not torch.is_autocast_enabled("cpu")
        and available()
    )


def runtime(*, compiled: bool, all_in_engine: bool = True) -> dict[str, str]:
    """The entries of a fitted model's ``runtime_`` that say what trained it.

    ``reproducible`` is "yes" if the same seed gives the same predictions on any processor, to the
    bit. That takes the engine, a processor with fused multiply-add, and a model that leaves no
    arithmetic to torch or BLAS, which the caller states in ``all_in_engine``.
    """
    if not compiled:
        return {"kernels": "torch", "reproducible": "no"}
    if all_in_engine and call("fuses_multiply_add"):
        return {"kernels": "compiled", "reproducible": "yes"}
    return {"kernels": "compiled", "reproducible": "no"}


def address(value: Argument) -> int:
    """A tensor or a structure as its address. The caller answers for its layout and its life."""
    if value is None:
        return 0
    if isinstance(value, int):
        return value
    if isinstance(value, Tensor):
        return value.data_ptr()
    return ctypes.addressof(value)


@functools.cache
def operation(name: str) -> int:
    """The address of the ``Operation`` that the C exports under this name."""
    library = load()
    assert library is not None
    return ctypes.addressof(ctypes.c_char.in_dll(library, name))


def call(name: str, *arguments: Argument) -> int:
    """Call a C function whose arguments are all addresses or 64-bit integers."""
    function = getattr(load(), name)
    return function(*(ctypes.c_int64(address(argument)) for argument in arguments))
