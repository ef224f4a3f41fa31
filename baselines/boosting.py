"""Stop each booster on held-out rows, and at a deadline. A model's YAML names one as `stopping`.

All watch log loss or squared error unless told, as the networks do, and keep their best round.
"""

import warnings
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from .. import metrics
from ..deadline import Deadline
from .protocols import Rows

PATIENCE = 100  # rounds


class _Watch:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline, self.timed_out = deadline, False

    def is_up(self) -> bool:
        self.timed_out = self.deadline.passed
        return self.timed_out

    def after_iteration(self, info: Any) -> bool:
        """CatBoost's callback: whether to go on."""
        return not self.is_up()


class _CatBoostMetric:
    def __init__(self, name: str) -> None:
        self.name = name

    def is_max_optimal(self) -> bool:
        return False

    def evaluate(self, margins: Any, y: Any, weights: Any) -> tuple[float, float]:
        answers = np.column_stack([np.asarray(own) for own in margins])
        if metrics.get(self.name).task == "classification":
            answers = softmax(answers, 1) if len(margins) > 1 else expit(answers[:, 0])
        return metrics.get(self.name).error(y, answers), 1.0

    def get_final_error(self, error: float, weight: float) -> float:
        return error


def fit_catboost(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, stop_on: str | None = None
) -> bool:
    if stop_on and held_out:
        model.set_params(eval_metric=_CatBoostMetric(stop_on))
    watch = _Watch(deadline)
    options: dict[str, Any] = {} if deadline.share() is None else {"callbacks": [watch]}
    if held_out:
        options |= {"eval_set": held_out, "early_stopping_rounds": PATIENCE}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(numba|optimize)")  # of a metric in plain Python
        model.fit(*train, **options)
    return watch.timed_out


def fit_lightgbm(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, stop_on: str | None = None
) -> bool:
    import lightgbm

    watch, best = _Watch(deadline), None

    def stop(state: Any) -> None:  # LightGBM's own callback forgets its best if another ends it
        nonlocal best
        scores = state.evaluation_result_list
        if best is None or not scores or scores[0][2] < best[1][0][2]:
            best = state.iteration, scores
        last = state.iteration + 1 == state.end_iteration
        if last or state.iteration - best[0] >= PATIENCE or watch.is_up():
            raise lightgbm.callback.EarlyStopException(*best)

    rows: dict[str, Any] = {"eval_X": held_out[0], "eval_y": held_out[1]} if held_out else {}
    if stop_on and held_out:
        model.set_params(metric="None")
        rows["eval_metric"] = lambda y, answers: ("", metrics.get(stop_on).error(y, answers), False)
    model.fit(*train, **rows, callbacks=[stop])
    return watch.timed_out


def fit_xgboost(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, stop_on: str | None = None
) -> bool:
    import xgboost

    watch = _Watch(deadline)

    class Stop(xgboost.callback.TrainingCallback):
        def after_iteration(self, *state: Any, **named: Any) -> bool:
            return watch.is_up()

    early = [xgboost.callback.EarlyStopping(rounds=PATIENCE)] if held_out else []
    own = model.get_params()["eval_metric"]
    if stop_on and held_out:  # it watches its last metric
        model.set_params(eval_metric=lambda y, answers: metrics.get(stop_on).error(y, answers))
    model.set_params(callbacks=[*early, Stop()])
    model.fit(*train, eval_set=held_out and [held_out], verbose=False)
    model.callbacks, model.eval_metric = None, own
    return watch.timed_out
