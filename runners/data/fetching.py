"""Downloads, each in a process of its own: no client here puts a limit on its whole time."""

import os
import subprocess
import sys
from pathlib import Path

from .. import environment

_DOWNLOADER = os.fspath(Path(__file__).with_name("download.py"))


def python(*arguments: str) -> bytes:
    limit = environment.download_limit()
    try:
        done = subprocess.run(
            [sys.executable, "-P", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=limit,
        )
    except subprocess.TimeoutExpired:
        raise OSError(f"not done within {limit:g} s (TABTRANSELU_DOWNLOAD_TIMEOUT)") from None
    if done.returncode:
        raise OSError((done.stderr.decode(errors="replace").strip() or "failed").splitlines()[-1])
    return done.stdout


def download(kind: str, *arguments: str) -> bytes:
    """``kind`` names a function of ``download.py``."""
    return python(_DOWNLOADER, kind, *arguments)
