"""Build an estimator from its config, fit it on training rows, and take its predictions."""

import inspect
import random
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from hydra.utils import instantiate
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from ...errors import TableWarning
from ...table.schema import Schema
from ...training.validation import Validation


@dataclass(frozen=True)
class Fit:
    estimator: Any
    X: pd.DataFrame  # the training rows, as the model or its input was given them
    predictions: np.ndarray
    times: dict[str, float]
    warnings: list[str]


@dataclass(frozen=True)
class Training:
    """All that a model is given to learn from. Test labels never come here."""

    X: pd.DataFrame
    y: np.ndarray
    classes: int  # 0 for regression
    validation: Validation
    seed: int
    texts: tuple[str, ...] = ()  # the columns of free text
    device: str = "cpu"

    def take(self, rows: np.ndarray) -> "Training":
        validation = self.validation.take(rows)
        return replace(self, X=self.X.iloc[rows], y=self.y[rows], validation=validation)


def build(config: dict[str, Any], seed: int, **offers: Any) -> Any:
    """The estimator, with the seed and each offer wherever it leaves such a parameter open."""
    estimator = instantiate(config, _convert_="all")
    params = estimator.get_params()
    names = [name for name in params if name.split("__")[-1] == "random_state"]
    if "random_state" in inspect.signature(type(estimator)).parameters:
        names.append("random_state")  # CatBoost lists only the parameters that are set
    unset = {name: seed for name in names if params.get(name) is None}
    for name, value in params.items():
        if name.split("__")[-1] == "device":  # a pipeline's step gets other rows, but this device
            unset |= {name: offers["device"]} if value == "auto" and "device" in offers else {}
        elif name in offers and value is None:
            unset[name] = offers[name]
    if unset:
        estimator.set_params(**unset)
    return estimator


def _text_encoded(texts: tuple[str, ...], *tables: pd.DataFrame) -> list[pd.DataFrame]:
    """For every model alike, with an encoding that is fitted to the first table alone."""
    schema = Schema.infer(tables[0][list(texts)], types=dict.fromkeys(texts, "text"))
    return [pd.concat([X.drop(columns=list(texts)), schema.apply(X)], axis=1) for X in tables]


def fit_and_predict(setup: dict[str, Any], training: Training, X_test: pd.DataFrame) -> Fit:
    X, y, classes, seed = training.X, training.y, training.classes, training.seed
    # The gate has decided what each column is. Some of the rows must not decide it again.
    types = dict.fromkeys(X.select_dtypes("floating"), "number") or None
    offers = {"cv": training.validation, "device": training.device, "column_types": types}
    estimator = model = build(setup["estimator"], seed, **offers)
    prepare = build(setup["input"], seed, column_types=types) if setup["input"] else None
    if classes:  # a rare class may be absent from these rows
        present, y = np.unique(y, return_inverse=True)
        model = model if len(present) > 1 else DummyClassifier()
    elif setup["scale_target"]:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    random.seed(seed)
    np.random.seed(seed)
    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        warnings.simplefilter("ignore", TableWarning)  # new categories in test rows are no news
        start, cpu_start = time.perf_counter(), time.process_time()
        if training.texts:
            X, X_test = _text_encoded(training.texts, X, X_test)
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
    return Fit(getattr(model, "regressor_", estimator), X, predictions, times, messages)
