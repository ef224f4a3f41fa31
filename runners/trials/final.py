"""Train models on all of a user's rows, as the trials trained them, and make a predictor."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ... import metrics
from ...deadline import Deadline, preparing
from ...deploy import ensemble, expectation
from ...deploy.expectation import HeldOut
from ...deploy.formats import format_of
from ...deploy.held_rows import rows_held
from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...deploy.thresholds import Goal
from ...errors import InputError, unknown, warn
from ...parameters import POSITIVE
from ...rows import Rows
from ...splits import Fold, Validation, inner_folds
from ...table.frames import matching
from ...table.schema import Schema
from ..data.labelled import OwnTable
from ..data.specs import SplitSpec
from ..data.splits import rows_of
from ..records import keys
from ..records.specs import Setup
from .fitting import Fit, Training, build, fit, hard_limit, stops_by_itself
from .limits import SharedDeadline, TimeLimitError, call_in_process

_PROBED_ROWS = 48
_KEPT_SHARE = 0.7  # of a time limit, if further fits must test the model
# From here on, a fold is too large to be flattered by a member that stops on it.
_ROWS_FOR_FAIR_STOPPING = 5_000


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A model that is to be kept, alone or as a part of a blend."""

    name: str
    setup: Setup
    weight: float = 1.0
    tested: np.ndarray | None = None  # out-of-fold predictions, if its own fit will give none

    @cached_property
    def estimator(self) -> Any:
        """An unfitted one, to look at."""
        return build(self.setup, seed=0)


@dataclass(frozen=True, kw_only=True)
class _Read:
    """A table as the kept model reads it."""

    schema: Schema
    rows: Rows
    seconds_left: float | None  # of the time limit
    was_hurried: bool


@dataclass(frozen=True, kw_only=True)
class Trained:
    predictor: Predictor
    out_of_fold: np.ndarray | None


def check_time_limit(seconds: float | None) -> None:
    if seconds is not None and not POSITIVE.accepts(seconds):
        raise InputError(f"The time limit must be a number of seconds above 0; got {seconds!r}.")


