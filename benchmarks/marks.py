"""How often each candidate test calls equal models different, and how often it finds a true gap."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tabtranselu import metrics
from tabtranselu.metrics import Metric
from tabtranselu.runners.analysis.adjustments import Adjustment, by_pairs, by_range
from tabtranselu.runners.analysis.gaps import Evidence, Gap, gap_between, plan_of
from tabtranselu.runners.analysis.influence import influence_of
from tabtranselu.runners.analysis.statistics import SIGNIFICANCE, Estimate, corrected

from .simulated import DESIGNS, EQUAL_MODELS, LEARNERS, Design, Table

TABLES = 240  # for each design. Every learner is fitted on each
SEED = 200  # the constants in gaps.py were set on other tables, from seed 100
# The tables take turns with these. Those of the last two have weights.
METRICS = ("rmse", "log_loss", "roc_auc", "accuracy", "mae", "brier")
_WEIGHTED = METRICS[-2:]
_LEAST_PROBABILITY = 0.02


@dataclass(frozen=True, kw_only=True)
class Pair:
    """Two models on one table: all that any of the candidates needs."""

    first: Evidence
    second: Evidence
    gap: Gap
    test_to_train: float

    @property
    def log_ratios(self) -> np.ndarray:
        return np.log(self.first.errors.clip(min=1e-3) / self.second.errors.clip(min=1e-3))


def corrected_t(pair: Pair) -> Estimate:
    return corrected(pair.first.scores - pair.second.scores, pair.test_to_train)


def corrected_log_ratios(pair: Pair) -> Estimate:
    return corrected(pair.log_ratios, pair.test_to_train)


def plain_log_ratios(pair: Pair) -> Estimate:
    """It takes the splits to be independent."""
    return corrected(pair.log_ratios, test_to_train=0)


def rows_alone(pair: Pair) -> Estimate:
    """It takes the models as given, and counts only the luck of the rows, groups or stretches."""
    error = math.sqrt(pair.gap.noise.of_rows)
    return replace(pair.gap.estimate, error=error, given_degrees=pair.gap.plan.blocks - 1)


def rows_and_splits(pair: Pair) -> Estimate:
    return pair.gap.estimate


@dataclass(frozen=True)
class Candidate:
    """A test of two models, and a way to allow for the number of models."""

    name: str
    test: Callable[[Pair], Estimate]
    adjust: Adjustment

    def marks_as_worse(self, duels: Sequence[Pair]) -> np.ndarray:
        adjusted = self.adjust([self.test(duel) for duel in duels])
        return np.array([duel is not None and duel.p < SIGNIFICANCE for duel in adjusted])


OF_THE_PAPER = Candidate("corrected t", corrected_t, by_pairs)
BEST_OR_BLEND = Candidate("both, range", rows_and_splits, by_range)
CANDIDATES = (
    OF_THE_PAPER,
    Candidate("corrected t, range", corrected_t, by_range),
    Candidate("corrected log", corrected_log_ratios, by_pairs),
    Candidate("plain log", plain_log_ratios, by_pairs),
    Candidate("rows", rows_alone, by_pairs),
    Candidate("both", rows_and_splits, by_pairs),
    BEST_OR_BLEND,
)
RATES = ["false of two", "false of four", "false of nine", "found of nine"]


class Contest:
    """One learner's models, fitted and scored on one table."""

    def __init__(
        self, table: Table, predictions: np.ndarray, metric: Metric, weights: np.ndarray | None
    ) -> None:
        if metric.task == "classification":
            positive = predictions.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
            predictions = np.stack([1 - positive, positive], axis=-1)
        by_row = {
            "y_true": table.target,
            "test_rows": np.arange(table.design.rows),
            "test_weights": weights,
            "test_groups": table.groups,
            "test_times": table.times,
        }
        test_sets = [
            {name: values[fold.held_out] for name, values in by_row.items() if values is not None}
            for fold in table.folds
        ]

        self.models = []
        for by_split in predictions:
            scores = []
            influences = []
            for seed, arrays, values in zip(table.seeds, test_sets, by_split, strict=True):
                arrays["predictions"] = values[arrays["test_rows"]]
                scores.append(_score(metric, arrays))
                influence = influence_of(
                    metric, arrays, split=table.design.split, seed=seed, row_count=len(values)
                )
                assert influence is not None
                influences.append(influence)
            errors = np.array([metric.as_error(score) for score in scores])
            effects = np.array([influence.effects for influence in influences])
            self.models.append(Evidence(scores=np.array(scores), errors=errors, effects=effects))

        ratios = np.array([len(fold.held_out) / len(fold.train) for fold in table.folds])
        shares = ratios / (1 + ratios)
        test_share = shares.mean() if table.times is None else shares.min()
        self.plan = plan_of(influences, test_share=test_share)
        self.test_to_train = ratios.mean()
        self.mean_errors = np.array([model.errors.mean() for model in self.models])

    def pair(self, first: int, second: int) -> Pair:
        gap = gap_between(self.models[first], self.models[second], self.plan)
        return Pair(
            first=self.models[first],
            second=self.models[second],
            gap=gap,
            test_to_train=self.test_to_train,
        )

    def outcomes(self, candidates: Sequence[Candidate]) -> list[dict[str, Any]]:
        """What each candidate says of two, four and eight equal models, and of the worse one."""
        pairs = [self.duels([model, model + 1]) for model in range(0, EQUAL_MODELS, 2)]
        fours = [self.duels(range(model, model + 4)) for model in range(0, EQUAL_MODELS, 4)]
        nine = self.duels(range(EQUAL_MODELS + 1))
        is_equal = self.mean_errors.argsort(kind="stable")[1:] < EQUAL_MODELS
        true_gap = 1 - self.mean_errors[:-1].mean() / self.mean_errors[-1]

        outcomes = []
        for candidate in candidates:
            is_worse = candidate.marks_as_worse(nine)
            rates = [
                np.mean([candidate.marks_as_worse(duels).any() for duels in pairs]),
                np.mean([candidate.marks_as_worse(duels).any() for duels in fours]),
                float(is_worse[is_equal].any()),
                float(is_worse[~is_equal].any()),
            ]
            labels = {"test": candidate.name, "gap": true_gap}
            outcomes.append(labels | dict(zip(RATES, rates, strict=True)))
        return outcomes

    def duels(self, models: Sequence[int]) -> list[Pair]:
        """The best of these models against each of the others, in the order of their scores."""
        best, *others = sorted(models, key=lambda model: self.mean_errors[model])
        return [self.pair(best, other) for other in others]


