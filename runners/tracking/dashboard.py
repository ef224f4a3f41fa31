"""Run MLflow's web server on this machine, for the local store or a team's database."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from ...errors import InputError
from . import connection

_HOST = "127.0.0.1"
_POLL_SECONDS = 0.2
_LOG_TAIL_LENGTH = 400


def team_address() -> str | None:
    """Return the address of the team's dashboard, if the tracking URI names a web server."""
    uri = connection.server_uri()
    if uri is None or not uri.startswith("http"):
        return None
    return connection.without_credentials(uri).rstrip("/")


def local_address(port: int) -> str:
    return f"http://{_HOST}:{port}"


def check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError):
        raise InputError(f"Port {port} is busy or not allowed. Pass another: --port N.") from None


def serve(folder: Path, *, port: int, on_ready: Callable[[], None]) -> None:
    """Serve the dashboard until an interrupt. ``on_ready`` is called once the server answers."""
    with tempfile.TemporaryFile("w+") as log:
        server = _start(folder, port, log)
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(_POLL_SECONDS)
            if server.poll() is None:
                on_ready()
            server.wait()
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)
        log.seek(0)
        log_tail = connection.without_credentials(log.read())[-_LOG_TAIL_LENGTH:]
    raise InputError(f"MLflow stopped: {log_tail}")


def _start(folder: Path, port: int, log: IO[str]) -> subprocess.Popen[bytes]:
    """Start the server in its own process group, so that its workers can be stopped with it."""
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1"]
    command += ["--host", _HOST, "--port", str(port)]
    command += ["--default-artifact-root", connection.artifact_root(folder)]
    settings = {
        # The URI may hold a password, which other users could read in a command line.
        "MLFLOW_BACKEND_STORE_URI": connection.server_uri() or connection.local_uri(folder),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    return subprocess.Popen(
        command, env=os.environ | settings, stdout=log, stderr=log, start_new_session=True
    )


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
