"""One download, as a script that the harness can end when it stalls."""

import os
import sys
from pathlib import Path
from typing import Any


def url(address: str) -> None:
    import requests

    response = requests.get(address, timeout=20)
    response.raise_for_status()
    sys.stdout.buffer.write(response.content)


def from_openml(identifier: str, folder: str) -> None:
    # Set before the import, which creates both folders.
    os.environ["OPENML_CACHE_DIR"] = os.environ["XDG_CONFIG_HOME"] = folder
    import openml

    if server := os.environ.get("TABTRANSELU_OPENML_SERVER"):
        openml.config.server = server
    openml.config.set_retry_policy("human", 1)
    table: Any = openml.datasets.get_dataset(int(identifier), download_data=True).get_data()[0]
    table.to_parquet(Path(folder) / "table.parquet")


if __name__ == "__main__":
    if sys.argv[1] == "url":
        url(sys.argv[2])
    else:
        from_openml(sys.argv[2], sys.argv[3])
