"""``status`` and ``verify``: what is finished, and whether it can be trusted."""

import math
import random
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from ...errors import InputError
from .. import environment
from ..data.dataset import Dataset
from ..data.loading import load
from ..records import keys
from ..records.metrics import score
from ..records.store import Record, Store
from ..reporting.formats import as_text
from ..reporting.tables import Table
from ..trials.pool import Trial
from ..trials.trial import run_trial, split_of
from .selection import chosen, today

_STATES = ("finished", "failed", "stale", "missing")


def status(args: Namespace) -> int:
    store, experiments = chosen(args.experiments)
    any_code = {(key.partition("-")[0], key.rpartition("-")[2]): key for key in store.all_keys()}
    for experiment in experiments:
        rows, errors, totals, remaining = [], [], Counter[str](), 0.0
        for cell in map(today, experiment.cells):
            seeds, seconds = defaultdict(list), []
            for seed, key in keys.trial_keys(cell).items():
                other = any_code.get((key.partition("-")[0], str(seed)), key)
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
        if remaining:
            cores = environment.cores()
            caption += f" About {math.ceil(remaining / cores / 60)} min to go on {cores} cores: "
            caption += experiment.command
        header = ["dataset", "model", "finished", *(f"{state} seeds" for state in _STATES[1:])]
        table = Table(experiment.name, header, rows, caption)
        print(as_text(table), *errors, *experiment.unavailable.values(), sep="\n")
    return 0


class _Datasets(dict[str, Dataset | str]):
    """Each record's dataset, read once; or the reason that it cannot be had."""

    def of(self, record: Record) -> Dataset | str:
        cell = record.cell
        if (identity := cell.spec.model_dump_json() + cell.split.model_dump_json()) not in self:
            try:
                self[identity] = load(cell.spec, cell.split)
            except (InputError, OSError) as error:
                self[identity] = f"its data cannot be checked: {error}"
        dataset = self[identity]
        if isinstance(dataset, Dataset) and dataset.summary.fingerprint != cell.data.fingerprint:
            return "the dataset's fingerprint has changed since it ran"
        return dataset


def _faults(store: Store, record: Record, dataset: Dataset | str) -> Iterator[str]:
    arrays = store.arrays(record.key)
    if record.key != f"{keys.cell_id(record.cell)}-{record.seed}":
        yield "its config does not give its key"
    again = score(arrays["y_true"], arrays["predictions"])
    for name in sorted({*again, *record.metrics}):
        stored, computed = record.metrics.get(name, math.nan), again.get(name, math.nan)
        if not math.isclose(stored, computed, rel_tol=1e-9, abs_tol=1e-12):
            yield f"{name} is stored as {stored}, but its predictions give {computed}"
    if isinstance(dataset, str):
        yield dataset
        return
    test = split_of(record.cell, dataset, record.seed)[1]
    if not (
        np.array_equal(test, arrays["test_rows"]) and (dataset.y[test] == arrays["y_true"]).all()
    ):
        yield "its test rows or labels are not those of its split"


def verify(args: Namespace) -> int:
    store, experiments = chosen(args.experiments, allow_none=True)
    wanted = stored = store.all_keys()
    if args.experiments:
        listed = keys.experiment_keys(*experiments)
        wanted = [key for key in stored if key in listed]
    sample = set(random.sample(wanted, min(max(args.retrain, 0), len(wanted))))
    datasets, faulty, retrained = _Datasets(), 0, 0
    for key in wanted:
        if not (record := store.read(key, thorough=True)):
            faulty += 1
            continue
        dataset = datasets.of(record)
        faults = list(_faults(store, record, dataset))
        if key in sample and isinstance(dataset, Dataset):
            retrained += 1
            _, arrays = run_trial(record.cell, record.seed, key, dataset, "", None)
            if gap := np.abs(arrays["predictions"] - store.arrays(key)["predictions"]).max():
                changed = today(record.cell).code != record.cell.code
                faults.append(
                    f"retraining changes predictions by up to {gap:.3g}"
                    + " (code or libraries have changed)" * changed
                )
        faulty += bool(faults)
        for fault in faults:
            print(f"{Trial(record.cell, record.seed, key)} ({key}): {fault}")
    print(f"{len(wanted)} records checked, {retrained} retrained, {faulty} with faults.")
    return 1 if faulty else 0
