"""The estimate of the time left, against the times of one run of Table 2 on an AMD Zen 3.

The reference's own times will not do: the load on its machine may have changed during the run.
"""

import heapq
from types import SimpleNamespace

import pandas as pd
import pytest

from tabtranselu.runners import environment
from tabtranselu.runners.records.specs import Setup
from tabtranselu.runners.trials.pool import Trial, running_order
from tabtranselu.runners.trials.progress import TimeLeft
from tests.processes import SAMPLES

ROWS = {"adult": 48_842, "bank": 45_211, "bank_balanced": 11_162}


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def trial_of(name, seed, *, cost, rows=10_000):
    data = SimpleNamespace(rows=rows)
    cell = SimpleNamespace(id=name, cost=cost, data=data, setup=Setup(estimator={}))
    return Trial(cell, seed, f"{name}-{seed}")


def table_2(slowness):
    """Its trials and their seconds, had each model been so many times slower."""
    trials = []
    seconds = {}
    for row in pd.read_csv(SAMPLES / "table2-seconds.csv").itertuples():
        cost = environment.conf_file(f"model/{row.model}")["cost"]
        trial = trial_of(f"{row.dataset} {row.model}", row.seed, cost=cost, rows=ROWS[row.dataset])
        trials.append(trial)
        seconds[trial.key] = row.seconds * slowness.get(row.model, 1)
    return trials, seconds


def replay(trials, seconds, workers):
    """Return the time at which each trial ends, with the estimate that is made then."""
    clock = Clock()
    time_left = TimeLeft(trials, workers=workers, clock=clock)
    waiting = running_order(trials)
    running = []
    estimates = []
    while waiting or running:
        while waiting and len(running) < workers:
            trial = waiting.pop(0)
            time_left.start(trial)
            heapq.heappush(running, (clock.now + seconds[trial.key], trial.key, trial))
        clock.now, _, trial = heapq.heappop(running)
        time_left.finish(trial)
        estimates.append((clock.now, time_left.seconds()))
    return estimates


@pytest.mark.parametrize("workers", [1, 2, 4])
@pytest.mark.parametrize(
    "slowness",
    [{}, {"tabtransformer": 3}, {"tabtransformer": 0.3}],
    ids=["as run", "one cost is far too low", "one cost is far too high"],
)
def test_from_a_fifth_of_the_run_the_estimate_is_within_30_percent(workers, slowness):
    estimates = replay(*table_2(slowness), workers)
    end, last_estimate = estimates[-1]
    assert last_estimate == 0
    ratios = [left / (end - now) for now, left in estimates if 0.2 * end <= now <= 0.8 * end]
    assert len(ratios) > 30
    assert ratios == pytest.approx([1] * len(ratios), abs=0.3)


def test_the_estimate_by_hand():
    clock = Clock()
    slow = [trial_of("slow", seed, cost=10) for seed in range(4)]
    quick = trial_of("quick", 0, cost=1)
    time_left = TimeLeft([*slow, quick], workers=2, clock=clock)
    time_left.start(slow[0])
    assert time_left.seconds() is None

    time_left.start(quick)
    clock.now = 20
    time_left.finish(quick)
    time_left.start(slow[1])
    assert time_left.seconds() is None  # no slow trial has been timed yet

    clock.now = 30
    time_left.finish(slow[0])
    assert time_left.seconds() == (20 + 30 + 30) / 2

    time_left.drop(slow[1])
    time_left.drop(slow[2])
    assert time_left.seconds() == 30  # the two workers cannot share the last slow trial


def test_cells_of_one_seed_get_no_estimate():
    trials = [trial_of(f"table {rows}", 0, cost=1, rows=rows) for rows in (100, 1_000, 100_000)]
    seconds = {trial.key: 10 for trial in trials}  # the costs say nothing of these
    assert [left for _, left in replay(trials, seconds, workers=1)] == [None, None, 0]
