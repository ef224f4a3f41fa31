"""An experiment in MLflow: find or create it, look up its runs, and set its tags and files."""

import hashlib
import tempfile
import time
from pathlib import Path
from typing import Any

from . import connection, writing
from .writing import Run

# An experiment's tag: a digest of the name that it was created under, which outlasts a renaming.
_NAME_TAG = "tabtranselu.name"


def find_experiment(client: Any, name: str) -> Any:
    """Return MLflow's experiment of this name, even if it was renamed or deleted; or None."""
    experiment = client.get_experiment_by_name(name)
    if experiment is not None:
        return experiment
    query = f"tags.`{_NAME_TAG}` = '{writing.digest(name)}'"
    renamed = client.search_experiments(connection.ALL_STAGES, filter_string=query, max_results=1)
    if not renamed:
        return None
    return renamed[0]


def digest_of_files(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _create_experiment(client: Any, folder: Path, name: str) -> str:
    tags = {"mlflow.experimentKind": "custom_model_development", _NAME_TAG: writing.digest(name)}
    if connection.server_uri():  # the server decides where artifacts go
        return client.create_experiment(name, tags=tags)
    location = connection.artifact_root(folder)
    return client.create_experiment(name, artifact_location=location, tags=tags)


class MlflowExperiment:
    """An active experiment to log to. It is created, or restored, if need be."""

    def __init__(self, client: Any, folder: Path, name: str) -> None:
        self.client = client
        experiment = find_experiment(client, name)
        if experiment is None:
            self.id = _create_experiment(client, folder, name)
            return
        self.id = experiment.experiment_id
        if experiment.lifecycle_stage == "deleted":  # a deleted experiment blocks its name
            client.restore_experiment(self.id)
        if _NAME_TAG not in experiment.tags:
            client.set_experiment_tag(self.id, _NAME_TAG, writing.digest(name))

    def tags(self) -> dict[str, str]:
        return self.client.get_experiment(self.id).tags

    def set_tags(self, tags: dict[str, str]) -> None:
        """Set those of the tags that differ from the logged ones, in the order given."""
        logged_tags = self.tags()
        for name, text in tags.items():
            if text != logged_tags.get(name, ""):
                self.client.set_experiment_tag(self.id, name, text)

    def search(self, query: str) -> dict[str, Any]:
        """Return our runs that match the query, by ``Run.key``.

        Deleted runs are included, so that they are not created again. Of two runs with one key,
        an active one is preferred.
        """
        runs_by_key: dict[str, Any] = {}
        token = None
        while True:
            page = self.client.search_runs(
                [self.id], query, run_view_type=connection.ALL_STAGES, page_token=token
            )
            for logged in page:
                key = logged.data.tags.get("identity")
                if not key:  # a user has logged this run
                    continue
                if key not in runs_by_key or not writing.is_deleted(logged):
                    runs_by_key[key] = logged
            token = page.token
            if not token:
                return runs_by_key

    def create_run(self, run: Run) -> Any:
        return writing.create(self.client, self.id, run)

    def restore_run(self, logged: Any) -> Any:
        self.client.restore_run(logged.info.run_id)
        return self.client.get_run(logged.info.run_id)

    def update_run(self, logged: Any, run: Run) -> None:
        writing.update(self.client, logged, run)

    def upload(self, logged: Any, files: list[Path]) -> str:
        """Make these files the run's artifacts, and return the digest for its tag ``files``.

        Files that differ from the logged ones replace them, and those are kept under ``earlier/``.
        """
        run_id = logged.info.run_id
        digest = digest_of_files(files)
        logged_digest = logged.data.tags.get("files")
        artifacts = self.client.list_artifacts(run_id)
        logged_names = [artifact.path for artifact in artifacts if not artifact.is_dir]
        if digest == logged_digest and all(path.name in logged_names for path in files):
            return digest

        if logged_digest and logged_digest != digest:
            self._keep_as_earlier(run_id, logged_names, logged_digest)
            # If the upload is interrupted, no tag must vouch for a mixture of old and new files.
            self.client.delete_tag(run_id, "files")
        for path in files:
            self.client.log_artifact(run_id, path)
        return digest

    def write_page(self, logged: Any, name: str, text: str) -> str:
        """Make the text one of the run's artifacts, and return the digest for its tag ``page``."""
        run_id = logged.info.run_id
        digest = writing.digest(text)
        if digest == logged.data.tags.get("page"):
            logged_names = [artifact.path for artifact in self.client.list_artifacts(run_id)]
            if name in logged_names:
                return digest
        self.client.log_text(run_id, text, name)
        return digest

    def _keep_as_earlier(self, run_id: str, names: list[str], digest: str) -> None:
        destination = f"earlier/until-{time.strftime('%Y-%m-%d-%H%M%S')}-{digest[:6]}"
        with tempfile.TemporaryDirectory() as scratch:
            for name in names:
                self.client.download_artifacts(run_id, name, scratch)
            self.client.log_artifacts(run_id, scratch, destination)
