"""An experiment joined with its records: what every table, plot and MLflow run is made from."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..records.specs import Cell, Experiment
from ..records.store import Record, Store
from . import blends, statistics
from .cells import CellResult, Comparison, cell_result, compare
from .standings import Standing, standings

RANK_RULE = (
    "Means over different seeds do not compare. A cell with fewer seeds, marked (n=...), ranks "
    "below the cells that beat it on the seeds that it has, and never first; differences use "
    "shared seeds only."
)


class Results:
    def __init__(self, experiment: Experiment, store: Store) -> None:
        self.experiment, self.store = experiment, store
        self.cells = [cell_result(cell, experiment.metric, store) for cell in experiment.cells]
        self.by_dataset: dict[str, list[CellResult]] = defaultdict(list)
        for result in self.cells:
            self.by_dataset[result.cell.dataset].append(result)
        self.blends: dict[CellResult, blends.Blend] = {}
        for own in self.by_dataset.values() if experiment.blend is not None else ():
            if blend := blends.of(own, experiment.blend or (), store):
                self.blends[blend.result] = blend
                own.append(blend.result)
        self.cells += self.blends
        self.by_label = {(r.cell.dataset, r.cell.model): r for r in self.cells}
        self.models = list(dict.fromkeys(result.cell.model for result in self.cells))

    def arrays(self, result: CellResult) -> list[dict[str, np.ndarray]]:
        """Each trial's ``y_true`` and ``predictions``."""
        if result in self.blends:
            return self.blends[result].arrays
        return [self.store.arrays(record.key) for record in result.records]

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
            return max(sum(duel is None or duel.lead >= 0 for duel in duels), 1) - 0.5, loss

        return sorted(scored, key=place)

    def lacks_seeds(self, result: CellResult) -> bool:
        return any(
            len(r.values()) > len(result.values()) for r in self.by_dataset[result.cell.dataset]
        )

    @cached_property
    def standings(self) -> dict[CellResult, Standing]:
        """Each scored cell against the best on its dataset."""
        each = (standings(self.ranked(name), self.experiment.margin) for name in self.by_dataset)
        return {result: standing for own in each for result, standing in own.items()}

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """On each dataset: the best against each other model, and ``against`` against each."""
        found = []
        for dataset in self.by_dataset:
            ranked = self.ranked(dataset)
            own = self.by_label.get((dataset, self.against))
            others = [r for r in ranked[1:] if r is not own and own is not ranked[0]]
            pairs = [pair for other in others if own and (pair := compare(own, other))]
            adjusted = statistics.holm([pair.estimate.p for pair in pairs])
            for duel in filter(None, (self.standings[result].duel for result in ranked)):
                turned = compare(duel.second, duel.first) if duel.second is own else None
                found.append(replace(turned or duel, p_holm=duel.p_holm))
            found += [replace(pair, p_holm=p) for pair, p in zip(pairs, adjusted, strict=True)]
        return found

    @cached_property
    def against_each(self) -> dict[CellResult, Comparison]:
        return {c.second: c for c in self.comparisons if c.first.cell.model == self.against}

    @cached_property
    def order(self) -> list[str]:
        """The models, best first: by their mean place among those scored on each dataset."""
        places = defaultdict(list)
        for ranked in map(self.ranked, self.by_dataset):
            for place, result in enumerate(ranked):
                places[result.cell.model].append((place + 0.5) / len(ranked))
        return sorted(self.models, key=lambda model: float(np.mean(places[model] or [2])))

    @property
    def complete(self) -> bool:
        return not (self.experiment.unavailable or any(r.problems for r in self.cells))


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
