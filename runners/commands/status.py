"""``status``: what is finished, failed, stale or missing."""

import math
from argparse import Namespace
from collections import Counter, defaultdict

import numpy as np

from .. import environment
from ..records import keys
from ..reporting.formats import as_text
from ..reporting.tables import Table
from ..trials.pool import Trial
from .selection import chosen

_STATES = ("finished", "failed", "stale", "missing")


def status(args: Namespace) -> int:
    store, experiments = chosen(args.experiments)
    any_code = {(key.partition("-")[0], key.rpartition("-")[2]): key for key in store.all_keys()}
    for experiment in experiments:
        rows, errors, totals, remaining = [], [], Counter[str](), 0.0
        for stored in experiment.cells:
            cell, as_run = keys.today(stored), keys.trial_keys(stored)
            seeds, seconds = defaultdict(list), []
            for seed, key in keys.trial_keys(cell).items():
                other = any_code.get((key.partition("-")[0], str(seed)), as_run[seed])
                record = store.read(key) or (store.read(other) if other != key else None)
                if record and record.key == key:
                    state = "finished"
                elif failure := store.failure(key):
                    state = "failed"
                    errors.append(f"{Trial(cell, seed, key)}: {failure}")
                else:
                    state = "stale" if record else "missing"
                seeds[state].append(seed)
                totals[state] += 1
                if record:
                    seconds.append(
                        record.times["cpu_seconds"] + record.times.get("tuning_seconds", 0)
                    )
            each = float(np.mean(seconds)) if seconds else Trial(cell, 0, "").cost
            remaining += each * (len(cell.seeds) - len(seeds["finished"]))
            listed = [" ".join(map(str, seeds[state])) for state in _STATES[1:]]
            rows.append([cell.dataset, cell.model, str(len(seeds["finished"])), *listed])
        caption = ", ".join(f"{totals[state]} {state}" for state in _STATES) + "."
        resume = []
        if remaining:
            cores = environment.cores()
            caption += f" About {math.ceil(remaining / cores / 60)} min to go on {cores} cores:"
            resume = [f"  {experiment.command}"]  # a caption is wrapped, which would break it
        header = ["dataset", "model", "finished", *(f"{state} seeds" for state in _STATES[1:])]
        table = Table(experiment.name, header, rows, caption)
        print(as_text(table), *resume, *errors, *experiment.unavailable.values(), sep="\n")
    return 0
