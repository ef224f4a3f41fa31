"""One download, as a script that the harness can end when it stalls.

    python download.py url ADDRESS
    python download.py openml_dataset NUMBER CACHE_FOLDER

It writes what it gets to standard output, or else fails with a message of one line.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

UNREACHABLE = 3  # the exit status if OpenML's client could not connect

_PAUSES = (0.5, 1.5, 4.0)  # seconds before each further try
_SERVER_IS_BUSY = re.compile(
    r"(?:answered|Status code:) (408|429|5\d\d)|Connection (?:reset|aborted|broken)"
    r"|returned code 107\b"  # OpenML's code for an overloaded database
)
_START_OF_HTML = re.compile(r"<[!?/a-zA-Z]+[ >]")


def url(address: str) -> bytes:
    import requests

    try:
        response = requests.get(address, timeout=20)
    except requests.RequestException as error:
        raise OSError(f"{address} did not answer ({error})") from None
    if not response.ok:
        raise OSError(f"{address} answered {response.status_code} {response.reason}")
    return response.content


def openml_suite(identifier: str, cache_folder: str) -> bytes:
    """The numbers of a suite's tasks, as JSON."""
    suite = _openml_client(cache_folder).study.get_suite(int(identifier))
    return json.dumps(suite.tasks).encode()


def openml_task(identifier: str, cache_folder: str) -> bytes:
    """A task's target, its kind, the address of its splits and its dataset, as JSON."""
    openml = _openml_client(cache_folder)
    task = openml.tasks.get_task(int(identifier), download_data=False)
    kinds = {
        openml.tasks.OpenMLClassificationTask: "classification",
        openml.tasks.OpenMLRegressionTask: "regression",
    }
    if type(task) not in kinds:
        raise ValueError(f"it is {task.task_type}, not classification or regression")
    description = {
        "target": task.target_name,
        "kind": kinds[type(task)],
        "splits": task.estimation_procedure["data_splits_url"],
        "dataset": json.loads(openml_dataset(str(task.dataset_id), cache_folder)),
    }
    return json.dumps(description).encode()


def openml_dataset(identifier: str, cache_folder: str) -> bytes:
    """The addresses of a dataset's files, and the columns to leave out, as JSON."""
    openml = _openml_client(cache_folder)
    dataset = openml.datasets.get_dataset(int(identifier), download_data=False)
    ignored = [dataset.row_id_attribute, *(dataset.ignore_attribute or ())]
    description = {
        # Private, but the client's own download has no time limit and cannot skip this file.
        "parquet": dataset._parquet_url,
        "arff": dataset.url,
        "md5": dataset.md5_checksum,
        "ignored": [name for name in ignored if name],
    }
    return json.dumps(description).encode()


def _openml_client(cache_folder: str) -> Any:
    # These are set before the import, which creates both folders.
    os.environ["OPENML_CACHE_DIR"] = cache_folder
    os.environ["XDG_CONFIG_HOME"] = cache_folder
    import openml

    server = os.environ.get("TABTRANSELU_OPENML_SERVER")
    if server:
        openml.config.server = server
    openml.config.set_retry_policy("human", n_retries=1)
    return openml


_DOWNLOADS: dict[str, Callable[..., bytes]] = {
    "url": url,
    "openml_suite": openml_suite,
    "openml_task": openml_task,
    "openml_dataset": openml_dataset,
}


def _with_retries(fetch: Callable[..., bytes], arguments: list[str]) -> bytes:
    """Ask a busy server again after each pause. Any other failure is final."""
    for pause in _PAUSES:
        try:
            return fetch(*arguments)
        except Exception as error:  # OpenML's client has exceptions of its own
            if not _SERVER_IS_BUSY.search(str(error)):
                raise
        time.sleep(pause)
    return fetch(*arguments)


def _in_one_line(error: Exception) -> str:
    """An error's message, without the web page that it may quote."""
    message, *_ = _START_OF_HTML.split(str(error))
    return " ".join(message.split())[:300]


def main() -> None:
    import requests

    kind, *arguments = sys.argv[1:]
    try:
        content = _with_retries(_DOWNLOADS[kind], arguments)
    except requests.ConnectionError as error:
        address = urlsplit(getattr(error.request, "url", ""))
        print(f"no connection to {address.netloc or 'the server'}", file=sys.stderr)
        sys.exit(UNREACHABLE)
    except Exception as error:
        sys.exit(_in_one_line(error))
    sys.stdout.buffer.write(content)


if __name__ == "__main__":
    main()
