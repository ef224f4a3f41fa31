"""The scores that a model should expect on new rows, and where they came from."""

import time
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .. import metrics
from ..deadline import Deadline
from ..errors import DivergenceError, InputError
from ..predicted import PredictedRows
from ..rows import Rows
from ..splits import Fold, Validation, inner_folds
from ..training.seen import SeenRows
from .profile import Profile

OUT_OF_FOLD = "from out-of-fold predictions"
_CHECK_FOLDS = 5
# So many rows are enough to test on, and too many to flatter the choices that were made on them.
ENOUGH_ROWS = 1_000
_MOST_TRAINING_ROWS_SCORED = 2_000
_FEWEST_ROWS = 10  # that an expected score may rest on


@dataclass(frozen=True, kw_only=True)
class Basis:
    """What a predictor's expected scores rest on, which sets how far they can be trusted.

    Attributes
    ----------
    source : str
        How they were got, in words.
    rows : int
        The number of rows that were scored.
    groups : int or None
        The number of groups among those rows, if they had any.
    weighted : bool
        Whether the scores are weighted.
    """

    source: str
    rows: int
    groups: int | None
    weighted: bool

    @classmethod
    def of(cls, rows: Rows, source: str) -> "Basis":
        groups = None
        if rows.groups is not None:
            groups = len(np.unique(rows.groups))
        return cls(source=source, rows=len(rows), groups=groups, weighted=rows.weights is not None)


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    """Predictions by models that were not trained on the rows, nor stopped or chosen by them.

    Attributes
    ----------
    rows : Rows
    predictions : ndarray
        NaN for a row that has none.
    source : str
        How they were got, in words.
    in_sample : InSample or None
        With it, the scores follow the kept model's own luck in training.
    """

    rows: Rows
    predictions: np.ndarray
    source: str
    in_sample: "InSample | None" = None

    def basis(self) -> Basis:
        return Basis.of(PredictedRows.among(self.rows, self.predictions).rows, self.source)

    def scores(self, *, first: str | None, positive: int) -> dict[str, float]:
        """Every score that the rows define, with ``first`` or else the usual loss in front."""
        predicted = PredictedRows.among(self.rows, self.predictions)
        if len(predicted) < _FEWEST_ROWS:
            return {}
        rows = predicted.rows
        scores = metrics.score_all(
            rows.target,
            predicted.predictions,
            weights=rows.weights,
            positive=positive,
            requested=first,
        )
        if self.in_sample is not None:
            scores = self.in_sample.adjusted(scores, positive=positive, requested=first)
        order = dict.fromkeys([first, *metrics.SAME_AS_LOSS[:2], *scores])
        return {name: scores[name] for name in order if name in scores}


@dataclass(frozen=True, kw_only=True)
class InSample:
    """Predictions for training rows, by the kept model and by its cross-validated clones.

    With nothing to stop on, two fits of a network can differ by far more than two samples of rows.
    So the clones only tell how much worse new rows go than training rows.
    """

    rows: Rows
    by_model: np.ndarray
    by_clones: np.ndarray

    def adjusted(
        self, held_out_scores: dict[str, float], *, positive: int, requested: str | None
    ) -> dict[str, float]:
        """The kept model's scores on its training rows, each worsened by the clones' gap."""
        target = self.rows.target
        options: dict[str, Any] = {
            "weights": self.rows.weights,
            "positive": positive,
            "requested": requested,
        }
        of_clones = metrics.score_all(target, self.by_clones, **options)
        scores = {}
        for name, score in metrics.score_all(target, self.by_model, **options).items():
            if name in held_out_scores:
                sign = metrics.get(name).sign
                gap = max(sign * (of_clones[name] - held_out_scores[name]), 0.0)
                scores[name] = score - sign * gap
        return scores


