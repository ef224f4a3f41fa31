"""Build an estimator from its config, fit it on training rows, and take its predictions."""

import inspect
import random
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from hydra.utils import instantiate
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Fit:
    estimator: Any
    predictions: np.ndarray
    times: dict[str, float]
    warnings: list[str]


def build(config: dict[str, Any], seed: int) -> Any:
    """The estimator, with the seed wherever it takes a ``random_state`` that is not set."""
    estimator = instantiate(config, _convert_="all")
    params = estimator.get_params()
    names = [name for name in params if name.split("__")[-1] == "random_state"]
    if "random_state" in inspect.signature(type(estimator)).parameters:
        names.append("random_state")  # CatBoost lists only the parameters that are set
    if unset := {name: seed for name in names if params.get(name) is None}:
        estimator.set_params(**unset)
    return estimator


def fit_and_predict(
    setup: dict[str, Any],
    seed: int,
    X: pd.DataFrame,
    y: np.ndarray,
    X_test: pd.DataFrame,
    classes: int,
) -> Fit:
    """Test labels never come here. ``classes`` is 0 for regression."""
    estimator = model = build(setup["estimator"], seed)
    prepare = build(setup["input"], seed) if setup["input"] else None
    if classes:  # a rare class may be absent from these rows
        present, y = np.unique(y, return_inverse=True)
        model = model if len(present) > 1 else DummyClassifier()
    elif setup["scale_target"]:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    random.seed(seed)
    np.random.seed(seed)
    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        start, cpu_start = time.perf_counter(), time.process_time()
        model.fit(prepare.fit_transform(X) if prepare else X, y)
        fitted = time.perf_counter()
        test = prepare.transform(X_test) if prepare else X_test
        if classes:
            predictions: np.ndarray = np.zeros((len(X_test), classes))
            predictions[:, present] = model.predict_proba(test)
        else:
            predictions = np.asarray(model.predict(test), dtype=np.float64).reshape(len(X_test))
        times = {
            "fit_seconds": fitted - start,
            "predict_seconds": time.perf_counter() - fitted,
            "cpu_seconds": time.process_time() - cpu_start,
        }
    if not np.isfinite(predictions).all():
        raise ValueError("The model predicted NaN or infinite values.")
    messages = sorted({str(warning.message).strip().partition("\n")[0] for warning in caught})
    return Fit(getattr(model, "regressor_", estimator), predictions, times, messages)
