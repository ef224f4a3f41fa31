"""Fit each booster so that it stops early on held-out rows, and at a deadline.

A model's YAML names one of these functions as its ``stopping``. Each returns whether time ran out.
All watch their library's own metric, which is log loss or squared error by default, unless
``stop_on`` names one of ours. They have TabArena's patience, and keep their best round.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from .. import metrics
from ..deadline import Deadline
from ..rows import Rows

_CATBOOST_RATE = 0.03  # its default for the losses that it does not choose a rate for


def patience(*, row_count: int, best_round: int) -> int:
    """How many rounds without a gain end a fit, by the rule of AutoGluon that TabArena uses.

    It is 300 up to 10,000 training rows and less on more rows, and it grows with the best round.
    """
    by_rows = round(300 * min(1, 10_000 / row_count))
    by_rounds = round(20 + 0.3 * best_round)
    return max(by_rows, by_rounds)


class _EarlyStopping:
    """Follows a fit round by round, remembers its best round, and says when it must end."""

    def __init__(self, train: Rows, deadline: Deadline) -> None:
        self.row_count = len(train)
        self.deadline = deadline
        self.round = -1  # the latest one, counted from 0
        self.best_round = 0
        self.best_error = math.inf
        self.timed_out = False

    def ends_after(self, error: float | None) -> bool:
        """Take the next round's held-out error. Without one, the latest round is the best."""
        self.round += 1
        if error is None:
            self.best_round = self.round
        elif error < self.best_error:
            self.best_round = self.round
            self.best_error = error
        rounds_allowed = patience(row_count=self.row_count, best_round=self.best_round)
        if self.round - self.best_round >= rounds_allowed:
            return True
        self.timed_out = self.deadline.passed
        return self.timed_out


class _CatBoostBrake:
    """A custom metric that rises in every round, until the fit must end.

    CatBoost copies its whole history of metrics for each call of a callback, so a callback makes a
    fit quadratic in its rounds. A metric is also called in every round, at no such cost. With a
    patience of one round, CatBoost stops as soon as this one fails to rise.
    """

    def __init__(self, stopping: _EarlyStopping, error: Callable[[Any], float] | None) -> None:
        self.stopping = stopping
        self.error = error  # of the held-out rows, from their margins (rows, outputs)
        self.calls = 0
        self.has_ended = False

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # CatBoost copies its parameters before a fit

    def is_max_optimal(self) -> bool:
        return True

    def evaluate(self, margins: Any, target: Any, weights: Any) -> tuple[float, float]:
        self.calls += 1
        is_for_training_rows = self.calls % 2 == 1  # each round scores those, and then the others
        if is_for_training_rows or self.has_ended:
            return 0.0, 1.0
        error = None
        if self.error:
            error = self.error(np.column_stack(margins))
        self.has_ended = self.stopping.ends_after(error)
        if self.has_ended:
            return 0.0, 1.0
        return float(self.calls), 1.0

    def get_final_error(self, error: float, weight: float) -> float:
        return error


def fit_catboost(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, *, stop_on: str | None
) -> bool:
    import catboost

    stopping = _EarlyStopping(train, deadline)
    if held_out is None:
        watched = train.take(np.arange(1))  # the brake works only if there are rows to score
        error = None
    else:
        watched = held_out
        error = _catboost_error(model, held_out, stop_on)
    watched_pool = catboost.Pool(
        watched.features, watched.target, cat_features=_categorical_columns(watched.features)
    )
    original_params = model.get_params()
    model.set_params(eval_metric=_CatBoostBrake(stopping, error), metric_period=1)
    model.set_params(**_steps_for_weighted_quantiles(original_params, train))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(numba|optimize)")  # of a metric in plain Python
        model.fit(
            train.features,
            train.target,
            sample_weight=train.weights,
            eval_set=watched_pool,
            early_stopping_rounds=1,
            use_best_model=False,
        )
    model.shrink(ntree_end=min(stopping.best_round + 1, model.tree_count_))
    # The brake cannot be saved with the model, and `set_params` refuses a fitted model.
    model._init_params = original_params
    model._canonized_params = None
    return stopping.timed_out


def _steps_for_weighted_quantiles(params: dict[str, Any], train: Rows) -> dict[str, Any]:
    """Return the parameters that make CatBoost use the weights in a median or quantile loss.

    By default it sets a leaf to its rows' unweighted quantile. Its gradient steps do use the
    weights. Such a step knows only the errors' signs, so its rate is scaled by the target's spread.
    """
    is_quantile = _loss_of(params).startswith(("MAE", "Quantile"))
    if train.weights is None or not is_quantile or "leaf_estimation_method" in params:
        return {}
    spread = np.mean(np.abs(train.target - np.median(train.target)))
    rate = params.get("learning_rate") or _CATBOOST_RATE
    return {"leaf_estimation_method": "Gradient", "learning_rate": rate * (float(spread) or 1.0)}


