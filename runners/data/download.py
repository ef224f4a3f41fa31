"""One download, as a script that the harness can end when it stalls. It fails in one line."""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from typing import Any

_PAUSES = (0.5, 1.5, 4.0)  # seconds before each further try
_BUSY = re.compile(r"(?:answered|Status code:) (408|429|5\d\d)|Connection (?:reset|aborted|broken)")


def url(address: str) -> bytes:
    import requests

    try:
        response = requests.get(address, timeout=20)
    except requests.RequestException as error:
        raise OSError(f"{address} did not answer ({error})") from None
    if not response.ok:
        raise OSError(f"{address} answered {response.status_code} {response.reason}")
    return response.content


def _openml(folder: str) -> Any:
    # Set before the import, which creates both folders.
    os.environ["OPENML_CACHE_DIR"] = os.environ["XDG_CONFIG_HOME"] = folder
    import openml

    if server := os.environ.get("TABTRANSELU_OPENML_SERVER"):
        openml.config.server = server
    openml.config.set_retry_policy("human", 1)
    return openml


def openml_suite(identifier: str, folder: str) -> bytes:
    return json.dumps(_openml(folder).study.get_suite(int(identifier)).tasks).encode()


def openml_task(identifier: str, folder: str) -> bytes:
    openml = _openml(folder)
    found = openml.tasks.get_task(int(identifier), download_data=False)
    kinds = {
        openml.tasks.OpenMLClassificationTask: "classification",
        openml.tasks.OpenMLRegressionTask: "regression",
    }
    if type(found) not in kinds:
        raise ValueError(f"it is {found.task_type}, not classification or regression")
    description = {"target": found.target_name}
    description |= {
        "kind": kinds[type(found)],
        "splits": found.estimation_procedure["data_splits_url"],
    }
    description["dataset"] = json.loads(openml_dataset(str(found.dataset_id), folder))
    return json.dumps(description).encode()


def openml_dataset(identifier: str, folder: str) -> bytes:
    """Where a dataset's files are, and the columns that OpenML says to leave out."""
    found = _openml(folder).datasets.get_dataset(int(identifier), download_data=False)
    description = {
        # Private, but the client's own download has no time limit and cannot skip this file.
        "parquet": found._parquet_url,
        "arff": found.url,
        "md5": found.md5_checksum,
        "ignored": [
            name for name in [found.row_id_attribute, *(found.ignore_attribute or ())] if name
        ],
    }
    return json.dumps(description).encode()


def retried(fetch: Callable[..., bytes], *arguments: str) -> bytes:
    for pause in _PAUSES:
        try:
            return fetch(*arguments)
        except Exception as error:  # OpenML's client has kinds of its own
            if not _BUSY.search(str(error)):
                raise
        time.sleep(pause)
    return fetch(*arguments)


if __name__ == "__main__":
    try:
        content = retried(globals()[sys.argv[1]], *sys.argv[2:])
    except Exception as failure:
        sys.exit(" ".join(re.split(r"<[!?/a-zA-Z]+[ >]", str(failure))[0].split())[:300])
    sys.stdout.buffer.write(content)
