"""Build an estimator from its config, fit it by its protocol, and take its predictions.

Trials, tuning and the model that is kept are all trained by ``fit``.
"""

import inspect
import pickle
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
from ...deadline import Deadline, ProcessorSeconds, preparing
from ...errors import InputError, TableWarning
from ...rows import Rows
from ...splits import Validation
from ...table.gated import Gated
from ...table.schema import Schema
from ..records.specs import Setup
from . import boosters
from .limits import HardLimit

_MEMBER_STEP = 1_000_003  # between the seeds of a bag's members


@dataclass(frozen=True, kw_only=True)
class Training:
    """All that a model is given to learn from. Test rows never come here."""

    rows: Rows
    class_count: int  # 0 for regression
    validation: Validation  # the rule for inner folds
    seed: int
    texts: tuple[str, ...] = ()  # the columns of free text
    device: str = "cpu"
    threads: int | None = 1  # None allows as many as the model's library chooses

    def take(self, positions: np.ndarray) -> "Training":
        rows = self.rows.take(positions)
        return replace(self, rows=rows, validation=self.validation.take(positions))


def build(setup: Setup, seed: int, **defaults: Any) -> Any:
    """A new estimator, with the seed and these ``defaults`` for parameters that it has not set."""
    if setup.pickled:
        estimator = pickle.loads(setup.pickled)  # made in this run, and never read from a file
    elif setup.is_object:
        raise InputError("This model was a Python object. Pass it to compare() again to train it.")
    else:
        estimator = instantiate(setup.estimator, _convert_="all")
    return _fill_in(estimator, seed, defaults)


def stops_by_itself(setup: Setup) -> bool:
    """Whether the model ends at its time limit with its best so far. Others must be killed."""
    return bool(setup.stopping) or protocols.keeps_time(build(setup, seed=0))


def hard_limit(setup: Setup, seconds: float | None) -> HardLimit:
    """Return when to kill the model's training. Tuning gets longer, to finish its current try."""
    if seconds is None or setup.tune or stops_by_itself(setup):
        return HardLimit.loose(seconds)
    return HardLimit.tight(seconds)


def _fill_in(estimator: Any, seed: int, defaults: dict[str, Any]) -> Any:
    params = estimator.get_params()
    if "random_state" in inspect.signature(type(estimator)).parameters:
        params.setdefault("random_state", None)  # CatBoost lists only the parameters that are set

    changes: dict[str, Any] = {}
    for path, value in params.items():
        # The seed and the device also go to a pipeline's steps. The folds and the column types
        # do not, since a step may see other rows and columns than the pipeline does.
        name = path.rpartition("__")[2]
        if name == "random_state" and value is None:
            changes[path] = seed
        elif name == "device":
            if value == "auto" and "device" in defaults:
                changes[path] = defaults["device"]
        elif path in defaults and value is None:
            changes[path] = defaults[path]
        elif path == "column_types" and isinstance(value, dict):
            changes[path] = defaults.get(path, {}) | value
    # Our input encoders infer a schema too, but do not list its types among their parameters.
    if isinstance(estimator, Gated) and "column_types" not in params:
        estimator.column_types = defaults.get("column_types")
    if changes:
        estimator.set_params(**changes)
    return estimator


