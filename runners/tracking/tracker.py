"""Bring an MLflow experiment in line with the records, making no run twice and deleting none."""

import hashlib
import json
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..records.seal import Seal
from ..records.store import Store
from . import connection, runs, view, writing
from .writing import Run

_PARENTS = "tags.kind != 'trial' and tags.kind != 'model'"


class Tracker:
    """Never raises: at the first fault it warns and sets ``failed``. Only ``log`` tries again."""

    def __init__(self, folder: Path, name: str, restores: bool = False) -> None:
        """One that ``restores`` brings back the deleted runs that its command asks for again."""
        self.restores = restores
        self.folder, self.name, self.failed = folder, name, False
        self._client: Any = None
        self._experiment, self._begun = "", False

    def is_deleted(self) -> bool:
        """Whether a user has deleted the experiment. Only a new command brings it back."""
        with self._guard():
            self._client = self._client or connection.connect(self.folder)
            found = connection.find_experiment(self._client, self.name)
            return found is not None and found.lifecycle_stage == "deleted"
        return False

    def log_cell(self, result: CellResult) -> None:
        """A cell that has just ended. With the first, the view turns to the running command."""
        if self.failed:
            return
        with self._guard():
            self._open()
            if not self._begun:
                store = Store(self.folder)
                self._latest(Results(store.experiment(self.name), store), ended=False)
                self._begun = True
            run = runs.cell_run(result, None)
            old = self._existing(f"tags.identity = '{run.key}' and tags.latest = 'yes'")
            if old:  # or else another command with this name has taken the view
                self._cell(run, result, old[run.key])

    def log(self, results: Results) -> None:
        """The latest command's cells and report. All other cells leave the view."""
        with self._guard():
            self._open()
            self._latest(results, ended=True)
            if self.failed:
                self.failed = False
                print("MLflow answers again, and has caught up.", file=sys.stderr)

    def log_changes(self, results: Results) -> None:
        """``log``, unless a local store already has this very report: MLflow is slow to start."""

        def files() -> list[Path]:
            held = [*self.folder.glob("mlflow.db*"), *self.folder.glob("mlartifacts/**/*")]
            return held + results.store.outputs(self.name)

        seal, local = Seal(self.folder / ".logged", self.name, files), not connection.server_uri()
        if not (local and seal.holds):
            self.log(results)
            if local and not self.failed:
                with self._guard():
                    seal.renew()

    def log_earlier(self, cells: Iterable[CellResult]) -> None:
        """Trials that the latest command did not ask for. They stay out of the view."""
        with self._guard():
            self._open()
            known = self._existing(_PARENTS)
            for result in cells:
                old: Any = known.get(writing.digest(runs.identity(result.cell)))
                if old and writing.is_deleted(old):
                    continue
                count = old.data.metrics.get("n", 0) if old else 0
                if old and ("latest" in old.data.tags or len(result.records) <= count):
                    self._trials(result, old)  # they join their cell, and leave its figures alone
                    continue
                problems = runs.logged_problems(old) if old else {}
                left = {
                    seed: why for seed, why in problems.items() if seed not in result.cell.seeds
                }
                run = runs.cell_run(replace(result, problems=left), None)
                self._cell(runs.retired(run), result, old)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".mlflow.lock"):
                yield
        except Exception as error:  # MLflow wraps some faults and lets others through
            if not self.failed:
                reason = " ".join(connection.without_credentials(str(error)).split())[:200]
                print(
                    f"Warning: MLflow logging stopped ({reason}). The records are safe: "
                    "`tabtranselu sync` fills the gap.",
                    file=sys.stderr,
                )
            self.failed = True

    def _open(self) -> None:
        self._client = self._client or connection.connect(self.folder)
        self._experiment = connection.experiment_id(self._client, self.folder, self.name)

    def _existing(self, query: str) -> dict[str, Any]:
        """By identity. A deleted run counts, so that it is not made again."""
        found: dict[str, Any] = {}
        token = None
        while True:
            page = self._client.search_runs(
                [self._experiment], query, connection.ALL_STAGES, page_token=token
            )
            for run in page:
                identity = run.data.tags.get("identity")
                if identity and not (identity in found and writing.is_deleted(run)):
                    found[identity] = run
            if not (token := page.token):
                return found

    def _made(self, run: Run, old: Any) -> Any:
        if old and writing.is_deleted(old) and self.restores:
            self._client.restore_run(old.info.run_id)
            return self._client.get_run(old.info.run_id)
        return old or writing.create(self._client, self._experiment, run)

    def _latest(self, results: Results, ended: bool) -> None:
        """Earlier rows leave the view before any new one enters it."""
        known = self._existing(_PARENTS)
        cells = {r: runs.cell_run(r, results if ended else None) for r in view.order(results)}
        summary = runs.summary_run(results)
        wanted = {run.key for run in cells.values()}
        wanted |= {summary.key} if ended else set()  # until then, its report is an earlier one
        for key in set(known) - wanted:
            writing.update(self._client, known[key], runs.retired(runs.as_logged(known[key])))
        self._tag({view.tag(view.RESULTS): view.of_results(results)})
        for row, (result, run) in enumerate(cells.items(), 1):
            self._cell(runs.in_view(run, row), result, known.get(run.key))
        description = view.RUNNING
        if ended:
            run_id = self._summary(runs.in_view(summary, 0), known.get(summary.key))
            description = view.description(view.sentences(results), self._experiment, run_id)
        held = self._client.get_experiment(self._experiment).tags
        self._tag(view.described(held, description) | {view.STAMP: view.stamp(results.experiment)})

    def _tag(self, tags: dict[str, str]) -> None:
        held = self._client.get_experiment(self._experiment).tags
        for name, text in tags.items():
            if text != held.get(name, ""):
                self._client.set_experiment_tag(self._experiment, name, text)

    def _cell(self, run: Run, result: CellResult, old: Any) -> None:
        """The parent's ``children`` tag is written last, and says that they are up to date."""
        old = self._made(run, old)
        if writing.is_deleted(old):
            return
        children = [[record.seed, record.metrics] for record in result.records]
        seal = writing.digest(json.dumps([children, result.problems]))
        if old.data.tags.get("children") != seal:
            self._trials(result, old)
        writing.update(self._client, old, replace(run, tags=run.tags | {"children": seal}))

    def _trials(self, result: CellResult, parent: Any) -> None:
        known = self._existing(f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
        for run in runs.trial_runs(result, parent.info.run_id):
            writing.update(self._client, self._made(run, known.get(run.key)), run)

    def _summary(self, run: Run, old: Any) -> str:
        folder = self.folder / self.name
        files = [own for own in Store(self.folder).outputs(self.name) if own.parent == folder]
        content = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
        old = self._made(run, old)
        if writing.is_deleted(old):
            return old.info.run_id
        run_id, logged = old.info.run_id, old.data.tags.get("files")
        held = [file.path for file in self._client.list_artifacts(run_id) if not file.is_dir]
        if logged != content or not {path.name for path in files} <= set(held):
            if logged and logged != content:
                self._set_aside(run_id, held, logged)
                self._client.delete_tag(run_id, "files")  # until all the new ones are there
            for path in files:
                self._client.log_artifact(run_id, path)
        writing.update(self._client, old, replace(run, tags=run.tags | {"files": content}))
        return run_id

    def _set_aside(self, run_id: str, names: list[str], content: str) -> None:
        """Keep the report that is about to be replaced."""
        with tempfile.TemporaryDirectory() as scratch:
            for name in names:
                self._client.download_artifacts(run_id, name, scratch)
            place = f"earlier/until-{time.strftime('%Y-%m-%d-%H%M%S')}-{content[:6]}"
            self._client.log_artifacts(run_id, scratch, place)
