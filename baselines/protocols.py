"""How any model is trained: once (``one_fit``), or once for each fold (``bagged``).

Tuning repeats either of them, in ``runners/trials/tuning.py``.
"""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ..deadline import Deadline
from ..errors import TAKES_NO_WEIGHTS, warn
from ..rows import Rows, without_unit
from ..splits import Fold, Validation
from . import forests, refitting

BAG_SIZE = 8
_VALIDATING_SHARE = 0.45  # of a member's time, if it will be fitted again to all rows
_VALIDATION_FRACTION = 0.2  # of a single fit that names none


class Stopping(Protocol):
    """A function that fits a model, stops it early, and returns whether time ran out."""

    def __call__(
        self,
        model: Any,
        train: Rows,
        held_out: Rows | None,
        deadline: Deadline,
        *,
        stop_on: str | None,
    ) -> bool:
        """``stop_on`` names the metric to watch on ``held_out``. None means the model's loss."""


@dataclass(frozen=True)
class Member:
    """A fitted estimator, with the way back from its predictions to the table's target."""

    estimator: Any
    classes: int  # how many the table has; 0 for regression
    present: np.ndarray | None  # the classes in its training rows: a rare one may be absent
    scaler: StandardScaler | None  # of the target
    timed_out: bool

    def answer(self, X: Any) -> np.ndarray:
        """Probabilities (rows, classes), or numbers (rows,)."""
        if self.classes:
            return self.decoded(self.estimator.predict_proba(X))
        return self.decoded(self.estimator.predict(X))

    def decoded(self, predictions: Any) -> np.ndarray:
        """Give absent classes the probability 0, and numbers their original scale."""
        if self.classes:
            probabilities = np.zeros((len(predictions), self.classes))
            probabilities[:, self.present] = predictions
            return probabilities
        column = np.asarray(predictions, dtype=np.float64).reshape(len(predictions), 1)
        if self.scaler:
            column = self.scaler.inverse_transform(column)
        return column[:, 0]


@dataclass(frozen=True, kw_only=True)
class Bag:
    """The result of a protocol: one member or several, whose predictions are averaged."""

    members: list[Member]
    out_of_fold: np.ndarray | None  # for each training row; NaN where no member held it out
    timed_out: bool

    def answer(self, X: Any) -> np.ndarray:
        return np.mean([member.answer(X) for member in self.members], axis=0)


@dataclass(frozen=True, kw_only=True)
class Learner:
    """How to build a model's estimators, and how to fit one of them."""

    make: Callable[[int, Validation], Any]  # an estimator, from a member's number and its ``cv``
    class_count: int  # 0 for regression
    scale_target: bool = False
    stopping: Stopping | None = None  # for a model whose ``fit`` takes no ``X_val``
    bags: bool = False  # it trains a member on each fold of its ``cv`` by itself
    stop_on: str | None = None

    def fit(
        self, estimator: Any, train: Rows, *, held_out: Rows | None, seconds: float | None
    ) -> Member:
        """Fit one estimator, which may stop early on ``held_out``."""
        train = _with_unitless_weights(train)
        present = None
        scaler = None
        if self.class_count:
            present = np.unique(train.target)
        elif self.scale_target:
            scaler = StandardScaler().fit(train.target[:, None], sample_weight=train.weights)
        train = _with_encoded_target(train, present=present, scaler=scaler)
        if held_out is not None:
            held_out = _with_unitless_weights(held_out)
            held_out = _with_encoded_target(held_out, present=present, scaler=scaler)
            if len(held_out) == 0:
                held_out = None

        if present is not None and len(present) == 1:  # most libraries refuse a single class
            estimator = DummyClassifier().fit(train.features, train.target)
            timed_out = False
        else:
            fit = self.stopping or _fit_estimator
            timed_out = fit(estimator, train, held_out, Deadline(seconds), stop_on=self.stop_on)
        return Member(
            estimator, classes=self.class_count, present=present, scaler=scaler, timed_out=timed_out
        )


def _with_unitless_weights(rows: Rows) -> Rows:
    """Scale the weights to a mean of 1, since their unit would change what ``alpha`` means."""
    if rows.weights is None:
        return rows
    return replace(rows, weights=without_unit(rows.weights))


def _with_encoded_target(
    rows: Rows, *, present: np.ndarray | None, scaler: StandardScaler | None
) -> Rows:
    """Scale the numbers; or number the ``present`` classes, and drop the rows of any other."""
    if scaler:
        return replace(rows, target=scaler.transform(rows.target[:, None])[:, 0])
    if present is None:
        return rows
    rows = replace(rows, target=pd.Index(present).get_indexer(rows.target))
    is_known = rows.target >= 0
    if is_known.all():  # saves a copy of the table
        return rows
    return rows.take(np.flatnonzero(is_known))


