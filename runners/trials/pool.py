"""Run trials in worker processes, so that a crash or a hang costs one trial."""

import atexit
import ctypes
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ...baselines.protocols import BAG_SIZE
from .. import interrupts
from ..data.dataset import Dataset
from ..records.specs import Cell
from ..records.store import Store
from .recording import record_of
from .trial import run_trial

_POLL_SECONDS = 0.2
# A fit keeps to its limit in processor seconds. On the clock, a busy machine needs more.
_GRACE, _GRACE_SECONDS = 4, 60


@dataclass(frozen=True)
class Trial:
    cell: Cell
    seed: int
    key: str

    @property
    def cost(self) -> float:
        """Rough seconds, from the model's config."""
        setup = self.cell.setup
        fits = (1 + setup.tune) * (1 if setup.protocol == "default" or setup.bags else BAG_SIZE)
        return min(
            self.cell.cost * self.cell.data.rows / 10_000 * fits, setup.time_limit or math.inf
        )

    def __str__(self) -> str:
        return f"{self.cell.dataset} / {self.cell.model} / seed {self.seed}"


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(1)


def _keep_freed_memory() -> None:
    """Stop glibc from returning activations to the system at every step, only to ask again."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(-1, 256 << 20)  # M_TRIM_THRESHOLD
        mallopt(-3, 32 << 20)  # M_MMAP_THRESHOLD


def _use_one_thread() -> None:
    """A notebook may have started threads, which a fork would wait on for ever."""
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _serve(
    pipe: Connection, parent: int, store: Store, datasets: Mapping[str, Dataset], experiment: str
) -> None:
    interrupts.leave_to_parent()
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    _keep_freed_memory()
    _use_one_thread()
    while True:
        trial, device = pipe.recv()
        dataset, study = datasets[trial.cell.data.fingerprint], store.study_file(trial.key)
        reply: Any = None
        try:
            outcome = run_trial(trial.cell, trial.seed, dataset, study, device)
            result = record_of(outcome, trial.cell, trial.seed, trial.key, experiment)
        except Exception as error:
            reply = (f"{type(error).__name__}: {error}", traceback.format_exc())
        else:
            try:
                store.write(*result)
                study.unlink(missing_ok=True)
            except OSError as error:
                reply = error
        pipe.send(reply)


class _Worker:
    def __init__(self, *shared: Any) -> None:
        # A fork inherits the imports and the datasets. Only Linux forks safely.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, os.getpid(), *shared))
        # At exit, multiprocessing waits for its children. One that an interrupt made the pool
        # lose sight of would wait for its next trial for ever, so it is ended before that.
        atexit.register(self.stop)
        with interrupts.postponed():
            self.process.start()
        far_end.close()
        self.started = 0.0

    def begin(self, trial: Trial, device: str) -> None:
        self.trial, self.device, self.started = trial, device, time.monotonic()
        self.pipe.send((trial, device))

    def outcome(self, time_limit: float | None) -> tuple[bool, Any]:
        """Whether the trial has ended, and its (error, details) if it failed."""
        if self.pipe.poll():
            try:
                return True, self.pipe.recv()
            except (EOFError, OSError):
                self.process.join()
        if (code := self.process.exitcode) is not None:
            cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
            return True, (f"The worker died ({cause}): killed, out of memory or crashed.", "")
        own = self.trial.cell.setup.time_limit
        allowed = _GRACE * own + _GRACE_SECONDS if own else time_limit
        if allowed and time.monotonic() - self.started > allowed:
            self.stop()
            return True, (f"It ran past time_limit={own or time_limit:g} seconds.", "")
        return False, None

    def stop(self) -> None:
        if self.process.pid is not None:
            self.process.kill()
            self.process.join()
        atexit.unregister(self.stop)


def run_trials(
    trials: Sequence[Trial],
    store: Store,
    datasets: Mapping[str, Dataset],
    experiment: str,
    workers: int,
    time_limit: float | None,
    on_end: Callable[[Trial], None] = lambda trial: None,
    gpus: Sequence[str] = (),
) -> None:
    """Run the longest first. Each trial leaves a record or a failure in the store.

    A trial for a GPU waits for one of the slots in ``gpus``, while the others go ahead.
    """
    free = list(gpus)

    def on_gpu(trial: Trial) -> bool:
        return bool(gpus) and trial.cell.code.device != "cpu"

    def can_start(trial: Trial) -> bool:
        return bool(free or not on_gpu(trial)) and store.claim(trial.key)

    waiting = sorted(trials, key=lambda trial: -trial.cost)
    idle: list[_Worker] = []
    busy: list[_Worker] = []
    ended: list[Trial] = []
    tqdm.monitor_interval = 0  # no thread to fork over
    bar = tqdm(
        total=sum(trial.cost for trial in trials),
        bar_format="{desc} |{bar}| {elapsed} so far, {remaining} left",
        desc=f"0/{len(trials)} trials",
        smoothing=0,
        mininterval=0.1 if sys.stderr.isatty() else 30,
    )
    count = 0
    try:
        while waiting or busy or ended:
            # A trial that another command has claimed stays in the queue until that one lets go.
            while len(busy) < workers and (trial := next(filter(can_start, waiting), None)):
                waiting = [other for other in waiting if other is not trial]
                if store.read(trial.key):
                    ended.append(trial)
                    store.release(trial.key)
                    continue
                idle = [worker for worker in idle if worker.process.is_alive()]
                busy.append(idle.pop() if idle else _Worker(store, datasets, experiment))
                busy[-1].begin(trial, free.pop(0) if on_gpu(trial) else "cpu")
            for trial in ended:  # after the workers have their next trials
                count += 1
                bar.set_description_str(f"{count}/{len(trials)} trials", refresh=False)
                bar.update(min(trial.cost, bar.total - bar.n))
                on_end(trial)
            ended.clear()
            if waiting or busy:
                wait([worker.pipe for worker in busy], _POLL_SECONDS)
            for worker in list(busy):
                done, failure = worker.outcome(time_limit)
                if isinstance(failure, OSError):  # the store is unwritable: no trial could be kept
                    raise failure
                if failure:
                    store.write_failure(worker.trial.key, *failure)
                    bar.write(f"Failed: {worker.trial}: {failure[0]}", file=sys.stderr)
                if done:
                    store.release(worker.trial.key)
                    ended.append(worker.trial)
                    busy.remove(worker)
                    if on_gpu(worker.trial):  # a process holds its GPU memory until it ends
                        worker.stop()
                        free.append(worker.device)
                    idle.append(worker)
    finally:
        with interrupts.postponed():
            for worker in idle + busy:
                worker.stop()
        bar.close()
