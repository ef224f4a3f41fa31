"""A support vector classifier with probabilities."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from ..splits import Validation
from ..table.gated import all_or_nothing

_FOLDS = 5


class CalibratedSVC(ClassifierMixin, BaseEstimator):
    """An RBF machine with Platt scaling: a logistic regression on its out-of-fold margins.

    There is a margin for each pair of classes, since one score a class holds little more than a
    count of votes. The folds are shuffled, since files are often in order of time or target.
    A class that a fold's training rows lack, or that no fold holds out, lends its rows.
    """

    cv: Any = None

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        random_state: int | None = None,
        cv: Any = None,
    ) -> None:
        self.C, self.gamma, self.random_state, self.cv = C, gamma, random_state, cv

    @all_or_nothing
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X, (self.classes_, labels) = np.asarray(X), np.unique(y, return_inverse=True)
        shuffled = np.random.RandomState(self.random_state).permutation(len(X))
        rule = Validation.of(self.cv, X, labels, None, classifier=True)
        folds = rule.folds(labels, _FOLDS, max(1 / _FOLDS, 1 / len(X)), shuffled)

        def absent(rows: np.ndarray) -> np.ndarray:
            return np.flatnonzero(~np.isin(labels, labels[rows]))

        def machine(rows: np.ndarray) -> SVC:
            stock = SVC(C=self.C, gamma=self.gamma, decision_function_shape="ovo")
            return stock.fit(X[rows], labels[rows])

        self.machine_ = machine(np.arange(len(X)))
        scored = [(machine(np.r_[train, absent(train)]), rows) for train, rows in folds]
        if len(never := absent(np.concatenate([rows for _, rows in scored]))):
            scored.append((self.machine_, never))
        margins = np.concatenate([own.decision_function(X[rows]) for own, rows in scored])
        truth = np.concatenate([labels[rows] for _, rows in scored])
        scaling = LogisticRegression(max_iter=1000)
        self.scaling_ = scaling.fit(margins.reshape(len(truth), -1), truth)
        return self

    @property
    def n_rows_held_(self) -> int:
        return len(self.machine_.support_)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.scaling_.predict_proba(self.machine_.decision_function(X).reshape(len(X), -1))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