def _fit_estimator(
    model: Any, train: Rows, held_out: Rows | None, deadline: Deadline, *, stop_on: str | None
) -> bool:
    """Fit the model with whichever it accepts of weights, ``X_val``, a time limit and ``stop_on``.

    Return whether time ran out.
    """
    params = model.get_params(deep=False)
    unset_params = {name for name, value in params.items() if value is None}
    fit_parameters = inspect.signature(model.fit).parameters
    arguments: dict[str, Any] = {}

    if train.weights is not None:
        weight_argument = _weight_argument(model)
        if weight_argument:
            arguments[weight_argument] = train.weights
        else:
            warn(f"{TAKES_NO_WEIGHTS} {type(model).__name__}, whose fit takes no sample_weight.")
    if stop_on and "stop_on" in fit_parameters:
        arguments["stop_on"] = stop_on
    if stop_on and "stop_on" in unset_params:
        model.set_params(stop_on=stop_on)
    seconds = deadline.share()
    if seconds is not None and "time_limit" in params:
        model.set_params(time_limit=min(seconds, params["time_limit"] or math.inf))
    if held_out is not None and "X_val" in fit_parameters:
        arguments["X_val"] = held_out.features
        arguments["y_val"] = held_out.target
        if held_out.weights is not None and "sample_weight_val" in fit_parameters:
            arguments["sample_weight_val"] = held_out.weights
        _stop_on_given_rows(model)

    fit = partial(model.fit, train.features, train.target, **arguments)
    if seconds is not None and forests.is_forest(model):
        return forests.grow(model, fit, deadline)
    fit()
    return bool(getattr(model, "timed_out_", False))


def _stop_on_given_rows(model: Any) -> None:
    params = model.get_params(deep=False)
    if "cv" in params:
        model.set_params(cv=None)
    if params.get("early_stopping") == "auto":  # scikit-learn's booster would ignore the rows
        model.set_params(early_stopping=True)


def keeps_time(estimator: Any) -> bool:
    """Whether a fit of it ends at a deadline without a ``Stopping`` function."""
    return forests.is_forest(estimator) or "time_limit" in estimator.get_params(deep=False)


def _weight_argument(estimator: Any) -> str | None:
    """The keyword under which its ``fit`` takes the rows' weights, if it takes them."""
    if isinstance(estimator, Pipeline):
        step_name, last_step = estimator.steps[-1]
        argument = _weight_argument(last_step)
        if argument is None:
            return None
        return f"{step_name}__{argument}"
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    # A wrapper such as GridSearchCV hands its further keywords on to the estimator inside it.
    wrapped = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    takes_keywords = any(entry.kind is entry.VAR_KEYWORD for entry in parameters.values())
    if takes_keywords and wrapped is not None:
        return _weight_argument(wrapped)
    return None


def one_fit(learner: Learner, rows: Rows, cv: Validation, *, seconds: float | None = None) -> Bag:
    """The ``default`` protocol: one fit, as the model's library ships it."""
    estimator = learner.make(0, cv)
    if cv.is_by_time and not learner.bags and _holds_out_rows(estimator):
        fraction = getattr(estimator, "validation_fraction", _VALIDATION_FRACTION)
        fold = cv.folds(rows.target, count=1, fraction=max(fraction, 1.5 / len(rows)))[0]
        member, _ = _fit_on_fold(learner, rows, cv, fold, number=0, seconds=seconds)
        return Bag(members=[member], out_of_fold=None, timed_out=member.timed_out)

    member = learner.fit(estimator, rows, held_out=None, seconds=seconds)
    out_of_fold = None
    if learner.bags:
        predictions = getattr(member.estimator, "oof_predictions_", np.nan)
        if not np.isnan(predictions).all():
            out_of_fold = member.decoded(predictions)
    return Bag(members=[member], out_of_fold=out_of_fold, timed_out=member.timed_out)


def _takes_validation_rows(estimator: Any) -> bool:
    return "X_val" in inspect.signature(estimator.fit).parameters


def _holds_out_rows(estimator: Any) -> bool:
    """Whether a single fit of it stops on a fold of its ``cv``, which it then does not train on."""
    has_fraction = getattr(estimator, "validation_fraction", None) != 0
    return has_fraction and _takes_validation_rows(estimator) and hasattr(estimator, "cv")


