"""Nested tuning with Optuna. It is given one seed's training rows, and nothing else."""

import json
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna import distributions

from ... import atomic, metrics
from ...metrics import score_all
from .fitting import Fit, Training, fit

KEYED = False  # only in the keys of tuned trials: see records/keys.py


def _distribution(space: dict[str, Any]) -> distributions.BaseDistribution:
    if space["choices"]:  # by position, since a choice may be a list
        return distributions.CategoricalDistribution(range(len(space["choices"])))
    whole = isinstance(space["low"], int) and isinstance(space["high"], int)
    kind = distributions.IntDistribution if whole else distributions.FloatDistribution
    return kind(space["low"], space["high"], log=space["log"])


def _propose(
    search: dict[str, Any], done: list[dict[str, Any]], seed: int, budget: int
) -> dict[str, Any]:
    """The next point. It depends only on the seed and the past, so a resumed study is the same."""
    spaces = {name: _distribution(space) for name, space in sorted(search.items())}
    sampler = optuna.samplers.TPESampler(
        seed=int(np.random.SeedSequence([seed, len(done)]).generate_state(1)[0]),
        n_startup_trials=min(10, max(3, budget // 3)),
    )
    study = optuna.create_study(sampler=sampler)
    study.add_trials(
        optuna.trial.create_trial(params=step["point"], distributions=spaces, value=step["loss"])
        for step in done
        if step["point"] and step["loss"] is not None
    )
    return study.ask(spaces).params


def _loss(setup: dict[str, Any], y: np.ndarray, predictions: np.ndarray) -> float:
    if setup["stop_on"]:
        return metrics.get(setup["stop_on"]).error(y, predictions)
    return score_all(y, predictions)["log_loss" if predictions.ndim == 2 else "rmse"]


def _held_out(setup: dict[str, Any], training: Training, fraction: float) -> tuple[Fit, float]:
    y = training.y
    train, rows = map(np.sort, training.validation.folds(y, 1, max(fraction, 1.5 / len(y)))[0])
    fitted = fit(setup, training.take(train))
    return fitted, _loss(setup, y[rows], fitted.predict(training.X.iloc[rows])[0])


def _out_of_fold(setup: dict[str, Any], training: Training, fraction: float) -> tuple[Fit, float]:
    fitted = fit(setup, training)
    if (answers := fitted.bag.out_of_fold) is None:
        raise ValueError("It held out no rows to be judged on.")
    rows = ~np.isnan(answers.reshape(len(answers), -1)).any(1)
    return fitted, _loss(setup, training.y[rows], answers[rows])


def _best(done: list[dict[str, Any]]) -> dict[str, Any]:
    return min(done, key=lambda step: math.inf if step["loss"] is None else step["loss"])


def tune(
    setup: dict[str, Any], training: Training, fraction: float, progress: Path | None
) -> tuple[Fit, dict[str, Any]]:
    """Try settings, the model's own first, until the tries or the seconds are used up.

    The ``tuned`` protocol bags each, and keeps the bag with the lowest out-of-fold loss. Under
    ``default``, each is judged on ``fraction`` of the rows, and the best is fitted to them all.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search, limit, kept = setup["search"], setup["time_limit"], None
    bagged = setup["protocol"] != "default"
    try:
        done = json.loads(progress.read_text()) if progress else []
    except (FileNotFoundError, ValueError):
        done = []
    while len(done) < setup["tune"]:
        if (
            left := limit and limit - sum(step["seconds"] for step in done)
        ) is not None and left <= 0:
            break
        point = _propose(search, done, training.seed, setup["tune"]) if done else {}
        params = {
            name: search[name]["choices"][value] if search[name]["choices"] else value
            for name, value in point.items()
        }
        step: dict[str, Any] = {"point": point, "params": params, "loss": None}
        candidate = setup | {"estimator": setup["estimator"] | params, "time_limit": left}
        start, fitted = time.process_time(), None
        try:
            fitted, loss = (_out_of_fold if bagged else _held_out)(candidate, training, fraction)
            # Cut short, it may have been judged on fewer rows than the others.
            step |= {"error": "Time ran out."} if done and fitted.bag.timed_out else {"loss": loss}
        except ValueError as error:  # such as a diverging learning rate; it costs its turn
            step["error"] = str(error)
        done.append(step := step | {"seconds": time.process_time() - start})
        kept = fitted if bagged and _best(done) is step else kept
        if progress:
            atomic.write(progress, json.dumps(done))
        if fitted and fitted.bag.timed_out:
            break
    best = _best(done)["params"]
    kept = kept or fit(setup | {"estimator": setup["estimator"] | best}, training)
    return kept, {"best": best, "candidates": done}
