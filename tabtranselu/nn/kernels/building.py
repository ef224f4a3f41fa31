"""Compile the C sources into one library. A wheel's build runs this too, without torch."""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

_SOURCES = Path(__file__).parents[1]
_FLAGS = "-O2 -ftree-vectorize -ffp-contract=fast -fno-math-errno -shared -fPIC -pthread -w"
# By torch's names for them. The last is SSE2 on x86-64, and NEON on Arm.
LEVELS = {"DEFAULT": ""}
if platform.machine() == "x86_64":
    LEVELS = {
        "AVX512": "-mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mprefer-vector-width=512",
        "AVX2": "-mavx2 -mfma",
    } | LEVELS


def file_name(level: str) -> str:
    """It names the sources and the processor, so no machine loads a library that is not for it."""
    digest = hashlib.sha256(f"{_FLAGS} {LEVELS[level]}".encode())
    for path in sorted(_SOURCES.glob("*/*.[ch]")):
        digest.update(path.read_bytes())
    return f"{sys.platform}-{platform.machine()}-{level.lower()}-{digest.hexdigest()[:16]}.so"


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _is_whole(path: Path) -> bool:
    """Loading a library that was cut short kills the process, so each has its digest beside it."""
    try:
        return _digest(path).encode() == path.with_suffix(".sha256").read_bytes()
    except FileNotFoundError:
        return False


def build(level: str, folder: Path) -> Path:
    """The library in this folder, compiled if it is absent or damaged.

    A failure is an ``OSError``.
    """
    path = folder / file_name(level)
    if _is_whole(path):
        return path
    folder.mkdir(parents=True, exist_ok=True)
    command = shlex.split(f"{os.environ.get('CC') or 'cc'} {_FLAGS} {LEVELS[level]}")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built, units = Path(scratch) / path.name, sorted(_SOURCES.glob("*/*.c"))
        done = subprocess.run([*command, *units, "-o", built, "-lm"], capture_output=True)
        if done.returncode:
            raise OSError(f"{command[0]} failed: {done.stderr.decode(errors='replace')[-200:]}")
        digest = built.with_suffix(".sha256")
        digest.write_text(_digest(built))
        digest.replace(path.with_suffix(".sha256"))
        return built.replace(path)
