"""``ui``: open the results in MLflow."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from filelock import FileLock

from ...errors import InputError
from ..tracking import connection, runs
from .selection import chosen


def _links(folder: Path, names: list[str], base: str) -> list[str]:
    try:
        with FileLock(folder / ".mlflow.lock"):
            client = connection.connect(folder)
            found = {name: client.get_experiment_by_name(name) for name in names}
    except Exception as error:  # MLflow wraps some faults and lets others through
        reason = connection.without_credentials(str(error))[:200]
        raise InputError(f"The MLflow store cannot be read ({reason}). Is it up?") from None
    query = f"viewStateShareKey={runs.VIEW}&workflowType=machine_learning"
    links = [
        f"{n}: {base}/#/experiments/{e.experiment_id}/runs?{query}" for n, e in found.items() if e
    ]
    if not links:
        raise InputError("MLflow holds none of these results yet. Run `tabtranselu sync`.")
    return links


def ui(args: Namespace) -> int:
    store, experiments = chosen(args.experiments)
    folder, names = store.folder, [experiment.name for experiment in experiments]
    if (uri := connection.server_uri()) and uri.startswith("http"):
        print(*_links(folder, names, connection.without_credentials(uri).rstrip("/")), sep="\n")
        return 0
    address = ("127.0.0.1", args.port)
    try:
        socket.create_server(address).close()
    except (OSError, OverflowError):
        raise InputError(
            f"Port {args.port} is busy or not allowed. Pass another: --port N."
        ) from None
    links = _links(folder, names, f"http://127.0.0.1:{args.port}")
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--host", address[0]]
    command += [
        "--port",
        str(args.port),
        "--default-artifact-root",
        connection.artifact_root(folder),
    ]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": uri or connection.local_uri(folder),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    print("Starting MLflow...", flush=True)
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            command, env=os.environ | settings, stdout=log, stderr=log, start_new_session=True
        )
        try:
            while server.poll() is None and not _answers(address):
                time.sleep(0.2)
            if server.poll() is None:
                print(*links, "Ctrl-C stops the server.", sep="\n", flush=True)
            server.wait()
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)
        log.seek(0)
        raise InputError(f"MLflow stopped: {connection.without_credentials(log.read()[-400:])}")


def _answers(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
