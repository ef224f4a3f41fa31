"""RealMLP (Holzmüller et al. 2024) from its authors' package, with their tuned defaults."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self
from unittest.mock import patch

import numpy as np
import pandas as pd
from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor
from pytabkit.models.training.lightning_modules import TabNNModule
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier

from .. import hardware
from .. import parameters as rules
from ..deadline import Deadline
from ..splits import Validation
from ..table.gated import all_or_nothing
from .realmlp_weights import RealMLPWeights, weights_of

_METRICS = {
    "accuracy": "class_error",
    "balanced_accuracy": "1-balanced_accuracy",
    "roc_auc": "1-auc_ovr",
    "brier": "brier",
    "mae": "mae",
}


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the warnings that its libraries give about each other."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(`srun`|LeafSpec|jit.script|is not writable)")
        yield


class _RealMLP(BaseEstimator):
    """It takes numbers and ``category`` columns. ``settings`` go to pytabkit's estimator."""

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
        self.epochs, self.learning_rate, self.dropout = epochs, learning_rate, dropout
        self.weight_decay, self.settings, self.cv = weight_decay, settings, cv
        self.time_limit, self.device, self.random_state = time_limit, device, random_state

    def check_params(self) -> None:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        rules.check(given, rules.TRAINING | {"epochs": rules.whole(1)})
        self._stock("cpu")

    def _stock(self, device: str, stop_on: str | None = None) -> Any:
        settings = {"n_epochs": self.epochs, "lr": self.learning_rate, "p_drop": self.dropout}
        settings |= {"wd": self.weight_decay, "random_state": rules.draw_seed(self.random_state)}
        options = settings | {"device": device, "n_threads": 1}
        if stop_on and stop_on not in _METRICS:
            warnings.warn(f"RealMLP cannot stop on {stop_on}, so it uses its loss.", stacklevel=2)
        options |= {"val_metric_name": _METRICS[stop_on]} if stop_on in _METRICS else {}
        if not is_classifier(self):
            return RealMLP_TD_Regressor(**options | (self.settings or {}))
        # Its authors' advice where probabilities are scored: stop on log loss; smooth no labels.
        options = {"val_metric_name": "cross_entropy", "use_ls": False} | options
        return RealMLP_TD_Classifier(**options | (self.settings or {}))

    def filled(self, X: pd.DataFrame) -> pd.DataFrame:
        """RealMLP refuses gaps in numbers: they become the median, beside a flag."""
        flags = X[self.gaps_].isna().astype(float).add_suffix(" is missing")
        return pd.concat([X.fillna(self.medians_), flags], axis=1)

    @all_or_nothing
    @hardware.torch_defaults()
    @_quietly()
    def fit(
        self,
        X: pd.DataFrame,
        y: Any,
        X_val: Any = None,
        y_val: Any = None,
        stop_on: str | None = None,
    ) -> Self:
        """Without ``X_val``, it holds out a fifth of the rows, by the rule in ``cv``."""
        deadline, y = Deadline(self.time_limit), np.asarray(y)
        if X_val is None:
            rule = Validation.of(self.cv, X, y, None, is_classifier(self))
            labels = pd.factorize(y)[0] if is_classifier(self) else y.astype(float)
            order = np.random.RandomState(rules.draw_seed(self.random_state)).permutation(len(y))
            train, held_out = rule.folds(labels, 1, max(0.2, 1 / len(y)), order)[0]
            X, X_val, y, y_val = X.iloc[train], X.iloc[held_out], y[train], y[held_out]
        numbers = X.select_dtypes("number")
        self.medians_, self.gaps_ = (
            numbers.median().fillna(0),
            numbers.columns[numbers.isna().any()],
        )
        self.spreads_, self.first_row_ = numbers.std().fillna(0), X[:1].copy()
        self.model_ = self._stock(str(hardware.choose_device(str(self.device))), stop_on)
        with self._ending_at(deadline):
            self.model_.fit(self.filled(X), y, self.filled(X_val), np.asarray(y_val))
        return self

    @contextmanager
    def _ending_at(self, deadline: Deadline) -> Iterator[None]:
        """Its own limit is on the clock, not the processor's time, and it takes no callback."""

        def watch(module: Any, *batch: Any) -> None:
            if deadline.passed:
                self.timed_out_ = module.trainer.should_stop = True

        self.timed_out_ = False
        with patch.object(TabNNModule, "on_train_batch_end", watch):
            yield

    def as_data(self) -> RealMLPWeights:
        """What a saved model holds in its place."""
        return weights_of(self, is_classifier(self))

    @_quietly()
    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict(self.filled(X))


class RealMLPClassifier(ClassifierMixin, _RealMLP):
    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes_

    @_quietly()
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(self.filled(X))


class RealMLPRegressor(RegressorMixin, _RealMLP):
    pass
