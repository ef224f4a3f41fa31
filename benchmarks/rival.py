"""The time of the recipe "memory" beside bagged CatBoost's, on the arena's development tables."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from tabtranselu.runners import environment

from .measuring import command, show

# CatBoost is stopped at this multiple of the recipe's time: unstopped, it takes hours. A stop
# can only raise the ratios, so they are upper bounds.
PATIENCE = 2.5


def _trials(folder: Path, *overrides: str) -> pd.DataFrame:
    words = ("experiment=arena", "seeds=[100]", "fewer_seeds=null", "mlflow=false", *overrides)
    command("run", *words, results=folder)
    return pd.read_csv(folder / "arena" / "trials.csv").set_index("dataset")


def catboost() -> None:
    """Both are bags of eight on the same folds, each on one core."""
    names = environment.conf_file("experiment/arena")["datasets"]
    names = [n for n in names if not environment.conf_file(f"dataset/{n}").get("confirmation")]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(environment.cores()) as pool:
        tables = f"datasets=[{','.join(names)}]"
        ours = _trials(Path(folder), "model=tabtranselu_memory", tables)["cpu_seconds"]

        def rival(name: str) -> pd.DataFrame:
            limit = f"time_limit={PATIENCE * ours[name]}"
            return _trials(Path(folder) / name, "model=catboost", f"dataset={name}", limit)

        theirs = pd.concat(pool.map(rival, ours.sort_values(ascending=False).index))
    ratios = ours / theirs["cpu_seconds"]
    figure = (
        f"at most {ratios.median():.2f}x at the median, {ratios.max():.2f}x on {ratios.idxmax()}"
    )
    show("The recipe's time over bagged CatBoost's", figure, "0.6x, 2x")
    stopped = (theirs["status"] == "timed out").sum()
    show(
        f"  CatBoost stopped at {PATIENCE}x the recipe's time", f"{stopped} of {len(names)} tables"
    )
