"""Open the MLflow store: SQLite in the output folder, or the team's server."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from .writing import digest

ALL_STAGES = 3  # MLflow's ViewType.ALL: deleted runs and experiments too
_NAME_TAG = "tabtranselu.name"
_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # The default retries for minutes. `sync` is our retry.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}


def configure() -> None:
    """Call before importing mlflow. The user's own settings win."""
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)


def server_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def local_uri(folder: Path) -> str:
    return f"sqlite:///{quote(str(folder / 'mlflow.db'))}"


def artifact_root(folder: Path) -> str:
    return (folder / "mlartifacts").as_uri()


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def connect(folder: Path) -> Any:
    """An ``MlflowClient``. Hold the folder's lock: creating one store twice at once crashes."""
    configure()
    from mlflow import MlflowClient

    if uri := server_uri():
        parts = urlsplit(uri)
        if parts.scheme.startswith("http") and parts.username:  # out of every later message
            os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username)
            os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password or "")
            uri = os.environ["MLFLOW_TRACKING_URI"] = without_credentials(uri)
        return MlflowClient(uri)
    # Private: a client has no public way to keep its default experiment out of ./mlruns.
    os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = artifact_root(folder)
    client = MlflowClient(local_uri(folder))
    repair_paths(folder)
    return client


def find_experiment(client: Any, name: str) -> Any:
    """The experiment that was made under this name, even if it has been renamed; or None."""
    found = client.get_experiment_by_name(name)
    if found is not None:
        return found
    query = f"tags.`{_NAME_TAG}` = '{digest(name)}'"
    renamed = client.search_experiments(ALL_STAGES, filter_string=query, max_results=1)
    return renamed[0] if renamed else None


def experiment_id(client: Any, folder: Path, name: str) -> str:
    """Of the experiment to log a new command to. It is made, or restored, if need be."""
    found = find_experiment(client, name)
    if found is None:
        tags = {"mlflow.experimentKind": "custom_model_development", _NAME_TAG: digest(name)}
        return client.create_experiment(name, None if server_uri() else artifact_root(folder), tags)
    if found.lifecycle_stage == "deleted":  # it would block its name
        client.restore_experiment(found.experiment_id)
    if _NAME_TAG not in found.tags:
        client.set_experiment_tag(found.experiment_id, _NAME_TAG, digest(name))
    return found.experiment_id


def repair_paths(folder: Path) -> None:
    """MLflow stores artifacts by absolute path. After the folder has moved, point them here."""
    root = artifact_root(folder)
    with closing(sqlite3.connect(folder / "mlflow.db", timeout=30)) as database, database:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            for (old,) in database.execute(f"SELECT {column} FROM {table}").fetchall():
                before, found, after = (old or "").rpartition("/mlartifacts")
                if found and old.startswith("file:") and before + found != root:
                    change = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
                    database.execute(change, (root + after, old))
