"""A support vector classifier with probabilities."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

_FOLDS = 5


class CalibratedSVC(ClassifierMixin, BaseEstimator):
    """An RBF machine with Platt scaling: a logistic regression on its out-of-fold margins.

    There is a margin for each pair of classes, since one score a class holds little more than a
    count of votes. The folds are shuffled, since files are often in order of time or target.
    A class too small for five folds has its rows repeated.
    """

    def __init__(
        self, C: float = 1.0, gamma: float | str = "scale", random_state: int | None = None
    ) -> None:
        self.C, self.gamma, self.random_state = C, gamma, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        rows = np.repeat(np.arange(len(y)), -(-_FOLDS // counts)[labels])
        X, y = X[rows], y[rows]
        machine = SVC(C=self.C, gamma=self.gamma, decision_function_shape="ovo")
        folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=self.random_state)
        margins = cross_val_predict(machine, X, y, cv=folds, method="decision_function")
        self.scaling_ = LogisticRegression(max_iter=1000).fit(margins.reshape(len(y), -1), y)
        self.machine_ = machine.fit(X, y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.scaling_.predict_proba(self.machine_.decision_function(X).reshape(len(X), -1))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
