"""Where things are on this machine, and what the machine is."""

import functools
import os
import platform
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from platformdirs import user_cache_path
from threadpoolctl import ThreadpoolController

from .. import errors

KEYED = False  # see records/code.py
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf"
_LONGEST_DOWNLOAD = 1_000_000  # seconds; `subprocess` cannot wait much longer


@functools.cache
def conf_file(name: str) -> Any:
    """Read one of the package's YAML files as it is written, without Hydra."""
    return yaml.safe_load((CONF / f"{name}.yaml").read_text(encoding="utf-8"))


def sources() -> list[Path]:
    """Return the code and the templates that reports and MLflow's runs are made by."""
    harness = Path(__file__).parent
    library = Path(errors.__file__).parent
    paths: list[Path] = []
    for folder in (harness, library):
        paths += folder.rglob("*.py")
        paths += folder.rglob("*.j2")
    return paths


def results_folder() -> Path:
    return Path(os.environ.get("TABTRANSELU_RESULTS") or "results").expanduser().resolve()


def reference_folder() -> Path:
    """Return the committed results: in the checkout, or else under the working folder."""
    folder = _PACKAGE / "results" / "reference"
    if folder.is_dir():
        return folder
    return Path("results/reference")


def data_folder() -> Path:
    return Path(os.environ.get("TABTRANSELU_DATA") or "data").expanduser()


def cache_folder() -> Path:
    return Path(os.environ.get("TABTRANSELU_CACHE") or user_cache_path("tabtranselu"))


def openml_cache() -> Path:
    """Return this OpenML server's cache. Each server has its own, since their ids differ."""
    server = os.environ.get("TABTRANSELU_OPENML_SERVER", "")
    return cache_folder() / "openml" / (quote(server, safe="") or "main")


def download_limit() -> float:
    """Return the seconds that a download from one source may take."""
    text = os.environ.get("TABTRANSELU_DOWNLOAD_TIMEOUT") or "120"
    with suppress(ValueError):
        if 0 < float(text) <= _LONGEST_DOWNLOAD:
            return float(text)
    raise errors.InputError(
        f"TABTRANSELU_DOWNLOAD_TIMEOUT must be a number of seconds, above 0 and at most "
        f"{_LONGEST_DOWNLOAD}; got {text!r}."
    )


def cores() -> int:
    """Count the cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def hardware() -> dict[str, str]:
    """Describe the machine, for records and reports."""
    return {
        "processor": _processor_name(),
        "system": f"{platform.system()} {platform.machine()}",
        "cores": str(cores()),
    }


def _processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.exists():
        return platform.processor()
    fields = {}
    for line in cpuinfo.read_text().splitlines():
        field, _, value = line.partition(":")
        fields[field.strip()] = value.strip()
    name = fields.get("model name", platform.processor())
    if "cpu family" in fields:  # a virtual machine may leave the generation out of the name
        name += f" (family {fields['cpu family']}, model {fields['model']})"
    return name


@functools.cache
def blas_kernel() -> str:
    """The BLAS that NumPy calls, with the kernel that it has chosen: "openblas 0.3.30 Haswell"."""
    import numpy  # noqa: F401 (only a library that is loaded can be asked)

    libraries = ThreadpoolController().select(user_api="blas").info()
    of_numpy = [library for library in libraries if "numpy" in library["filepath"]]
    for library in of_numpy or libraries:
        parts = [library.get(key) for key in ("internal_api", "version", "architecture")]
        return " ".join(filter(None, parts))
    return ""


@functools.cache
def git_commit() -> str:
    """Return the checkout's commit, or "" for an installed package."""
    if not (_PACKAGE / ".git").exists():
        return ""
    command = ["git", "-C", str(_PACKAGE), "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
