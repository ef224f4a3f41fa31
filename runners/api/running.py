"""The one way through for everything that runs trials: plan, train, analyse, report, log."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...errors import InputError, warn
from ...metrics import Metric
from .. import environment
from ..analysis.cells import cell_result
from ..analysis.results import Results
from ..records import keys
from ..records.specs import Experiment
from ..records.store import Store
from ..reporting.report import Report, publish
from ..tracking import dashboard
from ..tracking.tracker import Tracker
from ..trials import devices
from ..trials.planning import Plan, Tables, plan
from ..trials.pool import Trial, run_trials
from ..trials.settings import Request
from . import caller
from .workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Run:
    results: Results
    report: Report
    link: dashboard.PrintedLink | None = None  # to the results, if they were logged

    @property
    def text(self) -> str:
        """The summary for a terminal."""
        if self.link is None:
            return self.report.text
        return f"{self.report.text.rstrip()}\n{self.link}"


def run_experiment(
    requests: Sequence[Request],
    tables: Tables,
    workspace: Workspace,
    *,
    metric: Metric | None = None,
    launch: Callable[[], None] | None = None,
    keeps_earlier_report: bool = False,
) -> Run:
    """Train the trials that have no record yet, and report on all of them.

    Parameters
    ----------
    metric : Metric, optional
        To rank by, if it is not the one that the settings name.
    launch : callable, optional
        It hands the trials to a Hydra launcher, in place of this machine's workers.
    keeps_earlier_report : bool
        Whether to keep a copy of a report of the same name, if this one will not cover it.
    """
    store = workspace.store
    planned = plan(
        requests, tables, store, command=caller.command_line(), config_dir=workspace.config_dir
    )
    needs_copy = keeps_earlier_report and _would_lose_a_report(planned.experiment, store)
    store.write_experiment(planned.experiment)
    if needs_copy:
        copy = store.report_folder(planned.experiment).keep_copy()
        workspace.say(f"This run replaces a different one, whose report is kept in {copy}")
    for key, reason in planned.hopeless.items():
        store.write_failure(key, reason)
    workspace.say(_progress_so_far(planned))

    tracker = None
    if planned.settings.mlflow:
        tracker = Tracker(store.folder, planned.experiment.name, restores=True)
    if planned.pending and launch:
        _launch(launch)
    elif planned.pending:
        workers = planned.settings.workers or environment.cores()
        train(planned, workspace, workers=workers, tracker=tracker)

    results = Results(planned.experiment, store, metric=metric)
    report = publish(results, keep_unchanged=True)
    link = None
    if tracker:
        tracker.log_changes(results)
        if not tracker.failed:
            link = dashboard.printed_link(store.folder, tracker.link)
    return Run(results=results, report=report, link=link)


def _would_lose_a_report(experiment: Experiment, store: Store) -> bool:
    """Whether the report of this name is by another metric, or has trials that this one lacks."""
    if not store.outputs(experiment.name):
        return False
    try:
        earlier = store.experiment(experiment.name)
    except InputError:  # it is damaged, so nothing says what the report is about
        return True
    has_all_trials = keys.experiment_keys(earlier) <= keys.experiment_keys(experiment)
    return earlier.metric != experiment.metric or not has_all_trials


def _progress_so_far(planned: Plan) -> str:
    total = len(keys.experiment_keys(planned.experiment))
    to_run = len(planned.pending)
    finished = total - to_run - len(planned.hopeless)
    return f"{total} trials: {finished} finished, {to_run} to run. Device: {planned.device}."


def _launch(launch: Callable[[], None]) -> None:
    try:
        launch()
    except Exception as error:  # a lost job must not cost the report
        warn(f"The launcher reported: {str(error).strip()[:300]}")


def train(
    planned: Plan, workspace: Workspace, *, workers: int, tracker: Tracker | None = None
) -> None:
    """Run the pending trials in worker processes. Each cell goes to the tracker as it ends."""
    trials_left = Counter((trial.cell.dataset, trial.cell.model) for trial in planned.pending)

    def on_end(trial: Trial) -> None:
        labels = (trial.cell.dataset, trial.cell.model)
        trials_left[labels] -= 1
        is_last_cell = trials_left.total() == 0  # it is logged with the report
        if tracker and trials_left[labels] == 0 and not is_last_cell:
            tracker.log_cell(cell_result(trial.cell, planned.experiment.metric, workspace.store))

    run_trials(
        planned.pending,
        workspace.store,
        datasets=planned.datasets,
        experiment=planned.experiment.name,
        workers=workers,
        gpus=devices.gpu_slots(planned.device),
        on_end=on_end,
        progress=workspace.verbose,
    )
