"""A predictor around an estimator object that a user gave to ``fit``."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tabtranselu
from tabtranselu import InputError, Predictor, TabTranSELUClassifier

RANDOM = np.random.default_rng(100)
X = pd.DataFrame(RANDOM.normal(size=(90, 2)), columns=["size", "age"])
X = (X - X.mean()) / X.std(ddof=0)  # so that it does not matter whether `fit` scales it
Y = np.where(X["size"] + RANDOM.normal(size=90) > 0, "yes", "no")
SCALING = make_column_transformer((StandardScaler(), make_column_selector("size")))


class Contrary(LogisticRegression):
    def predict_proba(self, X):
        return 1 - super().predict_proba(X)


class Undecided(TabTranSELUClassifier):
    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


def fit(estimator, folder):
    table = X.assign(y=Y)
    return tabtranselu.fit(
        table, "y", model=estimator, protocol="default", folder=folder, verbose=False
    )


@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(max_iter=3),
        CalibratedClassifierCV(LogisticRegression(), cv=2),
        VotingClassifier([("linear", LogisticRegression())], voting="soft"),
        make_pipeline(SCALING, LogisticRegression()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_saved_one_answers_as_scikit_learn_does(estimator, tmp_path):
    fit(estimator, tmp_path).save(tmp_path / "model.tts")
    answers = Predictor.load(tmp_path / "model.tts").predict(X)
    expected = clone(estimator).fit(X, Y).predict_proba(X)[:, 1]
    np.testing.assert_allclose(answers["probability_yes"], expected, rtol=1e-6)


@pytest.mark.parametrize("estimator", [Contrary(), Undecided(epochs=1, members=1)], ids=["a", "b"])
def test_a_users_own_class_predicts_and_says_how_to_keep_it(estimator, tmp_path):
    predictor = fit(estimator, tmp_path)
    expected = clone(estimator).fit(X, Y).predict_proba(X)[:, 1]
    np.testing.assert_allclose(predictor.predict(X)["probability_yes"], expected, rtol=1e-6)
    with pytest.raises(InputError, match="cannot be saved: .*joblib.dump"):
        predictor.save(tmp_path / "model.tts")
    assert not (tmp_path / "model.tts").exists()

    joblib.dump(predictor, tmp_path / "model.joblib")
    answers = joblib.load(tmp_path / "model.joblib").predict(X)
    np.testing.assert_allclose(answers["probability_yes"], expected, rtol=1e-6)
