"""Bring an MLflow experiment in line with the records. No run is created twice, or deleted."""

import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..records import migrations
from ..records.seal import Seal
from ..records.store import Store
from . import connection, runs, view, writing
from .experiment import MlflowExperiment, digest_of_files, find_experiment
from .writing import Run

_CELLS_AND_SUMMARY = "tags.kind != 'trial' and tags.kind != 'model'"


class Tracker:
    """Log one experiment to MLflow, without ever stopping the command that runs it.

    It prints nothing. At the first fault it issues a Python warning and sets ``failed``. After
    that ``log_cell`` does nothing, and ``log`` tries again.

    Parameters
    ----------
    folder : Path
        The output folder.
    name : str
        The experiment's name.
    restores : bool
        Whether to bring back the runs that a user has deleted, if the results have them.
    """

    def __init__(self, folder: Path, name: str, *, restores: bool = False) -> None:
        self.folder = folder
        self.name = name
        self.restores = restores
        self.failed = False
        self._has_taken_view = False
        self._experiment: MlflowExperiment  # set by `_open_experiment`

    def is_deleted(self) -> bool:
        """Tell whether a user has deleted the experiment. Any logging would bring it back."""
        with self._guarded():
            experiment = find_experiment(self._client, self.name)
            return experiment is not None and experiment.lifecycle_stage == "deleted"
        return False

    def has_report(self) -> bool:
        """Tell whether the view has the report that is on disk, and so all of that one's cells."""
        with self._guarded():
            self._open_experiment()
            summaries = self._experiment.search("tags.kind = 'summary'").values()
            logged_digests = [logged.data.tags.get("files") for logged in summaries]
            return digest_of_files(self._report_files()) in logged_digests
        return False

    def log_cell(self, result: CellResult) -> None:
        """Log a cell that has just ended. The first one turns the view to the running command."""
        if self.failed:
            return
        with self._guarded():
            self._open_experiment()
            if not self._has_taken_view:
                store = Store(self.folder)
                self._log_running_command(Results(store.experiment(self.name), store))
                self._has_taken_view = True
            run = runs.cell_run(result)
            query = f"tags.identity = '{run.key}' and tags.latest = 'yes'"
            logged = self._experiment.search(query).get(run.key)
            if logged is not None:  # otherwise another command of this name has taken the view
                self._write_cell(run, result, logged)

    def log(self, results: Results) -> None:
        """Log the cells and the report of a command that has ended. Other cells leave the view."""
        with self._guarded():
            self._open_experiment()
            self._log_ended_command(results)
            if self.failed:
                self.failed = False
                warnings.warn("Logging to MLflow works again, and has caught up.", stacklevel=2)

    def log_changes(self, results: Results) -> None:
        """Call ``log``, unless the local store has this report already: MLflow is slow to start."""
        if connection.server_uri():
            self.log(results)
            return

        def files() -> list[Path]:
            return connection.local_files(self.folder) + results.store.outputs(self.name)

        seal = Seal(self.folder / ".logged", inputs=self.name, files=files)
        if seal.holds:
            return
        self.log(results)
        if not self.failed:
            with self._guarded():
                seal.renew()

    def log_earlier(self, cells: Iterable[CellResult]) -> None:
        """Log trials that the latest command did not ask for. They stay out of the view."""
        with self._guarded():
            self._open_experiment()
            logged_runs = self._experiment.search(_CELLS_AND_SUMMARY)
            for result in cells:
                key = writing.digest(runs.identity(result.cell))
                self._log_earlier_cell(result, logged_runs.get(key))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Hold the store's lock, and turn any fault into one warning."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with connection.lock(self.folder):
                yield
        except Exception as error:  # MLflow wraps some faults and lets others through
            if not self.failed:
                warnings.warn(
                    f"MLflow logging stopped ({connection.short_reason(error)}). "
                    "The records are safe: `tabtranselu sync` fills the gap.",
                    stacklevel=4,
                )
            self.failed = True

    @cached_property
    def _client(self) -> Any:
        return connection.connect(self.folder)

    def _open_experiment(self) -> None:
        """Look the experiment up for each piece of logging: a user may have deleted it since."""
        self._experiment = MlflowExperiment(self._client, self.folder, self.name)

    def _log_running_command(self, results: Results) -> None:
        """Show its cells with no standings, and no summary: the logged report is an earlier one."""
        cell_runs = {result: runs.cell_run(result) for result in view.row_order(results)}
        logged_runs = self._supersede_all_but(cell_runs.values())
        self._write_rows(results, cell_runs, logged_runs)
        self._describe(results, view.RUNNING)

    def _log_ended_command(self, results: Results) -> None:
        cell_runs = {result: runs.cell_run(result, results) for result in view.row_order(results)}
        summary = runs.in_view(runs.summary_run(results), row=0)
        logged_runs = self._supersede_all_but([summary, *cell_runs.values()])
        self._write_rows(results, cell_runs, logged_runs)
        summary_id = self._write_summary(summary, logged_runs.get(summary.key))
        self._describe(results, view.description(results, self._experiment.id, summary_id))

    def _supersede_all_but(self, current_runs: Iterable[Run]) -> dict[str, Any]:
        """Take all other runs out of the view. Return those of these that are logged, by key."""
        current_keys = {run.key for run in current_runs}
        logged_runs = {}
        for key, logged in self._experiment.search(_CELLS_AND_SUMMARY).items():
            if key in current_keys:
                logged_runs[key] = logged
            else:
                self._experiment.update_run(logged, runs.superseded(runs.as_logged(logged)))
        return logged_runs

    def _write_rows(
        self, results: Results, cell_runs: dict[CellResult, Run], logged_runs: dict[str, Any]
    ) -> None:
        """Lay out the view's columns, and give each cell its row."""
        self._experiment.set_tags({view.tag(view.RESULTS): view.of_results(results)})
        for row, (result, run) in enumerate(cell_runs.items(), start=1):
            self._write_cell(runs.in_view(run, row), result, logged_runs.get(run.key))

    def _describe(self, results: Results, text: str) -> None:
        """Put the text above the view, and then record which command the view shows."""
        experiment = self._experiment
        experiment.set_tags(migrations.mlflow_description_tags(experiment.tags(), text))
        experiment.set_tags(view.description_tags(experiment.tags(), text))
        experiment.set_tags({view.STAMP: view.stamp(results.experiment)})

    def _log_earlier_cell(self, result: CellResult, logged: Any) -> None:
        problems = {}
        if logged is not None:
            if writing.is_deleted(logged):
                return
            is_in_view = "latest" in logged.data.tags
            has_no_more_trials = len(result.records) <= logged.data.metrics.get("n", 0)
            if is_in_view or has_no_more_trials:
                self._write_trials(result, logged)  # the cell's own figures stay as they are
                return
            problems = runs.logged_problems(logged)
        for seed in result.cell.seeds:  # these have records by now
            problems.pop(seed, None)
        run = runs.cell_run(replace(result, problems=problems))
        self._write_cell(runs.superseded(run), result, logged)

    def _write_cell(self, run: Run, result: CellResult, logged: Any) -> None:
        """Write the trials, and then their cell, whose tag ``children`` says that they are done."""
        logged = self._created_or_restored(run, logged)
        if writing.is_deleted(logged):
            return
        scores = [[record.seed, record.metrics] for record in result.records]
        trials_digest = writing.digest(json.dumps([scores, result.problems]))
        if logged.data.tags.get("children") != trials_digest:
            self._write_trials(result, logged)
        self._experiment.update_run(logged, run.with_tags(children=trials_digest))

    def _write_trials(self, result: CellResult, parent: Any) -> None:
        parent_id = parent.info.run_id
        logged_runs = self._experiment.search(f"tags.{writing.PARENT_TAG} = '{parent_id}'")
        for run in runs.trial_runs(result, parent_id):
            logged = self._created_or_restored(run, logged_runs.get(run.key))
            self._experiment.update_run(logged, run)

    def _write_summary(self, run: Run, logged: Any) -> str:
        """Write the summary with the report's files, and return its run id."""
        logged = self._created_or_restored(run, logged)
        if not writing.is_deleted(logged):
            files_digest = self._experiment.upload(logged, self._report_files())
            self._experiment.update_run(logged, run.with_tags(files=files_digest))
        return logged.info.run_id

    def _report_files(self) -> list[Path]:
        """Return the files at the top of the report's folder. The page has the plots in it."""
        outputs = Store(self.folder).outputs(self.name)
        return [path for path in outputs if path.parent == self.folder / self.name]

    def _created_or_restored(self, run: Run, logged: Any) -> Any:
        """Return the run as MLflow holds it. A deleted one stays deleted, unless ``restores``."""
        if logged is None:
            return self._experiment.create_run(run)
        if self.restores and writing.is_deleted(logged):
            return self._experiment.restore_run(logged)
        return logged
