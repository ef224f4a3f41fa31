"""``sync``: fill or repair the MLflow store from the records."""

from argparse import Namespace
from collections import defaultdict

from ..analysis.cells import CellResult, cell_result
from ..analysis.results import Results
from ..records import keys
from ..records.specs import Experiment
from ..records.store import Record, Store
from ..reporting import report as reporting
from ..tracking import runs
from ..tracking.tracker import Tracker
from .selection import chosen


def catch_up(experiment: Experiment, store: Store) -> bool:
    """Log an experiment's latest command; False if MLflow fails. A stale report is rewritten."""
    results, tracker = Results(experiment, store), Tracker(store.folder, experiment.name)
    if tracker.is_deleted():
        print(f"{experiment.name}: deleted in MLflow, and left so. Its command logs it again.")
        return True
    folder, records = store.folder / experiment.name, [r for c in results.cells for r in c.records]
    changed = max([(folder / "experiment.json").stat().st_mtime, *(r.finished_at for r in records)])
    if not (report := folder / "answer.txt").exists() or report.stat().st_mtime < changed:
        reporting.publish(results)
    tracker.log(results)
    if not tracker.failed:
        print(f"{experiment.name}: {len(records)} trials in MLflow.")
    return not tracker.failed


def _earlier(store: Store, experiments: list[Experiment]) -> dict[str, list[CellResult]]:
    """By experiment: trials from earlier commands or other machines, under their own labels."""
    listed = {experiment.name: keys.experiment_keys(experiment) for experiment in experiments}
    groups: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for key in store.all_keys():
        if (record := store.read(key)) and key not in listed.get(record.experiment, ()):
            groups[record.experiment, runs.identity(record.cell)].append(record)
    found = defaultdict(list)
    for (name, _), records in groups.items():
        seeds = tuple(sorted(record.seed for record in records))
        cell = records[0].cell.model_copy(update={"seeds": seeds})
        found[name].append(cell_result(cell, "accuracy", store))
    return found


def sync(args: Namespace) -> int:
    store, experiments = chosen(args.experiments, allow_none=True)
    if not all(catch_up(experiment, store) for experiment in experiments):
        return 1
    for name, cells in _earlier(store, experiments).items():
        if name in (args.experiments or [name]):
            tracker = Tracker(store.folder, name)
            if tracker.is_deleted():
                continue
            tracker.log_earlier(cells)
            if tracker.failed:
                return 1
            print(f"{name}: {sum(len(c.records) for c in cells)} earlier trials in MLflow.")
    return 0
