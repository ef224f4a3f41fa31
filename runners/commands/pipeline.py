"""The one way through, for every command that runs trials: read, plan, run, analyse, show."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from .. import environment
from ..analysis.cells import cell_result
from ..analysis.results import Results
from ..records import keys
from ..records.store import Store
from ..reporting import report
from ..tracking.tracker import Tracker
from ..trials import devices
from ..trials.config import Request
from ..trials.planning import Plan, Tables, plan, read_tables
from ..trials.pool import Trial, run_trials


def execute(
    requests: Sequence[Request],
    command: str,
    config_dir: Path | None,
    launch: Callable[[], None] | None = None,
) -> int:
    """``launch`` hands the trials to a Hydra launcher, in place of this machine's workers."""
    results, _ = run(requests, read_tables(requests), command, config_dir, launch)
    return 0 if results.complete else 1


def run(
    requests: Sequence[Request],
    tables: Tables,
    command: str,
    config_dir: Path | None,
    launch: Callable[[], None] | None = None,
    folder: Path | None = None,
    shown: bool = True,
) -> tuple[Results, str]:
    """The results, and their summary for a terminal."""
    store = Store(folder or environment.results_folder())
    planned = plan(requests, tables, store, command, config_dir)
    tracker = None
    if planned.settings.mlflow:
        tracker = Tracker(store.folder, planned.experiment.name, restores=True)
    _run(planned, store, tracker, launch)
    results = Results(planned.experiment, store)
    text = report.publish(results, keep_unchanged=True).text
    if shown:
        print(f"\n{text}", flush=True)
    if tracker:
        tracker.log_changes(results)
    return results, text


def _run(
    planned: Plan, store: Store, tracker: Tracker | None, launch: Callable[[], None] | None
) -> None:
    experiment, pending = planned.experiment, planned.pending
    store.write_experiment(experiment)
    for key, reason in planned.hopeless.items():
        store.write_failure(key, reason)
    total = len(keys.experiment_keys(experiment))
    finished = total - len(pending) - len(planned.hopeless)
    print(f"{total} trials: {finished} finished, {len(pending)} to run. Device: {planned.device}.")
    left = Counter(id(trial.cell) for trial in pending)

    def on_end(trial: Trial) -> None:
        left[id(trial.cell)] -= 1
        if tracker and not left[id(trial.cell)] and left.total():
            tracker.log_cell(cell_result(trial.cell, experiment.metric, store))

    if pending and launch:
        try:
            launch()
        except Exception as error:  # a lost job must not cost the table
            print(f"The launcher reported: {str(error).strip()[:300]}", file=sys.stderr)
    elif pending:
        train(planned, store, planned.settings.workers or environment.cores(), on_end)


def train(
    planned: Plan, store: Store, workers: int, on_end: Callable[[Trial], None] = lambda trial: None
) -> None:
    name, limit = planned.experiment.name, planned.settings.time_limit
    gpus = devices.gpu_slots(planned.device)
    run_trials(
        planned.pending,
        store,
        datasets=planned.datasets,
        experiment=name,
        workers=workers,
        time_limit=limit,
        gpus=gpus,
        on_end=on_end,
    )
