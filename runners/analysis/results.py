"""An experiment joined with its records: what every table, plot and MLflow run is made from."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from ... import metrics
from ...metrics import Metric
from ..records.specs import Experiment, find_label
from ..records.store import Store
from . import statistics
from .blends import Blend, blend_of
from .cells import Arrays, CellResult, Comparison, cell_result, compare
from .standings import Standing, standings

RANK_RULE = (
    "Means over different seeds are not comparable. A model with fewer seeds, marked (n=...), is "
    "never ranked first, and ranks below the models that beat it on the seeds that it has. "
    "Differences use shared seeds only."
)


class Results:
    """Read an experiment's records, blend them if it asks for that, and rank them.

    Parameters
    ----------
    experiment : Experiment
    store : Store
        Where its records are.
    metric : Metric, optional
        The metric to rank by, in place of the experiment's. If the registry lacks it, as it does
        one made from a scorer, it is computed from the stored predictions and added to the
        records in memory.
    """

    def __init__(
        self, experiment: Experiment, store: Store, *, metric: Metric | None = None
    ) -> None:
        self.experiment = experiment
        self.store = store
        self.requested_metric = experiment.metric  # its name; it may not suit every dataset
        self.custom_metric = None
        metric = metric or metrics.find(experiment.metric)
        if metric is not None:
            self.requested_metric = metric.name
            if metric.name not in metrics.names():
                self.custom_metric = metric

        self.cells = [
            cell_result(
                cell,
                self.requested_metric,
                store,
                custom_metric=self.custom_metric,
                by_splits_alone=self.follows_paper,
            )
            for cell in experiment.cells
        ]
        self.by_dataset: dict[str, list[CellResult]] = defaultdict(list)
        for result in self.cells:
            self.by_dataset[result.cell.dataset].append(result)

        self.blends: dict[CellResult, Blend] = {}
        if experiment.blend is not None:
            self._add_blends(experiment.blend)

        self.by_label = {(result.cell.dataset, result.cell.model): result for result in self.cells}
        self.models = list(dict.fromkeys(result.cell.model for result in self.cells))

    @property
    def follows_paper(self) -> bool:
        """Whether the paper's claims are judged here. Their test then decides the marks too."""
        return "claims" in self.experiment.sections

    def of_first_dataset(self) -> "Results":
        """Of a comparison on known and new entities, the part that the rows' own split gave."""
        if len(self.by_dataset) == 1:
            return self
        metric = self.custom_metric
        if metric is None and self.requested_metric in metrics.names():
            metric = metrics.get(self.requested_metric)
        return Results(self.experiment.of_first_dataset(), self.store, metric=metric)

    def _add_blends(self, models: tuple[str, ...]) -> None:
        for dataset_cells in self.by_dataset.values():
            blend = blend_of(dataset_cells, models, self.store)
            if blend is not None:
                self.blends[blend.result] = blend
                self.cells.append(blend.result)
                dataset_cells.append(blend.result)

    def arrays(self, result: CellResult) -> list[Arrays]:
        """Each trial's ``y_true`` and ``predictions``, and any ``test_weights``."""
        if result in self.blends:
            return self.blends[result].arrays
        return [self.store.arrays(record.key) for record in result.records]

    @property
    def metric_names(self) -> list[str]:
        """The metrics that its records may hold, for any task."""
        names = metrics.names()
        if self.custom_metric is not None:
            names.append(self.custom_metric.name)
        return names

    @cached_property
    def against(self) -> str:
        """The model that each other is compared with: the experiment's choice, or else the first.

        The start of a label is enough to choose a model. It is empty if none starts so.
        """
        return find_label(self.experiment.against or "", self.models) or ""

    def ranked(self, dataset: str) -> list[CellResult]:
        """The dataset's cells that have a score, best first: see ``RANK_RULE``."""
        scored = [result for result in self.by_dataset[dataset] if result.values()]
        most_seeds = max((len(result.values()) for result in scored), default=0)
        complete = [result for result in scored if len(result.values()) == most_seeds]
        losses = {result: -result.sign * (result.mean() or 0) for result in scored}

        def place(result: CellResult) -> float:
            if len(result.values()) == most_seeds:
                return sum(losses[other] < losses[result] for other in complete)
            comparisons = [compare(other, result) for other in complete]
            models_ahead = sum(
                comparison is None or comparison.lead >= 0 for comparison in comparisons
            )
            return max(models_ahead, 1) - 0.5  # between two complete cells, and after the first

        return sorted(scored, key=lambda result: (place(result), losses[result]))

    def lacks_seeds(self, result: CellResult) -> bool:
        """Whether another cell of its dataset has scores on more seeds."""
        seed_count = len(result.values())
        others = self.by_dataset[result.cell.dataset]
        return any(len(other.values()) > seed_count for other in others)

    @cached_property
    def standings(self) -> dict[CellResult, Standing]:
        """How each scored cell stands against the best on its dataset."""
        by_cell: dict[CellResult, Standing] = {}
        for dataset in self.by_dataset:
            by_cell |= standings(self.ranked(dataset), self.experiment.margin)
        return by_cell

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """On each dataset: the best against each other model, and ``against`` against each."""
        comparisons = []
        for dataset in self.by_dataset:
            ranked = self.ranked(dataset)
            base = self.by_label.get((dataset, self.against))
            comparisons += self._comparisons_with_best(ranked, base)
            if base is not None and base not in ranked[:1]:
                others = [result for result in ranked[1:] if result is not base]
                comparisons += _compare_with_each(base, others)
        return comparisons

    def _comparisons_with_best(
        self, ranked: list[CellResult], base: CellResult | None
    ) -> list[Comparison]:
        """The comparisons behind the standings. That with ``base`` is turned to put it first."""
        comparisons = []
        for result in ranked:
            comparison = self.standings[result].comparison
            if comparison is None:
                continue
            if result is base:
                turned = compare(comparison.second, comparison.first)
                assert turned is not None  # they share the same seeds either way round
                comparison = replace(turned, p_holm=comparison.p_holm)
            comparisons.append(comparison)
        return comparisons

    @cached_property
    def against_each(self) -> dict[CellResult, Comparison]:
        """For each other cell, ``against`` minus that cell."""
        return {
            comparison.second: comparison
            for comparison in self.comparisons
            if comparison.first.cell.model == self.against
        }

    @cached_property
    def order(self) -> list[str]:
        """The models, best first: by their mean place among those scored on each dataset."""
        places = defaultdict(list)
        for dataset in self.by_dataset:
            ranked = self.ranked(dataset)
            for place, result in enumerate(ranked):
                places[result.cell.model].append((place + 0.5) / len(ranked))
        mean_places = {model: float(np.mean(shares)) for model, shares in places.items()}
        return sorted(self.models, key=lambda model: mean_places.get(model, np.inf))

    @property
    def complete(self) -> bool:
        """Whether every dataset was available, and every trial finished."""
        if self.experiment.unavailable:
            return False
        return not any(result.problems for result in self.cells)


def _compare_with_each(base: CellResult, others: list[CellResult]) -> list[Comparison]:
    """Compare one cell with each of the others, with p-values adjusted for their number."""
    attempts = [compare(base, other) for other in others]
    comparisons = [comparison for comparison in attempts if comparison is not None]
    adjusted = statistics.holm([comparison.estimate.p for comparison in comparisons])
    return [
        replace(comparison, p_holm=p) for comparison, p in zip(comparisons, adjusted, strict=True)
    ]