def shared_folds(cv: Validation, target: np.ndarray) -> list[Fold]:
    """The folds of a bag, which are the same for every model of a trial."""
    count = min(BAG_SIZE, len(target))
    return cv.folds(target, count=count, fraction=1 / count)


def bagged(learner: Learner, rows: Rows, cv: Validation, *, seconds: float | None = None) -> Bag:
    """The ``bagged`` protocol: one fit for each fold, stopped early on the rows that it holds out.

    Each fit gets an equal share of the time that is left. A model that cannot be stopped goes
    without the folds that there is no time for. If the folds are by time, each member is then
    fitted again to all of the rows.
    """
    folds = shared_folds(cv, rows.target)
    if learner.bags:
        return one_fit(learner, rows, cv.fixed_to(folds), seconds=seconds)

    deadline = Deadline(seconds)
    members: list[Member] = []
    held_out_predictions = []
    seconds_needed = 0.0
    for number, fold in enumerate(folds):
        seconds_left = deadline.left
        if members and seconds_left <= seconds_needed:
            break
        member, predictions = _fit_on_fold(
            learner, rows, cv, fold, number=number, seconds=deadline.share(len(folds) - number)
        )
        members.append(member)
        held_out_predictions.append(predictions)
        if seconds is not None and not (learner.stopping or keeps_time(member.estimator)):
            seconds_needed = max(seconds_needed, seconds_left - deadline.left)
    lacks_members = len(members) < len(folds)
    return Bag(
        members=members,
        out_of_fold=_out_of_fold(held_out_predictions, folds, row_count=len(rows)),
        timed_out=lacks_members or any(member.timed_out for member in members),
    )


def _fit_on_fold(
    learner: Learner, rows: Rows, cv: Validation, fold: Fold, *, number: int, seconds: float | None
) -> tuple[Member, np.ndarray]:
    """Return the member with this number, and the predictions for the rows that its fold holds out.

    A fold by time holds out the latest rows, which matter most. So its fit gives only the
    predictions and the length of training, and the member is a second fit, to all of the rows.
    """
    train = rows.take(fold.train)
    held_out = rows.take(fold.held_out)
    estimator = learner.make(number, cv.take(fold.train))
    if not cv.is_by_time:
        member = learner.fit(estimator, train, held_out=held_out, seconds=seconds)
        return member, member.answer(held_out.features)

    deadline = Deadline(seconds)
    member = learner.fit(
        estimator,
        train,
        held_out=refitting.without_new_categories(held_out, train),
        seconds=deadline.scaled(_VALIDATING_SHARE).share(),
    )
    predictions = member.answer(held_out.features)
    refitted = _refit_on_all_rows(
        learner, rows, cv, fold, validated=member, number=number, deadline=deadline
    )
    return replace(refitted, timed_out=member.timed_out or refitted.timed_out), predictions


def _refit_on_all_rows(
    learner: Learner,
    rows: Rows,
    cv: Validation,
    fold: Fold,
    *,
    validated: Member,
    number: int,
    deadline: Deadline,
) -> Member:
    """Fit a new member for as many rounds as were best for the one that ``fold`` validated."""
    estimator = learner.make(number, cv)
    stops_early = learner.stopping or _takes_validation_rows(estimator)
    if not stops_early:
        return learner.fit(estimator, rows, held_out=None, seconds=deadline.share())

    length = refitting.best_length(validated.estimator, row_count=len(fold.train))
    if length is None:  # it needs rows to stop on, so each member holds out others, of any time
        random_fold = shared_folds(Validation.stratified(0), rows.target)[number]
        train = rows.take(random_fold.train)
        held_out = rows.take(random_fold.held_out)
        return learner.fit(estimator, train, held_out=held_out, seconds=deadline.share())

    estimator.set_params(**length)
    if learner.stopping:
        return learner.fit(estimator, rows, held_out=None, seconds=deadline.share())
    # Without rows to watch, it would hold out some itself. It trains on these too.
    watched = rows.take(fold.held_out)
    return learner.fit(estimator, rows, held_out=watched, seconds=deadline.share())


def _out_of_fold(
    held_out_predictions: list[np.ndarray], folds: Sequence[Fold], *, row_count: int
) -> np.ndarray:
    """Each row's mean prediction by the members that held it out."""
    sums = np.zeros((row_count, *held_out_predictions[0].shape[1:]))
    counts = np.zeros_like(sums)
    for predictions, fold in zip(held_out_predictions, folds, strict=False):
        sums[fold.held_out] += predictions
        counts[fold.held_out] += 1
    return sums / np.where(counts > 0, counts, np.nan)
