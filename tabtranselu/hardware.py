"""Choose the device and precision, and keep a fit from changing the process's state."""

import copy
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import torch

from .errors import InputError, warn

Network = TypeVar("Network", bound=torch.nn.Module)


class _Copy(NamedTuple):
    state: object  # of the original, when it was copied
    network: Any


_THREADS: ContextVar[int] = ContextVar("threads", default=0)
_COPIES: WeakKeyDictionary[torch.nn.Module, _Copy] = WeakKeyDictionary()
_COPYING = threading.Lock()


def check_device(name: str) -> None:
    """Refuse an impossible device without starting CUDA, which a forked worker could not reuse."""
    if name in ("auto", "cpu"):
        return
    kind, _, index = name.partition(":")
    if kind != "cuda" or (index and not index.isdigit()):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N'; got {name!r}.")
    count = torch.cuda.device_count()
    if int(index or 0) >= count:
        raise InputError(f"device is {name!r}, but torch finds {count} CUDA devices. Use 'cpu'.")


def choose_device(name: str) -> torch.device:
    """The device "auto" is the CPU, since its results reproduce on other machines."""
    if name == "auto":
        return torch.device("cpu")
    return torch.device(name)


def predicting_device(name: str) -> torch.device:
    """A model that was fitted on a GPU still predicts on a machine without one."""
    if torch.cuda.device_count() == 0:
        return torch.device("cpu")
    return choose_device(name)


def on_device(network: Network, device: torch.device) -> Network:
    """The network itself for the CPU; for another device, a copy that stays there between calls.

    A fitted network is never moved, because a server's threads may be predicting with it.
    """
    if device.type == "cpu":
        return network
    # A tensor's version counts its changes in place. The name is private, but has no public twin.
    versions = [
        (id(tensor), tensor._version) for tensor in network.state_dict(keep_vars=True).values()
    ]
    state = (device, versions, [id(module) for module in network.modules()])
    with _COPYING:
        if network not in _COPIES or _COPIES[network].state != state:
            _COPIES[network] = _Copy(state, copy.deepcopy(network).to(device))
        return _COPIES[network].network


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "cpu"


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
        stack.enter_context(torch.inference_mode(mode=False))
        stack.enter_context(torch.enable_grad())
        yield


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Adam's moments for seldom-used embeddings decay into denormals, which CPUs handle slowly."""
    was_flushing = bool(torch.tensor(1e-39) * 1 == 0)
    torch.set_flush_denormal(True)  # noqa: FBT003 (torch takes no keyword here)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


def threads() -> int:
    """How many threads the engine may use: as many as torch was allowed."""
    return _THREADS.get() or torch.get_num_threads()


@contextmanager
def threads_for_engine(*, when: bool) -> Iterator[None]:
    """Keep this thread's torch operations on one thread, and leave the others to the engine.

    Torch's threads spin while they wait for each other, which is very slow on a busy machine.
    """
    allowed = torch.get_num_threads()
    if not when or allowed == 1:
        yield
        return
    token = _THREADS.set(allowed)
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(allowed)
        _THREADS.reset(token)
