"""Choose the device and precision, and keep a fit from changing the process's state."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import torch

from .errors import InputError, warn

_THREADS: ContextVar[int] = ContextVar("threads", default=0)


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


def predicting_device(name: str) -> torch.device:
    """A model that was fitted on a GPU still predicts on a machine without one."""
    return choose_device(name if torch.cuda.device_count() else "cpu")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Private names: not every torch that we support has a public way to ask.
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def choose_precision(name: str, device: torch.device) -> str:
    if name == "bfloat16" and not has_bfloat16(device):
        warn(f"This {device.type} has no bfloat16; training in float32.")
        return "float32"
    return name


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Run with torch as it starts, whatever dtype, device or mode the caller's own code has set.

    It also serves as a decorator. Gradients are on, as a fit needs them.
    """
    with ExitStack() as stack:
        dtype = torch.get_default_dtype()
        if dtype != torch.float32:
            torch.set_default_dtype(torch.float32)
            stack.callback(torch.set_default_dtype, dtype)
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        yield


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Adam's moments for seldom-used embeddings decay into denormals, which CPUs handle slowly."""
    was_flushing = bool(torch.tensor(1e-39) * 1 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


def threads() -> int:
    """How many the compiled kernels may use: as many as torch was allowed."""
    return _THREADS.get() or torch.get_num_threads()


@contextmanager
def threads_for_kernels(compiled: bool) -> Iterator[None]:
    """Keep this thread's torch operations on one thread, and leave the others to the kernels.

    Torch's threads spin while they wait for each other, which is very slow on a busy machine.
    """
    if not compiled or (allowed := torch.get_num_threads()) == 1:
        yield
        return
    token = _THREADS.set(allowed)
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(allowed)
        _THREADS.reset(token)