@dataclass(frozen=True, kw_only=True)
class FinalFit:
    """A table, and how the model that is kept for it will be trained and used."""

    table: OwnTable
    split: SplitSpec
    seed: int = 0
    device: str = "cpu"
    goal: Goal | None = None  # for the threshold
    positive_class: Any = None
    will_be_saved: bool = False
    time_limit: float | None = None  # processor seconds, for all of the training
    say: Callable[[str], None] = lambda _: None  # tells the user of a long step

    def __post_init__(self) -> None:
        if type(self.seed) is not int or not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must be a whole number from 0 up; got {self.seed!r}.")
        check_time_limit(self.time_limit)
        needs_two_classes = self.goal or self.positive_class is not None
        if needs_two_classes and len(self.table.dataset.classes) != 2:
            raise InputError("A threshold and a positive class need a target with two classes.")
        self._positive()  # refuses an unknown class before any training

    def _positive(self) -> int:
        """Of two classes, the position of the one that was named, or else of the rarer."""
        dataset = self.table.dataset
        if self.positive_class is None or self.table.labels is None:
            return metrics.rarer_class(dataset.y, dataset.weights)
        labels = [str(label) for label in self.table.labels]
        label = matching(str(self.positive_class), labels)
        if label is None:
            raise unknown("positive class", self.positive_class, labels)
        return labels.index(label)

    @cached_property
    def _read(self) -> _Read:
        """Reading free text takes time, so it counts towards the limit."""
        dataset = self.table.dataset
        deadline = Deadline(None)
        if dataset.texts:
            deadline = SharedDeadline(self.time_limit)
        rows = rows_of(dataset, self.split)
        with preparing(deadline) as preparation:
            schema = self.table.schema.fitted(dataset.X)
            rows = replace(rows, features=schema.features(rows.features))
        seconds_left = self.time_limit
        if dataset.texts:
            seconds_left = deadline.share()
        return _Read(
            schema=schema, rows=rows, seconds_left=seconds_left, was_hurried=preparation.was_hurried
        )

    @property
    def schema(self) -> Schema:
        return self._read.schema

    @property
    def rows(self) -> Rows:
        """All of the table's rows, with the features that ``schema`` makes of new rows too."""
        return self._read.rows

    def _training(self, setup: Setup) -> Training:
        training = Training(
            rows=self.rows,
            class_count=len(self.table.dataset.classes),
            validation=inner_folds(self.rows, self.seed),
            seed=self.seed,
            device=self.device,
        )
        if not setup.is_object:
            return training
        # An estimator object is fitted as its own ``fit`` would fit it: with its own choice of
        # threads and, unless the rows have groups or times, with its own shuffle.
        if setup.protocol == "default" and self.split.column is None:
            training = replace(training, validation=replace(training.validation, seed=None))
        return replace(training, threads=None)

    def _probe(self, candidate: Candidate) -> Fit | None:
        """A moment's fit on a few rows, to see what the fitted object holds."""
        positions = np.random.RandomState(0).permutation(len(self.rows))[:_PROBED_ROWS]
        changes = {"protocol": "default", "tune": 0, "time_limit": 0.0}
        quick = candidate.setup.model_copy(update=changes)
        training = self._training(quick).take(np.sort(positions))
        try:
            return self._fit_or_refuse(
                replace(candidate, setup=quick),
                training,
                seconds_left=self.time_limit,
            )
        except TimeLimitError:
            raise
        except ValueError:  # too few rows for it; the real fit will tell
            return None

    def stores_rows(self, candidate: Candidate) -> bool:
        """Whether its file could hold training rows."""
        estimator = candidate.estimator
        if isinstance(estimator, Model):
            return bool(estimator.neighbours) or "neighbours" in candidate.setup.search
        if format_of(estimator) != "skops":  # a booster
            return False
        if hasattr(type(estimator), "n_rows_held_"):
            return True
        fitted = self._probe(candidate) or self._fit(candidate, SharedDeadline(self.time_limit))
        return rows_held(fitted.estimator) > 0

    def obstacle(self, candidate: Candidate) -> str | None:
        """Why it could not be saved, if so. A user's own object is of use even unsaved."""
        if candidate.setup.is_object and not self.will_be_saved:
            return None
        if format_of(candidate.estimator) != "skops":
            return None
        fitted = self._probe(candidate)
        if fitted is None:
            return None
        try:
            ensemble.packed(ensemble.Ensemble(self.schema, [_part(candidate, fitted)]))
        except InputError as error:
            return str(error)
        return None

    def train(self, candidates: Sequence[Candidate]) -> Trained:
        """Fit the candidates, which share the time limit, and calibrate their blend."""
        deadline = SharedDeadline(self._read.seconds_left)
        fits = []
        for number, candidate in enumerate(candidates):
            fits.append(self._fit(candidate, deadline, share=1 / (len(candidates) - number)))
        return self._calibrated(candidates, fits)

    def _calibrated(self, candidates: Sequence[Candidate], fits: list[Fit]) -> Trained:
        if len(fits) == 1 and _is_ours_alone(fits[0]):
            model: Any = self._as_estimator(fits[0].estimator)
        else:
            parts = [_part(*pair) for pair in zip(candidates, fits, strict=True)]
            model = ensemble.Ensemble(self.schema, parts)
        predictor = Predictor(
            model=model,
            classes=self.table.labels,
            target=self.table.dataset.target,
            columns=self.table.columns,
            name=_name_of(candidates),
            positive=self._positive(),
            weight_column=self.table.weight_column,
            group_column=self._group_column,
        )
        out_of_fold = _blended_out_of_fold(candidates, fits)
        goal = self.goal
        if self.table.entities is not None:  # the threshold is chosen later, for new entities
            goal = None
        predictor = predictor.with_calibration(self.rows, out_of_fold, goal)
        return Trained(predictor=predictor, out_of_fold=out_of_fold)

    def train_and_test(self, candidate: Candidate) -> tuple[Trained, HeldOut | None]:
        """Fit a model that no comparison has tested, and predict rows that had no say in it.

        A bag's out-of-fold predictions serve, unless tuning or early stopping would flatter them.
        Any other model is fitted again, to part of the rows, in the time that is left.
        """
        setup = candidate.setup
        is_small = len(self.rows) < _ROWS_FOR_FAIR_STOPPING
        is_flattered = setup.tune > 0 or (is_small and _members_stop_apart(candidate))
        share = 1.0
        if is_flattered or self._holds_out_too_few(setup):
            share = _KEPT_SHARE
            self.say(
                f"Training {candidate.name}. To estimate its score on new rows, it is then trained "
                "up to five more times. A time limit covers all of these fits."
            )
        if self.time_limit is None:
            deadline = SharedDeadline(getattr(candidate.estimator, "time_limit", None))
            fitted = self._fit(candidate, Deadline(None))
        else:
            deadline = SharedDeadline(self._read.seconds_left)
            fitted = self._fit(candidate, deadline, share=share)
        trained = self._calibrated([candidate], [fitted])

        model = trained.predictor.model
        if isinstance(model, Model) and not is_flattered:
            return trained, expectation.held_out_by(model, deadline=deadline)
        if trained.out_of_fold is None or is_flattered:
            return trained, self._cross_validated(candidate, deadline)
        source = expectation.OUT_OF_FOLD
        return trained, HeldOut(rows=self.rows, predictions=trained.out_of_fold, source=source)

    def _holds_out_too_few(self, setup: Setup) -> bool:
        """Whether the fit will hold out too few rows to be scored on them.

        This is a forecast, so that time can be kept back for the further fits.
        """
        if not setup.bags:
            return setup.protocol == "default"
        if self.rows.times is not None:  # only about the latest fifth is held out
            return len(self.rows) < _ROWS_FOR_FAIR_STOPPING
        return expectation.are_too_few_to_choose_on(self.rows)

    def _cross_validated(self, candidate: Candidate, deadline: Deadline) -> HeldOut | None:
        """A search is repeated once, whole. Of any other bag, one member stands for all."""
        setup = candidate.setup
        training = self._training(setup)
        if setup.protocol != "default" and not setup.tune:
            training = replace(training, validation=_FirstFold(**vars(training.validation)))

        def fit_and_predict(fold: Fold) -> np.ndarray:
            fitted = self._fit_rows(candidate, training.take(fold.train), deadline)
            return fitted.predict(self.rows.take(fold.held_out).features)

        try:
            return expectation.cross_validated(
                self.rows,
                fit_and_predict,
                rule=inner_folds(self.rows, self.seed),
                once=setup.tune > 0,
                deadline=deadline,
            )
        except ValueError:  # a part of the rows, or of the time, is too little for it
            return None

    def fit_part(
        self, candidate: Candidate, positions: np.ndarray, deadline: Deadline, *, share: float
    ) -> Fit:
        """Fit it to the rows at these positions, just as it is fitted to all of them."""
        training = self._training(candidate.setup).take(positions)
        return self._fit_rows(candidate, training, deadline, share=share)

    @property
    def _group_column(self) -> str | tuple[str, ...] | None:
        if self.split.kind == "group":
            return self.split.column
        return None

    def _fit(self, candidate: Candidate, deadline: Deadline, *, share: float = 1.0) -> Fit:
        fitted = self._fit_rows(candidate, self._training(candidate.setup), deadline, share=share)
        for message, category in fitted.monitor.warnings.items():
            warn(message, category)
        if fitted.bag.timed_out or self._read.was_hurried:
            warn(
                f"The time limit stopped {candidate.name}, which kept its best model so far. Raise "
                "the limit to train it in full."
            )
        for member in fitted.bag.members:
            if isinstance(getattr(member.estimator, "cv", None), Validation):
                member.estimator.cv = None  # it has each training row's fold or group
        return fitted

    def _fit_rows(
        self, candidate: Candidate, training: Training, deadline: Deadline, *, share: float = 1.0
    ) -> Fit:
        """It aims at its ``share`` of the time left. If it cannot be stopped, it may take all."""
        seconds_left = deadline.share()
        if seconds_left is not None:
            setup = candidate.setup.with_time_limit(share * seconds_left)
            candidate = replace(candidate, setup=setup)
        return self._fit_or_refuse(candidate, training, seconds_left=seconds_left)

    def _fit_or_refuse(
        self, candidate: Candidate, training: Training, *, seconds_left: float | None
    ) -> Fit:
        setup = candidate.setup
        run = partial(_tune_or_fit, setup, training, fraction=self.split.test_size)
        try:
            if seconds_left is None or stops_by_itself(setup):
                return run()
            return call_in_process(run, hard_limit(setup, seconds_left))
        except TimeLimitError:
            raise TimeLimitError(
                f"{candidate.name} did not finish within the time limit, and cannot be stopped "
                "early. Raise the limit, or try another model."
            ) from None
        except InputError:
            raise
        except Exception as error:  # whatever the model's library raises
            reason = " ".join(str(error).split())[:300]
            raise InputError(f"{candidate.name} failed: {reason}. Try another model.") from error

    def _as_estimator(self, model: Model) -> Model:
        """Make it read the table's own columns and give its labels, as if fitted on the table."""
        by_feature = pd.Series(model.feature_importances_, index=model.feature_names_in_)
        features_of = self.schema.groups(by_feature.index)
        by_column = [by_feature[features_of.get(name, [])].sum() for name in self.schema.columns]
        model.adopt_schema(self.schema)
        model.feature_importances_ = np.array(by_column)
        labels = self.table.labels
        if labels is None:
            return model
        model.classes_ = labels
        if isinstance(model.class_weight, dict):
            names = labels.tolist()
            weights = model.class_weight.items()
            model.class_weight = {names[position]: weight for position, weight in weights}
        return model