def _score(metric: Metric, arrays: dict[str, np.ndarray]) -> float:
    """The metric's value. scikit-learn's checks of its input would take most of the time."""
    target = arrays["y_true"]
    values = arrays["predictions"]
    weights = arrays.get("test_weights")
    if metric.name == "rmse":
        return math.sqrt(np.average(np.square(values - target), weights=weights))
    if metric.name == "mae":
        return np.average(np.abs(values - target), weights=weights)
    if metric.name == "roc_auc":
        negatives = np.sort(values[target == 0, 1])
        positives = values[target == 1, 1]
        below = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
        return below.mean() / (2 * len(negatives))
    return metric.score(target, values, weights=weights)


def simulate(
    design: Design, *, tables: int, candidates: Sequence[Candidate] = CANDIDATES
) -> pd.DataFrame:
    """A row for each table, learner and candidate."""
    generator = np.random.default_rng([SEED, DESIGNS.index(design)])
    outcomes = []
    for number in range(tables):
        metric = metrics.get(METRICS[number % len(METRICS)])
        table = Table(design, generator, has_classes=metric.task == "classification")
        while any(np.ptp(table.target[fold.held_out]) == 0 for fold in table.folds):
            table = Table(design, generator, has_classes=True)  # one class defines no ROC AUC
        weights = None
        if metric.name in _WEIGHTED:
            weights = generator.exponential(size=design.rows)
        for learner in LEARNERS:
            labels = {"design": design.title, "learner": learner.__name__, "metric": metric.name}
            contest = Contest(table, learner(table), metric, weights)
            outcomes += [labels | outcome for outcome in contest.outcomes(candidates)]
    return pd.DataFrame(outcomes)


def marks() -> None:
    """Print each rate in percent, by design; then the chosen test's, by learner and by metric."""
    show(pd.concat([simulate(design, tables=TABLES) for design in DESIGNS]))


def show(outcomes: pd.DataFrame) -> None:
    chosen = outcomes[outcomes["test"] == BEST_OR_BLEND.name]
    for rows, column in ((outcomes, "test"), (chosen, "learner"), (chosen, "metric")):
        for rate in RATES:
            table = rows.pivot_table(rate, index="design", columns=column, sort=False)
            print(f"\n{rate}, by {column}\n{(100 * table).round(1).to_string()}")
    true_gaps = chosen.groupby("design", sort=False)["gap"].median()
    print("\nthe worse model's median gap, as a share of its error")
    print((100 * true_gaps).round().to_string())
