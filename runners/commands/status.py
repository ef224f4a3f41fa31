"""``status``: what is finished, failed, stale or missing."""

import math
import statistics
from argparse import Namespace
from dataclasses import dataclass

from .. import environment
from ..records import keys
from ..records.specs import Cell, Experiment
from ..records.store import Record, Store
from ..reporting.formats import as_text
from ..reporting.tables import Table
from ..trials.pool import Trial
from .selection import chosen

# A trial is stale if its only record was made by other code or libraries.
_UNFINISHED_STATES = ("failed", "stale", "missing")
_STATES = ("finished", *_UNFINISHED_STATES)


def status(args: Namespace) -> int:
    store = Store(environment.results_folder())
    for experiment in chosen(store, args.experiments):
        print(_text(experiment, cell_statuses(experiment, store)))
    return 0


@dataclass(frozen=True, kw_only=True)
class CellStatus:
    cell: Cell
    seeds: dict[str, list[int]]  # by state
    failures: list[str]
    seconds_left: float | None  # on one core; None if no trial of the cell has been timed


def cell_statuses(experiment: Experiment, store: Store) -> list[CellStatus]:
    """Tell how far each cell is, for the code and libraries that are installed now."""
    stored_keys = {_without_code(key): key for key in store.all_keys()}
    return [_cell_status(cell, store, stored_keys) for cell in experiment.cells]


def _without_code(key: str) -> str:
    config, _, rest = key.partition("-")
    _, _, seed = rest.rpartition("-")
    return f"{config}-{seed}"


def _cell_status(cell_as_run: Cell, store: Store, stored_keys: dict[str, str]) -> CellStatus:
    cell = keys.today(cell_as_run)
    keys_as_run = keys.trial_keys(cell_as_run)
    seeds: dict[str, list[int]] = {state: [] for state in _STATES}
    failures = []
    records = []
    for seed, key in keys.trial_keys(cell).items():
        record = store.read(key)
        earlier_key = stored_keys.get(_without_code(key), keys_as_run[seed])
        if record is None and earlier_key != key:
            record = store.read(earlier_key)
        if record is not None:
            records.append(record)

        failure = store.failure(key)
        if record is not None and record.key == key:
            seeds["finished"].append(seed)
        elif failure:
            seeds["failed"].append(seed)
            failures.append(f"{Trial(cell, seed, key)}: {failure}")
        elif record is not None:
            seeds["stale"].append(seed)
        else:
            seeds["missing"].append(seed)

    trials_left = len(cell.seeds) - len(seeds["finished"])
    seconds_left = _seconds_for(trials_left, records)
    return CellStatus(cell=cell, seeds=seeds, failures=failures, seconds_left=seconds_left)


def _seconds_for(trial_count: int, records: list[Record]) -> float | None:
    """Estimate the time of a cell's further trials from its records, even if those are stale."""
    if trial_count == 0:
        return 0.0
    if not records:
        return None
    return trial_count * statistics.fmean(record.total_seconds for record in records)


def _time_to_go(statuses: list[CellStatus]) -> str:
    """The words that introduce the command which runs the rest."""
    seconds_left = 0.0
    for cell_status in statuses:
        if cell_status.seconds_left is None:
            return "To run the rest:"
        seconds_left += cell_status.seconds_left
    cores = environment.cores()
    return f"About {math.ceil(seconds_left / cores / 60)} min to go on {cores} cores:"


def _text(experiment: Experiment, statuses: list[CellStatus]) -> str:
    totals = []
    for state in _STATES:
        count = sum(len(cell_status.seeds[state]) for cell_status in statuses)
        totals.append(f"{count} {state}")
    caption = ", ".join(totals) + "."

    lines = []
    if any(cell_status.seconds_left != 0 for cell_status in statuses):
        caption += f" {_time_to_go(statuses)}"
        lines.append(f"  {experiment.command}")  # a caption is wrapped, which would break it
    for cell_status in statuses:
        lines += cell_status.failures
    lines += experiment.unavailable.values()

    header = ["dataset", "model", "finished"]
    header += [f"{state} seeds" for state in _UNFINISHED_STATES]
    rows = [_row(cell_status) for cell_status in statuses]
    table = Table(experiment.name, header, rows, caption=caption)
    return "\n".join([as_text(table), *lines])


def _row(cell_status: CellStatus) -> list[str]:
    seeds = cell_status.seeds
    row = [cell_status.cell.dataset, cell_status.cell.model, str(len(seeds["finished"]))]
    for state in _UNFINISHED_STATES:
        row.append(" ".join(str(seed) for seed in seeds[state]))
    return row
