"""Where things are on this machine, and what the machine is."""

import functools
import os
import platform
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from platformdirs import user_cache_path

from .. import errors

KEYED = False  # see records/code.py
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf"


@functools.cache
def conf_file(name: str) -> Any:
    return yaml.safe_load((CONF / f"{name}.yaml").read_text(encoding="utf-8"))


def sources() -> list[Path]:
    """The files of code that reports and MLflow's runs come from."""
    folders = Path(__file__).parent, Path(errors.__file__).parent
    return [path for own in folders for end in ("py", "j2") for path in own.rglob(f"*.{end}")]


def results_folder() -> Path:
    return Path(os.environ.get("TABTRANSELU_RESULTS") or "results").expanduser().resolve()


def reference_folder() -> Path:
    """The committed results: in the checkout, or else under the working folder."""
    folder = _PACKAGE / "results" / "reference"
    return folder if folder.is_dir() else Path("results/reference")


def data_folder() -> Path:
    return Path(os.environ.get("TABTRANSELU_DATA") or "data").expanduser()


def cache_folder() -> Path:
    return Path(os.environ.get("TABTRANSELU_CACHE") or user_cache_path("tabtranselu"))


def openml_cache() -> Path:
    """A folder for each server, since their numbers mean different things."""
    server = os.environ.get("TABTRANSELU_OPENML_SERVER", "")
    return cache_folder() / "openml" / (quote(server, safe="") or "main")


def download_limit() -> float:
    """The seconds that one source may take."""
    return float(os.environ.get("TABTRANSELU_DOWNLOAD_TIMEOUT") or 120)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def hardware() -> dict[str, str]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    about = {key.strip(): value.strip() for key, _, value in (own.partition(":") for own in lines)}
    name = about.get("model name", platform.processor())
    if "cpu family" in about:  # a virtual machine's name for it may leave out the generation
        name += f" (family {about['cpu family']}, model {about['model']})"
    return {
        "processor": name,
        "system": f"{platform.system()} {platform.machine()}",
        "cores": str(cores()),
    }


@functools.cache
def git_commit() -> str:
    """The checkout's commit, or "" for an installed package."""
    if not (_PACKAGE / ".git").exists():
        return ""
    command = ["git", "-C", str(_PACKAGE), "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""