def cross_validated(
    rows: Rows,
    fit_and_predict: Callable[[Fold], np.ndarray],
    *,
    rule: Validation,
    once: bool = False,
    deadline: Deadline,
) -> HeldOut | None:
    """Train the model again without a fifth of the rows, and predict those.

    Further fifths follow until 1,000 rows are predicted, so a large table costs less than one more
    fit. ``once`` stops after the first. A ``rule`` with given folds has those in place of fifths.
    It gives None for too few rows, or too little time.
    """
    if len(rows) < 2 * _FEWEST_ROWS or deadline.passed:
        return None
    predictions = None
    predicted_rows = 0
    fit_count = 0
    for fold in _folds_to_test(rows, rule, once=once):
        start = time.monotonic()
        values = fit_and_predict(fold)
        if predictions is None:
            predictions = np.full((len(rows), *values.shape[1:]), np.nan)
        predictions[fold.held_out] = values
        predicted_rows += len(fold.held_out)
        fit_count += 1
        if predicted_rows >= ENOUGH_ROWS or deadline.left < time.monotonic() - start:
            break

    assert predictions is not None
    part = "a fifth of the rows"
    if rule.given:
        part = "one fold of cv"
    return HeldOut(rows=rows, predictions=predictions, source=from_more_fits(fit_count, part))


def _folds_to_test(rows: Rows, rule: Validation, *, once: bool) -> list[Fold]:
    """By time, only the latest fold will do: the earlier ones would train on too little."""
    if not once and not rule.is_by_time:
        folds = rule.folds(rows.target, count=_CHECK_FOLDS, fraction=1 / _CHECK_FOLDS)
        return folds[:_CHECK_FOLDS]  # a rule with given folds may have more
    folds = rule.folds(rows.target, count=1, fraction=1 / _CHECK_FOLDS)
    return [max(folds, key=lambda fold: len(fold.train))]


def from_more_fits(fit_count: int, part: str) -> str:
    """The source of predictions by fits that were each tested on one ``part`` of the rows."""
    if fit_count == 1:
        return f"from one more fit, tested on {part}"
    return f"from {fit_count} more fits, each tested on {part}"


def are_too_few_to_choose_on(rows: Rows) -> bool:
    """Whether epochs, a blend or a temperature that these rows chose would score too well on them.

    A copy of a row does not count.
    """
    if rows.copies is None:
        return len(rows) < ENOUGH_ROWS
    return len(np.unique(rows.copies)) < ENOUGH_ROWS


def summarise(model: Any) -> None:
    """Add to a fitted estimator's ``metadata_`` what ``evaluate`` needs of its training rows.

    This is left out of ``fit``, which most often runs inside a search or a comparison. It is done
    once, and then the estimator lets go of its rows. A clone or a loaded model has none.
    """
    seen = getattr(model, "_seen_rows_", None)
    if seen is None:
        return
    rows = seen.training
    class_count = len(getattr(model, "classes_", []))
    positive = 1
    if class_count == 2:
        positive = metrics.rarer_class(rows.target, rows.weights)
    summary = {
        "positive": positive,
        "profile": asdict(Profile.of(rows, model.schema_, class_count=class_count)),
        "expected": {},
        "basis": None,
    }
    held_out = held_out_by(model, deadline=Deadline(model.time_limit))
    if held_out is not None:
        first = model.stop_on or model.loss_metric.name
        summary["expected"] = held_out.scores(first=first, positive=positive)
        summary["basis"] = asdict(held_out.basis())
    model.metadata_ = getattr(model, "metadata_", {}) | {"training": summary}
    del model._seen_rows_


def held_out_by(model: Any, *, deadline: Deadline) -> HeldOut | None:
    """Test an estimator that still has its rows.

    The rows that it held out serve if they are many. Otherwise clones of it are trained and tested.
    """
    seen: SeenRows = model._seen_rows_
    predictions = model.oof_predictions_[seen.origins]
    try:
        if np.isnan(predictions).all():
            return _tested_with_training_scores(model, seen, deadline)
        if seen.validation is not None:
            if are_too_few_to_choose_on(seen.validation):
                return _stopped_on_halves(model, seen.training, seen.validation)
            return HeldOut(rows=seen.validation, predictions=predictions, source="from X_val")
        if are_too_few_to_choose_on(PredictedRows.among(seen.training, predictions).rows):
            return _cross_validated_clones(model, seen, deadline)
        return HeldOut(rows=seen.training, predictions=predictions, source=OUT_OF_FOLD)
    except (InputError, DivergenceError):  # as when a part of the rows has one class
        return None


