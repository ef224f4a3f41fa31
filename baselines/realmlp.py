"""RealMLP (Holzmüller et al. 2024) from its authors' package, with their tuned defaults."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier

from .. import hardware, metrics
from .. import parameters as rules
from ..deadline import Deadline
from ..errors import InputError
from ..rows import Rows
from ..splits import Validation
from ..table.gated import all_or_nothing
from . import realmlp_hooks
from .fit_arguments import validation_rows, validation_rule, weighted_rows
from .realmlp_weights import RealMLPWeights, weights_of

_VALIDATION_FRACTION = 0.2
_LOSSES_THAT_TAKE_WEIGHTS = (None, "mse", "cross_entropy")  # as pytabkit's train_metric_name


@contextmanager
def _without_library_warnings() -> Iterator[None]:
    """Hide the warnings that pytabkit's dependencies give about each other."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(`srun`|LeafSpec|jit.script|is not writable)")
        yield


class _RealMLP(BaseEstimator):
    _STOCK_CLASS: ClassVar[type]
    _TASK_SETTINGS: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        *,
        epochs: int = 256,
        learning_rate: float | None = None,
        dropout: float = 0.15,
        weight_decay: float = 0.02,
        settings: dict[str, Any] | None = None,
        cv: Any = None,
        time_limit: float | None = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.settings = settings
        self.cv = cv
        self.time_limit = time_limit
        self.device = device
        self.random_state = random_state

    def check_params(self) -> None:
        params = {name: value for name, value in self.get_params().items() if value is not None}
        rules.check(params, rules.TRAINING | {"epochs": rules.whole(1)})
        self._make_model(device="cpu")  # pytabkit refuses a setting that it does not know

    def _make_model(self, **options: Any) -> Any:
        """Return pytabkit's estimator. The user's ``settings`` override everything else."""
        params = {
            "n_epochs": self.epochs,
            "lr": self.learning_rate,
            "p_drop": self.dropout,
            "wd": self.weight_decay,
            "random_state": rules.draw_seed(self.random_state),
            "n_threads": 1,
            **self._TASK_SETTINGS,
            **options,
        }
        if self.settings:
            params.update(self.settings)
        return self._STOCK_CLASS(**params)

    @all_or_nothing
    @hardware.torch_defaults()
    @_without_library_warnings()
    def fit(
        self,
        X: pd.DataFrame,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        stop_on: str | None = None,
    ) -> Self:
        """Train for all the epochs, and keep the best one.

        Parameters
        ----------
        X, y, sample_weight
            The training rows, as numbers and ``category`` columns. The weights count in the loss
            and in the choice of the epoch.
        X_val, y_val, sample_weight_val
            The rows that choose the epoch. Without them, a fifth is held out by the rule in ``cv``.
        stop_on : str or None
            The metric that chooses the epoch. None is log loss or squared error.
        """
        metrics.check_stop_on(stop_on, metrics.task_of(self))
        deadline = Deadline(self.time_limit)
        train = weighted_rows(X, y, sample_weight)
        held_out = validation_rows(X_val, y_val, sample_weight_val)
        if held_out is None:
            rule = validation_rule(self.cv, X, y, sample_weight, classifier=is_classifier(self))
            train, held_out = self._hold_out(train, rule)
        self._fit_statistics(train.features)

        options = {"device": str(hardware.choose_device(str(self.device)))}
        with ExitStack() as hooks:
            clock = hooks.enter_context(realmlp_hooks.stopping_at(deadline))
            if train.weights is not None:
                self._check_loss_takes_weights()
                hooks.enter_context(realmlp_hooks.weighting_the_loss(train.weights))
            if stop_on or held_out.weights is not None:
                options["val_metric_name"] = realmlp_hooks.OUR_METRIC
                hooks.enter_context(self._validating(train, held_out, stop_on))
            self.model_ = self._make_model(**options)
            self.model_.fit(
                self.filled(train.features),
                train.target,
                X_val=self.filled(held_out.features),
                y_val=held_out.target,
            )
        self.timed_out_ = clock.timed_out
        return self

    def _hold_out(self, rows: Rows, rule: Validation) -> tuple[Rows, Rows]:
        """Return the training rows and the validation rows of the rule's first fold."""
        if is_classifier(self):
            encoded_target = pd.factorize(rows.target)[0]
        else:
            encoded_target = rows.target.astype(float)
        generator = np.random.RandomState(rules.draw_seed(self.random_state))
        fold = rule.folds(
            encoded_target,
            count=1,
            fraction=max(_VALIDATION_FRACTION, 1 / len(rows)),
            shuffled=generator.permutation(len(rows)),
        )[0]
        return rows.take(fold.train), rows.take(fold.held_out)

    def _fit_statistics(self, X: pd.DataFrame) -> None:
        numbers = X.select_dtypes("number")
        self.medians_ = numbers.median().fillna(0)
        self.gaps_ = numbers.columns[numbers.isna().any()]
        # Saving uses these two to make up the rows on which it checks its copy of the network.
        self.spreads_ = numbers.std().fillna(0)
        self.first_row_ = X[:1].copy()

    def _check_loss_takes_weights(self) -> None:
        if not self.settings:
            return
        loss = self.settings.get("train_metric_name")
        if loss not in _LOSSES_THAT_TAKE_WEIGHTS:
            raise InputError(
                f"RealMLP cannot weight rows in the loss {loss!r}. "
                "Remove train_metric_name from its settings, or fit without weights."
            )

    def _validating(self, train: Rows, held_out: Rows, stop_on: str | None) -> Any:
        """Return the hook that scores each epoch by ``stop_on``, with the held-out weights."""
        metric = metrics.usual_loss(metrics.task_of(self))
        if stop_on:
            metric = metrics.get(stop_on)
        if is_classifier(self):
            # pytabkit has an output for each class of the two sets together, in sorted order.
            classes = np.union1d(train.target, held_out.target)
            held_out = replace(held_out, target=np.searchsorted(classes, held_out.target))
        return realmlp_hooks.validating_with(metric, held_out)

    def filled(self, X: pd.DataFrame) -> pd.DataFrame:
        """Replace each missing number, which pytabkit refuses, by the median and a flag."""
        flags = X[self.gaps_].isna().astype(float).add_suffix(" is missing")
        return pd.concat([X.fillna(self.medians_), flags], axis=1)

    def as_data(self) -> RealMLPWeights:
        """Return the plain arrays that a saved model holds in this estimator's place."""
        return weights_of(self)

    @_without_library_warnings()
    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict(self.filled(X))


class RealMLPClassifier(ClassifierMixin, _RealMLP):
    """RealMLP-TD for classification, on a DataFrame of numbers and ``category`` columns.

    Parameters
    ----------
    epochs, dropout, weight_decay
        pytabkit's ``n_epochs``, ``p_drop`` and ``wd``.
    learning_rate : float or None
        pytabkit's ``lr``. None is its default for the task.
    settings : dict or None
        Any other parameters of pytabkit's estimator.
    cv, time_limit, device, random_state
        As in ``TabTranSELUClassifier``.
    """

    _STOCK_CLASS = RealMLP_TD_Classifier
    # The authors' advice where probabilities are scored: stop on log loss, and smooth no labels.
    _TASK_SETTINGS: ClassVar = {"val_metric_name": "cross_entropy", "use_ls": False}

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes_

    @_without_library_warnings()
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(self.filled(X))


class RealMLPRegressor(RegressorMixin, _RealMLP):
    """RealMLP-TD for regression, with the parameters of ``RealMLPClassifier``."""

    _STOCK_CLASS = RealMLP_TD_Regressor
