"""Choose the device and precision, and keep a fit from changing the process's state."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .errors import InputError


def check_device(name: str) -> None:
    """Refuse an impossible device without starting CUDA, which a forked worker could not reuse."""
    kind, _, index = name.partition(":")
    if name not in ("auto", "cpu") and (kind != "cuda" or (index and not index.isdigit())):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N'; got {name!r}.")
    if kind == "cuda" and int(index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"device is {name!r}, but torch finds {found} CUDA devices. Use 'cpu'.")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def choose_precision(name: str, device: torch.device) -> str:
    if name == "bfloat16" and not has_bfloat16(device):
        warnings.warn(f"This {device.type} has no bfloat16; training in float32.", stacklevel=4)
        return "float32"
    return name


@contextmanager
def isolated(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch and flush denormals, then put both back as they were.

    Adam's moments for seldom-used embeddings decay into denormals, which many CPUs handle slowly.
    """
    was_flushing = bool(torch.tensor(1e-39) * 1 == 0)
    on_cuda = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_cuda else []):
        torch.default_generator.manual_seed(seed)
        if on_cuda:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(was_flushing)