class _FirstFold(Validation):
    """A rule that gives only its first fold, so that a bag has one member."""

    def folds(self, *arguments: Any, **options: Any) -> list[Fold]:
        return super().folds(*arguments, **options)[:1]


def _members_stop_apart(candidate: Candidate) -> bool:
    """Whether it is a bag in which each member picks its own best round, on its own fold."""
    setup = candidate.setup
    if setup.protocol == "default" or setup.bags:
        return False
    takes_validation_rows = "X_val" in inspect.signature(candidate.estimator.fit).parameters
    return bool(setup.stopping) or takes_validation_rows


def _tune_or_fit(setup: Setup, training: Training, *, fraction: float) -> Fit:
    if not setup.tune:
        return fit(setup, training)
    from .tuning import tune  # Optuna is optional

    fitted, _ = tune(setup, training, fraction=fraction)
    return fitted


def _is_ours_alone(fitted: Fit) -> bool:
    """Such a fit stays an estimator, with its embeddings and its export."""
    first, *others = fitted.bag.members
    is_wrapped = bool(others or fitted.encoder or first.scaler)
    return format_of(first.estimator) == "tabtranselu" and not is_wrapped


def _part(candidate: Candidate, fitted: Fit) -> ensemble.Part:
    reach = keys.model_reach(candidate.setup.estimator, candidate.setup.input)
    return ensemble.Part(
        name=candidate.name,
        weight=candidate.weight,
        prepare=fitted.encoder,
        members=fitted.bag.members,
        libraries=reach.libraries,
    )


def _name_of(candidates: Sequence[Candidate]) -> str:
    if len(candidates) == 1:
        return candidates[0].name
    shares = [f"{candidate.weight:.0%} {candidate.name}" for candidate in candidates]
    return f"a blend of {', '.join(shares)}"


def _blended_out_of_fold(candidates: Sequence[Candidate], fits: list[Fit]) -> np.ndarray | None:
    """None, unless every part has out-of-fold predictions."""
    shares = []
    for candidate, fitted in zip(candidates, fits, strict=True):
        predictions = fitted.bag.out_of_fold
        if predictions is None:
            predictions = candidate.tested
        if predictions is None:
            return None
        shares.append(candidate.weight * predictions)
    return np.sum(shares, axis=0)
