"""``sync``: fill or repair the MLflow store from the records."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ... import metrics
from .. import environment
from ..analysis.cells import CellResult, cell_result
from ..analysis.results import Results
from ..records import keys
from ..records.specs import Experiment
from ..records.store import Record, Store
from ..reporting.report import publish
from ..tracking import dashboard, runs
from ..tracking.tracker import Tracker
from .selection import chosen


def sync(args: Namespace) -> int:
    store = Store(environment.results_folder())
    for synced in sync_store(store, args.experiments):
        if synced.failed:  # the tracker has warned of it
            return 1
        print(synced)
        if synced.link:
            print(dashboard.printed_link(store.folder, synced.link))
    return 0


@dataclass(frozen=True, kw_only=True)
class Synced:
    """What came of logging an experiment's latest command, or else its earlier trials."""

    name: str
    trial_count: int = 0
    is_earlier: bool = False
    is_deleted: bool = False
    failed: bool = False
    link: str = ""  # to its results, from the dashboard's root

    def __str__(self) -> str:
        if self.is_deleted:
            return (
                f"{self.name}: skipped, since it was deleted in MLflow. Run the experiment again "
                "to log it anew."
            )
        if self.is_earlier:
            return f"{self.name}: {self.trial_count} earlier trials in MLflow."
        return f"{self.name}: {self.trial_count} trials in MLflow."


def sync_store(store: Store, names: Sequence[str] = ()) -> Iterator[Synced]:
    """Log the named experiments, or all of them, and yield each outcome as it comes."""
    experiments = chosen(store, names, allow_none=True)
    for experiment in experiments:
        yield catch_up(experiment, store)
    for name, cells in _earlier_cells(store, experiments).items():
        if names and name not in names:
            continue
        tracker = Tracker(store.folder, name)
        if tracker.is_deleted():
            continue
        tracker.log_earlier(cells)
        trial_count = sum(len(result.records) for result in cells)
        yield Synced(name=name, trial_count=trial_count, is_earlier=True, failed=tracker.failed)


def catch_up(experiment: Experiment, store: Store) -> Synced:
    """Log an experiment's latest command. If its report is out of date, that is rewritten first."""
    tracker = Tracker(store.folder, experiment.name)
    if tracker.is_deleted():
        return Synced(name=experiment.name, is_deleted=True)
    results = Results(experiment, store)
    if _is_report_out_of_date(results):
        publish(results)
    # A scorer is not stored, so logging again would rank the cells by another metric.
    was_ranked_by_scorer = experiment.metric != "error" and not metrics.find(experiment.metric)
    if not (was_ranked_by_scorer and tracker.has_report()):
        tracker.log(results)
    trial_count = sum(len(result.records) for result in results.cells)
    return Synced(
        name=experiment.name, trial_count=trial_count, failed=tracker.failed, link=tracker.link
    )


def _is_report_out_of_date(results: Results) -> bool:
    folder = results.store.folder / results.experiment.name
    answer_file = folder / "answer.txt"
    if not answer_file.exists():
        return True
    change_times = [(folder / "experiment.json").stat().st_mtime]
    for result in results.cells:
        change_times += [record.finished_at for record in result.records]
    return answer_file.stat().st_mtime < max(change_times)


def _earlier_cells(store: Store, experiments: list[Experiment]) -> dict[str, list[CellResult]]:
    """Gather the trials of earlier commands and other machines, by the experiment that ran them."""
    latest_keys = {experiment.name: keys.experiment_keys(experiment) for experiment in experiments}
    records_by_cell: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for key in store.all_keys():
        record = store.read(key)
        if record is not None and key not in latest_keys.get(record.experiment, ()):
            records_by_cell[record.experiment, runs.identity(record.cell)].append(record)

    cells_by_experiment = defaultdict(list)
    for (name, _), records in records_by_cell.items():
        seeds = tuple(sorted(record.seed for record in records))
        cell = records[0].cell.model_copy(update={"seeds": seeds})
        # A record does not say which metric ranked it. A regression falls back on its own default.
        cells_by_experiment[name].append(cell_result(cell, "accuracy", store))
    return cells_by_experiment