class Monitor:
    """Runs a model's code with seeded generators and few threads. It keeps times and warnings."""

    def __init__(self, *, seed: int, threads: int | None) -> None:
        self.times = {"cpu_seconds": 0.0}
        self.warnings: dict[str, type[Warning]] = {}  # each message, and its category
        self._seed = seed
        self._threads = threads
        self._pools = ThreadpoolController()  # of the libraries that are loaded by now

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": None}  # they are this process's own

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _pools=ThreadpoolController())

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        """Run a block under watch, and keep its seconds in ``times[name]``."""
        with (
            _seeded_globally(self._seed),
            self._pools.limit(limits=self._threads),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("default")
            warnings.simplefilter("ignore", TableWarning)  # test rows may have new categories
            start = time.perf_counter()
            cpu_start = time.process_time()
            yield
            self.times[name] = time.perf_counter() - start
            self.times["cpu_seconds"] += time.process_time() - cpu_start
        for warning in caught:
            first_line = str(warning.message).strip().partition("\n")[0]
            self.warnings[first_line] = warning.category


@contextmanager
def _seeded_globally(seed: int) -> Iterator[None]:
    """Seed the global generators, which some models draw from, and restore them afterwards."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A trained model, with the steps that stand between the table and it."""

    expansion: Schema | None  # turns free text into numbers
    features: pd.DataFrame  # the training rows after that
    encoder: Any  # the transformer that the model's `input` names, if any
    bag: protocols.Bag
    monitor: Monitor

    @property
    def estimator(self) -> Any:
        return self.bag.members[0].estimator

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        """Probabilities (rows, classes), or numbers (rows,)."""
        with self.monitor.running("predict_seconds"):
            inputs = _expanded(features, self.expansion)
            if self.encoder:
                inputs = self.encoder.transform(inputs)
            predictions = self.bag.answer(inputs)
        if not np.isfinite(predictions).all():
            raise ValueError("The model predicted NaN or infinite values.")
        return predictions


def fit(setup: Setup, training: Training) -> Fit:
    """Train by the setup's protocol. The input is encoded once, from the features alone."""
    column_types = _column_types(training)
    learner = _learner(setup, training, column_types)
    learner.make(0, training.validation)  # imports its library before the clock starts
    encoder = None
    if setup.input:
        encoder = instantiate(setup.input, _convert_="all")
        encoder = _fill_in(encoder, training.seed, {"column_types": column_types})
    protocol = protocols.bagged
    if setup.protocol == "default":
        protocol = protocols.one_fit
    seconds = setup.time_limit
    if seconds is not None and training.threads is not None:  # otherwise it is wall-clock time
        seconds = ProcessorSeconds(seconds)

    monitor = Monitor(seed=training.seed, threads=training.threads)
    with monitor.running("fit_seconds"):
        deadline = Deadline(seconds)
        with preparing(_reading_deadline(deadline, training)) as preparation:
            expansion = _learn_expansion(setup, training)
            features = _expanded(training.rows.features, expansion)
        inputs = encoder.fit_transform(features) if encoder else features
        if encoder and boosters.names_columns(setup.estimator):
            params = boosters.with_positions(
                setup.estimator, encoder.column_names(features), inputs
            )
            learner = _learner(setup.with_params(params), training, column_types)
        rows = replace(training.rows, features=inputs)
        bag = protocol(learner, rows, training.validation, seconds=deadline.share())
    if preparation.was_hurried:
        bag = replace(bag, timed_out=True)
    return Fit(expansion=expansion, features=features, encoder=encoder, bag=bag, monitor=monitor)


def _reading_deadline(deadline: Deadline, training: Training) -> Deadline:
    """Limit the time for reading the columns only if there is free text, which alone is slow."""
    if training.texts:
        return deadline
    return Deadline(None)


def _column_types(training: Training) -> dict[str, str]:
    """What each column is was decided on the whole table. A fold must not decide it again."""
    features = training.rows.features
    types = dict.fromkeys(features.select_dtypes("floating"), "number")
    for name in features.select_dtypes("category"):
        if name not in training.texts:
            types[name] = "category"
    return types


def _learner(setup: Setup, training: Training, column_types: dict[str, str]) -> protocols.Learner:
    def make(member: int, cv: Validation) -> Any:
        seed = (training.seed + member * _MEMBER_STEP) % 2**31
        return build(setup, seed, cv=cv, device=training.device, column_types=column_types)

    return protocols.Learner(
        make=make,
        class_count=training.class_count,
        scale_target=setup.scale_target,
        stopping=get_object(setup.stopping) if setup.stopping else None,
        bags=setup.bags,
        stop_on=setup.stop_on,
    )


def _learn_expansion(setup: Setup, training: Training) -> Schema | None:
    """The schema that turns free text into numbers, and dates too where nothing else would."""
    features = training.rows.features
    columns = list(training.texts)
    is_ours = setup.bags  # of estimator objects, only ours do; and they read dates themselves
    if setup.is_object and not setup.input and not is_ours:
        columns += list(features.select_dtypes("datetime"))
    if not columns:
        return None
    return Schema.infer(features[columns], types=dict.fromkeys(training.texts, "text"))


def _expanded(features: pd.DataFrame, expansion: Schema | None) -> pd.DataFrame:
    if expansion is None:
        return features
    other_columns = features.drop(columns=list(expansion.kinds))
    return pd.concat([other_columns, expansion.apply(features)], axis=1)
