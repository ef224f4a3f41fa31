"""Whether the scores, intervals and thresholds that ``fit`` quotes hold on new rows.

Each repeat draws two tables from a population, one with numbers and one with two classes. It calls
``fit`` on each, and tests the predictor on a large sample of new rows.
"""

import math
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import metrics

import tabtranselu
from tabtranselu import InputError, Predictor
from tabtranselu.deploy.thresholds import Goal, Threshold

from .measuring import temporary_folder
from .populations import KINDS, TARGET, Sample, sample_of

ROW_COUNTS = (300, 1_800)
LEVEL = 0.9
RECALL = 0.8
PRECISION = 0.9


@dataclass(frozen=True, kw_only=True)
class Case:
    """One repeat. A ``model`` of None is the default recipe."""

    kind: str
    row_count: int
    seed: int
    model: str | None

    def sample(self, *, has_classes: bool) -> Sample:
        return sample_of(
            self.kind, row_count=self.row_count, has_classes=has_classes, seed=self.seed
        )

    def fit(self, sample: Sample, **options: Any) -> Predictor:
        with temporary_folder() as folder:
            return tabtranselu.fit(
                sample.table,
                TARGET,
                model=self.model,
                random_state=self.seed,
                folder=folder,
                verbose=False,
                **sample.options,
                **options,
            )


def regression_outcome(case: Case) -> dict[str, float]:
    sample = case.sample(has_classes=False)
    predictor = case.fit(sample)
    target = sample.new[TARGET]
    answers = predictor.predict(sample.new, interval=LEVEL)
    return {
        "quoted_rmse": predictor.expected["rmse"],
        "true_rmse": metrics.root_mean_squared_error(target, answers["prediction"]),
        "coverage": target.between(answers["lower"], answers["upper"]).mean(),
    }


def classification_outcome(case: Case) -> dict[str, float]:
    """One fit serves both goals: the second is chosen on the rows that chose the first.

    The precision is left out if the goal is refused as out of reach.
    """
    sample = case.sample(has_classes=True)
    with mock.patch.object(Threshold, "choose", wraps=Threshold.choose) as choose:
        predictor = case.fit(sample, threshold=f"recall={RECALL}", positive=1)
    _, held_out = choose.call_args.args
    assert predictor.threshold is not None
    assert predictor.threshold.promised is not None

    target = sample.new[TARGET]
    answers = predictor.predict(sample.new)
    probabilities = answers["probability_1"]
    outcome = {
        "quoted_log_loss": predictor.expected["log_loss"],
        "true_log_loss": metrics.log_loss(target, probabilities),
        "promised_recall": predictor.threshold.promised,
        "true_recall": metrics.recall_score(target, answers["prediction"].astype(int)),
    }
    with suppress(InputError):
        goal = Goal.parse(f"precision={PRECISION}")
        threshold = Threshold.choose(goal, held_out, positive=predictor.positive)
        assert threshold.promised is not None
        is_alarm = probabilities >= threshold.probability
        outcome["promised_precision"] = threshold.promised
        outcome["true_precision"] = metrics.precision_score(target, is_alarm, zero_division=0)
    return outcome


def outcome_of(case: Case) -> dict[str, float]:
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        outcome = regression_outcome(case) | classification_outcome(case)
    seconds = time.process_time() - start
    return outcome | {"seconds": seconds}


def promises(seeds: Sequence[int], *, model: str | None, jobs: int) -> None:
    """Print a Markdown table, with a line for each kind of rows and each size."""
    print(f"\n{model or 'The default recipe'}, seeds {seeds[0]} to {seeds[-1]}\n")
    print(
        "| Rows | RMSE: quoted, true | Log loss: quoted, true "
        f"| Coverage for {LEVEL:.0%} | `recall={RECALL}` kept | `precision={PRECISION}` kept |"
    )
    print("|---" * 6 + "|")
    seconds = 0.0
    with Parallel(n_jobs=jobs) as parallel:
        for kind in KINDS:
            for row_count in ROW_COUNTS:
                cases = [
                    Case(kind=kind, row_count=row_count, seed=seed, model=model) for seed in seeds
                ]
                outcomes = pd.DataFrame(parallel(delayed(outcome_of)(case) for case in cases))
                print(f"| {row_count:,} {kind} | {' | '.join(_cells(outcomes))} |", flush=True)
                seconds += outcomes["seconds"].sum()
    print(f"\nThe fits and predictions took {seconds:.0f} processor seconds.")


def _cells(outcomes: pd.DataFrame) -> list[str]:
    coverage = 100 * outcomes["coverage"]
    return [
        _quoted_and_true(outcomes["quoted_rmse"], outcomes["true_rmse"]),
        _quoted_and_true(outcomes["quoted_log_loss"], outcomes["true_log_loss"]),
        f"{coverage.mean():.1f}% ± {coverage.sem():.1f}",
        _kept(outcomes, "recall", goal=RECALL),
        _kept(outcomes, "precision", goal=PRECISION),
    ]


def _quoted_and_true(quoted: pd.Series, true: pd.Series) -> str:
    """Both means, and the standard error of their difference."""
    return f"{quoted.mean():.3f}, {true.mean():.3f} ± {(quoted - true).sem():.3f}"


def _kept(outcomes: pd.DataFrame, name: str, *, goal: float) -> str:
    """How many promises were kept, of how many were made; and their mean, if under the goal."""
    columns = [f"promised_{name}", f"true_{name}"]
    promised, true = outcomes.reindex(columns=columns).dropna().to_numpy().T
    if len(promised) == 0:
        return "all refused"
    text = f"{np.sum(true >= promised)} of {len(promised)}"
    if math.isclose(promised.mean(), goal):
        return text
    return f"{text} (at {promised.mean():.2f})"
