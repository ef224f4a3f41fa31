"""The device that trials run on, and how workers share GPUs."""

import sys
from importlib.metadata import version

from ...errors import InputError

# The networks are small: a second trial fills the first one's pauses, and more only queue.
TRIALS_A_GPU = 2


def _gpus() -> int:
    if "torch" not in sys.modules and version("torch").endswith("+cpu"):
        return 0  # importing it takes seconds, and there may be nothing to train
    import torch

    return torch.cuda.device_count()  # this starts no CUDA, which forked workers could not reuse


def resolved(setting: str) -> str:
    return setting if setting != "auto" else "cuda" if _gpus() else "cpu"


def gpu_slots(device: str) -> list[str]:
    """A place for each trial that may be on a GPU at once, spread over the GPUs."""
    if device == "cpu":
        return []
    present = [f"cuda:{number}" for number in range(_gpus())]
    chosen = [own for own in present if device in ("cuda", own)]
    if not chosen:
        found = f"torch finds {len(present)} CUDA devices"
        raise InputError(f"The device is {device}, but {found}. Set it to cpu.")
    return chosen * TRIALS_A_GPU
