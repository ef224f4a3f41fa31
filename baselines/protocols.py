"""How any model is trained: once, or once a fold. Tuning repeats either: see the harness."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.preprocessing import StandardScaler

from ..deadline import Deadline
from ..splits import Fold, Validation

BAG_SIZE = 8
Rows = tuple[Any, np.ndarray]  # features and targets
# Fits a model to the first rows, stops it on the second, and says whether time ran out.
# The last argument names a metric, or is None for the model's own loss.
Stopping = Callable[[Any, Rows, Rows | None, Deadline, str | None], bool]


@dataclass(frozen=True)
class Member:
    """A fitted estimator, with the way back from its answers to the table's targets."""

    estimator: Any
    classes: int  # of the table; 0 for regression
    present: np.ndarray | None  # the classes in its training rows: a rare one may be absent
    scaler: StandardScaler | None
    timed_out: bool

    def answer(self, X: Any) -> np.ndarray:
        predict = self.estimator.predict_proba if self.classes else self.estimator.predict
        return self.decoded(predict(X))

    def decoded(self, answers: Any) -> np.ndarray:
        if self.classes:
            shares = np.zeros((len(answers), self.classes))
            shares[:, self.present] = answers
            return shares
        column = np.asarray(answers, dtype=np.float64).reshape(len(answers), 1)
        return (self.scaler.inverse_transform(column) if self.scaler else column)[:, 0]


@dataclass(frozen=True)
class Bag:
    members: list[Member]
    out_of_fold: np.ndarray | None  # for each training row; NaN where no member held it out
    timed_out: bool

    def answer(self, X: Any) -> np.ndarray:
        return np.mean([member.answer(X) for member in self.members], axis=0)


@dataclass(frozen=True)
class Learner:
    """A model before its training. ``make`` takes a member's number and its ``cv``."""

    make: Callable[[int, Validation], Any]
    classes: int
    scale_target: bool = False
    stopping: Stopping | None = None  # for a model whose ``fit`` takes no ``X_val``
    bags: bool = False  # it trains a member on each fold of its ``cv`` by itself
    stop_on: str | None = None

    def fit(self, estimator: Any, train: Rows, held: Rows | None, seconds: float | None) -> Member:
        present, scaler = np.unique(train[1]) if self.classes else None, None
        if present is not None:
            train, held = _among(present, train), held and _among(present, held)
            if len(present) == 1:
                return Member(DummyClassifier().fit(*train), self.classes, present, None, False)
        elif self.scale_target:
            scaler = StandardScaler().fit(train[1][:, None])
            train, held = _scaled(scaler, train), held and _scaled(scaler, held)
        held = held if held and len(held[1]) else None
        timed_out = (self.stopping or _fit)(estimator, train, held, Deadline(seconds), self.stop_on)
        return Member(estimator, self.classes, present, scaler, timed_out)


def _taken(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def _among(present: np.ndarray, rows: Rows) -> Rows:
    codes = pd.Index(present).get_indexer(rows[1])
    known = np.flatnonzero(codes >= 0)
    return rows[0] if len(known) == len(codes) else _taken(rows[0], known), codes[known]


def _scaled(scaler: StandardScaler, rows: Rows) -> Rows:
    return rows[0], scaler.transform(rows[1][:, None])[:, 0]


def _fit(
    estimator: Any, train: Rows, held_out: Rows | None, deadline: Deadline, stop_on: str | None
) -> bool:
    """For an estimator that may take ``X_val``, ``time_limit`` and ``stop_on``."""
    params, taken = estimator.get_params(deep=False), inspect.signature(estimator.fit).parameters
    options: dict[str, Any] = {"stop_on": stop_on} if stop_on and "stop_on" in taken else {}
    if stop_on and params.get("stop_on", "") is None:
        estimator.set_params(stop_on=stop_on)
    if deadline.share() is not None and params.get("time_limit", 0) is None:
        estimator.set_params(time_limit=deadline.share())
    if held_out and "X_val" in taken:
        if "cv" in params:
            estimator.set_params(cv=None)
        options |= {"X_val": held_out[0], "y_val": held_out[1]}
    estimator.fit(*train, **options)
    return bool(getattr(estimator, "timed_out_", False))


def one_fit(learner: Learner, X: Any, y: np.ndarray, cv: Validation, seconds: float | None) -> Bag:
    """The ``default`` protocol: as the model's library ships it."""
    member = learner.fit(learner.make(0, cv), (X, y), None, seconds)
    own = getattr(member.estimator, "oof_predictions_", None) if learner.bags else None
    kept = own is not None and not np.isnan(own).all()
    return Bag([member], member.decoded(own) if kept else None, member.timed_out)


def shared_folds(cv: Validation, y: np.ndarray) -> list[Fold]:
    count = min(BAG_SIZE, len(y))
    return cv.folds(y, count, 1 / count)


def bagged(learner: Learner, X: Any, y: np.ndarray, cv: Validation, seconds: float | None) -> Bag:
    """One fit a fold, stopped on that fold. Each gets an equal share of the time that is left.

    A model that cannot be stopped goes without the folds that there is no time for.
    """
    folds, deadline = shared_folds(cv, y), Deadline(seconds)
    if learner.bags:
        return one_fit(learner, X, y, Validation.explicit(folds), seconds)
    members: list[Member] = []
    for number, fold in enumerate(folds):
        if members and deadline.passed:
            break
        train, held_out = ((_taken(X, rows), y[rows]) for rows in fold)
        estimator = learner.make(number, cv.take(fold.train))
        members.append(learner.fit(estimator, train, held_out, deadline.share(len(folds) - number)))
    timed_out = len(members) < len(folds) or any(member.timed_out for member in members)
    return Bag(members, _out_of_fold(members, folds, X, len(y)), timed_out)


def _out_of_fold(members: list[Member], folds: Sequence[Fold], X: Any, size: int) -> np.ndarray:
    classes = members[0].classes
    sums, counts = np.zeros((size, classes) if classes else size), np.zeros(size)
    for member, fold in zip(members, folds, strict=False):
        sums[fold.held_out] += member.answer(_taken(X, fold.held_out))
        counts[fold.held_out] += 1
    return (sums.T / np.where(counts, counts, np.nan)).T
