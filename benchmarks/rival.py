"""The default recipe's time beside that of "memory" and of bagged CatBoost."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from tabtranselu.recipes import DEFAULT_NAME
from tabtranselu.runners import environment
from tabtranselu.runners.data import tabarena_tables

from .measuring import command, list_override, show, temporary_folder

# CatBoost is stopped at this multiple of the recipe's time, or it would take hours. A stop can
# only raise the ratios, so they are upper bounds.
TIME_LIMIT_FACTOR = 4


def _every_third_table() -> list[str]:
    """The middle one of each three development tables, in the order of their sizes."""

    def cell_count(name: str) -> int:
        table = tabarena_tables.table_named(name)
        return table.rows * table.columns

    return sorted(tabarena_tables.in_group("tabarena:development"), key=cell_count)[1::3]


def _run_arena(folder: Path, *overrides: str) -> pd.DataFrame:
    """Run one model with one seed, and return its trials by dataset."""
    one_seed = ["experiment=arena", "seeds=[1]", "mlflow=false"]
    command("run", *one_seed, *overrides, results=folder)
    return pd.read_csv(folder / "arena" / "trials.csv").set_index("dataset")


def catboost() -> None:
    """Time them on some of the arena's development tables, as bags of eight on one core each."""
    names = _every_third_table()
    datasets = list_override("datasets", names)
    with temporary_folder() as folder, ThreadPoolExecutor(environment.cores()) as pool:
        our_trials = _run_arena(folder, f"model=tabtranselu_{DEFAULT_NAME}", datasets)
        our_seconds = our_trials["cpu_seconds"]
        memory_seconds = _run_arena(folder, "model=tabtranselu_memory", datasets)["cpu_seconds"]

        def run_catboost(name: str) -> pd.DataFrame:
            limit = f"time_limit={TIME_LIMIT_FACTOR * our_seconds[name]}"
            return _run_arena(folder / name, "model=catboost", f"dataset={name}", limit)

        slowest_first = our_seconds.sort_values(ascending=False).index
        their_trials = pd.concat(pool.map(run_catboost, slowest_first))

    figure = f"{our_seconds.median():.1f} s at the median"
    show(f"The recipe on {len(names)} development tables, one core", figure)
    figure = f"{(our_seconds / memory_seconds).median():.2f}x at the median"
    show("The recipe's time over that of 'memory'", figure, target="4x")
    ratios = our_seconds / their_trials["cpu_seconds"]
    worst = f"{ratios.max():.2f}x on {ratios.idxmax()}"
    figure = f"at most {ratios.median():.2f}x at the median, {worst}"
    show("The recipe's time over bagged CatBoost's", figure, target="1x at the median")
    stopped = (their_trials["status"] == "timed out").sum()
    title = f"  CatBoost stopped at {TIME_LIMIT_FACTOR}x the recipe's time"
    show(title, f"{stopped} of {len(names)} tables")
