"""``verify``: whether the records can be trusted."""

import math
import random
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from .. import environment
from ..data.dataset import Dataset
from ..data.loading import load
from ..data.own import FRAME
from ..data.splits import split_of
from ..records import keys, migrations
from ..records.specs import Cell
from ..records.store import Record, Store, scores_of
from ..trials import devices
from ..trials.pool import Trial
from ..trials.trial import run_trial
from .selection import chosen

Arrays = dict[str, np.ndarray]


def verify(args: Namespace) -> int:
    store = Store(environment.results_folder())
    checks = []
    for check in check_records(store, args.experiments, retrain=args.retrain):
        checks.append(check)
        for fault in check.faults:
            print(f"{check.label}: {fault}")
    retrained = sum(check.is_retrained for check in checks)
    faulty = sum(not check.is_sound for check in checks)
    print(f"{len(checks)} records checked, {retrained} retrained, {faulty} with faults.")
    if faulty:
        return 1
    return 0


@dataclass(frozen=True, kw_only=True)
class Check:
    """What was learnt about one record."""

    label: str
    faults: Sequence[str] = ()
    is_damaged: bool = False  # it could not be read, and the store has warned of that
    is_retrained: bool = False

    @property
    def is_sound(self) -> bool:
        return not (self.faults or self.is_damaged)


def check_records(store: Store, names: Sequence[str] = (), *, retrain: int = 0) -> Iterator[Check]:
    """Check the records of the named experiments, or all, and retrain a random sample of them."""
    experiments = chosen(store, names, allow_none=True)
    record_keys = store.all_keys()
    if names:
        listed_keys = keys.experiment_keys(*experiments)
        record_keys = [key for key in record_keys if key in listed_keys]
    sample_size = min(max(retrain, 0), len(record_keys))
    sample = set(random.sample(record_keys, sample_size))

    datasets = _Datasets()
    for key in record_keys:
        record = store.read(key, thorough=True)
        if record is None:
            yield Check(label=key, is_damaged=True)
        else:
            yield _check(record, store.arrays(key), datasets, retrain=key in sample)


class _Datasets:
    """Load each dataset once, however many records name it."""

    def __init__(self) -> None:
        self._loaded: dict[str, Dataset] = {}
        self._errors: dict[str, str] = {}

    def of(self, cell: Cell) -> Dataset:
        """Return the data that the cell ran on, or raise ``InputError`` with the reason."""
        identity = cell.spec.model_dump_json() + cell.split.model_dump_json()
        if identity not in self._loaded and identity not in self._errors:
            try:
                self._loaded[identity] = load(cell.spec, cell.split)
            except (InputError, OSError) as error:
                self._errors[identity] = f"its data cannot be checked: {error}"
        if identity in self._errors:
            raise InputError(self._errors[identity])
        dataset = self._loaded[identity]
        if dataset.summary.fingerprint != cell.data.fingerprint:
            raise InputError(
                "the dataset's fingerprint has changed since it ran: the file was edited, or is "
                "read differently"
            )
        return dataset


def _check(record: Record, arrays: Arrays, datasets: _Datasets, *, retrain: bool) -> Check:
    label = f"{Trial(record.cell, record.seed, record.key)} ({record.key})"
    faults = [*_key_faults(record), *_score_faults(record, arrays)]
    if record.cell.spec.path == FRAME:  # a data frame cannot be read again
        return Check(label=label, faults=faults)
    try:
        dataset = datasets.of(record.cell)
    except InputError as error:
        return Check(label=label, faults=[*faults, str(error)])
    dataset = migrations.dataset_as_split(dataset, arrays)
    faults += _split_faults(record, arrays, dataset)
    retrain = retrain and _can_be_repeated(record)
    if retrain:
        faults += _retraining_faults(record, arrays, dataset)
    return Check(label=label, faults=faults, is_retrained=retrain)


def _can_be_repeated(record: Record) -> bool:
    """An estimator object is not stored, and a time limit never stops at the same point twice."""
    setup = record.cell.setup
    if setup.is_object or record.timed_out:
        return False
    return record.tuning is None or len(record.tuning["candidates"]) == setup.tune


def _key_faults(record: Record) -> Iterator[str]:
    cell_id = migrations.expected_cell_id(record.cell, record.format_version)
    if record.key != f"{cell_id}-{record.seed}":
        yield "its stored config does not match its key"


def _score_faults(record: Record, arrays: Arrays) -> Iterator[str]:
    scores = scores_of(arrays)
    if record.scoring == keys.scoring_key():
        names = {*record.metrics, *scores}
    elif not record.scoring:  # it does not say what scored it, so it may have fewer metrics
        names = set(record.metrics)
    else:  # other code scored it. Those scores are never used: a reader computes them again
        names = set()
    for name in sorted(names):
        stored = record.metrics.get(name, math.nan)
        computed = scores.get(name, math.nan)
        if not math.isclose(stored, computed, rel_tol=1e-9, abs_tol=1e-12):
            yield f"{name} is stored as {stored}, but its predictions give {computed}"


def _split_faults(record: Record, arrays: Arrays, dataset: Dataset) -> Iterator[str]:
    _, test_rows = split_of(dataset, record.cell.split, record.seed)
    has_same_rows = np.array_equal(test_rows, arrays["test_rows"])
    has_same_targets = np.array_equal(dataset.y[test_rows], arrays["y_true"])
    if not (has_same_rows and has_same_targets):
        yield "its test rows or labels are not those of its split"


def _retraining_faults(record: Record, arrays: Arrays, dataset: Dataset) -> Iterator[str]:
    cell = record.cell
    devices.gpu_slots(cell.code.device)  # it refuses a device that this machine lacks
    try:
        outcome = run_trial(cell, record.seed, dataset, device=cell.code.device)
    except Exception as error:  # whatever the model raises, as when its library has been removed
        reason = " ".join(str(error).split())
        yield f"it cannot be retrained: {type(error).__name__}: {reason}"
        return
    largest_change = np.abs(outcome.arrays["predictions"] - arrays["predictions"]).max()
    if largest_change == 0:
        return
    fault = f"retraining changes predictions by up to {largest_change:.3g}"
    if keys.today(cell).code != cell.code:
        fault += " (code or libraries have changed)"
    yield fault
