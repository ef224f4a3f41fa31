"""One cell's scores over its seeds, and the paired difference between two cells."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ... import metrics
from ...metrics import Metric
from ..records import keys
from ..records.specs import Cell
from ..records.store import Record, Store, scores_of
from . import statistics
from .gaps import Evidence, Gap, gap_between, plan_of
from .influence import TEST_ARRAYS, Arrays, Influence, influence_of

ARENA_ERROR = "error"  # as an experiment's metric, it stands for TabArena's on each dataset
PUBLISHED_METRIC = "accuracy"  # the one that the paper's tables give
FAILED = "failed: "  # how a failure starts in `CellResult.problems`


@dataclass(frozen=True, eq=False)
class CellResult:
    """The finished trials of one model on one dataset.

    Its methods take the name of a metric, and default to the one that ranks the cell.
    """

    cell: Cell
    metric: str  # the name of the metric that ranks it
    records: list[Record]
    problems: dict[int, str]  # for each seed that has no record, the reason
    custom_metric: Metric | None = None  # what ``metric`` names, if records do not hold it
    # From a record's key to its test rows. Without it, gaps are tested by the splits alone.
    read_test_rows: Callable[[str], Arrays] | None = None

    @property
    def ranking_metric(self) -> Metric:
        if self.custom_metric is not None:
            return self.custom_metric
        return metrics.get(self.metric)

    @property
    def reported_metrics(self) -> list[Metric]:
        """Every metric for its task, in the order in which reports list them."""
        reported = [metrics.get(name) for name in metrics.names(self.cell.data.task)]
        if self.custom_metric is not None:
            reported.append(self.custom_metric)
        return reported

    def values(self, metric: str | None = None) -> dict[int, float]:
        """The score on each seed whose test rows define the metric."""
        name = metric or self.metric
        return {
            record.seed: record.metrics[name] for record in self.records if name in record.metrics
        }

    def mean(self, metric: str | None = None) -> float | None:
        scores = list(self.values(metric).values())
        if not scores:
            return None
        return float(np.mean(scores))

    def std(self, metric: str | None = None) -> float | None:
        scores = list(self.values(metric).values())
        if len(scores) < 2:
            return None
        return float(np.std(scores, ddof=1))

    def seconds(self, name: str) -> float:
        """The mean of one of the recorded times."""
        return float(np.mean([record.times.get(name, 0) for record in self.records]))

    def trial_seconds(self, seeds: Container[int]) -> float:
        """The mean processor time of the trials with these seeds, with their tuning."""
        records = [record for record in self.records if record.seed in seeds]
        return float(np.mean([record.total_seconds for record in records]))

    @property
    def total_seconds(self) -> float:
        """The mean processor time of a trial, with its tuning."""
        return float(np.mean([record.total_seconds for record in self.records]))

    @property
    def sign(self) -> int:
        """1 where a higher score is better, -1 where a lower one is."""
        return self.ranking_metric.sign

    @property
    def error(self) -> float:
        """The mean's distance from a perfect score."""
        return abs(self.ranking_metric.as_error(self.mean() or 0))

    @property
    def failed(self) -> list[int]:
        return [seed for seed, reason in self.problems.items() if reason.startswith(FAILED)]

    @property
    def timed_out(self) -> list[int]:
        return [record.seed for record in self.records if record.timed_out]

    @property
    def published(self) -> tuple[float, float] | None:
        """The paper's mean and standard deviation, if they are of the metric that ranks it."""
        if self.metric != PUBLISHED_METRIC:
            return None
        return self.cell.published

    @cached_property
    def verdict(self) -> str:
        """How its accuracy stands against the published one, if there is one."""
        accuracies = list(self.values(PUBLISHED_METRIC).values())
        return statistics.verdict(accuracies, self.cell.published)

    @property
    def test_to_train(self) -> float:
        """The mean ratio of test rows to training rows."""
        return float(np.mean([record.test_rows / record.train_rows for record in self.records]))

    @property
    def test_share(self) -> float:
        """The test rows' share of the rows that a split uses; in a backtest, the latest split."""
        shares = [
            record.test_rows / (record.test_rows + record.train_rows) for record in self.records
        ]
        if self.cell.split.kind == "time":
            return min(shares)
        return float(np.mean(shares))

    @property
    def is_rival(self) -> bool:
        """False for a model that ignores the columns, as ``majority`` does: it is only a floor."""
        target = str(self.cell.setup.estimator.get("_target_"))
        return self.cell.ours or not target.startswith("sklearn.dummy.")

    @cached_property
    def influences(self) -> dict[int, Influence] | None:
        """How the test rows move each seed's score. None, unless every record can tell."""
        if self.read_test_rows is None:
            return None
        by_seed = {}
        for record in self.records:
            if self.metric not in record.metrics:
                continue
            influence = influence_of(
                self.ranking_metric,
                self.read_test_rows(record.key),
                split=self.cell.split,
                seed=record.seed,
                row_count=self.cell.data.rows,
            )
            if influence is None:
                return None
            by_seed[record.seed] = influence
        return by_seed


