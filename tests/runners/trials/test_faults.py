"""Real processes come to harm. The same command must then end as an undisturbed one does."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import sys
import time
from contextlib import closing

import psutil
import pytest

from tabtranselu.runners.records.store import Store
from tests.processes import Command, predictions, wait_for

UNDISTURBED = {}


@pytest.fixture
def sweep(own, cli, results, tmp_path, monkeypatch):
    class Sweep:
        words = ["run", "-m", "-cd", own, "dataset=wine_cultivars", "model=moody,majority"]
        words += ["seeds=6", "workers=2", "mlflow=false"]
        log = tmp_path / "fits"

        def figures(self):
            return predictions(results), (results / "run" / "summary.csv").read_text()

        def fits(self):
            return list(map(int, self.log.read_text().split())) if self.log.exists() else []

        def ends_undisturbed(self):
            for name in ("MOODY", "MOODY_SECONDS"):
                monkeypatch.delenv(name, raising=False)
            printed = cli(*self.words)
            figures, grid = self.figures(), tuple(self.words[4:])
            if grid not in UNDISTURBED:
                shutil.rmtree(results)
                cli(*self.words)
                UNDISTURBED[grid] = self.figures()
            assert figures == UNDISTURBED[grid]
            return printed

    monkeypatch.setenv("MOODY_LOG", str(Sweep.log))
    return Sweep()


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_sigkill_at_twenty_random_moments(sweep, results, monkeypatch):
    monkeypatch.setenv("MOODY_SECONDS", "0.05")
    sweep.words = [*sweep.words, "seeds=50"]
    moments = random.Random(0)
    for turn in range(20):
        before, command = len(sweep.fits()), Command(*sweep.words)
        if turn % 5:  # mostly in the middle of training; otherwise while starting
            wait_for(lambda n=before, c=command: len(sweep.fits()) > n or not alive(c.pid))
        if turn == 1:  # on a busy machine, no trial would finish in the moments below
            wait_for(Store(results).all_keys)
        time.sleep(moments.uniform(0.02, 0.15))
        (os.killpg if turn % 2 and turn % 5 else os.kill)(command.pid, signal.SIGKILL)
        command.finish()
    wait_for(lambda: not any(map(alive, sweep.fits())), 10)
    assert Store(results).all_keys()
    assert "damaged" not in sweep.ends_undisturbed()


def again_and_again(pid, number):
    """As `timeout` does, or someone who hammers Ctrl-C: one arrives during the clean-up."""
    for _ in range(20):
        os.killpg(pid, number)
        time.sleep(0.0002)


@pytest.mark.parametrize(
    ("send", "number"),
    [
        (os.killpg, signal.SIGINT),
        (os.kill, signal.SIGTERM),
        (os.killpg, signal.SIGHUP),
        (again_and_again, signal.SIGINT),
    ],
)
@pytest.mark.slow
def test_stopping_is_quick_and_leaves_no_workers(sweep, monkeypatch, send, number):
    monkeypatch.setenv("MOODY", "hang")
    command = Command(*sweep.words)
    wait_for(lambda: len(sweep.fits()) >= 4)
    send(command.pid, number)
    status, printed = command.finish(10)
    assert status == 128 + number and "Traceback" not in printed
    assert not any(map(alive, sweep.fits()))
    assert " 0 finished" not in sweep.ends_undisturbed()


@pytest.mark.parametrize(
    ("mood", "cause"),
    [("raise", "not today"), ("kill", "SIGKILL"), ("crash", "SIGSEGV"), ("hang", "time_limit")],
)
@pytest.mark.slow
def test_one_trial_fails_and_the_others_go_on(sweep, cli, monkeypatch, mood, cause):
    monkeypatch.setenv("MOODY", mood)
    sweep.words = [*sweep.words, "time_limit=0.3"]
    status, printed = Command(*sweep.words).finish()
    assert status == 1 and cause in printed and "(n=5)" in printed
    assert "1 failed" in cli("status")
    assert "11 finished, 1 to run" in sweep.ends_undisturbed()


def test_disk_that_takes_no_more(sweep):
    def small_files():
        sys.dont_write_bytecode = True  # Python would keep a file that was cut short
        resource.setrlimit(resource.RLIMIT_FSIZE, (1600, 1600))

    status, printed = Command(*sweep.words, "model=moody", prepare=small_files).finish()
    assert status == 2 and "free space" in printed and "Traceback" not in printed
    sweep.ends_undisturbed()


def test_read_only_folder(sweep, results):
    def without_privileges():
        if os.geteuid() == 0:  # root may write anywhere, unless it gives up that capability
            import ctypes

            header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
            assert ctypes.CDLL(None).capset(header, none) == 0

    results.mkdir(mode=0o555)
    status, printed = Command(*sweep.words, prepare=without_privileges).finish()
    assert status == 2 and "Permission denied" in printed and not sweep.fits()
    results.chmod(0o755)
    sweep.ends_undisturbed()


def test_truncated_records_are_set_aside_and_redone(sweep, cli, results):
    cli(*sweep.words)
    for folder, name in zip(results.glob("trials/*"), ("record.json", "arrays.npz"), strict=False):
        os.truncate(folder / name, 40)
    printed = sweep.ends_undisturbed()
    assert printed.count("is damaged") == 2 and "10 finished, 2 to run" in printed


@pytest.mark.slow
@pytest.mark.from_scratch  # they race to create the MLflow store
def test_four_commands_at_once(sweep, results):
    grids = ["seeds=4", "seeds=[2,3,4,5]", "seeds=6", "seeds=[1,5]"]
    commands = [Command(*sweep.words, grid, "mlflow=true") for grid in grids]
    for status, printed in [command.finish() for command in commands]:
        assert status == 0 and "Warning: MLflow" not in printed, printed
    assert len(sweep.fits()) == 6
    with closing(sqlite3.connect(results / "mlflow.db")) as database:
        assert database.execute("SELECT count(*) FROM runs").fetchone() == (12 + 2 + 1,)
    sweep.ends_undisturbed()
