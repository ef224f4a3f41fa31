"""Simulated populations of rows, from which a table and any number of new rows can be drawn.

All have the same columns and the same signal. They differ in how a table's rows come about.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

TARGET = "y"
NEW_ROWS = 20_000
_REGION_EFFECTS = pd.Series({"north": -0.5, "east": 0.0, "south": 0.2, "west": 0.5})
_POSITIVE_FROM = 0.8  # which about three rows in ten reach
_GROUPS = 60
_HEAVY_WEIGHT = 5
_DRIFT = 0.5  # the standard deviation of the change in the target's level over the whole table
_FUTURE = 0.1  # new rows come from this much more time, as a share of the table's


@dataclass(frozen=True, kw_only=True)
class Sample:
    """A table to train on, the arguments of ``fit`` that describe it, and new rows to test on."""

    table: pd.DataFrame
    new: pd.DataFrame
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Population:
    """Each public method draws a ``Sample`` with a table of so many rows."""

    generator: np.random.Generator
    has_classes: bool

    def independent(self, row_count: int) -> Sample:
        return Sample(table=self._rows(row_count), new=self._rows(NEW_ROWS))

    def copied(self, row_count: int) -> Sample:
        """Half of the rows are copies of others. New rows repeat none."""
        originals = self._rows(row_count // 2)
        copies = originals.sample(frac=1, replace=True, random_state=self.generator)
        table = pd.concat([originals, copies]).sample(frac=1, random_state=self.generator)
        return Sample(table=table.reset_index(drop=True), new=self._rows(NEW_ROWS))

    def grouped(self, row_count: int) -> Sample:
        """There are 60 groups, each with a hidden effect. Every new row is of a new group."""
        groups = np.arange(row_count) % _GROUPS
        effects, ages = self.generator.normal(size=(2, _GROUPS))
        table = self._rows(row_count, hidden=0.6 * effects[groups], age=ages[groups])
        new = self._rows(NEW_ROWS, hidden=0.6 * self.generator.normal(size=NEW_ROWS))
        options = {"split": "group", "split_column": "shop"}
        return Sample(table=table.assign(shop=groups), new=new, options=options)

    def weighted(self, row_count: int) -> Sample:
        """One row in five with a low target is kept, at weight 5. New rows are all kept."""
        rows = self._rows(2 * _HEAVY_WEIGHT * row_count)
        rows["weight"] = np.where(rows[TARGET] <= 0, _HEAVY_WEIGHT, 1)
        is_kept = self.generator.random(len(rows)) < 1 / rows["weight"]
        table = rows[is_kept][:row_count].reset_index(drop=True)
        return Sample(table=table, new=self._rows(NEW_ROWS), options={"weight_column": "weight"})

    def drifting(self, row_count: int) -> Sample:
        """The target's level takes a random walk. New rows follow the table's in time."""
        times = np.r_[np.linspace(0, 1, row_count), 1 + np.linspace(0, _FUTURE, NEW_ROWS)]
        steps = self.generator.normal(scale=_DRIFT * np.sqrt(np.diff(times, prepend=0)))
        rows = self._rows(len(times), hidden=steps.cumsum()).assign(day=1000 * times)
        options = {"split": "time", "split_column": "day"}
        return Sample(table=rows[:row_count], new=rows[row_count:], options=options)

    def _rows(
        self, count: int, *, hidden: np.ndarray | float = 0, age: np.ndarray | None = None
    ) -> pd.DataFrame:
        """``hidden`` is a part of the target that no column shows."""
        columns = ["size", "price", "age", "noise"]
        rows = pd.DataFrame(self.generator.normal(size=(count, len(columns))), columns=columns)
        if age is not None:
            rows["age"] = age
        rows["region"] = self.generator.choice(_REGION_EFFECTS.index, size=count)
        signal = rows["size"] + 0.7 * rows["price"] + 0.3 * rows["size"] * rows["age"]
        signal += rows["region"].map(_REGION_EFFECTS)
        noise = self.generator.normal(scale=0.3 + 0.3 * rows["price"].abs())
        rows[TARGET] = signal + hidden + noise
        if self.has_classes:
            rows[TARGET] = (rows[TARGET] >= _POSITIVE_FROM).astype(int)
        return rows


KINDS = ("independent", "copied", "grouped", "weighted", "drifting")


def sample_of(kind: str, *, row_count: int, has_classes: bool, seed: int) -> Sample:
    generator = np.random.default_rng([seed, KINDS.index(kind), row_count, has_classes])
    population = Population(generator=generator, has_classes=has_classes)
    return getattr(population, kind)(row_count)
