"""Our code beside release 0.2.0, which comes from the git history."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from .measuring import Usage, by_turns, dataset, python, show

RELEASE, ROWS = "9611ec6", 1_000_000
# Each script's first argument is a folder that it imports the package from, if it is there.
_START = "import sys, time\nsys.path.insert(0, sys.argv.pop(1))\n"
_COMMAND = _START + "from tabtranselu.runners.cli import main\nsys.exit(main())"
_FIT = """
import pandas
from tabtranselu import TabTranSELUClassifier, save_model
X = pandas.read_parquet(sys.argv[1])
y = X.pop("y")
model = TabTranSELUClassifier(epochs=1, random_state=100)  # more epochs predict no slower
save_model(model.fit(X, y), sys.argv[2])
"""
_TIMED = """
{imports}
start = time.perf_counter()
{call}
open(sys.argv[1] + ".seconds", "w").write(str(time.perf_counter() - start))
"""
_READ_THEN = _TIMED.format(
    imports="from tabtranselu.runners.files.table import ReadOptions, read_for_training",
    call='read_for_training(sys.argv[1], "y", None, ReadOptions())',
)
_READ_NOW = _TIMED.format(
    imports="from tabtranselu.runners.data.labelled import DatasetSpec, SplitSpec, read_own",
    call='read_own(DatasetSpec(name="t", path=sys.argv[1], target="y"), SplitSpec())',
)


@contextmanager
def _versions() -> Iterator[tuple[Path, Path]]:
    """A folder with the release, laid out as it is installed, and an empty one."""
    with tempfile.TemporaryDirectory() as then, tempfile.TemporaryDirectory() as now:
        parts = (["tabtranselu"], then), (["baselines", "runners", "conf"], f"{then}/tabtranselu")
        for paths, place in parts:
            archive = subprocess.check_output(["git", "archive", RELEASE, *paths])
            subprocess.run(["tar", "-x", "-C", place], input=archive, check=True)
        yield Path(then), Path(now)


def _command(folder: Path, *arguments: object) -> Usage:
    return python("-c", _COMMAND, folder, *arguments, results=folder / "results")


def _against(then: float, now: float) -> str:
    return f"{then / now:.2f}x 0.2.0's speed ({then:.1f} s, {now:.1f} s)"


def csv() -> None:
    """Reading a large CSV for training."""
    adult, random = dataset("adult"), np.random.default_rng(100)
    distinct = {
        "id": np.arange(ROWS),
        "measure": random.normal(size=ROWS).round(6),
        "price": random.gamma(2, 100, ROWS).round(2),
        "time": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 10**8, ROWS), "s"),
        "y": random.integers(0, 2, ROWS),
    }
    tables = {
        "Adult": adult.X.assign(y=adult.y).sample(ROWS, replace=True, random_state=100),
        "distinct numbers and times": pd.DataFrame(distinct),
    }
    with _versions() as folders:
        for title, table in tables.items():
            table.to_csv(path := folders[1] / "t.csv", index=False)
            costs = []
            for script, folder in zip((_READ_THEN, _READ_NOW), folders, strict=True):
                python("-c", _START + script, folder, path)
                costs.append(float(Path(f"{path}.seconds").read_text()))
            show(f"A million rows of CSV: {title}", _against(*costs), "1x")


def predict() -> None:
    """File to file, each version with its own default recipe."""
    adult, usages = dataset("adult"), []
    with _versions() as folders:
        train, rows = folders[1] / "train.parquet", folders[1] / "rows.csv"
        adult.X.assign(y=adult.y).to_parquet(train)
        adult.X.sample(ROWS, replace=True, random_state=100).to_csv(rows, index=False)
        for folder in folders:
            python("-c", _START + _FIT, folder, train, model := folder / "model.tts")
            usages.append(_command(folder, "predict", model, rows, "--out", folder / "out.csv"))
    figure = f"{_against(*(own.seconds for own in usages))}, {usages[1].gigabytes:.2f} GB"
    show("predict on a million rows of Adult", figure, "4x, 1 GB")


def again() -> None:
    """Table 2 with one seed, when every trial has finished."""

    def cost(folder: Path) -> float:
        return _command(folder, "reproduce", "table2", "seeds=[100]").seconds

    with _versions() as (then, now):
        cost(then), cost(now)
        costs = by_turns(lambda: cost(then), lambda: cost(now))
    show("Table 2 again, with every trial finished", _against(*costs), "2x")
