"""Build an estimator from its config, fit it on training rows, and take its predictions."""

import inspect
import random
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from hydra.utils import get_object, instantiate
from threadpoolctl import ThreadpoolController

from ...baselines import protocols
from ...deadline import ProcessorSeconds
from ...errors import TableWarning
from ...splits import Validation
from ...table.gated import Gated
from ...table.schema import Schema

_MEMBER_STEP = 1_000_003  # between the seeds of a bag's members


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
        elif name == "column_types" and isinstance(value, dict):
            unset[name] = offers.get(name, {}) | value
    if isinstance(estimator, Gated) and "column_types" not in params:
        estimator.column_types = offers.get("column_types")
    if unset:
        estimator.set_params(**unset)
    return estimator


@contextmanager
def _watched(
    pools: ThreadpoolController, times: dict[str, float], name: str, messages: set[str]
) -> Iterator[None]:
    """On one thread, timed, and with its warnings kept."""
    with pools.limit(limits=1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        warnings.simplefilter("ignore", TableWarning)  # new categories in test rows are no news
        start, cpu_start = time.perf_counter(), time.process_time()
        yield
        times[name] = time.perf_counter() - start
        times["cpu_seconds"] = times.get("cpu_seconds", 0) + time.process_time() - cpu_start
    messages.update(str(warning.message).strip().partition("\n")[0] for warning in caught)


def _with_text_encoded(schema: Schema | None, X: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([X.drop(columns=list(schema.kinds)), schema.apply(X)], axis=1) if schema else X


@dataclass(frozen=True)
class Fit:
    bag: protocols.Bag
    X: pd.DataFrame  # the training rows, as the model or its input was given them
    text: Schema | None
    prepare: Any
    times: dict[str, float]
    warnings: set[str]
    pools: ThreadpoolController

    @property
    def estimator(self) -> Any:
        return self.bag.members[0].estimator

    def predict(self, X: pd.DataFrame) -> tuple[np.ndarray, dict[str, float]]:
        """Probabilities or values, and the seconds of fitting and of this."""
        with _watched(self.pools, times := dict(self.times), "predict_seconds", self.warnings):
            X = _with_text_encoded(self.text, X)
            predictions = self.bag.answer(self.prepare.transform(X) if self.prepare else X)
        if not np.isfinite(predictions).all():
            raise ValueError("The model predicted NaN or infinite values.")
        return predictions, times


def fit(setup: dict[str, Any], training: Training) -> Fit:
    """By the setup's protocol. Text and the input are encoded once, from the features alone."""
    X, seed, texts = training.X, training.seed, training.texts
    # The gate has decided what each column is. Some of the rows must not decide it again.
    types = dict.fromkeys(X.select_dtypes("floating"), "number")
    types |= {name: "category" for name in X.select_dtypes("category") if name not in texts}

    def make(member: int, cv: Validation) -> Any:
        offers = {"cv": cv, "device": training.device, "column_types": types}
        return build(setup["estimator"], (seed + member * _MEMBER_STEP) % 2**31, **offers)

    make(0, training.validation)  # so that its library is imported before the clock starts
    stopping = get_object(setup["stopping"]) if setup["stopping"] else None
    learner = protocols.Learner(
        make, training.classes, setup["scale_target"], stopping, setup["bags"], setup["stop_on"]
    )
    prepare = build(setup["input"], seed, column_types=types) if setup["input"] else None
    train = protocols.one_fit if setup["protocol"] == "default" else protocols.bagged
    seconds = None if setup["time_limit"] is None else ProcessorSeconds(setup["time_limit"])
    times: dict[str, float] = {}
    messages: set[str] = set()
    random.seed(seed)
    np.random.seed(seed)
    with _watched(pools := ThreadpoolController(), times, "fit_seconds", messages):
        text = Schema.infer(X[list(texts)], types=dict.fromkeys(texts, "text")) if texts else None
        X = _with_text_encoded(text, X)
        inputs = prepare.fit_transform(X) if prepare else X
        bag = train(learner, inputs, training.y, training.validation, seconds)
    return Fit(bag, X, text, prepare, times, messages, pools)
