"""One cell's scores over its seeds, and the paired difference between two cells."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ... import metrics
from ..records import keys
from ..records.specs import Cell
from ..records.store import Record, Store
from . import statistics


@dataclass(frozen=True, eq=False)
class CellResult:
    cell: Cell
    metric: str
    records: list[Record]
    problems: dict[int, str]  # seed -> why it has no record

    def values(self, metric: str | None = None) -> dict[int, float]:
        name = metric or self.metric
        return {r.seed: r.metrics[name] for r in self.records if name in r.metrics}

    def mean(self, metric: str | None = None) -> float | None:
        values = list(self.values(metric).values())
        return float(np.mean(values)) if values else None

    def std(self, metric: str | None = None) -> float | None:
        values = list(self.values(metric).values())
        return float(np.std(values, ddof=1)) if len(values) > 1 else None

    def seconds(self, name: str = "cpu_seconds", seeds: Container[int] | None = None) -> float:
        records = (r for r in self.records if seeds is None or r.seed in seeds)
        return float(np.mean([record.times.get(name, 0) for record in records]))

    @property
    def total_seconds(self) -> float:
        """Of a trial, with its tuning. A tuned bag is one of its own tries."""
        tuning = self.seconds("tuning_seconds")
        return tuning if tuning and self.cell.setup.protocol == "tuned" else tuning + self.seconds()

    @property
    def sign(self) -> int:
        """1 where a higher score is better, -1 where a lower one is."""
        return metrics.get(self.metric).sign

    @property
    def error(self) -> float:
        """The mean's distance from a perfect score."""
        return abs((self.mean() or 0) - (self.sign > 0))

    @property
    def failed(self) -> list[int]:
        return [seed for seed, why in self.problems.items() if why.startswith("failed")]

    @property
    def timed_out(self) -> list[int]:
        return [record.seed for record in self.records if record.timed_out]

    @cached_property
    def verdict(self) -> str:
        return statistics.verdict(list(self.values("accuracy").values()), self.cell.published)

    @property
    def test_to_train(self) -> float:
        return float(np.mean([record.test_rows / record.train_rows for record in self.records]))


@dataclass(frozen=True)
class Comparison:
    """``first`` minus ``second``, over the seeds that both finished."""

    first: CellResult
    second: CellResult
    estimate: statistics.Estimate
    wins: int
    p_holm: float | None = None

    def means(self, metric: str | None = None) -> tuple[float | None, float | None]:
        """Of ``first`` and of ``second``, over the seeds that both finished."""
        ours, theirs = self.first.values(metric), self.second.values(metric)
        pairs = [(ours[seed], theirs[seed]) for seed in ours if seed in theirs]
        return tuple(np.mean(pairs, 0).tolist()) if pairs else (None, None)

    @property
    def lead(self) -> float:
        """Above 0 where ``first`` is the better one."""
        return self.first.sign * self.estimate.mean

    @property
    def distinguishable(self) -> bool:
        return self.p_holm is not None and self.p_holm < 0.05


def compare(first: CellResult, second: CellResult) -> Comparison | None:
    ours, theirs = first.values(), second.values(first.metric)
    split, by_test_set = first.cell.split, defaultdict(list)
    windows = split.folds if split.kind == "time" else None  # further seeds only repeat them
    for seed in (seed for seed in ours if seed in theirs):
        by_test_set[seed % windows if windows else seed].append(ours[seed] - theirs[seed])
    if not (differences := [float(np.mean(own)) for own in by_test_set.values()]):
        return None
    estimate = statistics.corrected(differences, first.test_to_train)
    if split.kind == "time" and not windows:  # one test set: seeds say nothing of other rows
        estimate = replace(estimate, error=None)
    return Comparison(first, second, estimate, sum(first.sign * d > 0 for d in differences))


def cell_result(cell: Cell, metric: str, store: Store) -> CellResult:
    records, problems = [], {}
    for seed, key in keys.trial_keys(cell).items():
        if record := store.scored(key):
            records.append(record.model_copy(update={"cell": cell}))  # one cell in memory, shared
        else:
            failure = store.failure(key)
            problems[seed] = f"failed: {failure}" if failure else "not run"
    offered = metrics.names(cell.data.task)
    metric = metrics.arena_metric(len(cell.data.classes)).name if metric == "error" else metric
    return CellResult(cell, metric if metric in offered else offered[0], records, problems)