def _loss_of(catboost_params: dict[str, Any]) -> str:
    return str(catboost_params.get("loss_function") or catboost_params.get("objective") or "")


def _catboost_error(model: Any, held_out: Rows, stop_on: str | None) -> Callable[[Any], float]:
    """Return the function that gives the error of these rows from their margins."""
    import catboost.core
    import catboost.utils

    params = model.get_params()
    loss = _loss_of(params)

    def our_error(margins: np.ndarray) -> float:
        if margins.shape[1] > 1:
            predictions = softmax(margins, axis=1)
        elif isinstance(model, catboost.CatBoostClassifier):
            predictions = expit(margins[:, 0])
        elif loss.startswith(("Poisson", "Tweedie")):
            predictions = np.exp(margins[:, 0])
        else:
            predictions = margins[:, 0]
        metric = metrics.get(str(stop_on))
        return metric.error(held_out.target, predictions, weights=held_out.weights)

    def native_error(margins: np.ndarray) -> float:
        default = "Logloss"  # only a classifier may lack a loss, which its classes then decide
        if margins.shape[1] > 1:
            default = "MultiClass"
        name = str(params.get("eval_metric") or loss or default)
        score, *_ = catboost.utils.eval_metric(
            held_out.target, margins, name, weight=held_out.weights, thread_count=1
        )
        if catboost.core.is_maximizable_metric(name):
            return -score
        return score

    if stop_on:
        return our_error
    return native_error


def _categorical_columns(features: Any) -> list[str]:
    if isinstance(features, np.ndarray):
        return []
    return list(features.select_dtypes("category"))


class _LightGBMCallback:
    """Ends a fit at its best round, which LightGBM's own callback forgets at a deadline."""

    def __init__(self, stopping: _EarlyStopping) -> None:
        self.stopping = stopping
        self.best_results: list[Any] = []

    def __call__(self, state: Any) -> None:
        import lightgbm

        results = state.evaluation_result_list  # empty if no rows are held out
        has_ended = self.stopping.ends_after(_error_in(results))
        if self.stopping.best_round == state.iteration:
            self.best_results = results
        is_last_round = state.iteration + 1 == state.end_iteration
        if has_ended or is_last_round:
            raise lightgbm.callback.EarlyStopException(self.stopping.best_round, self.best_results)


def _error_in(lightgbm_results: list[Any]) -> float | None:
    if not lightgbm_results:
        return None
    _dataset_name, _metric_name, score, is_higher_better, *_ = lightgbm_results[0]
    if is_higher_better:
        return -score
    return score


def fit_lightgbm(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, *, stop_on: str | None
) -> bool:
    stopping = _EarlyStopping(train, deadline)
    options: dict[str, Any] = {"callbacks": [_LightGBMCallback(stopping)]}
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
    return stopping.timed_out


def fit_xgboost(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, *, stop_on: str | None
) -> bool:
    import xgboost

    stopping = _EarlyStopping(train, deadline)

    class Callback(xgboost.callback.TrainingCallback):
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            return stopping.ends_after(_latest_error(evals_log))

        def after_training(self, model: Any) -> Any:
            return model[: stopping.best_round + 1]

    options: dict[str, Any] = {"verbose": False}
    original_metric = model.get_params()["eval_metric"]
    if held_out is not None:
        options["eval_set"] = [(held_out.features, held_out.target)]
        options["sample_weight_eval_set"] = [held_out.weights]
    if held_out is not None and stop_on:
        metric = metrics.get(stop_on)

        def error(target: Any, predictions: Any, sample_weight: Any = None) -> float:
            return metric.error(target, predictions, weights=sample_weight)

        model.set_params(eval_metric=error)
    model.set_params(callbacks=[Callback()])
    model.fit(train.features, train.target, sample_weight=train.weights, **options)
    # Functions cannot be saved with the model.
    model.callbacks = None
    model.eval_metric = original_metric
    return stopping.timed_out


def _latest_error(xgboost_log: dict[str, dict[str, list[float]]]) -> float | None:
    """Read the last metric, as XGBoost's own early stopping does."""
    if not xgboost_log:
        return None
    name, scores = list(xgboost_log["validation_0"].items())[-1]
    if name.startswith(("auc", "pre", "map", "ndcg")) and name != "mape":
        return -scores[-1]
    return scores[-1]
