"""Fit each booster so that it stops early on held-out rows, and at a deadline.

A model's YAML names one of these functions as its ``stopping``. Each returns whether time ran out.
All watch log loss or squared error unless ``stop_on`` names a metric, as the networks do, and keep
their best round.
"""

import warnings
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from .. import metrics
from ..deadline import Deadline
from ..rows import Rows

PATIENCE = 100  # rounds


class _Timer:
    """Remembers whether the deadline is what ended a fit."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self.timed_out = False

    def is_up(self) -> bool:
        self.timed_out = self.deadline.passed
        return self.timed_out

    def after_iteration(self, info: Any) -> bool:
        """CatBoost's callback: whether to go on."""
        return not self.is_up()


class _CatBoostMetric:
    """One of our metrics, with the methods that CatBoost asks of a custom one."""

    def __init__(self, name: str) -> None:
        self.name = name

    def is_max_optimal(self) -> bool:
        return False

    def evaluate(self, margins: Any, target: Any, weights: Any) -> tuple[float, float]:
        metric = metrics.get(self.name)
        predictions = np.column_stack([np.asarray(column) for column in margins])
        if len(margins) > 1:
            predictions = softmax(predictions, axis=1)
        elif metric.task == "classification":
            predictions = expit(predictions[:, 0])
        return metric.error(target, predictions, weights=weights), 1.0

    def get_final_error(self, error: float, weight: float) -> float:
        return error


def fit_catboost(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, *, stop_on: str | None
) -> bool:
    import catboost

    timer = _Timer(deadline)
    options: dict[str, Any] = {}
    if deadline.share() is not None:
        options["callbacks"] = [timer]
    if held_out is not None:
        options["early_stopping_rounds"] = PATIENCE
        options["eval_set"] = catboost.Pool(
            held_out.features,
            held_out.target,
            cat_features=_categorical_columns(held_out.features),
            weight=held_out.weights,
        )
        if stop_on:
            model.set_params(eval_metric=_CatBoostMetric(stop_on))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(numba|optimize)")  # of a metric in plain Python
        model.fit(train.features, train.target, sample_weight=train.weights, **options)
    return timer.timed_out


def _categorical_columns(features: Any) -> list[str]:
    if isinstance(features, np.ndarray):
        return []
    return list(features.select_dtypes("category"))


class _LightGBMStopping:
    """LightGBM's own early stopping forgets its best round if another callback ends the fit."""

    def __init__(self, timer: _Timer) -> None:
        self.timer = timer
        self.best_round = 0
        self.best_results: list[Any] = []

    def __call__(self, state: Any) -> None:
        import lightgbm

        results = state.evaluation_result_list  # empty if no rows are held out
        if not self.best_results or _error_in(results) < _error_in(self.best_results):
            self.best_round = state.iteration
            self.best_results = results
        is_last_round = state.iteration + 1 == state.end_iteration
        has_stalled = state.iteration - self.best_round >= PATIENCE
        if is_last_round or has_stalled or self.timer.is_up():
            raise lightgbm.callback.EarlyStopException(self.best_round, self.best_results)


def _error_in(lightgbm_results: list[Any]) -> float:
    _dataset_name, _metric_name, error, *_ = lightgbm_results[0]
    return error


def fit_lightgbm(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, *, stop_on: str | None
) -> bool:
    timer = _Timer(deadline)
    options: dict[str, Any] = {"callbacks": [_LightGBMStopping(timer)]}
    if held_out is not None:
        options["eval_X"] = held_out.features
        options["eval_y"] = held_out.target
        options["eval_sample_weight"] = [held_out.weights]
    if held_out is not None and stop_on:
        metric = metrics.get(stop_on)

        def named_error(target: Any, predictions: Any, weights: Any) -> tuple[str, float, bool]:
            is_higher_better = False
            return metric.name, metric.error(target, predictions, weights=weights), is_higher_better

        model.set_params(metric="None")
        options["eval_metric"] = named_error
    model.fit(train.features, train.target, sample_weight=train.weights, **options)
    return timer.timed_out


def fit_xgboost(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, *, stop_on: str | None
) -> bool:
    import xgboost

    timer = _Timer(deadline)

    class StopAtDeadline(xgboost.callback.TrainingCallback):
        def after_iteration(self, *state: Any, **named_state: Any) -> bool:
            return timer.is_up()

    callbacks: list[Any] = [StopAtDeadline()]
    options: dict[str, Any] = {"verbose": False}
    original_metric = model.get_params()["eval_metric"]
    if held_out is not None:
        callbacks.insert(0, xgboost.callback.EarlyStopping(rounds=PATIENCE))
        options["eval_set"] = [(held_out.features, held_out.target)]
        options["sample_weight_eval_set"] = [held_out.weights]
    if held_out is not None and stop_on:
        metric = metrics.get(stop_on)

        def error(target: Any, predictions: Any, sample_weight: Any = None) -> float:
            return metric.error(target, predictions, weights=sample_weight)

        model.set_params(eval_metric=error)  # early stopping watches the last metric
    model.set_params(callbacks=callbacks)
    model.fit(train.features, train.target, sample_weight=train.weights, **options)
    # Functions cannot be saved with the model.
    model.callbacks = None
    model.eval_metric = original_metric
    return timer.timed_out
