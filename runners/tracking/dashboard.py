"""Say where the dashboard is, and run its server for the local store or a team's database."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from ... import atomic
from ...errors import InputError
from ...quoting import shell_word
from .. import environment
from . import connection

_HOST = "127.0.0.1"
_DEFAULT_PORT = 5000  # that of `ui --port`
# While `ui` serves an output folder, it holds this lock there, and this file has its port.
_LOCK_FILE = ".dashboard.lock"
_PORT_FILE = ".dashboard-port"
_LOCK_WAIT_SECONDS = 2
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


def running_address(folder: Path) -> str | None:
    """Return the address of the team's dashboard, or of the `ui` that serves this folder now."""
    address = team_address()
    if address is not None or not (folder / _PORT_FILE).exists():
        return address
    try:
        with FileLock(folder / _LOCK_FILE, timeout=0):
            return None
    except Timeout:
        return local_address(int((folder / _PORT_FILE).read_text()))


@dataclass(frozen=True)
class PrintedLink:
    """A page's whole address, and the command that starts the dashboard if it is not running."""

    url: str
    start_command: str | None = None

    def __str__(self) -> str:
        if self.start_command is None:
            return f"Dashboard: {self.url}"
        return f"Dashboard (start it with `{self.start_command}`): {self.url}"


def printed_link(folder: Path, link: str) -> PrintedLink:
    """Complete a link that is from the dashboard's root."""
    address = running_address(folder)
    if address is not None:
        return PrintedLink(f"{address}/{link}")
    command = "tabtranselu ui"
    if folder != environment.results_folder():
        command = f"TABTRANSELU_RESULTS={shell_word(str(folder))} {command}"
    return PrintedLink(f"{local_address(_DEFAULT_PORT)}/{link}", start_command=command)


@contextmanager
def _announced(folder: Path, port: int) -> Iterator[None]:
    """Let other commands find the port. The system frees the lock however this process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held_lock = FileLock(folder / _LOCK_FILE).acquire(timeout=_LOCK_WAIT_SECONDS)
    except Timeout:
        raise InputError("The dashboard has just started. Run `ui` again for its links.") from None
    with held_lock:
        atomic.write(folder / _PORT_FILE, str(port))
        yield


def check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError):
        raise InputError(f"Port {port} is busy or not allowed. Pass another: --port N.") from None


def serve(folder: Path, *, port: int, on_ready: Callable[[], None]) -> None:
    """Serve the dashboard until an interrupt. ``on_ready`` is called once the server answers."""
    with _announced(folder, port), tempfile.TemporaryFile("w+") as log:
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
