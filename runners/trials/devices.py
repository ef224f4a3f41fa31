"""The device that trials run on, and how workers share GPUs."""

import multiprocessing
import os
import sys
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from ...errors import InputError

# The networks are small: a second trial fills the first one's pauses, and more would only queue.
TRIALS_A_GPU = 2
_PROBE_SECONDS = 30


def gpu_count() -> int:
    """Count the CUDA devices without starting CUDA, which forked workers could not use again."""
    if "torch" not in sys.modules and version("torch").endswith("+cpu"):
        return 0  # importing torch takes seconds, and there may be nothing to train
    import torch

    return torch.cuda.device_count()


def resolved(setting: str) -> str:
    """Return the device that a setting stands for. A GPU is used only if it is named."""
    if setting == "auto":
        return "cpu"
    return setting


def gpu_slots(device: str) -> list[str]:
    """Return a GPU's name for each trial that may be on a GPU at once, spread over the GPUs."""
    if device == "cpu":
        return []
    present = [f"cuda:{number}" for number in range(gpu_count())]
    chosen = [gpu for gpu in present if device in ("cuda", gpu)]
    if not chosen:
        raise InputError(
            f"The device is {device}, but torch finds {len(present)} CUDA devices. Set it to cpu."
        )
    return chosen * TRIALS_A_GPU


def start_method() -> str:
    """Return how ``multiprocessing`` should start the workers.

    A fork is quickest, since it inherits the imports and the datasets, but only Linux forks
    safely. On a machine with a GPU, torch also refuses to work in a fork once this process has
    started CUDA or has run any backward pass, even on the CPU.
    """
    if sys.platform != "linux":
        return "spawn"
    torch = sys.modules.get("torch")
    if torch is None or not gpu_count():
        return "fork"
    if torch.cuda.is_initialized() or not _autograd_works_in_a_fork():
        return "spawn"
    return "fork"


def use_one_thread() -> None:
    """Limit this worker to one thread. After a fork it would hang on its parent's thread pools."""
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["MKL_NUM_THREADS"] = "1"
    threadpool_limits(1)
    torch = sys.modules.get("torch")
    if torch is not None:
        torch.set_num_threads(1)


def _autograd_works_in_a_fork() -> bool:
    """Try it, since torch has no way to ask whether a backward pass has run."""
    probe = multiprocessing.get_context("fork").Process(target=_try_backward_pass, daemon=True)
    probe.start()
    probe.join(_PROBE_SECONDS)
    probe.kill()  # in case it hangs
    probe.join()
    return probe.exitcode == 0


def _try_backward_pass() -> None:
    import torch

    try:
        with torch.enable_grad():
            (2 * torch.ones((), requires_grad=True)).backward()
    except RuntimeError:
        sys.exit(1)
