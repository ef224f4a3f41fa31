"""A support vector classifier with probabilities."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

_FOLDS = 5


class CalibratedSVC(ClassifierMixin, BaseEstimator):
    """An RBF machine with Platt scaling. A class too small for five folds has its rows repeated."""

    def __init__(self, C: float = 1.0, gamma: float | str = "scale") -> None:
        self.C, self.gamma = C, gamma

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        rows = np.repeat(np.arange(len(y)), -(-_FOLDS // counts)[labels])
        machine = SVC(C=self.C, gamma=self.gamma)
        self.model_ = CalibratedClassifierCV(machine, cv=_FOLDS, ensemble=False)
        self.model_.fit(X[rows], y[rows])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)
