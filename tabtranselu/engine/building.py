"""Compile the C sources into one library. A wheel's build runs this too, without torch."""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).parent
# Without -ffp-contract=off, the compiler would choose for itself which operations to fuse.
FLAGS = (
    "-O2 -ftree-vectorize -ffp-contract=off -fno-math-errno -fno-strict-aliasing "
    "-fvisibility=hidden -shared -fPIC -pthread -w"
)
# The flags for each instruction set, by torch's name for it. DEFAULT is SSE2, or NEON on Arm.
INSTRUCTION_SETS = {"DEFAULT": ""}
if platform.machine() == "x86_64":
    INSTRUCTION_SETS = {
        "AVX512": "-mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mprefer-vector-width=512",
        "AVX2": "-mavx2 -mfma",
        "DEFAULT": "",
    }


def file_name(instructions: str) -> str:
    """The name covers the sources and the processor, so no machine loads a library for another."""
    digest = hashlib.sha256(f"{FLAGS} {INSTRUCTION_SETS[instructions]}".encode())
    for path in sorted(SOURCES.glob("*.[ch]")):
        digest.update(path.read_bytes())
    machine = f"{sys.platform}-{platform.machine()}"
    return f"{machine}-{instructions.lower()}-{digest.hexdigest()[:16]}.so"


def build(instructions: str, folder: Path) -> Path:
    """Return the library in this folder, after compiling it if it is absent or damaged.

    A failure raises ``OSError``.
    """
    path = folder / file_name(instructions)
    if _is_whole(path):
        return path
    folder.mkdir(parents=True, exist_ok=True)
    compiler = os.environ.get("CC") or "cc"
    command = shlex.split(f"{compiler} {FLAGS} {INSTRUCTION_SETS[instructions]}")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built = Path(scratch) / path.name
        units = sorted(SOURCES.glob("*.c"))
        process = subprocess.run([*command, *units, "-o", built, "-lm"], capture_output=True)
        if process.returncode:
            complaint = process.stderr.decode(errors="replace")[-200:]
            raise OSError(f"{command[0]} failed: {complaint}")
        digest = built.with_suffix(".sha256")
        digest.write_text(_digest(built))
        digest.replace(path.with_suffix(".sha256"))
        return built.replace(path)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _is_whole(path: Path) -> bool:
    """Loading a library that was cut short kills the process, so each has its digest beside it."""
    try:
        return _digest(path).encode() == path.with_suffix(".sha256").read_bytes()
    except FileNotFoundError:
        return False
