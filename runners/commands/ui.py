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
from typing import Any

from filelock import FileLock

from ...errors import InputError
from .. import environment
from ..records.store import Store
from ..tracking import connection, view
from .selection import chosen
from .sync import catch_up


def _held(folder: Path, names: list[str]) -> dict[str, Any]:
    """Those of the named experiments that MLflow has."""
    try:
        with FileLock(folder / ".mlflow.lock"):
            client = connection.connect(folder)
            found = {name: connection.find_experiment(client, name) for name in names}
    except Exception as error:  # MLflow wraps some faults and lets others through
        reason = connection.without_credentials(str(error))[:200]
        raise InputError(f"The MLflow store cannot be read ({reason}). Is it up?") from None
    return {name: one for name, one in found.items() if one and one.lifecycle_stage == "active"}


def _links(names: list[str], base: str) -> list[str]:
    """A local view of an earlier command, or from an earlier release, is brought up to date."""
    store, uri = Store(environment.results_folder()), connection.server_uri()
    with_models = not names and bool(uri or (store.folder / "mlflow.db").exists())
    experiments = [] if with_models and not store.experiment_names() else chosen(names)[1]
    held = _held(store.folder, [*(one.name for one in experiments), *[view.MODELS] * with_models])
    links = []
    for one in experiments:
        if (found := held.get(one.name)) is None:
            continue
        if found.tags.get(view.STAMP) != view.stamp(one) and (uri or not catch_up(one, store)):
            print(f"{one.name} shows another command. Run `tabtranselu sync`.", file=sys.stderr)
        links.append(f"{one.name}: {base}/{view.link(found.experiment_id, view.RESULTS)}")
    if (found := held.get(view.MODELS)) and view.tag(view.MODELS) in found.tags:
        links.append(f"fitted models: {base}/{view.link(found.experiment_id, view.MODELS)}")
    if not links:
        raise InputError("MLflow holds none of these results yet. Run `tabtranselu sync`.")
    return links


def ui(args: Namespace) -> int:
    folder = environment.results_folder()
    if (uri := connection.server_uri()) and uri.startswith("http"):
        print(*_links(args.experiments, connection.without_credentials(uri).rstrip("/")), sep="\n")
        return 0
    address = ("127.0.0.1", args.port)
    try:
        socket.create_server(address).close()
    except (OSError, OverflowError):
        raise InputError(
            f"Port {args.port} is busy or not allowed. Pass another: --port N."
        ) from None
    links = _links(args.experiments, f"http://127.0.0.1:{args.port}")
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
