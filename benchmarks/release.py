"""Today's code beside earlier versions, which come from the git history."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from .measuring import Usage, by_turns, dataset, list_override, python, show, temporary_folder

RELEASE_0_2 = "9611ec6"
TABLE2_BASELINE = "0319d9d"  # the commit that Table 2's time is measured against
TABLE2 = ["reproduce", "table2"]
ROWS = 1_000_000
_REPOSITORY = Path(__file__).resolve().parents[1]

_COMMAND = """
from tabtranselu.runners.cli import main
sys.exit(main())
"""
_FIT_AND_SAVE = """
import pandas
from tabtranselu import TabTranSELUClassifier, save_model
X = pandas.read_parquet(sys.argv[1])
y = X.pop("y")
model = TabTranSELUClassifier(epochs=1, random_state=100)  # more epochs predict no slower
save_model(model.fit(X, y), sys.argv[2])
"""
# No version has a public function that only reads a table, so each has a script of its own.
_READ_IN_0_2 = """
from tabtranselu.runners.files.table import ReadOptions, read_for_training
start = time.perf_counter()
read_for_training(sys.argv[1], "y", None, ReadOptions())
open(sys.argv[2], "w").write(str(time.perf_counter() - start))
"""
_READ_TODAY = """
from tabtranselu.runners.data.labelled import read_own
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
start = time.perf_counter()
read_own(DatasetSpec(name="t", path=sys.argv[1], target="y"), SplitSpec())
open(sys.argv[2], "w").write(str(time.perf_counter() - start))
"""


@dataclass(frozen=True)
class Version:
    """A version of the package, with a folder for its files."""

    folder: Path  # it is first on the import path; without a package in it, today's is imported

    def script(self, code: str, *arguments: object, store: str = "results") -> Usage:
        """Run Python code, for which ``sys`` and ``time`` are imported."""
        preamble = f"import sys, time\nsys.path.insert(0, {str(self.folder)!r})\n"
        return python("-c", preamble + code, *arguments, results=self.folder / store)

    def command(self, *arguments: object, store: str = "results") -> Usage:
        return self.script(_COMMAND, *arguments, store=store)


@contextmanager
def _versions(commit: str) -> Iterator[tuple[Version, Version]]:
    """Yield the version at this commit, laid out as it is installed, and today's."""
    with temporary_folder() as old, temporary_folder() as new:
        _extract(commit, ["tabtranselu"], into=old)
        _extract(commit, ["baselines", "runners", "conf"], into=old / "tabtranselu")
        yield Version(old), Version(new)


def _extract(commit: str, paths: list[str], *, into: Path) -> None:
    archive = subprocess.check_output(["git", "archive", commit, *paths], cwd=_REPOSITORY)
    subprocess.run(["tar", "-x", "-C", into], input=archive, check=True)


def _speed_up(old_seconds: float, new_seconds: float) -> str:
    ratio = old_seconds / new_seconds
    return f"{ratio:.2f}x 0.2.0's speed ({old_seconds:.1f} s, {new_seconds:.1f} s)"


def _distinct_values() -> pd.DataFrame:
    generator = np.random.default_rng(100)
    columns = {
        "id": np.arange(ROWS),
        "measure": generator.normal(size=ROWS).round(6),
        "price": generator.gamma(2, 100, ROWS).round(2),
        "time": pd.Timestamp("2020") + pd.to_timedelta(generator.integers(0, 10**8, ROWS), "s"),
        "y": generator.integers(0, 2, ROWS),
    }
    return pd.DataFrame(columns)


def _reading_seconds(version: Version, script: str, path: Path) -> float:
    seconds_file = version.folder / "seconds"
    version.script(script, path, seconds_file)
    return float(seconds_file.read_text())


