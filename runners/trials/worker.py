"""A process that runs one trial after another, and stores their records."""

import atexit
import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from .. import interrupts
from ..data.dataset import Dataset
from ..records.store import Store
from .recording import record_of
from .trial import run_trial

if TYPE_CHECKING:
    from .pool import Trial

POLL_SECONDS = 0.2
# A fit keeps to its limit in processor seconds. On the clock, a busy machine needs more.
_GRACE_FACTOR = 4
_GRACE_SECONDS = 60
# Parameters of glibc's mallopt.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_MEBIBYTE = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Workplace:
    """What all of a pool's workers share."""

    store: Store
    datasets: Mapping[str, Dataset]  # by fingerprint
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
        self._fit_limit: float | None = None
        self._start_time = 0.0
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
        self._fit_limit = trial.cell.setup.time_limit
        self._start_time = time.monotonic()
        self.pipe.send((trial, device))

    def ending(self, time_limit: float | None) -> Ending | None:
        """Return how the trial ended, or None if it is running. One that is overdue is stopped."""
        reply = self._reply()
        if isinstance(reply, OSError):  # the store cannot be written, so no trial could be kept
            raise reply
        if reply is not None:
            return reply
        if self._process.exitcode is not None:
            cause = _cause_of_death(self._process.exitcode)
            return Ending(f"The worker died ({cause}): killed, out of memory or crashed.")
        if self._is_overdue(time_limit):
            self.stop()
            return Ending(f"It ran past time_limit={self._fit_limit or time_limit:g} seconds.")
        return None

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

    def _is_overdue(self, time_limit: float | None) -> bool:
        seconds = time.monotonic() - self._start_time
        if self._fit_limit:
            return seconds > _GRACE_FACTOR * self._fit_limit + _GRACE_SECONDS
        if time_limit:
            return seconds > time_limit
        return False


def _cause_of_death(exit_code: int) -> str:
    if exit_code < 0:
        return signal.Signals(-exit_code).name
    return f"exit status {exit_code}"


# The rest runs in the worker's process.


def _serve(pipe: Connection, parent_id: int, workplace: Workplace) -> None:
    interrupts.leave_to_parent()
    threading.Thread(target=_exit_with_parent, args=(parent_id,), daemon=True).start()
    _keep_freed_memory()
    _use_one_thread()
    while True:
        trial, device = pipe.recv()
        pipe.send(_run_and_store(trial, device, workplace))


def _run_and_store(trial: "Trial", device: str, workplace: Workplace) -> Ending | OSError:
    dataset = workplace.datasets[trial.cell.data.fingerprint]
    study_file = workplace.store.study_file(trial.key)
    try:
        outcome = run_trial(trial.cell, trial.seed, dataset, study=study_file, device=device)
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


def _use_one_thread() -> None:
    """A notebook may have started threads, which a forked process would wait on for ever."""
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["MKL_NUM_THREADS"] = "1"
    threadpool_limits(1)
    torch = sys.modules.get("torch")
    if torch is not None:
        torch.set_num_threads(1)
