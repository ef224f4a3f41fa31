"""Compile the C kernels once for this machine, cache the library, and call it."""

import ctypes
import functools
import hashlib
import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import torch
from platformdirs import user_cache_path
from torch import Tensor

LANES = 8
_FOLDER = Path(__file__).parent
_FLAGS = ["-O2", "-shared", "-fPIC", "-ffp-contract=fast", "-fno-math-errno"]
# Apple's compiler has no OpenMP, and some Arm compilers know no "native".
_OPTIONAL_FLAGS = [["-march=native", "-fopenmp"], ["-march=native"], []]


def _build() -> Path:
    compiler = os.environ.get("CC", "cc").split()
    # The predefined macros name the compiler's version and this processor's instructions, so
    # machines that share a home folder each get a library that they can run.
    target = subprocess.run(
        [*compiler, "-march=native", "-dM", "-E", "-x", "c", os.devnull], capture_output=True
    ).stdout
    sources = sorted(_FOLDER.glob("*.[ch]"))
    digest = hashlib.sha256(b"".join([target, *(path.read_bytes() for path in sources)]))
    cache = Path(os.environ.get("TABTRANSELU_CACHE") or user_cache_path("tabtranselu"))
    path = cache / "kernels" / f"{digest.hexdigest()[:16]}.so"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    units = [source for source in sources if source.suffix == ".c"]
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        built = Path(folder) / path.name
        for flags in _OPTIONAL_FLAGS:
            done = subprocess.run(
                [*compiler, *_FLAGS, *flags, *units, "-o", built, "-lm"], capture_output=True
            )
            if done.returncode == 0:
                return built.replace(path)
    raise OSError(f"{compiler[0]} failed: {done.stderr.decode(errors='replace')[-200:]}")


@functools.cache
def _load() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(str(_build()))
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


def call(name: str, *arguments: Tensor | int | None) -> None:
    """Run a kernel. Tensors pass as addresses; the caller answers for their layout."""
    values = [
        ctypes.c_int64(a.data_ptr() if isinstance(a, Tensor) else a or 0)
        for a in (*arguments, torch.get_num_threads())
    ]
    getattr(_load(), name)(*values)
