"""scikit-learn's MLP with early stopping, wherever the table is large enough to allow it."""

from typing import Any

import numpy as np
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor

_FEWEST_VALIDATION_ROWS = 50


class StoppedMLPClassifier(MLPClassifier):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        enough = len(y) * self.validation_fraction >= _FEWEST_VALIDATION_ROWS
        self.early_stopping = bool(enough and np.unique(y, return_counts=True)[1].min() > 1)
        return super().fit(X, y, sample_weight)

    def _score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """What early stopping watches. The default, accuracy, levels off long before the loss."""
        probabilities = self.predict_proba(X)
        return -log_loss(y, probabilities, sample_weight=sample_weight, labels=self.classes_)


class StoppedMLPRegressor(MLPRegressor):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        self.early_stopping = len(y) * self.validation_fraction >= _FEWEST_VALIDATION_ROWS
        return super().fit(X, y, sample_weight)
