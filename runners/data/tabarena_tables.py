"""Find one of TabArena's tables, read it as TabArena does, and check that it is the same table.

Copies differ in the names of their columns and categories, so no fingerprint is pinned. A table is
known by its task, its shape and its splits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from ...errors import InputError, unknown
from ...table.cells import Cells
from ...table.guessing import guess_kind
from ...table.reading import Reading
from ...table.schema import Schema
from ...table.times import Date
from .. import environment
from . import openml, tabarena
from .dataset import Dataset
from .specs import Task
from .tabarena import Table
from .tabarena_splits import openml_splits

# A dataset's name is this prefix, and the name of a table or of a group.
PREFIX = "tabarena:"
GROUPS = ("tabarena:all", "tabarena:development", "tabarena:confirmation")


@dataclass(frozen=True, kw_only=True)
class TabArenaDataset(Dataset):
    """A table that has passed the checks, so that its scores compare with the published ones."""

    name: str


class MismatchError(Exception):
    """A copy is not the table that the published results were measured on."""


def table_named(dataset_name: str) -> Table:
    """Return the table that "tabarena:NAME" means."""
    tables = {PREFIX + name: table for name, table in tabarena.tables().items()}
    if dataset_name not in tables:
        raise unknown("dataset", dataset_name, [*GROUPS, *tables])
    return tables[dataset_name]


def table_for(dataset_name: str) -> Table | None:
    """Return the table that "tabarena:NAME" or "openml-task:ID" means, if it is TabArena's."""
    if dataset_name.startswith(PREFIX):
        return table_named(dataset_name)
    if dataset_name.startswith(openml.TASK):
        by_task = {table.openml_task: table for table in tabarena.tables().values()}
        return by_task.get(openml.number_in(dataset_name))
    return None


def in_group(group: str) -> list[str]:
    """Return the dataset names of a group's tables.

    If the data folder has some of them, the group is only those that need no download.
    """
    tier = group.removeprefix(PREFIX)
    tables = [table for table in tabarena.tables().values() if tier in ("all", table.tier)]
    if any(local_file(table).exists() for table in tables):
        tables = [table for table in tables if is_on_this_machine(table)]
    return [PREFIX + table.name for table in tables]


def local_file(table: Table) -> Path:
    return environment.data_folder() / "tabarena" / f"{table.name}.parquet"


def task_name(table: Table) -> str:
    return f"{openml.TASK}{table.openml_task}"


def is_on_this_machine(table: Table) -> bool:
    return local_file(table).exists() or openml.is_cached(task_name(table))


def from_local_file(table: Table) -> TabArenaDataset:
    """Read the copy in the data folder, whose last column is the target."""
    cells = _read_file(local_file(table))
    dataset = _checked_dataset(table, cells, target=str(cells.columns[-1]))
    _, first_test_rows = dataset.given[0]
    if table.split_checksum not in (None, first_test_rows.sum()):
        raise MismatchError("its rows are in another order, or have other classes")
    return dataset


def from_task(table: Table, task: openml.Task) -> TabArenaDataset:
    """Read the copy that OpenML gave."""
    cells = _read_file(task.file).drop(columns=task.ignored, errors="ignore")
    if task.target not in cells:
        raise MismatchError(f"it lacks its target, {task.target!r}")
    dataset = _checked_dataset(table, cells, target=task.target)
    if not _are_same_splits(dataset.given, task.splits[: table.split_count]):
        raise MismatchError("its splits are different")
    return dataset


def _read_file(path: Path) -> pd.DataFrame:
    try:
        cells = openml.read_table(path)
    except (OSError, ValueError, InputError, pyarrow.ArrowException) as error:
        raise MismatchError(f"it cannot be read ({error!s:.200})") from None
    if path.suffix == ".parquet":
        cells = cells.astype(dict.fromkeys(_written_as_categories(path), "category"))
    return cells


def _written_as_categories(path: Path) -> list[str]:
    """Ask the file's metadata, because pandas reads categories that are numbers as numbers."""
    metadata = pyarrow.parquet.read_schema(path).pandas_metadata or {}
    columns = metadata.get("columns", [])
    return [column["name"] for column in columns if column["pandas_type"] == "categorical"]


def _checked_dataset(table: Table, cells: pd.DataFrame, *, target: str) -> TabArenaDataset:
    cells = cells.reset_index(drop=True)
    _check_shape(table, cells)
    _check_target(table, cells[target])
    features = _features(cells.drop(columns=target))
    task: Task
    if table.task == "regression":
        task = "regression"
        target_values = cells[target].astype("float64")
    else:
        task = "classification"
        target_values = _as_category(cells[target])

    labels, _ = pd.factorize(target_values)
    splits = openml_splits(labels, stratify=task == "classification", repeats=table.repeats)
    return TabArenaDataset(
        name=table.name,
        table=pd.concat([features, target_values], axis=1),
        target=target,
        task=task,
        features=list(features),
        given=tuple((split.train, np.sort(split.held_out)) for split in splits),
    )


def _check_shape(table: Table, cells: pd.DataFrame) -> None:
    column_count = cells.shape[1] - 1
    if (len(cells), column_count) != (table.rows, table.columns):
        raise MismatchError(
            f"it has {len(cells):,} rows and {column_count:,} features, "
            f"not {table.rows:,} and {table.columns:,}"
        )


def _check_target(table: Table, target: pd.Series) -> None:
    if target.isna().any():
        raise MismatchError(f"its target, {target.name!r}, has gaps")
    fits_task = {
        "binary": target.nunique() == 2,
        "multiclass": target.nunique() > 2,
        "regression": target.dtype.kind in "iuf",
    }
    if not fits_task[table.task]:
        raise MismatchError(f"its target, {target.name!r}, is not that of a {table.task} task")


def _features(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep every column, and its type. Only dates need the schema, to be read as dates."""
    columns = {}
    for name, column in cells.items():
        if column.dtype.kind in "iuf":
            columns[name] = column.astype("float64")
        elif column.dtype != "category" and guess_kind(Cells(column, Reading())) is Date:
            _, dates = Schema.learn(column.to_frame(), Reading({str(name): Date.name}))
            columns[name] = dates[name]
        else:
            columns[name] = _as_category(column)
    return pd.DataFrame(columns)


def _as_category(column: pd.Series) -> pd.Series:
    categories = column.astype("category").cat.remove_unused_categories()
    return categories.cat.rename_categories(str).cat.as_unordered()


def _are_same_splits(
    expected: Sequence[tuple[np.ndarray, np.ndarray]],
    actual: Sequence[tuple[np.ndarray, np.ndarray]],
) -> bool:
    if len(actual) != len(expected):
        return False
    for expected_split, actual_split in zip(expected, actual, strict=True):
        for expected_rows, actual_rows in zip(expected_split, actual_split, strict=True):
            if not np.array_equal(np.sort(expected_rows), np.sort(actual_rows)):
                return False
    return True
