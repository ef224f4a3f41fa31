"""scikit-learn's MLP with early stopping, wherever the table is large enough to allow it."""

from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

_FEWEST_VALIDATION_ROWS = 50


class StoppedMLPClassifier(MLPClassifier):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        enough = len(y) * self.validation_fraction >= _FEWEST_VALIDATION_ROWS
        self.early_stopping = bool(enough and np.unique(y, return_counts=True)[1].min() > 1)
        return super().fit(X, y, sample_weight)


class StoppedMLPRegressor(MLPRegressor):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        self.early_stopping = len(y) * self.validation_fraction >= _FEWEST_VALIDATION_ROWS
        return super().fit(X, y, sample_weight)
