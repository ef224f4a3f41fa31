"""A user's own model: any scikit-learn estimator will do."""

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor


class BaggedNeighbours(ClassifierMixin, BaseEstimator):
    def __init__(self, neighbours=5, random_state=None):
        self.neighbours = neighbours
        self.random_state = random_state  # the harness sets it to the trial's seed

    def fit(self, X, y):
        base = KNeighborsClassifier(self.neighbours)
        self.model_ = BaggingClassifier(base, random_state=self.random_state).fit(X, y)
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


class BaggedNeighboursRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, neighbours=5, random_state=None):
        self.neighbours = neighbours
        self.random_state = random_state

    def fit(self, X, y):
        base = KNeighborsRegressor(self.neighbours)
        self.model_ = BaggingRegressor(base, random_state=self.random_state).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)
