"""scikit-learn's estimators and scorers, given as objects."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, get_scorer, make_scorer, mean_absolute_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import tabtranselu
from tabtranselu import InputError, Predictor
from tabtranselu.runners.records.store import Store


def on_amount(model):
    return make_pipeline(make_column_transformer((StandardScaler(), ["amount"])), model)


def arrays_of(model, folder):
    store = Store(folder)
    keys = [key for key in store.all_keys() if store.read(key).cell.model == model]
    return [store.arrays(key) for key in keys]


def test_a_pipeline_predicts_what_it_predicts_alone(churn, quick, results):
    pipeline = on_amount(LogisticRegression(C=0.1))
    models = ["majority", ("by_amount", pipeline), DecisionTreeClassifier(max_depth=2)]
    comparison = tabtranselu.compare(churn, "Churn", models=models, **quick)
    assert set(comparison.scores.index) == {"majority", "by_amount", "DecisionTreeClassifier"}
    assert not hasattr(pipeline[-1], "coef_") and "tabtranselu fit" not in repr(comparison)

    trials = arrays_of("by_amount", results)
    assert len(trials) == 3
    for arrays in trials:
        train = churn.drop(index=arrays["test_rows"])
        expected = pipeline.fit(train, train["Churn"]).predict_proba(churn.loc[arrays["test_rows"]])
        np.testing.assert_allclose(arrays["predictions"], expected, atol=1e-9)

    kept = comparison.fit("by_amount").predict(churn)["probability_Yes"]
    expected = pipeline.fit(churn, churn["Churn"]).predict_proba(churn)[:, 1]
    np.testing.assert_allclose(kept, expected, atol=1e-9)


def test_an_object_is_retrained_when_its_parameters_or_its_code_change(churn, quick, results):
    def trial_count(model):
        tabtranselu.compare(churn, "Churn", models=[model], **quick)
        return len(list(results.glob("trials/*")))

    def halving():
        return on_amount(make_pipeline(FunctionTransformer(lambda x: x / 2), LogisticRegression()))

    def negating():
        return on_amount(make_pipeline(FunctionTransformer(lambda x: -x), LogisticRegression()))

    assert trial_count(LogisticRegression(C=1.0)) == trial_count(LogisticRegression(C=1.0)) == 3
    assert trial_count(LogisticRegression(C=2.0)) == 6
    assert trial_count(halving()) == trial_count(halving()) == 9
    assert trial_count(negating()) == 12


@pytest.mark.slow
def test_its_records_serve_the_other_commands(churn, quick, cli, tmp_path):
    churn.to_csv(tmp_path / "churn.csv", index=False)
    models = [LogisticRegression(), LogisticRegression(C=0.001)]
    tabtranselu.compare(tmp_path / "churn.csv", "Churn", models=models, mlflow=True, **quick)
    assert "LogisticRegression-2" in cli("report")
    assert "0 with faults" in cli("verify", "--retrain", 6)
    assert "6 finished, 0 failed, 0 stale" in cli("status")


def test_fit_bags_an_object_and_saves_it(churn, tmp_path):
    model = HistGradientBoostingClassifier(max_iter=5, class_weight={"Yes": 1000, "No": 1})
    predictor = tabtranselu.fit(churn, "Churn", model=model, verbose=False)
    assert (predictor.predict(churn)["prediction"] == "Yes").mean() > 0.6
    tabtranselu.fit(churn, "Churn", model=LogisticRegression(), out=tmp_path / "m", verbose=False)
    assert Predictor.load(tmp_path / "m").name == "LogisticRegression (bagged)"


def test_a_class_of_ones_own_is_fitted_but_not_saved(churn, tmp_path):
    class Coin(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.unique(y)
            return self

        def predict_proba(self, X):
            return np.tile([0.25, 0.75], (len(X), 1))

    predictor = tabtranselu.fit(churn, "Churn", model=Coin(), verbose=False)
    assert (predictor.predict(churn)["probability_Yes"] == 0.75).all()
    with pytest.raises(InputError, match="cannot be saved"):
        tabtranselu.fit(churn, "Churn", model=Coin(), out=tmp_path / "m", verbose=False)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression, r"as in LogisticRegression\(\)"),
        (LinearRegression(), "is a regressor, but the target was read for classification"),
        (LinearSVC(), "no predict_proba"),
        (LogisticRegression(C=-1), "'C' parameter"),
        (("two words", LogisticRegression()), "one word"),
        (3, "or a scikit-learn estimator"),
    ],
)
def test_refusals(model, message, churn, quick):
    with pytest.raises(InputError, match=message):
        tabtranselu.compare(churn, "Churn", models=[model], **quick)


def test_a_scorer_ranks_chooses_and_evaluates(churn, quick, results):
    """By log loss `linear` wins. The scorer rewards a model that always says Yes."""
    scorer = make_scorer(lambda truth, guess: float(np.mean(guess[truth == "Yes"] == "Yes")))
    eager = LogisticRegression(class_weight={"Yes": 1000, "No": 1}, C=1e-4)
    models = ["linear", ("eager", eager)]
    assert tabtranselu.compare(churn, "Churn", models=models, **quick).fit().name == "linear"
    comparison = tabtranselu.compare(churn, "Churn", models=models, metric=scorer, **quick)
    assert list(comparison.scores.index) == ["eager", "linear"]
    assert comparison.fit().name == "eager"

    f1 = make_scorer(f1_score, pos_label="Yes")
    comparison = tabtranselu.compare(churn, "Churn", models=["linear"], metric=f1, **quick)
    by_hand = [
        f1_score(a["y_true"], a["predictions"].argmax(1)) for a in arrays_of("linear", results)
    ]
    assert comparison.scores["f1_score"]["linear"] == pytest.approx(np.mean(by_hand))


def test_a_negated_error_is_shown_as_the_error(churn):
    predictor = tabtranselu.fit(churn[:150], "amount", model="linear", verbose=False)
    scorer = get_scorer("neg_mean_absolute_error")
    scores = tabtranselu.evaluate(predictor, churn[150:], metric=scorer).scores["score"]
    error = mean_absolute_error(churn["amount"][150:], predictor.predict(churn[150:])["prediction"])
    assert scores["mean_absolute_error"] == pytest.approx(error)


def test_a_scorer_that_cannot_score_the_target_is_refused_before_training(churn, quick, results):
    with pytest.raises(InputError, match="pos_label=1 is not a valid label"):
        tabtranselu.compare(churn, "Churn", models=["linear"], metric=get_scorer("f1"), **quick)
    assert not list(results.glob("trials/*"))
