"""TabArena's 51 tables and its published results, as the files in conf/tabarena/ list them."""

import csv
import functools
from dataclasses import dataclass

import pandas as pd

from .. import environment

CREDIT = (
    "The published results are TabArena v0.1's as of June 2026 (Erickson et al. 2025, "
    "github.com/autogluon/tabarena, Apache-2.0)."
)
FOLDS = 3

_FOLDER = environment.CONF / "tabarena"
_SMALL_TABLE_ROWS = 2_500  # a table with fewer rows has more repeats


@dataclass(frozen=True, kw_only=True)
class Table:
    """What is known of one of TabArena's tables without reading it.

    Attributes
    ----------
    name : str
    openml_task : int
    task : "binary", "multiclass" or "regression"
    rows, columns : int
        The columns do not count the target.
    tier : "development", "confirmation" or None
        Our models are developed on the first kind, and run on the second once they are frozen.
        The other tables have played no part in either.
    split_checksum : int or None
        The sum of the positions of split 0's test rows, where it is known. In classification it
        shows whether a copy has its rows in TabArena's order.
    licence, credit : str
    """

    name: str
    openml_task: int
    task: str
    rows: int
    columns: int
    tier: str | None
    split_checksum: int | None
    licence: str
    credit: str

    @property
    def repeats(self) -> int:
        if self.rows < _SMALL_TABLE_ROWS:
            return 10
        return 3

    @property
    def split_count(self) -> int:
        return self.repeats * FOLDS


@functools.cache
def tables() -> dict[str, Table]:
    """Return all 51 tables, by TabArena's names for them."""
    lines = (_FOLDER / "tables.csv").read_text(encoding="utf-8").splitlines()
    by_name = {}
    for row in csv.DictReader(lines):
        split_checksum = None
        if row["split_checksum"]:
            split_checksum = int(row["split_checksum"])
        by_name[row["name"]] = Table(
            name=row["name"],
            openml_task=int(row["openml_task"]),
            task=row["task"],
            rows=int(row["rows"]),
            columns=int(row["columns"]),
            tier=row["tier"] or None,
            split_checksum=split_checksum,
            licence=row["licence"],
            credit=row["credit"],
        )
    return by_name


def published() -> pd.DataFrame:
    """Return a row for each published score.

    The columns are ``table``, ``method``, ``split``, ``error``, ``fit_seconds`` and
    ``predict_seconds``. All 84 methods have split 0, and four have the other splits too. A method
    that could not run on a table has no row for it.
    """
    return pd.read_csv(_FOLDER / "published.csv")
