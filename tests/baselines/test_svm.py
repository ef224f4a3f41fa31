"""The SVM's probabilities are as good as its decisions."""

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import log_loss

from tabtranselu.baselines.svm import CalibratedSVC


def test_rows_in_file_order_calibrate_like_shuffled_rows():
    generator = np.random.default_rng(0)
    time = np.sort(generator.uniform(-2, 2, 800))
    y = (np.sin(time * 15) > 0).astype(int)  # the rule cannot be guessed from other stretches
    X, mixed = time[:, None], generator.permutation(400) * 2

    def loss(train):
        model = CalibratedSVC(gamma=100, random_state=0).fit(X[train], y[train])
        return log_loss(y[1::2], model.predict_proba(X[1::2]))

    assert loss(np.sort(mixed)) < 1.2 * loss(mixed) < 0.3


def test_many_clear_classes_get_confident_probabilities():
    centres = [(row, column) for row in range(3) for column in range(3)]
    X, y = make_blobs(900, centers=centres, cluster_std=0.15, random_state=0)
    model = CalibratedSVC(random_state=0).fit(X[:600], y[:600] + 10)
    assert log_loss(y[600:], model.predict_proba(X[600:])) < 0.03
    assert np.mean(model.predict(X[600:]) == y[600:] + 10) > 0.98