def cell_result(
    cell: Cell,
    metric: str,
    store: Store,
    *,
    custom_metric: Metric | None = None,
    by_splits_alone: bool = False,
) -> CellResult:
    """Read a cell's records. A ``custom_metric`` for its task ranks it in place of ``metric``."""
    records = []
    problems = {}
    for seed, key in keys.trial_keys(cell).items():
        record = store.scored(key)
        if record is not None:
            # All of the records share one cell in memory, with the experiment's labels.
            records.append(record.model_copy(update={"cell": cell}))
            continue
        failure = store.failure(key)
        if failure:
            problems[seed] = FAILED + failure
        else:
            problems[seed] = "not run"

    reader = None
    if not by_splits_alone:
        reader = partial(store.arrays, only=TEST_ARRAYS)
    if custom_metric is None or custom_metric.task != cell.data.task:
        return CellResult(cell, _metric_for(cell, metric), records, problems, read_test_rows=reader)
    records = [_with_score(record, custom_metric, store) for record in records]
    return CellResult(
        cell,
        custom_metric.name,
        records,
        problems,
        custom_metric=custom_metric,
        read_test_rows=reader,
    )


def _metric_for(cell: Cell, requested: str) -> str:
    """The requested metric if it suits the cell's task, or else the first that does."""
    if requested == ARENA_ERROR:
        return metrics.arena_metric(len(cell.data.classes)).name
    names = metrics.names(cell.data.task)
    if requested in names:
        return requested
    return names[0]


def _with_score(record: Record, metric: Metric, store: Store) -> Record:
    scores = record.metrics | _score_if_defined(metric, store.arrays(record.key))
    return record.model_copy(update={"metrics": scores})


def _score_if_defined(metric: Metric, arrays: Arrays) -> dict[str, float]:
    weights = arrays.get("test_weights")
    score = metric.score(arrays["y_true"], arrays["predictions"], weights=weights)
    if math.isnan(score):
        return {}
    return {metric.name: score}


def score_test_rows(arrays: Arrays, custom_metric: Metric | None) -> dict[str, float]:
    """Score a trial's test predictions with every metric that they define."""
    scores = scores_of(arrays)
    if custom_metric is not None:
        scores |= _score_if_defined(custom_metric, arrays)
    return scores


def joined(trials: Sequence[Arrays], name: str) -> np.ndarray:
    """Join the array of this name from each trial, end to end."""
    return np.concatenate([arrays[name] for arrays in trials])


def joined_if_stored(trials: Sequence[Arrays], name: str) -> np.ndarray | None:
    if name not in trials[0]:
        return None
    return joined(trials, name)


@dataclass(frozen=True)
class Comparison:
    """``first`` minus ``second``, over the seeds that both finished."""

    first: CellResult
    second: CellResult
    estimate: statistics.Estimate
    wins: int  # the test sets on which ``first`` is better
    p_holm: float | None = None
    gap: Gap | None = None  # what the estimate is made of, if the test rows had a part in it

    def means(self, metric: str | None = None) -> tuple[float | None, float | None]:
        """The mean scores of ``first`` and of ``second``, over the seeds that both finished."""
        pairs = list(_paired_scores(self.first, self.second, metric).values())
        if not pairs:
            return None, None
        return tuple(np.mean(pairs, axis=0).tolist())

    @property
    def lead(self) -> float:
        """The mean difference, signed so that it is above 0 where ``first`` is better."""
        return self.first.sign * self.estimate.mean

    @property
    def distinguishable(self) -> bool:
        return self.p_holm is not None and self.p_holm < statistics.SIGNIFICANCE


def _paired_scores(
    first: CellResult, second: CellResult, metric: str | None = None
) -> dict[int, tuple[float, float]]:
    name = metric or first.metric
    second_scores = second.values(name)
    return {
        seed: (score, second_scores[seed])
        for seed, score in first.values(name).items()
        if seed in second_scores
    }


def compare(first: CellResult, second: CellResult) -> Comparison | None:
    """Make a paired test of two cells. It gives None if they share no seed."""
    split = first.cell.split
    scores = _paired_scores(first, second)
    if not scores:
        return None
    seeds_by_test_set = defaultdict(list)
    for seed in scores:
        test_set = seed
        if split.kind == "time" and split.folds:
            test_set = seed % split.folds  # further seeds repeat a backtest's windows
        seeds_by_test_set[test_set].append(seed)
    test_sets = list(seeds_by_test_set.values())

    differences = [
        float(np.mean([scores[seed][0] - scores[seed][1] for seed in seeds])) for seeds in test_sets
    ]
    wins = sum(first.sign * difference > 0 for difference in differences)
    estimate = statistics.corrected(differences, first.test_to_train)
    if split.kind == "time" and not split.folds:
        # All seeds share one test set, so their spread says nothing about other rows.
        return Comparison(first, second, replace(estimate, error=None), wins)
    if len(test_sets) < 2 or first.influences is None or second.influences is None:
        return Comparison(first, second, estimate, wins)

    plan = plan_of([first.influences[seeds[0]] for seeds in test_sets], test_share=first.test_share)
    gap = gap_between(_evidence(first, test_sets), _evidence(second, test_sets), plan)
    return Comparison(first, second, gap.estimate, wins, gap=gap)


def _evidence(result: CellResult, test_sets: Sequence[Sequence[int]]) -> Evidence:
    """A cell's mean results over the seeds of each test set."""
    influences = result.influences
    assert influences is not None
    by_seed = result.values()
    scores = np.array([np.mean([by_seed[seed] for seed in seeds]) for seeds in test_sets])
    errors = np.abs([result.ranking_metric.as_error(score) for score in scores])
    effects = [np.mean([influences[seed].effects for seed in seeds], axis=0) for seeds in test_sets]
    return Evidence(scores=scores, errors=errors, effects=np.array(effects))
