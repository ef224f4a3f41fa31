"""Open the MLflow store: SQLite in the output folder, or the team's server."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from filelock import FileLock

ALL_STAGES = 3  # MLflow's ViewType.ALL, which includes deleted runs and experiments
_REASON_LENGTH = 200
_SQLITE_TIMEOUT_SECONDS = 30
_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # By default MLflow retries for minutes. We give up at once, and `sync` fills the gap later.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}


def configure() -> None:
    """Set MLflow's environment variables, unless the user has. Call it before importing MLflow."""
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)


def server_uri() -> str | None:
    """Return the tracking URI that the user has set, or None if the local store is in use."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database_file(folder: Path) -> Path:
    return folder / "mlflow.db"


def local_uri(folder: Path) -> str:
    return f"sqlite:///{quote(str(database_file(folder)))}"


def artifact_root(folder: Path) -> str:
    return (folder / "mlartifacts").as_uri()


def local_files(folder: Path) -> list[Path]:
    """Return the paths of the local store: the database, its journals and the artifacts."""
    return [*folder.glob("mlflow.db*"), *folder.glob("mlartifacts/**/*")]


def without_credentials(text: str) -> str:
    """Remove ``user:password@`` from every URI in the text."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def short_reason(error: Exception) -> str:
    """Return the error's message as one short line that is safe to print."""
    words = without_credentials(str(error)).split()
    return " ".join(words)[:_REASON_LENGTH]


def lock(folder: Path) -> FileLock:
    """Return the lock that commands hold while they use MLflow for this output folder."""
    return FileLock(folder / ".mlflow.lock")


def connect(folder: Path) -> Any:
    """Return an ``MlflowClient``. Hold ``lock``: MLflow crashes if two commands create a store."""
    configure()
    from mlflow import MlflowClient

    uri = server_uri()
    if uri:
        return MlflowClient(_move_credentials_to_environment(uri))
    # This variable is private, but a client has no other way to keep out of ./mlruns.
    os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = artifact_root(folder)
    client = MlflowClient(local_uri(folder))
    _repair_artifact_paths(folder)
    _forget_artifact_folders()
    return client


def _forget_artifact_folders() -> None:
    """MLflow remembers a run's folder by the run's id, which a copy of the store shares."""
    from mlflow.tracking._tracking_service import utils  # it has no public way to forget them

    getattr(utils, "_artifact_repos_cache", {}).clear()


def _move_credentials_to_environment(uri: str) -> str:
    """Return the URI without its credentials, so that MLflow's messages cannot show them."""
    parts = urlsplit(uri)
    if not (parts.scheme.startswith("http") and parts.username):
        return uri
    bare_uri = without_credentials(uri)
    os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username)
    os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password or "")
    os.environ["MLFLOW_TRACKING_URI"] = bare_uri
    return bare_uri


def _repair_artifact_paths(folder: Path) -> None:
    """Point the artifacts at this folder, in case it has moved: MLflow stores absolute paths."""
    root = artifact_root(folder)
    database = sqlite3.connect(database_file(folder), timeout=_SQLITE_TIMEOUT_SECONDS)
    with closing(database):
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            for (uri,) in database.execute(f"SELECT {column} FROM {table}").fetchall():
                new_uri = _under_root(uri, root)
                if new_uri != uri:
                    statement = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
                    database.execute(statement, (new_uri, uri))
        database.commit()


def _under_root(uri: str | None, root: str) -> str | None:
    """Move a URI in any ``mlartifacts`` folder to ``root``. Return other URIs as they are."""
    if uri is None or not uri.startswith("file:") or "/mlartifacts" not in uri:
        return uri
    _, _, inner_path = uri.rpartition("/mlartifacts")
    return root + inner_path
