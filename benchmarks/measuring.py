"""Timing, peak memory and data, for all the benchmarks."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tabtranselu.runners.data.dataset import Dataset
from tabtranselu.runners.data.loading import load
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.trials import config

# A process inherits its parent's peak memory, so a small one in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Usage(NamedTuple):
    seconds: float
    gigabytes: float  # of the largest process


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def by_turns(*timed: Callable[[], float]) -> list[float]:
    """The median seconds of each, taken in turn for 25 s: one timing of short work is noisy."""
    rounds: list[list[float]] = []
    while sum(map(sum, rounds)) < 25:
        rounds.append([own() for own in timed])
    return [statistics.median(own) for own in zip(*rounds, strict=True)]


def python(*arguments: object, results: Path | None = None) -> Usage:
    environment = os.environ | ({"TABTRANSELU_RESULTS": str(results)} if results else {})
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    unit = 1 if sys.platform == "darwin" else 1024
    return Usage(time.perf_counter() - start, int(done.stdout) * unit / 1e9)


def command(*arguments: object, results: Path | None = None) -> Usage:
    return python("-m", "tabtranselu", *arguments, results=results)


def dataset(name: str) -> Dataset:
    with config.composer() as composer:
        return load(composer.job([f"dataset={name}"]).dataset, SplitSpec())


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<52}{figure}{f'   [target: {target}]' * bool(target)}", flush=True)
