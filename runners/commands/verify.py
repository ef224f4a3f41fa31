"""``verify``: whether the records can be trusted."""

import math
import random
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from ...errors import InputError
from ...metrics import score_all
from ..data.dataset import Dataset
from ..data.loading import load
from ..data.own import FRAME
from ..data.splits import split_of
from ..records import keys, migrations
from ..records.store import Record, Store
from ..trials import devices
from ..trials.pool import Trial
from ..trials.trial import run_trial
from .selection import chosen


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
            return "the dataset's fingerprint has changed since it ran: its file, or how it is read"
        return dataset


def _faults(store: Store, record: Record, dataset: Dataset | str) -> Iterator[str]:
    arrays = store.arrays(record.key)
    cell_id = migrations.expected_cell_id(record.cell, record.format_version)
    if record.key != f"{cell_id}-{record.seed}":
        yield "its config does not give its key"
    again = score_all(arrays["y_true"], arrays["predictions"])
    # Format 1 has fewer metrics. Scores by any other rule are made again when they are read.
    comparable = {"": record.metrics, keys.scoring_key(): again | record.metrics}
    for name in sorted(comparable.get(record.scoring, ())):
        stored, computed = record.metrics.get(name, math.nan), again.get(name, math.nan)
        if not math.isclose(stored, computed, rel_tol=1e-9, abs_tol=1e-12):
            yield f"{name} is stored as {stored}, but its predictions give {computed}"
    if isinstance(dataset, str):
        yield from [dataset] * (record.cell.spec.path != FRAME)  # which no one can read again
        return
    test = split_of(dataset, record.cell.split, record.seed)[1]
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
            devices.gpu_slots(record.cell.code.device)
            arrays = run_trial(
                record.cell, record.seed, dataset, None, record.cell.code.device
            ).arrays
            if gap := np.abs(arrays["predictions"] - store.arrays(key)["predictions"]).max():
                changed = keys.today(record.cell).code != record.cell.code
                faults.append(
                    f"retraining changes predictions by up to {gap:.3g}"
                    + " (code or libraries have changed)" * changed
                )
        faulty += bool(faults)
        for fault in faults:
            print(f"{Trial(record.cell, record.seed, key)} ({key}): {fault}")
    print(f"{len(wanted)} records checked, {retrained} retrained, {faulty} with faults.")
    return 1 if faulty else 0