def _cross_validated_clones(model: Any, seen: SeenRows, deadline: Deadline) -> HeldOut | None:
    """Each clone makes all of its choices again, without the rows that it is tested on."""
    rows = seen.training

    def fit_and_predict(fold: Fold) -> np.ndarray:
        cloned = _fitted_clone(
            model,
            rows.take(fold.train),
            cv=_rule_within(seen.rule, fold),
            time_limit=deadline.share(),
        )
        return _predictions(cloned, rows.take(fold.held_out), like=model)

    return cross_validated(rows, fit_and_predict, rule=seen.rule, deadline=deadline)


def _rule_within(rule: Validation, fold: Fold) -> Validation | None:
    """The rule for a fold's training rows, or None if no given fold divides them."""
    try:
        return rule.take(fold.train)
    except InputError:
        return None


def _tested_with_training_scores(model: Any, seen: SeenRows, deadline: Deadline) -> HeldOut | None:
    """Test a model that held out no rows. See ``InSample``."""
    rows = seen.training
    scored_positions = []
    by_clones = []

    def fit_and_predict(fold: Fold) -> np.ndarray:
        cloned = _fitted_clone(model, rows.take(fold.train), time_limit=deadline.share())
        positions = np.random.RandomState(0).permutation(fold.train)[:_MOST_TRAINING_ROWS_SCORED]
        scored_positions.append(positions)
        by_clones.append(_predictions(cloned, rows.take(positions), like=model))
        return _predictions(cloned, rows.take(fold.held_out), like=model)

    held_out = cross_validated(rows, fit_and_predict, rule=seen.rule, deadline=deadline)
    if held_out is None:
        return None
    scored = rows.take(np.concatenate(scored_positions))
    by_model = model.answer(scored.features).reshape(len(scored), *by_clones[0].shape[1:])
    in_sample = InSample(rows=scored, by_model=by_model, by_clones=np.concatenate(by_clones))
    return replace(held_out, in_sample=in_sample)


def _stopped_on_halves(model: Any, training: Rows, validation: Rows) -> HeldOut | None:
    if len(validation) < _FEWEST_ROWS:
        return None
    predictions = np.full((len(validation), *model.oof_predictions_.shape[1:]), np.nan)
    for fold in inner_folds(validation, 0).folds(validation.target, count=2, fraction=0.5):
        stopping = validation.take(fold.train)
        cloned = _fitted_clone(model, training, stopping=stopping, time_limit=model.time_limit)
        tested = validation.take(fold.held_out)
        predictions[fold.held_out] = _predictions(cloned, tested, like=model)
    source = "from two more fits, each stopped on one half of X_val and tested on the other"
    return HeldOut(rows=validation, predictions=predictions, source=source)


def _fitted_clone(
    model: Any,
    rows: Rows,
    *,
    cv: Validation | None = None,
    stopping: Rows | None = None,
    time_limit: float | None,
) -> Any:
    """The rows have passed the model's schema, so the clone takes each column as it is."""
    types = dict.fromkeys(rows.features, "number")
    types |= dict.fromkeys(rows.features.select_dtypes("category"), "category")
    screened_out = set(rows.features) - set(model.encoding_.names)
    types |= dict.fromkeys(screened_out, "ignore")
    cloned = clone(model).set_params(**model.recipe_.params())
    cloned.set_params(column_types=types, categorical_features=None, cv=cv)
    cloned.set_params(time_limit=time_limit, verbose=False)
    validation = {}
    if stopping is not None:
        validation = {
            "X_val": stopping.features,
            "y_val": _labels(model, stopping),
            "sample_weight_val": stopping.weights,
        }
    with warnings.catch_warnings(action="ignore"):  # the real fit has given them
        return cloned.fit(rows.features, _labels(model, rows), rows.weights, **validation)


def _labels(model: Any, rows: Rows) -> np.ndarray:
    if metrics.task_of(model) == "regression":
        return rows.target
    return model.classes_[rows.target]


def _predictions(cloned: Any, rows: Rows, *, like: Any) -> np.ndarray:
    """A class that the clone's training rows lacked gets the probability 0."""
    with warnings.catch_warnings(action="ignore"):
        if metrics.task_of(cloned) == "regression":
            return cloned.predict(rows.features)
        probabilities = np.zeros((len(rows), len(like.classes_)))
        columns = pd.Index(like.classes_).get_indexer(cloned.classes_)
        probabilities[:, columns] = cloned.predict_proba(rows.features)
    return probabilities
