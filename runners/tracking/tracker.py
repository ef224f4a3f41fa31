"""Bring an MLflow experiment in line with the records. No run is created twice, or deleted."""

import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ... import atomic
from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..records import migrations
from ..records.seal import Seal
from ..records.store import Store
from . import connection, pages, runs, view, writing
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

    Attributes
    ----------
    link : str
        The address of the logged results, from the dashboard's root. It is empty until known.
    """

    def __init__(self, folder: Path, name: str, *, restores: bool = False) -> None:
        self.folder = folder
        self.name = name
        self.restores = restores
        self.failed = False
        self.link = ""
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
            self.link = view.results_link(self._client.get_experiment(self._experiment.id))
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

        link_file = self.folder / ".logged-link"

        def files() -> list[Path]:
            outputs = results.store.outputs(self.name)
            return [link_file, *connection.local_files(self.folder), *outputs]

        seal = Seal(self.folder / ".logged", inputs=self.name, files=files)
        if seal.holds:
            self.link = link_file.read_text(encoding="utf-8")
            return
        self.log(results)
        if not self.failed:
            with self._guarded():
                atomic.write(link_file, self.link)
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
        link = view.link(self._experiment.id, view.RESULTS)
        self._describe(results, link, ["The report arrives when the command ends."])

    def _log_ended_command(self, results: Results) -> None:
        cell_runs = {result: runs.cell_run(result, results) for result in view.row_order(results)}
        summary = runs.in_view(runs.summary_run(results), row=0)
        logged_runs = self._supersede_all_but([summary, *cell_runs.values()])
        run_ids = self._write_rows(results, cell_runs, logged_runs)

        sentences = pages.answer(results)
        logged = self._created_or_restored(summary, logged_runs.get(summary.key))
        if writing.is_deleted(logged):
            self._describe(results, view.link(self._experiment.id, view.RESULTS), sentences)
            return
        summary_id = logged.info.run_id
        summary = summary.with_tags(files=self._experiment.upload(logged, self._report_files()))
        page = pages.ResultsPage(results, self._experiment.id, run_ids).text(sentences, summary_id)
        summary = self._with_page(summary, logged, page)
        self._experiment.update_run(logged, summary)
        link = view.artifact_link(self._experiment.id, summary_id, view.RESULTS_PAGE)
        self._describe(results, link, sentences)

    def _with_page(self, run: Run, logged: Any, text: str) -> Run:
        """Upload the run's page, and return the run with a description that links to it."""
        digest = self._experiment.write_page(logged, view.RESULTS_PAGE, text)
        link = view.artifact_link(self._experiment.id, logged.info.run_id, view.RESULTS_PAGE)
        tags = {"page": digest, writing.DESCRIPTION_TAG: f"[Open the scores]({link})"}
        return run.with_tags(**tags)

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
    ) -> dict[CellResult, str]:
        """Lay out the view's columns, give each cell its row, and return their run ids."""
        self._experiment.set_tags({view.tag(view.RESULTS): view.of_results(results)})
        run_ids = {}
        for row, (result, run) in enumerate(cell_runs.items(), start=1):
            logged = logged_runs.get(run.key)
            run_ids[result] = self._write_cell(runs.in_view(run, row), result, logged)
        return run_ids

    def _describe(self, results: Results, link: str, sentences: Sequence[str]) -> None:
        """Head the experiment's pages with the link, and then record which command it shows."""
        text = view.description(link, sentences)
        experiment = self._experiment
        experiment.set_tags(migrations.mlflow_description_tags(experiment.tags(), text))
        experiment.set_tags(view.description_tags(experiment.tags(), text))
        experiment.set_tags({view.LINK: link, view.STAMP: view.stamp(results.experiment)})
        self.link = link

    def _log_earlier_cell(self, result: CellResult, logged: Any) -> None:
        problems = {}
        if logged is not None:
            if writing.is_deleted(logged):
                return
            is_in_view = "latest" in logged.data.tags
            has_no_more_trials = len(result.records) <= logged.data.metrics.get("n", 0)
            if is_in_view or has_no_more_trials:
                # The logged figures and names stay, since they may be of another metric.
                self._write_trials(result, logged, renames=False)
                return
            problems = runs.logged_problems(logged)
        for seed in result.cell.seeds:  # these have records by now
            problems.pop(seed, None)
        run = runs.cell_run(replace(result, problems=problems))
        self._write_cell(runs.superseded(run), result, logged)

    def _write_cell(self, run: Run, result: CellResult, logged: Any) -> str:
        """Write the trials, the page and then the cell, whose tags say that those are done.

        Return the cell's run id.
        """
        logged = self._created_or_restored(run, logged)
        if writing.is_deleted(logged):
            return logged.info.run_id
        scores = [[record.seed, record.metrics] for record in result.records]
        trials_digest = writing.digest(json.dumps([result.metric, scores, result.problems]))
        if logged.data.tags.get("children") != trials_digest:
            self._write_trials(result, logged)
        run = self._with_page(run, logged, pages.cell_page(result))
        self._experiment.update_run(logged, run.with_tags(children=trials_digest))
        return logged.info.run_id

    def _write_trials(self, result: CellResult, parent: Any, *, renames: bool = True) -> None:
        parent_id = parent.info.run_id
        logged_runs = self._experiment.search(f"tags.{writing.PARENT_TAG} = '{parent_id}'")
        for run in runs.trial_runs(result, parent_id):
            logged = self._created_or_restored(run, logged_runs.get(run.key))
            if renames:
                self._experiment.update_run(logged, run)
            else:
                self._experiment.update_run(logged, replace(run, name=""))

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
