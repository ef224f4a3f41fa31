"""Run trials in worker processes, so that a crash or a hang costs one trial."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import wait

from ...baselines.protocols import BAG_SIZE
from .. import interrupts
from ..data.dataset import Dataset
from ..records.specs import Cell
from ..records.store import Store
from . import devices
from .progress import Progress
from .worker import POLL_SECONDS, Ending, Worker, Workplace

_ROWS_OF_A_COST = 10_000  # a model's config gives its seconds for this many rows


@dataclass(frozen=True)
class Trial:
    """One cell with one seed."""

    cell: Cell
    seed: int
    key: str

    @property
    def cost(self) -> float:
        """A rough guess at its seconds, from the model's config."""
        setup = self.cell.setup
        fits = 1 + setup.tune
        if setup.protocol != "default" and not setup.bags:
            fits *= BAG_SIZE
        seconds = self.cell.cost * self.cell.data.rows / _ROWS_OF_A_COST * fits
        return min(seconds, setup.time_limit or math.inf)

    def __str__(self) -> str:
        return f"{self.cell.dataset} / {self.cell.model} / seed {self.seed}"


def running_order(trials: Sequence[Trial]) -> list[Trial]:
    """Return one trial of each cell, and then all the others, each part with the longest first.

    The first part times every cell early, which the estimate of the time left needs. Ending on
    short trials keeps all of the workers busy to the end.
    """
    first_by_cell: dict[str, Trial] = {}
    others = []
    for trial in sorted(trials, key=lambda trial: -trial.cost):
        if trial.cell.id in first_by_cell:
            others.append(trial)
        else:
            first_by_cell[trial.cell.id] = trial
    return [*first_by_cell.values(), *others]


def run_trials(
    trials: Sequence[Trial],
    store: Store,
    *,
    datasets: Mapping[str, Dataset],
    experiment: str,
    workers: int,
    gpus: Sequence[str] = (),
    on_end: Callable[[Trial], None] | None = None,
    progress: bool = True,
) -> None:
    """Run the trials. Each one leaves a record or a failure in the store.

    Parameters
    ----------
    datasets : mapping
        The trials' datasets, by label.
    experiment : str
        The name of the experiment that asks for them.
    workers : int
        How many trials may run at once.
    gpus : sequence of str
        From ``devices.gpu_slots``. A trial for a GPU waits for a slot while the others go ahead.
    on_end : callable, optional
        It is called with each trial that has finished or failed.
    progress : bool
        Whether to show a progress bar, and each failure, on standard error.
    """
    pool = _Pool(
        trials,
        Workplace(store=store, datasets=datasets, experiment=experiment),
        size=workers,
        gpus=gpus,
        progress=Progress(trials, workers=workers, shown=progress),
    )
    try:
        ended: list[Trial] = []
        while ended or pool.has_work():
            ended += pool.start_trials()
            if on_end is not None:  # it may be slow, so the workers get their next trials first
                for trial in ended:
                    on_end(trial)
            ended = pool.wait_for_trials()
    finally:
        pool.close()


class _Pool:
    """The trials that are waiting, and the workers and GPU slots that they are given to."""

    def __init__(
        self,
        trials: Sequence[Trial],
        workplace: Workplace,
        *,
        size: int,
        gpus: Sequence[str],
        progress: Progress,
    ) -> None:
        self._workplace = workplace
        self._store = workplace.store
        self._size = size
        self._progress = progress
        self._start_method = devices.start_method()
        self._has_gpus = bool(gpus)
        self._free_gpus = list(gpus)
        self._waiting = running_order(trials)
        self._idle: list[Worker] = []
        self._busy: dict[Worker, Trial] = {}

    def has_work(self) -> bool:
        return bool(self._waiting or self._busy)

    def start_trials(self) -> list[Trial]:
        """Give each free worker a trial. Return those that another command has finished."""
        finished_elsewhere = []
        while len(self._busy) < self._size:
            trial = self._claim_next()
            if trial is None:
                break
            if self._store.read(trial.key) is None:
                self._start(trial)
                continue
            self._store.release(trial.key)
            self._progress.skip(trial)
            finished_elsewhere.append(trial)
        return finished_elsewhere

    def wait_for_trials(self) -> list[Trial]:
        """Wait for a moment, and return the trials that have finished or failed."""
        if self.has_work():
            wait([worker.pipe for worker in self._busy], POLL_SECONDS)
        ended = []
        for worker, trial in list(self._busy.items()):
            ending = worker.ending()
            if ending is not None:
                self._end(worker, ending)
                ended.append(trial)
        return ended

    def close(self) -> None:
        """Stop the workers. A notebook lives on after an interrupt, so its claims are given up."""
        with interrupts.postponed():
            for worker in [*self._idle, *self._busy]:
                worker.stop()
            for trial in self._busy.values():
                self._store.release(trial.key)
        self._progress.close()

    def _needs_gpu(self, trial: Trial) -> bool:
        return self._has_gpus and trial.cell.code.device != "cpu"

    def _claim_next(self) -> Trial | None:
        """A trial that another command has claimed keeps its place until that command lets go."""
        for position, trial in enumerate(self._waiting):
            if self._needs_gpu(trial) and not self._free_gpus:
                continue
            if self._store.claim(trial.key):
                return self._waiting.pop(position)
        return None

    def _start(self, trial: Trial) -> None:
        device = "cpu"
        if self._needs_gpu(trial):
            device = self._free_gpus.pop(0)
        worker = self._free_worker()
        self._busy[worker] = trial
        worker.begin(trial, device)
        self._progress.start(trial)

    def _free_worker(self) -> Worker:
        while self._idle:
            worker = self._idle.pop()
            if worker.is_alive():
                return worker
            worker.stop()
        return Worker(self._workplace, self._start_method)

    def _end(self, worker: Worker, ending: Ending) -> None:
        trial = self._busy[worker]
        if ending.error:
            self._store.write_failure(trial.key, ending.error, ending.details)
            self._progress.fail(trial, ending.error)
        else:
            self._progress.finish(trial)
        self._store.release(trial.key)
        if self._needs_gpu(trial):
            worker.stop()  # a process holds its GPU memory until it ends
            self._free_gpus.append(worker.device)
        self._idle.append(worker)
        del self._busy[worker]