def csv() -> None:
    """Time reading a large CSV file for training."""
    adult = dataset("adult")
    tables = {
        "Adult": adult.X.assign(y=adult.y).sample(ROWS, replace=True, random_state=100),
        "distinct numbers and times": _distinct_values(),
    }
    with _versions(RELEASE_0_2) as (old, new):
        path = new.folder / "table.csv"
        for title, table in tables.items():
            table.to_csv(path, index=False)
            old_seconds = _reading_seconds(old, _READ_IN_0_2, path)
            new_seconds = _reading_seconds(new, _READ_TODAY, path)
            figure = _speed_up(old_seconds, new_seconds)
            show(f"A million rows of CSV: {title}", figure, target="1x")


def _predicting(version: Version, *, train_file: Path, rows_file: Path) -> Usage:
    model_file = version.folder / "model.tts"
    version.script(_FIT_AND_SAVE, train_file, model_file)
    return version.command("predict", model_file, rows_file, "--out", version.folder / "out.csv")


def predict() -> None:
    """Time ``predict`` from file to file, with each version's default recipe."""
    adult = dataset("adult")
    with _versions(RELEASE_0_2) as (old, new):
        train_file = new.folder / "train.parquet"
        rows_file = new.folder / "rows.csv"
        adult.X.assign(y=adult.y).to_parquet(train_file)
        adult.X.sample(ROWS, replace=True, random_state=100).to_csv(rows_file, index=False)
        old_usage = _predicting(old, train_file=train_file, rows_file=rows_file)
        new_usage = _predicting(new, train_file=train_file, rows_file=rows_file)
    figure = f"{_speed_up(old_usage.seconds, new_usage.seconds)}, {new_usage.gigabytes:.2f} GB"
    show("predict on a million rows of Adult", figure, target="4x, 1 GB")


def again() -> None:
    """Time Table 2 with one seed, when every trial has finished."""

    def table2_seconds(version: Version) -> float:
        return version.command(*TABLE2, "seeds=[100]").seconds

    with _versions(RELEASE_0_2) as (old, new):
        table2_seconds(old)  # these two runs train
        table2_seconds(new)
        medians = by_turns(lambda: table2_seconds(old), lambda: table2_seconds(new))
    show("Table 2 again, with every trial finished", _speed_up(*medians), target="2x")


def _run_table2(version: Version, seeds: list[int]) -> tuple[Usage, pd.Series]:
    """Run Table 2 from an empty store. Return its usage, and each trial's processor time."""
    # A first small run builds the C and compiles the Python, so that neither is timed.
    version.command("run", "dataset=breast_cancer", "model=tabtranselu", "seeds=1", store="warm-up")
    usage = version.command(*TABLE2, list_override("seeds", seeds))
    trials = pd.read_csv(version.folder / "results" / "table2" / "trials.csv")
    trials = trials.set_index(["model", "dataset", "seed"]).sort_index()
    return usage, trials["cpu_seconds"].dropna()


def _share_of_time(old_seconds: float, new_seconds: float) -> str:
    ratio = new_seconds / old_seconds
    return f"{ratio:.2f}x its time ({old_seconds:.1f} s then, {new_seconds:.1f} s now)"


def table2(seeds: list[int]) -> None:
    """Time the same trials of Table 2 with today's code and with ``TABLE2_BASELINE``."""
    with _versions(TABLE2_BASELINE) as (old, new):
        old_usage, old_trials = _run_table2(old, seeds)
        new_usage, new_trials = _run_table2(new, seeds)
    unmatched = old_trials.index.symmetric_difference(new_trials.index)
    if len(unmatched) > 0:
        raise RuntimeError(f"Only one version finished these trials: {unmatched.tolist()}")

    title = f"Table 2 against {TABLE2_BASELINE}, {len(new_trials)} trials"
    show(title, _share_of_time(old_usage.seconds, new_usage.seconds), target="0.55x")
    show("  processor time of all trials", _share_of_time(old_trials.sum(), new_trials.sum()))
    old_by_model = old_trials.groupby("model").sum().sort_values(ascending=False)
    new_by_model = new_trials.groupby("model").sum()
    for model, old_seconds in old_by_model.items():
        show(f"    {model}", _share_of_time(old_seconds, new_by_model[model]))
