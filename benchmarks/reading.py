"""Reading a large CSV for training, beside release 0.2.0, which comes from the git history."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from .measuring import dataset, python, show

RELEASE, ROWS = "9611ec6", 1_000_000
_TIMED = """
import sys, time
sys.path.insert(0, sys.argv[2])
{imports}
start = time.perf_counter()
{call}
open(sys.argv[1] + ".seconds", "w").write(str(time.perf_counter() - start))
"""
_THEN = _TIMED.format(
    imports="from tabtranselu.runners.files.table import ReadOptions, read_for_training",
    call='read_for_training(sys.argv[1], "y", None, ReadOptions())',
)
_NOW = _TIMED.format(
    imports="from tabtranselu.runners.data.own import DatasetSpec, SplitSpec, read_own",
    call='read_own(DatasetSpec(name="t", path=sys.argv[1], target="y"), SplitSpec())',
)


def _unpack_release(folder: Path) -> None:
    """Laid out as it is installed."""
    for paths, place in (([], folder), (["runners", "conf"], folder / "tabtranselu")):
        archive = subprocess.check_output(["git", "archive", RELEASE, *(paths or ["tabtranselu"])])
        subprocess.run(["tar", "-x", "-C", place], input=archive, check=True)


def csv() -> None:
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
    with tempfile.TemporaryDirectory() as name:
        _unpack_release(folder := Path(name))
        for title, table in tables.items():
            table.to_csv(folder / "t.csv", index=False)
            costs = []
            for script, packages in ((_THEN, folder), (_NOW, folder / "none")):
                python("-c", script, folder / "t.csv", packages)
                costs.append(float((folder / "t.csv.seconds").read_text()))
            figure = (
                f"{costs[0] / costs[1]:.2f}x 0.2.0's speed ({costs[0]:.1f} s, {costs[1]:.1f} s)"
            )
            show(f"A million rows of CSV: {title}", figure, "1x")
