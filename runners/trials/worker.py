"""A process that runs one trial after another, and stores their records."""

import atexit
import ctypes
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from .. import interrupts
from ..data.dataset import Dataset
from ..records.store import Store
from . import devices
from .fitting import hard_limit
from .limits import TIMER_SIGNALS, HardLimit
from .recording import record_of
from .trial import run_trial

if TYPE_CHECKING:
    from .pool import Trial

POLL_SECONDS = 0.2
# Parameters of glibc's mallopt.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_MEBIBYTE = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Workplace:
    """What all of a pool's workers share."""

    store: Store
    datasets: Mapping[str, Dataset]  # by label
    experiment: str


@dataclass(frozen=True)
class Ending:
    """How a trial ended. Without an error, its record is in the store."""

    error: str = ""
    details: str = ""


class Worker:
    """The pool's handle on one worker process."""

    def __init__(self, workplace: Workplace, start_method: str) -> None:
        context: Any = multiprocessing.get_context(start_method)
        self.pipe, workers_end = context.Pipe()
        self.device = "cpu"
        self._time_limit: float | None = None
        self._process = context.Process(target=_serve, args=(workers_end, os.getpid(), workplace))
        # At exit, multiprocessing waits for its children. If an interrupt made the pool lose sight
        # of this one, it would wait for its next trial for ever, so it is stopped before that.
        atexit.register(self.stop)
        with interrupts.postponed():
            self._process.start()
        workers_end.close()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def begin(self, trial: "Trial", device: str) -> None:
        self.device = device
        self._time_limit = trial.cell.setup.time_limit
        self.pipe.send((trial, device))

    def ending(self) -> Ending | None:
        """Return how the trial ended, or None if it is running."""
        reply = self._reply()
        if isinstance(reply, OSError):  # the store cannot be written, so no trial could be kept
            raise reply
        if reply is not None:
            return reply
        exit_code = self._process.exitcode
        if exit_code is None:
            return None
        if self._time_limit and -exit_code in TIMER_SIGNALS:
            return Ending(
                f"It ran past time_limit={self._time_limit:g} seconds, and could not be stopped "
                "early. Raise the limit, or leave this model out."
            )
        cause = _cause_of_death(exit_code)
        return Ending(f"The worker died ({cause}): killed, out of memory or crashed.")

    def stop(self) -> None:
        if self._process.pid is not None:
            self._process.kill()
            self._process.join()
        atexit.unregister(self.stop)

    def _reply(self) -> Ending | OSError | None:
        if not self.pipe.poll():
            return None
        try:
            return self.pipe.recv()
        except (EOFError, OSError):  # the process has closed its end by dying
            self._process.join()
            return None


def _cause_of_death(exit_code: int) -> str:
    if exit_code < 0:
        return signal.Signals(-exit_code).name
    return f"exit status {exit_code}"


# The rest runs in the worker's process.


def _serve(pipe: Connection, parent_id: int, workplace: Workplace) -> None:
    interrupts.leave_to_parent()
    threading.Thread(target=_exit_with_parent, args=(parent_id,), daemon=True).start()
    _keep_freed_memory()
    devices.use_one_thread()
    while True:
        trial, device = pipe.recv()
        pipe.send(_run_and_store(trial, device, workplace))


def _run_and_store(trial: "Trial", device: str, workplace: Workplace) -> Ending | OSError:
    dataset = workplace.datasets[trial.cell.dataset]
    setup = trial.cell.setup
    study_file = workplace.store.study_file(trial.key)
    try:
        outcome = run_trial(
            trial.cell,
            trial.seed,
            dataset,
            study=study_file,
            device=device,
            training_limit=hard_limit(setup, setup.time_limit),
            predicting_limit=HardLimit.loose(setup.time_limit),
        )
        record = record_of(
            outcome, trial.cell, seed=trial.seed, key=trial.key, experiment=workplace.experiment
        )
    except Exception as error:
        return Ending(f"{type(error).__name__}: {error}", details=traceback.format_exc())
    try:
        workplace.store.write(record, outcome.arrays)
        study_file.unlink(missing_ok=True)
    except OSError as error:
        return error
    return Ending()


def _exit_with_parent(parent_id: int) -> None:
    while os.getppid() == parent_id:
        time.sleep(POLL_SECONDS)
    os._exit(1)


def _keep_freed_memory() -> None:
    """Stop glibc from returning activations to the system at every step, only to ask again."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt is not None:
        mallopt(_M_TRIM_THRESHOLD, 256 * _MEBIBYTE)
        mallopt(_M_MMAP_THRESHOLD, 32 * _MEBIBYTE)
