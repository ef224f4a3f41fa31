"""Bring an MLflow experiment in line with the records, making no run twice."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..analysis.results import CellResult, Results
from . import connection, runs
from .runs import Run

_BATCH = 800  # metrics in one request; with the params and tags, under MLflow's 1,000


class Tracker:
    """Never raises: after the first fault it warns once, sets ``failed``, and does nothing more."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name, self.failed = folder, name, False
        self._client: Any = None
        self._experiment = ""

    def log_cell(self, result: CellResult) -> None:
        """While a run goes on: one cell that has just ended."""
        if not self.failed:
            with self._guard():
                self._open()
                self._cell(result, None, self._existing("tags.kind != 'trial'"))

    def log(self, results: Results, summary: bool = True) -> None:
        if self.failed:
            return
        with self._guard():
            self._open()
            known = self._existing("tags.kind != 'trial'")
            current = {self._cell(r, results if summary else None, known) for r in results.cells}
            for run in known.values() if summary else ():
                tags = run.data.tags
                replaced = (tags.get("dataset"), tags.get("model")) in results.by_label
                if tags["kind"] == "cell" and replaced and run.info.run_id not in current:
                    self._client.set_tag(run.info.run_id, "kind", "superseded")
            if summary:
                self._summary(results, known)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".mlflow.lock"):
                yield
        except Exception as error:  # MLflow wraps some faults and lets others through
            self.failed = True
            reason = " ".join(connection.without_credentials(str(error)).split())[:200]
            print(
                f"Warning: MLflow logging stopped ({reason}). The records are safe: "
                "`tabtranselu sync` fills the gap.",
                file=sys.stderr,
            )

    def _open(self) -> None:
        self._client = self._client or connection.connect(self.folder)
        self._experiment = connection.experiment_id(self._client, self.folder, self.name)

    def _existing(self, query: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        token = None
        while True:
            page = self._client.search_runs([self._experiment], query, page_token=token)
            found |= {run.data.tags["identity"]: run for run in page if "identity" in run.data.tags}
            if not (token := page.token):
                return found

    def _cell(self, result: CellResult, results: Results | None, known: dict[str, Any]) -> str:
        run = runs.cell_run(result, results)
        old: Any = known.get(_short(run.identity))
        if _is_current(old, run) and old.data.tags["kind"] == "cell":
            return old.info.run_id
        parent = self._start(run, old)
        if not old or old.data.tags.get("children") != run.tags["seeds"]:
            children = self._existing(f"tags.mlflow.parentRunId = '{parent}'") if old else {}
            for record in result.records:
                child = runs.trial_run(record, result, parent)
                if not _is_current(earlier := children.get(_short(child.identity)), child):
                    self._finish(self._start(child, earlier), child, earlier)
        # The parent is sealed last, so a sealed parent has all of its children. Trials from
        # outside the experiment's table join a sealed parent without changing its figures.
        if results or not old or old.info.status != "FINISHED":
            self._finish(parent, run, old, children=run.tags["seeds"])
        return parent

    def _start(self, run: Run, old: Any) -> str:
        if old:
            return old.info.run_id
        tags = {"identity": _short(run.identity), "kind": run.tags["kind"]}
        if "mlflow.parentRunId" in run.tags:
            tags["mlflow.parentRunId"] = run.tags["mlflow.parentRunId"]
        made = self._client.create_run(self._experiment, int(run.time * 1000), tags, run.name)
        return made.info.run_id

    def _finish(self, run_id: str, run: Run, old: Any, **more: str) -> None:
        from mlflow.entities import Metric, Param, RunTag

        moment = int(run.time * 1000)
        values = [(runs.safe_key(name), value, step) for name, value, step in run.metrics]
        gone = set(old.data.metrics if old else ()) - {name for name, _, _ in values}
        values += [(name, float("nan"), 0) for name in gone]  # a metric cannot be deleted
        metrics = [Metric(name, value, moment, step) for name, value, step in values]
        params = [Param(runs.safe_key(k), str(v)[:6000]) for k, v in run.params.items()][:100]
        tags = [RunTag(k, v[:5000]) for k, v in (run.tags | more | {"digest": run.digest}).items()]
        for start in range(_BATCH, len(metrics), _BATCH):
            self._client.log_batch(run_id, metrics[start : start + _BATCH])
        self._client.log_batch(run_id, metrics[:_BATCH], params, tags)
        self._client.set_terminated(run_id, end_time=moment)

    def _summary(self, results: Results, known: dict[str, Any]) -> None:
        folder = self.folder / self.name
        files = sorted(p for p in folder.glob("[!.]*") if p.name != "experiment.json")
        content = hashlib.sha256(b"".join(p.read_bytes() for p in files if p.is_file())).hexdigest()
        run = Run("summary", "summary", {"kind": "summary", "files": content})
        old: Any = known.get(_short(run.identity))
        if _is_current(old, run) and self._client.list_artifacts(old.info.run_id):
            return
        run_id = self._start(run, old)
        for path in filter(Path.is_file, files):
            self._client.log_artifact(run_id, path)
        tag = f"mlflow.sharedViewState.{runs.VIEW}"
        self._client.set_experiment_tag(self._experiment, tag, runs.view(results))
        self._finish(run_id, run, old)


def _short(identity: str) -> str:
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def _is_current(old: Any, run: Run) -> bool:
    return bool(old and old.info.status == "FINISHED" and old.data.tags.get("digest") == run.digest)
