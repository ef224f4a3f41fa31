"""The progress bar of a pool of trials, and its estimate of the time left."""

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from tqdm import tqdm

if TYPE_CHECKING:
    from .pool import Trial

_REDRAW_SECONDS = 0.1
_REDRAW_SECONDS_IN_LOG = 30.0


class TimeLeft:
    """Estimate how long the remaining trials will take, from the times of the finished ones.

    A trial is expected to take as long as the others of its cell. So there is no estimate until
    each remaining cell has been timed. A config's rough cost orders the trials well enough, but
    as an estimate it can be ten times too low.
    """

    def __init__(
        self,
        trials: Iterable["Trial"],
        *,
        workers: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._workers = workers
        self._clock = clock
        self._remaining = {trial.key: trial for trial in trials}
        self._start_times: dict[str, float] = {}
        self._seconds_by_cell: dict[str, list[float]] = defaultdict(list)

    def start(self, trial: "Trial") -> None:
        self._start_times[trial.key] = self._clock()

    def finish(self, trial: "Trial") -> None:
        """Count a trial that a worker has finished or failed."""
        seconds = self._clock() - self._start_times[trial.key]
        self._seconds_by_cell[trial.cell.id].append(seconds)
        self.drop(trial)

    def drop(self, trial: "Trial") -> None:
        """Forget a trial that another command has run."""
        del self._remaining[trial.key]

    def seconds(self) -> float | None:
        """Return the seconds on the clock until the last trial ends, or None if it is unknown."""
        if not self._remaining:
            return 0.0
        now = self._clock()
        means = {cell: statistics.fmean(times) for cell, times in self._seconds_by_cell.items()}
        seconds_of_each = []
        for key, trial in self._remaining.items():
            expected = means.get(trial.cell.id)
            if expected is None:
                return None
            spent = now - self._start_times.get(key, now)
            seconds_of_each.append(max(expected - spent, 0.0))
        # The workers share the trials, but no two of them can share one.
        return max(sum(seconds_of_each) / self._workers, *seconds_of_each)


class Progress:
    """Show on standard error how many trials have ended, which failed, and the time left."""

    def __init__(self, trials: Sequence["Trial"], *, workers: int, shown: bool) -> None:
        self._shown = shown
        self._total = len(trials)
        self._ended = 0
        self._time_left = TimeLeft(trials, workers=workers)
        self._began = time.monotonic()
        self._last_drawn = self._began
        self._redraw_seconds = _REDRAW_SECONDS_IN_LOG
        if sys.stderr.isatty():
            self._redraw_seconds = _REDRAW_SECONDS
        tqdm.monitor_interval = 0  # workers are forked, so tqdm must not start a thread
        self._bar = tqdm(
            total=1.0,
            bar_format="{desc} |{bar}| {elapsed} so far{postfix}",
            desc=f"0/{self._total} trials",
            disable=not shown,
        )

    def start(self, trial: "Trial") -> None:
        self._time_left.start(trial)

    def finish(self, trial: "Trial") -> None:
        self._time_left.finish(trial)
        self._count()

    def skip(self, trial: "Trial") -> None:
        """Count a trial that another command has finished."""
        self._time_left.drop(trial)
        self._count()

    def fail(self, trial: "Trial", reason: str) -> None:
        if self._shown:
            self._bar.write(f"Failed: {trial}: {reason}", file=sys.stderr)
        self.finish(trial)  # the cell's other trials are likely to fail as quickly

    def close(self) -> None:
        self._describe()
        self._bar.close()

    def _count(self) -> None:
        self._ended += 1
        now = time.monotonic()
        if now - self._last_drawn >= self._redraw_seconds:
            self._last_drawn = now
            self._describe()
            self._bar.refresh()

    def _describe(self) -> None:
        self._bar.set_description_str(f"{self._ended}/{self._total} trials", refresh=False)
        seconds_left = self._time_left.seconds()
        if seconds_left is None:
            self._bar.n = self._ended / self._total
            return
        elapsed = time.monotonic() - self._began
        self._bar.n = elapsed / (elapsed + seconds_left)
        self._bar.set_postfix_str(f"{tqdm.format_interval(seconds_left)} left", refresh=False)
