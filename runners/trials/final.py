"""Train models on all of a user's rows, as the trials trained them, and make a predictor."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...deadline import Deadline, ProcessorSeconds
from ...deploy import ensemble
from ...deploy.formats import format_of
from ...deploy.held_rows import rows_held
from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...deploy.thresholds import Goal
from ...errors import InputError, unknown
from ...splits import Validation
from ...table.frames import matching
from ...table.schema import Schema
from ..data.own import OwnTable
from ..data.specs import SplitSpec
from ..data.splits import inner_folds
from ..records import keys
from ..records.specs import Setup
from .fitting import Fit, Training, build, fit

_PROBED_ROWS = 48


@dataclass(frozen=True)
class Candidate:
    name: str
    setup: Setup
    weight: float = 1.0
    tested: np.ndarray | None = None  # out-of-fold predictions, if its own fit will give none


@dataclass(frozen=True)
class Final:
    """A table, and how the model that is kept for it will be trained and used."""

    table: OwnTable
    split: SplitSpec
    seed: int = 0
    device: str = "cpu"
    goal: Goal | None = None
    positive_class: Any = None

    def __post_init__(self) -> None:
        if type(self.seed) is not int or not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must be a whole number from 0 up; got {self.seed!r}.")
        if (self.goal or self.positive_class is not None) and len(self.table.dataset.classes) != 2:
            raise InputError("A threshold and a positive class need a target with two classes.")
        self.positive  # noqa: B018 (refused before any training)

    @cached_property
    def positive(self) -> int:
        """Of two classes: the one that was named, or else the rarer."""
        if self.positive_class is None or self.table.labels is None:
            return int(self.table.dataset.y.mean() <= 0.5)
        labels = list(map(str, self.table.labels))
        if (found := matching(str(self.positive_class), labels)) is None:
            raise unknown("positive class", self.positive_class, labels)
        return labels.index(found)

    @cached_property
    def schema(self) -> Schema:
        return self.table.schema.fitted(self.table.dataset.X)

    @cached_property
    def training(self) -> Training:
        dataset = self.table.dataset
        folds, features = (
            inner_folds(dataset, self.split, self.seed),
            self.schema.features(dataset.X),
        )
        return Training(
            features, dataset.y, len(dataset.classes), folds, self.seed, (), self.device
        )

    def _probe(self, candidate: Candidate) -> Fit | None:
        """A moment's fit on a few rows, to see what the fitted object holds."""
        rows = np.random.RandomState(0).permutation(len(self.training.y))[:_PROBED_ROWS]
        quick = candidate.setup.model_dump() | {"protocol": "default", "time_limit": 0.0}
        try:
            return fit(quick, self.training.take(np.sort(rows)))
        except ValueError:  # too few rows for it; the real fit will tell
            return None

    def stores_rows(self, candidate: Candidate) -> bool:
        """Whether its file could hold training rows."""
        estimator = build(candidate.setup.estimator, 0)
        if isinstance(estimator, Model):
            return bool(estimator.neighbours) or "neighbours" in candidate.setup.search
        if format_of(estimator) != "skops":  # a booster
            return False
        if hasattr(type(estimator), "n_rows_held_"):
            return True
        fitted = self._probe(candidate)
        if fitted is None:
            fitted = self._fit(candidate, seconds=None)
        return rows_held(fitted.estimator) > 0

    def obstacle(self, candidate: Candidate) -> str | None:
        """Why it could not be saved."""
        if format_of(build(candidate.setup.estimator, 0)) != "skops":
            return None
        fitted = self._probe(candidate)
        if fitted is None:
            return None
        try:
            ensemble.packed(ensemble.Ensemble(self.schema, [_part(candidate, fitted)]))
        except InputError as error:
            return str(error)
        return None

    def _fit(self, candidate: Candidate, seconds: float | None) -> Fit:
        if seconds and candidate.setup.tune and candidate.setup.protocol == "default":
            seconds /= 2  # the search gets them, and then the last fit
        setup = candidate.setup.model_dump() | ({} if seconds is None else {"time_limit": seconds})
        try:
            if candidate.setup.tune:
                from .tuning import tune

                fitted = tune(setup, self.training, self.split.test_size, None)[0]
            else:
                fitted = fit(setup, self.training)
        except InputError:
            raise
        except Exception as error:  # whatever the model's library raises
            reason = " ".join(str(error).split())[:300]
            raise InputError(f"{candidate.name} failed: {reason}. Try another model.") from None
        if fitted.bag.timed_out:
            message = f"The time limit stopped {candidate.name}, which kept its best so far."
            warnings.warn(message, stacklevel=2)
        return fitted

    def train(
        self, candidates: Sequence[Candidate], seconds: float | None = None
    ) -> tuple[Any, np.ndarray | None]:
        """The model, and its out-of-fold predictions. The candidates share the ``seconds``."""
        deadline, parts, held_out = Deadline(seconds and ProcessorSeconds(seconds)), [], []
        for number, candidate in enumerate(candidates):
            fitted = self._fit(candidate, deadline.share(len(candidates) - number))
            parts.append(_part(candidate, fitted))
            own = candidate.tested if fitted.bag.out_of_fold is None else fitted.bag.out_of_fold
            held_out += [] if own is None else [candidate.weight * own]
        out_of_fold = np.sum(held_out, axis=0) if len(held_out) == len(parts) else None
        (member, *others), whole = parts[0].members, ensemble.Ensemble(self.schema, parts)
        if others or parts[1:] or parts[0].prepare or member.scaler:
            return whole, out_of_fold
        if not isinstance(model := member.estimator, Model):
            return whole, out_of_fold
        # Ours alone stays an estimator, with its embeddings and its export.
        shares = pd.Series(model.feature_importances_, model.feature_names_in_)
        groups = self.schema.groups(shares.index)
        sums = [shares[groups.get(name, [])].sum() for name in self.schema.columns]
        model.adopt_schema(self.schema)
        model.feature_importances_ = np.array(sums)
        if self.table.labels is not None:
            model.classes_ = self.table.labels
        return model, out_of_fold

    def predictor(self, model: Any, name: str, out_of_fold: np.ndarray | None) -> Predictor:
        dataset, columns = self.table.dataset, tuple(self.table.raw.columns)
        bare = Predictor(model, self.table.labels, dataset.target, columns, name, self.positive)
        features = model.schema_.features(dataset.X)
        return bare.calibrated(features, dataset.y, out_of_fold, self.goal)


def _part(candidate: Candidate, fitted: Fit) -> ensemble.Part:
    libraries = keys.model_reach(candidate.setup.estimator, candidate.setup.input).libraries
    members = fitted.bag.members
    for member in members:
        if isinstance(getattr(member.estimator, "cv", None), Validation):
            member.estimator.cv = None  # it has each training row's fold or group
    return ensemble.Part(candidate.name, candidate.weight, fitted.prepare, members, libraries)
