"""Run each download in a process of its own, since no client here limits its whole time."""

import os
import subprocess
import sys
from pathlib import Path

from .. import environment
from .download import UNREACHABLE

_DOWNLOAD_SCRIPT = os.fspath(Path(__file__).with_name("download.py"))


def download(kind: str, *arguments: str) -> bytes:
    """Call the function of ``download.py`` that ``kind`` names, such as "url"."""
    return run_python(_DOWNLOAD_SCRIPT, kind, *arguments)


def run_python(*arguments: str) -> bytes:
    """Run Python and give its output. Raise ``OSError`` if it fails, or takes too long."""
    limit = environment.download_limit()
    try:
        # Without -P, `import openml` in the script would find the openml.py beside it.
        process = subprocess.run(
            [sys.executable, "-P", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=limit,
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"not done within {limit:g} s (TABTRANSELU_DOWNLOAD_TIMEOUT)") from None
    if process.returncode != 0:
        errors = process.stderr.decode(errors="replace").strip() or "failed"
        if process.returncode == UNREACHABLE:
            raise ConnectionError(errors.splitlines()[-1])
        raise OSError(errors.splitlines()[-1])
    return process.stdout
