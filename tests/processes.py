"""Real processes and loopback servers for the tests."""

import importlib.metadata
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import venv
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from packaging.requirements import Requirement

import tabtranselu.runners.commands.run  # noqa: F401  (so that each fork starts at once)
from tabtranselu.runners.cli import main
from tabtranselu.runners.records import code, definitions, keys
from tabtranselu.runners.records.store import Store

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests" / "samples"
TABTRANSELU = [sys.executable, "-m", "tabtranselu"]


class Command:
    """A command in a process, and a process group, of its own."""

    def __init__(self, *words, prepare=lambda: None):
        self.log = tempfile.TemporaryFile("w+", buffering=1)  # noqa: SIM115

        def work():
            os.setsid()
            signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.stdout = sys.stderr = self.log
            prepare()
            sys.exit(main([str(word) for word in words]))

        self.process = multiprocessing.get_context("fork").Process(target=work)
        self.process.start()
        self.pid = self.process.pid

    def finish(self, seconds=180):
        """The exit status, and all that was printed."""
        self.process.join(seconds)
        assert self.process.exitcode is not None
        self.log.seek(0)
        return self.process.exitcode, self.log.read()


def run_on_copy(program, folder):
    """Run a program on the copy of the package in this folder, and return what it printed.

    A fork imports that copy afresh but keeps the libraries, which take seconds to import.
    """
    out, err = folder / "stdout.txt", folder / "stderr.txt"

    def show_warning(message, *details, **options):
        print(message, file=sys.stderr)

    def work():
        sys.stdout, sys.stderr = out.open("w"), err.open("w")
        warnings.showwarning = show_warning  # pytest would keep them for its summary
        for name in list(filter(definitions.is_ours, sys.modules)):
            del sys.modules[name]
        sys.path.insert(0, str(folder))
        exec(program, {})
        assert Path(sys.modules["tabtranselu"].__file__).is_relative_to(folder)

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join()
    assert process.exitcode == 0, err.read_text()
    return SimpleNamespace(stdout=out.read_text(), stderr=err.read_text())


def forget_code():
    """Read the source again, as a new process would."""
    code.forget()
    keys.scoring_key.cache_clear()


def forget_users_modules():
    """The next test has its own, in another folder. What was parsed of our source stays."""
    for cached in (definitions.locate, definitions._package_folders, code.reach):
        cached.cache_clear()


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def predictions(folder):
    store = Store(folder)
    return {key: np.asarray(store.arrays(key)["predictions"]).tobytes() for key in store.all_keys()}


def environment_of(requirements, folder):
    """The Python of a new environment with these libraries and what they need, and no others.

    They are linked from this one, so nothing is downloaded.
    """
    venv.create(folder, symlinks=True)
    place, seen = next(folder.glob("lib/python*/site-packages")), set()
    waiting = list(map(Requirement, requirements))
    while waiting:
        found = importlib.metadata.distribution((wanted := waiting.pop()).name)
        assert wanted.specifier.contains(found.version, prereleases=True), wanted
        for need in map(Requirement, found.requires or ()):
            used = not need.marker or any(
                need.marker.evaluate({"extra": e}) for e in ["", *wanted.extras]
            )
            if used and str(need) not in seen:
                seen.add(str(need))
                waiting.append(need)
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (place / top).exists():
                (place / top).symlink_to(found.locate_file(top))
    return folder / "bin" / "python"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, port, **options):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        wait_for(lambda: listening(port) or process.poll() is not None, 180)
        assert process.poll() is None
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(3)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
