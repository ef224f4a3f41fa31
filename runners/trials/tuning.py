"""Nested tuning with Optuna. It is given one seed's training rows, and nothing else."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna import distributions

from ... import atomic
from ..records.metrics import score
from .fitting import Training, fit_and_predict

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


def tune(
    setup: dict[str, Any], training: Training, fraction: float, progress: Path | None
) -> dict[str, Any]:
    """Try ``setup["tune"]`` settings, the model's own first, by validation log loss or RMSE."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search, seed, y = setup["search"], training.seed, training.y
    train, validation = map(
        np.sort, training.validation.folds(y, 1, max(fraction, 1.5 / len(y)))[0]
    )
    try:
        done = json.loads(progress.read_text()) if progress else []
    except (FileNotFoundError, ValueError):
        done = []
    while len(done) < setup["tune"]:
        point = _propose(search, done, seed, setup["tune"]) if done else {}
        params = {
            name: search[name]["choices"][value] if search[name]["choices"] else value
            for name, value in point.items()
        }
        step: dict[str, Any] = {"point": point, "params": params, "loss": None}
        candidate = setup | {"estimator": setup["estimator"] | params}
        start = time.perf_counter()
        try:
            fit = fit_and_predict(candidate, training.take(train), training.X.iloc[validation])
            scores = score(y[validation], fit.predictions)
            step["loss"] = scores["log_loss" if training.classes else "rmse"]
        except ValueError as error:  # such as a diverging learning rate; it costs its turn
            step["error"] = str(error)
        done.append(step | {"seconds": time.perf_counter() - start})
        if progress:
            atomic.write(progress, json.dumps(done))
    best = min(done, key=lambda step: np.inf if step["loss"] is None else step["loss"])
    return {"best": best["params"], "candidates": done}
