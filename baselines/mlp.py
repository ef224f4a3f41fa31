"""scikit-learn's MLP, stopped on its validation loss wherever the table is large enough.

Its own early stopping draws its rows at random, and watches accuracy, which levels off long before
the loss. So these step it an epoch at a time.
"""

import copy
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor

from .. import metrics
from ..deadline import Deadline
from ..errors import InputError
from ..parameters import TRAINING, check, draw_seed
from ..splits import Validation
from ..table.target import check_targets, check_weights, codes_among

_FEWEST_VALIDATION_ROWS = 50


class _Stopped:
    cv: Any = None
    time_limit: float | None = None

    def __init__(
        self, *arguments: Any, cv: Any = None, time_limit: float | None = None, **params: Any
    ) -> None:
        super().__init__(*arguments, **params)
        self.cv, self.time_limit = cv, time_limit

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        stock = MLPClassifier() if is_classifier(self) else MLPRegressor()
        return {name: getattr(self, name) for name in [*stock.get_params(), "cv", "time_limit"]}

    def fit(
        self: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        stop_on: str | None = None,
    ) -> Any:
        """Stop on ``X_val``, or without that on the first fold of ``cv``.

        After ``time_limit`` seconds it ends its epoch, keeps its best, and sets ``timed_out_``.
        """
        check({"time_limit": self.time_limit}, TRAINING)
        deadline = Deadline(self.time_limit)
        if (X_val is None) != (y_val is None):
            raise InputError("Give X_val and y_val together.")
        X, y, classifier = np.asarray(X), np.asarray(y), is_classifier(self)
        stock = (MLPClassifier if classifier else MLPRegressor)()
        params = {name: getattr(self, name) for name in stock.get_params()}
        stock.set_params(**params | {"early_stopping": False})
        if X_val is None:
            rule = Validation.of(self.cv, X, y, None, classifier)
        else:
            size, y_val = len(y), check_targets(y_val, len(X_val))
            if classifier:
                codes_among(np.unique(y), y_val)
            if sample_weight is not None:
                sample_weight = np.r_[check_weights(sample_weight, size), np.ones(len(y_val))]
            X, y = np.concatenate([X, X_val]), np.concatenate([y, y_val])
            rule = Validation.explicit([(range(size), range(size, len(y)))])
        few = len(y) * self.validation_fraction < _FEWEST_VALIDATION_ROWS and not rule.given
        if few or self.solver == "lbfgs":
            rows = slice(None if X_val is None else size)
            stock.fit(X[rows], y[rows], **_weights(sample_weight, rows))
            self.timed_out_ = False
        else:
            stock, self.timed_out_ = _stepped(stock, X, y, sample_weight, rule, deadline, stop_on)
        vars(self).update(
            {name: value for name, value in vars(stock).items() if name not in params}
        )
        return self


def _weights(sample_weight: Any, rows: Any) -> dict[str, np.ndarray]:
    return {} if sample_weight is None else {"sample_weight": np.asarray(sample_weight)[rows]}


def _stepped(
    model: Any,
    X: np.ndarray,
    y: np.ndarray,
    weights: Any,
    rule: Validation,
    deadline: Deadline,
    stop_on: str | None,
) -> tuple[Any, bool]:
    """The model at its best epoch, with its whole training curve; and whether time ran out."""
    generator = np.random.RandomState(draw_seed(model.random_state))
    model.set_params(random_state=generator)  # a number would give each epoch the same order
    classes, labels = np.unique(y, return_inverse=True)
    known = {"classes": classes} if is_classifier(model) else {}
    labels, shuffled = labels if known else y.astype(float), generator.permutation(len(y))
    train, held_out = rule.folds(labels, 1, model.validation_fraction, shuffled)[0]
    best, best_loss, waited, rows, late = model, np.inf, 0, X[train], False
    for _ in range(model.max_iter):
        model.partial_fit(rows, y[train], **known, **_weights(weights, train))
        options = _weights(weights, held_out)
        if stop_on:
            answers = (model.predict_proba if known else model.predict)(X[held_out])
            loss = metrics.get(stop_on).error(
                labels[held_out], answers, weights=options.get("sample_weight")
            )
        elif known:
            loss = log_loss(
                y[held_out], model.predict_proba(X[held_out]), labels=classes, **options
            )
        else:
            loss = mean_squared_error(y[held_out], model.predict(X[held_out]), **options)
        waited = 0 if loss < best_loss - model.tol else waited + 1
        if loss < best_loss:
            best, best_loss = copy.deepcopy(model), loss
        if waited > model.n_iter_no_change or (late := deadline.passed):
            break
    best.loss_curve_ = model.loss_curve_
    return best, late


class StoppedMLPClassifier(_Stopped, MLPClassifier):
    pass


class StoppedMLPRegressor(_Stopped, MLPRegressor):
    pass
