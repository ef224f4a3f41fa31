"""scikit-learn's MLP, stopped early on its validation loss wherever the table is large enough.

scikit-learn's own early stopping draws its validation rows at random, and watches accuracy, which
levels off long before the loss does. So these estimators train it one epoch at a time.
"""

import copy
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from sklearn.base import is_classifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.validation import has_fit_parameter

from .. import metrics
from .. import parameters as rules
from ..deadline import Deadline
from ..errors import warn
from ..migrations import Migrated
from ..rows import Rows
from ..splits import Validation
from ..table.target import codes_among
from .fit_arguments import validation_loss, validation_rows, validation_rule, weighted_rows

_MIN_VALIDATION_ROWS = 50  # with fewer, the MLP trains on all rows and does not stop early

_MLP: TypeAlias = MLPClassifier | MLPRegressor


class _Stopped(Migrated):
    """Fits a stock MLP with the same parameters, and adopts its fitted attributes."""

    _STOCK_CLASS: ClassVar[type[_MLP]]

    def __init__(
        self, *arguments: Any, cv: Any = None, time_limit: float | None = None, **params: Any
    ) -> None:
        super().__init__(*arguments, **params)
        self.cv = cv
        self.time_limit = time_limit

    def get_params(self, deep: bool = True) -> dict[str, Any]:  # noqa: FBT001, FBT002
        return self._stock_params() | {"cv": self.cv, "time_limit": self.time_limit}

    def _stock_params(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._STOCK_CLASS().get_params()}

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        stop_on: str | None = None,
    ) -> Self:
        """Train the MLP, and keep its best epoch.

        Parameters
        ----------
        X, y, sample_weight
            The training rows, as numbers. The weights count in the loss and in early stopping.
        X_val, y_val, sample_weight_val
            The rows to stop on. Without them, the first fold of ``cv`` is held out.
        stop_on : str or None
            The metric that chooses the epoch. None is log loss or squared error.
        """
        rules.check({"time_limit": self.time_limit}, rules.TRAINING)
        metrics.check_stop_on(stop_on, metrics.task_of(self))
        deadline = Deadline(self.time_limit)
        params = self._stock_params()
        model = self._STOCK_CLASS(**params).set_params(early_stopping=False)

        X = np.asarray(X)
        rows = weighted_rows(X, y, sample_weight)
        held_out = validation_rows(X_val, y_val, sample_weight_val)
        if held_out is None:
            rule = validation_rule(self.cv, X, y, sample_weight, classifier=is_classifier(self))
            all_rows = rows
        else:
            if is_classifier(self):
                codes_among(np.unique(rows.target), held_out.target)  # refuses a new class
            all_rows, rule = _as_one_fold(rows, held_out)

        has_enough_rows = len(rows) * model.validation_fraction >= _MIN_VALIDATION_ROWS
        trains_in_epochs = model.solver != "lbfgs"
        if trains_in_epochs and (rule.given or has_enough_rows):
            model, self.timed_out_ = _fit_with_early_stopping(
                model, all_rows, rule, deadline=deadline, stop_on=stop_on
            )
        else:
            model.fit(rows.features, rows.target, **_weight_option(model, rows))
            self.timed_out_ = False

        for name, value in vars(model).items():
            if name not in params:
                setattr(self, name, value)
        return self


def _as_one_fold(train: Rows, held_out: Rows) -> tuple[Rows, Validation]:
    """Return both sets of rows as one table, and the rule that parts them again."""
    weights = None
    if train.weights is not None or held_out.weights is not None:
        weights = np.concatenate([_weights_or_ones(train), _weights_or_ones(held_out)])
    rows = Rows(
        features=np.concatenate([train.features, held_out.features]),
        target=np.concatenate([train.target, held_out.target]),
        weights=weights,
    )
    fold = (range(len(train)), range(len(train), len(rows)))
    return rows, Validation.explicit([fold])


def _weights_or_ones(rows: Rows) -> np.ndarray:
    if rows.weights is None:
        return np.ones(len(rows))
    return rows.weights


def _weight_option(model: _MLP, rows: Rows) -> dict[str, np.ndarray]:
    """Return the keyword argument that passes on these rows' weights, if they have any."""
    if rows.weights is None:
        return {}
    if not has_fit_parameter(model, "sample_weight"):
        warn("The MLP trains without weights. To use them, install scikit-learn 1.7 or later.")
        return {}
    return {"sample_weight": rows.weights}


def _fit_with_early_stopping(
    model: _MLP, rows: Rows, rule: Validation, *, deadline: Deadline, stop_on: str | None
) -> tuple[_MLP, bool]:
    """Return the model at its best epoch on the rule's first fold, and whether time ran out."""
    # With a number as its seed, partial_fit would shuffle the rows alike in every epoch.
    generator = np.random.RandomState(rules.draw_seed(model.random_state))
    model.set_params(random_state=generator)

    options = {}
    if is_classifier(model):
        options["classes"], encoded_target = np.unique(rows.target, return_inverse=True)
    else:
        encoded_target = rows.target.astype(float)
    fold = rule.folds(
        encoded_target,
        count=1,
        fraction=model.validation_fraction,
        shuffled=generator.permutation(len(rows)),
    )[0]
    train = rows.take(fold.train)
    held_out = replace(rows, target=encoded_target).take(fold.held_out)
    options |= _weight_option(model, train)

    best_model = model
    best_error = np.inf
    epochs_without_gain = 0
    timed_out = False
    for _ in range(model.max_iter):
        model.partial_fit(train.features, train.target, **options)
        error = _validation_error(model, held_out, stop_on)
        if error < best_error - model.tol:
            epochs_without_gain = 0
        else:
            epochs_without_gain += 1
        if error < best_error:
            best_model = copy.deepcopy(model)
            best_error = error
        if epochs_without_gain > model.n_iter_no_change:
            break
        if deadline.passed:
            timed_out = True
            break
    best_model.loss_curve_ = model.loss_curve_  # of all epochs, not only those up to the best
    return best_model, timed_out


def _validation_error(model: _MLP, held_out: Rows, stop_on: str | None) -> float:
    """Score the held-out rows, whose target is numbers or class positions. Lower is better."""
    if is_classifier(model):
        predictions = model.predict_proba(held_out.features)
    else:
        predictions = model.predict(held_out.features)
    return validation_loss(
        held_out.target,
        predictions,
        weights=held_out.weights,
        task=metrics.task_of(model),
        stop_on=stop_on,
    )


class StoppedMLPClassifier(_Stopped, MLPClassifier):
    """scikit-learn's ``MLPClassifier``, stopped early on its validation loss.

    Parameters
    ----------
    cv : Validation, scikit-learn splitter or None
        Its first fold is held out. None holds out a stratified ``validation_fraction``.
    time_limit : float or None
        After so many seconds it ends its epoch, keeps its best so far, and sets ``timed_out_``.
    **params
        Any parameter of ``MLPClassifier``.
    """

    _STOCK_CLASS = MLPClassifier


class StoppedMLPRegressor(_Stopped, MLPRegressor):
    """scikit-learn's ``MLPRegressor``, with the additions of ``StoppedMLPClassifier``."""

    _STOCK_CLASS = MLPRegressor
