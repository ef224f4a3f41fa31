"""Timing, peak memory and data, for all the benchmarks."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tabtranselu.runners.data.dataset import Dataset
from tabtranselu.runners.data.loading import load
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.trials import config

SECONDS_OF_TURNS = 25
# A process inherits its parent's peak memory, so a small one in between does the measuring.
_PRINT_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What a process took."""

    seconds: float
    gigabytes: float  # the peak memory of the largest process, among it and its children


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def by_turns(*timers: Callable[[], float]) -> list[float]:
    """Call the timers in turn for a while, and return each one's median: one timing is noisy."""
    timings: list[list[float]] = [[] for _ in timers]
    while sum(map(sum, timings)) < SECONDS_OF_TURNS:
        for timer, timings_of_timer in zip(timers, timings, strict=True):
            timings_of_timer.append(timer())
    return [statistics.median(timings_of_timer) for timings_of_timer in timings]


def python(*arguments: object, results: Path | None = None) -> Usage:
    """Run a new Python process, with its records in the folder ``results``."""
    environment = dict(os.environ)
    if results is not None:
        environment["TABTRANSELU_RESULTS"] = str(results)
    measured = [sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", _PRINT_PEAK_MEMORY, *measured],
        env=environment,
        capture_output=True,
        text=True,
    )
    elapsed = time.perf_counter() - start
    if process.returncode != 0:
        raise RuntimeError(process.stderr[-4000:])
    peak_bytes = int(process.stdout)
    if sys.platform != "darwin":  # Linux counts in kibibytes
        peak_bytes *= 1024
    return Usage(seconds=elapsed, gigabytes=peak_bytes / 1e9)


def command(*arguments: object, results: Path | None = None) -> Usage:
    """Run the ``tabtranselu`` command."""
    return python("-m", "tabtranselu", *arguments, results=results)


def list_override(name: str, values: Iterable[object]) -> str:
    """Return an override in Hydra's grammar, such as ``seeds=[100,101]``."""
    return f"{name}=[{','.join(map(str, values))}]"


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def dataset(name: str) -> Dataset:
    with config.composer() as composer:
        spec = composer.job([f"dataset={name}"]).dataset
    return load(spec, SplitSpec())


def show(title: str, figure: str, *, target: str | None = None) -> None:
    line = f"{title:<52}{figure}"
    if target:
        line += f"   [target: {target}]"
    print(line, flush=True)
