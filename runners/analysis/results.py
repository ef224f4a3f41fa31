"""An experiment joined with its records: what every table, plot and MLflow run is made from."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ..records import keys, metrics
from ..records.specs import Cell, Experiment
from ..records.store import Record, Store
from . import statistics

ALL_PAIRS_UP_TO = 20  # models on a dataset; with more, only pairs with the best and `against`
RANK_RULE = (
    "Means over different seeds do not compare. A cell with fewer seeds, marked (n=...), ranks "
    "below the cells that beat it on the seeds that it has; differences use shared seeds only."
)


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
    def sign(self) -> int:
        """1 where a higher score is better, -1 where a lower one is."""
        return -1 if self.metric in metrics.LOWER_IS_BETTER else 1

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
    differences = [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
    if not differences:
        return None
    estimate = statistics.corrected(differences, first.test_to_train)
    if first.cell.split.kind == "time":  # one test set: seeds say nothing of other rows
        estimate = replace(estimate, error=None)
    return Comparison(first, second, estimate, sum(first.sign * d > 0 for d in differences))


class Results:
    def __init__(self, experiment: Experiment, store: Store) -> None:
        self.experiment, self.store = experiment, store
        self.cells = [cell_result(cell, experiment.metric, store) for cell in experiment.cells]
        self.by_dataset: dict[str, list[CellResult]] = defaultdict(list)
        for result in self.cells:
            self.by_dataset[result.cell.dataset].append(result)
        self.by_label = {(r.cell.dataset, r.cell.model): r for r in self.cells}
        self.models = list(dict.fromkeys(cell.model for cell in experiment.cells))

    @cached_property
    def against(self) -> str:
        wanted = self.experiment.against or ""
        matching = [model for model in self.models if model.startswith(wanted)]
        return wanted if wanted in matching else next(iter(matching), "")

    def ranked(self, dataset: str) -> list[CellResult]:
        """The dataset's cells that have a score, best first: see ``RANK_RULE``."""
        scored = [result for result in self.by_dataset[dataset] if result.values()]
        most = max((len(result.values()) for result in scored), default=0)
        complete = [result for result in scored if len(result.values()) == most]

        def place(result: CellResult) -> tuple[float, float]:
            loss = -result.sign * (result.mean() or 0)
            if len(result.values()) == most:
                return sum(-other.sign * (other.mean() or 0) < loss for other in complete), loss
            duels = [compare(other, result) for other in complete]
            return sum(duel is None or duel.lead >= 0 for duel in duels) - 0.5, loss

        return sorted(scored, key=place)

    def lacks_seeds(self, result: CellResult) -> bool:
        return any(
            len(r.values()) > len(result.values()) for r in self.by_dataset[result.cell.dataset]
        )

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Pairs on one dataset, with Holm's correction over all of them."""
        found = []
        for dataset in self.by_dataset:
            ranked = self.ranked(dataset)
            pivots = [r for r in ranked if r is ranked[0] or r.cell.model == self.against]
            order = sorted(ranked, key=lambda r: (r.cell.model != self.against, r not in pivots))
            pairs = (
                list(combinations(order, 2))
                if len(order) <= ALL_PAIRS_UP_TO
                else [(order[i], other) for i in range(len(pivots)) for other in order[i + 1 :]]
            )
            found += [comparison for pair in pairs if (comparison := compare(*pair))]
        adjusted = statistics.holm([comparison.estimate.p for comparison in found])
        return [replace(c, p_holm=p) for c, p in zip(found, adjusted, strict=True)]

    @cached_property
    def against_each(self) -> dict[CellResult, Comparison]:
        return {c.second: c for c in self.comparisons if c.first.cell.model == self.against}

    @cached_property
    def bold(self) -> set[CellResult]:
        """The best cells, and those that a test did not find worse."""
        best = {result for name in self.by_dataset for result in self.ranked(name)[:1]}
        return best | {
            other
            for c in self.comparisons
            for own, other, lead in ((c.first, c.second, c.lead), (c.second, c.first, -c.lead))
            if own in best and c.p_holm is not None and not (c.distinguishable and lead > 0)
        }

    @property
    def complete(self) -> bool:
        return not (self.experiment.unavailable or any(r.problems for r in self.cells))

    def notes(self) -> list[str]:
        """All that a reader must know beside the table."""
        notes = [*self.experiment.notes, *self.experiment.unavailable.values()]
        for result in self.cells:
            place = f"{result.cell.dataset} / {result.cell.model}"
            for reason in dict.fromkeys(result.problems.values()):
                seeds = [str(seed) for seed, why in result.problems.items() if why == reason]
                notes.append(f"{place}, seed {', '.join(seeds)}: {reason}")
            for name in ("processor", "device", "precision", "kernels"):
                kinds = sorted({record.runtime.get(name, "") for record in result.records})
                if len(kinds) > 1:
                    notes.append(f"{place} mixes trials that differ in {name}: {', '.join(kinds)}.")
        counts = ({len(r.values()) for r in self.ranked(name)} for name in self.by_dataset)
        if any(len(own) > 1 for own in counts):
            notes.append(RANK_RULE)
        if any(cell.swept for cell in self.experiment.cells):
            notes.append(
                "Warning: picking the best row by its test score is optimistic. For a fair figure, "
                "let tune=N choose on validation rows."
            )
        if any(cell.split.kind == "time" for cell in self.experiment.cells):
            notes.append("A split by time has one test set for all seeds, so no test is made.")
        return notes


def cell_result(cell: Cell, metric: str, store: Store) -> CellResult:
    records, problems = [], {}
    for seed, key in keys.trial_keys(cell).items():
        if record := store.scored(key):
            records.append(record.model_copy(update={"cell": cell}))  # one cell in memory, shared
        else:
            failure = store.failure(key)
            problems[seed] = f"failed: {failure}" if failure else "not run"
    offered = metrics.CLASSIFICATION if cell.data.classes else metrics.REGRESSION
    metric = metrics.error_metric(len(cell.data.classes)) if metric == "error" else metric
    return CellResult(cell, metric if metric in offered else offered[0], records, problems)


def gathered(name: str, records: list[Record]) -> Experiment:
    """An experiment made of whatever these records hold. Different code gets different rows."""
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in sorted(records, key=lambda record: -record.finished_at):
        groups[record.key.rpartition("-")[0]].append(record)
    cells: dict[tuple[str, str], Cell] = {}
    tables: dict[str, tuple[object, ...]] = {}
    for identity, group in groups.items():
        cell = group[0].cell
        dataset, model = cell.dataset, cell.model
        if tables.setdefault(dataset, (cell.data, cell.split)) != (cell.data, cell.split):
            split = cell.split
            dataset += f" (data {cell.data.fingerprint[:8]}, {split.kind} {split.test_size})"
        if (dataset, model) in cells:
            model += f" (older: {identity[:4]}-{identity[-4:]})"
        seeds = tuple(sorted(record.seed for record in group))
        changes = {"dataset": dataset, "model": model, "seeds": seeds}
        cells[dataset, model] = cell.model_copy(update=changes)
    return Experiment(name=name, cells=tuple(cells[place] for place in sorted(cells)))
