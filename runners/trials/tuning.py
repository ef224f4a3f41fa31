"""Nested tuning with Optuna. It is given one trial's training rows, and nothing else."""

import json
import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna import distributions

from ... import atomic, metrics
from ...predicted import PredictedRows
from ...rows import Rows
from ..records.specs import Range, Setup
from .fitting import Fit, Training, fit

KEYED = False  # only in the keys of tuned trials: see records/keys.py


@dataclass(kw_only=True)
class _Try:
    """One setting, and how it did."""

    point: dict[str, Any]  # as Optuna sees it, with each choice as its position
    params: dict[str, Any]  # as the estimator takes it
    loss: float | None = None
    error: str | None = None  # why it has no loss
    seconds: float = 0.0

    def as_dict(self) -> dict[str, Any]:
        values = asdict(self)
        if self.error is None:
            del values["error"]
        return values


def tune(
    setup: Setup, training: Training, *, fraction: float, progress_file: Path | None = None
) -> tuple[Fit, dict[str, Any]]:
    """Try settings, the model's own first, until the tries or the seconds are used up.

    The ``tuned`` protocol bags each, and keeps the bag with the lowest out-of-fold loss. Under
    ``default``, each is judged on ``fraction`` of the rows, and the best is fitted to them all.
    Returns the fit that is kept, and an account of the tries for the record.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    tries = _earlier_tries(progress_file)
    if setup.time_limit and setup.protocol == "default":
        # The search gets one half, and the last fit the other.
        setup = setup.with_time_limit(setup.time_limit / 2)
    kept = None
    while len(tries) < setup.tune:
        seconds_left = None
        if setup.time_limit is not None:
            seconds_left = setup.time_limit - sum(attempt.seconds for attempt in tries)
            if tries and seconds_left <= 0:
                break
        attempt = _next_try(setup, tries, training.seed)
        candidate = setup.with_params(attempt.params).with_time_limit(seconds_left)
        fitted = _run(attempt, candidate, training, fraction=fraction, is_first=not tries)
        tries.append(attempt)
        if setup.protocol != "default" and _best(tries) is attempt:
            kept = fitted
        if progress_file:
            atomic.write(progress_file, json.dumps([attempt.as_dict() for attempt in tries]))
        if fitted and fitted.bag.timed_out:
            break

    best_params = _best(tries).params
    if kept is None:
        kept = fit(setup.with_params(best_params), training)
    return kept, {"best": best_params, "candidates": [attempt.as_dict() for attempt in tries]}


def _earlier_tries(progress_file: Path | None) -> list[_Try]:
    """Read the tries of a study that was interrupted."""
    if progress_file is None:
        return []
    try:
        return [_Try(**values) for values in json.loads(progress_file.read_text())]
    except (FileNotFoundError, ValueError):
        return []


def _best(tries: list[_Try]) -> _Try:
    return min(tries, key=lambda attempt: math.inf if attempt.loss is None else attempt.loss)


def _next_try(setup: Setup, tries: list[_Try], seed: int) -> _Try:
    """Propose a setting from the seed and the earlier tries alone, so a study can be resumed."""
    if not tries:
        return _Try(point={}, params={})
    spaces = {name: _distribution(setup.search[name]) for name in sorted(setup.search)}
    sampler = optuna.samplers.TPESampler(
        seed=int(np.random.SeedSequence([seed, len(tries)]).generate_state(1)[0]),
        n_startup_trials=min(10, max(3, setup.tune // 3)),
    )
    study = optuna.create_study(sampler=sampler)
    for earlier in tries:
        if earlier.point and earlier.loss is not None:
            study.add_trial(
                optuna.trial.create_trial(
                    params=earlier.point, distributions=spaces, value=earlier.loss
                )
            )
    point = study.ask(spaces).params
    params = dict(point)
    for name, position in point.items():
        if setup.search[name].choices:
            params[name] = setup.search[name].choices[position]
    return _Try(point=point, params=params)


def _distribution(space: Range) -> distributions.BaseDistribution:
    if space.low is None or space.high is None or space.choices:
        # By position, since a choice may be a list.
        return distributions.CategoricalDistribution(range(len(space.choices)))
    if isinstance(space.low, int) and isinstance(space.high, int):
        return distributions.IntDistribution(space.low, space.high, log=space.log)
    return distributions.FloatDistribution(space.low, space.high, log=space.log)


def _run(
    attempt: _Try, setup: Setup, training: Training, *, fraction: float, is_first: bool
) -> Fit | None:
    """Fit the setting, and note its loss or its error, and its time, in ``attempt``."""
    start = time.process_time()
    fitted = None
    try:
        if setup.protocol == "default":
            fitted, loss = _held_out_loss(setup, training, fraction)
        else:
            fitted, loss = _out_of_fold_loss(setup, training)
    except ValueError as error:  # such as a diverging learning rate; it costs its turn
        attempt.error = str(error)
    else:
        if fitted.bag.timed_out and not is_first:
            attempt.error = "Time ran out."  # it may have been judged on fewer rows than the others
        else:
            attempt.loss = loss
    attempt.seconds = time.process_time() - start
    return fitted


def _held_out_loss(setup: Setup, training: Training, fraction: float) -> tuple[Fit, float]:
    target = training.rows.target
    fraction = max(fraction, 1.5 / len(target))  # at least one row
    fold = training.validation.folds(target, count=1, fraction=fraction)[0]
    fitted = fit(setup, training.take(np.sort(fold.train)))
    held_out = training.rows.take(np.sort(fold.held_out))
    return fitted, _loss(setup, held_out, fitted.predict(held_out.features))


def _out_of_fold_loss(setup: Setup, training: Training) -> tuple[Fit, float]:
    fitted = fit(setup, training)
    predictions = fitted.bag.out_of_fold
    if predictions is None:
        raise ValueError("It held out no rows to be judged on.")
    held_out = PredictedRows.among(training.rows, predictions)
    return fitted, _loss(setup, held_out.rows, held_out.predictions)


def _loss(setup: Setup, rows: Rows, predictions: np.ndarray) -> float:
    if setup.stop_on:
        metric = metrics.get(setup.stop_on)
    elif predictions.ndim == 2:
        metric = metrics.usual_loss("classification")
    else:
        metric = metrics.usual_loss("regression")
    return metric.error(rows.target, predictions, weights=rows.weights)
