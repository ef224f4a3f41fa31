"""Every model, on the tables that users of tabular libraries have reported."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tabtranselu import InputError, TabTranSELUClassifier, Validation
from tabtranselu.baselines.inputs import LabelEncoded, OneHot
from tabtranselu.baselines.mlp import StoppedMLPClassifier
from tabtranselu.rows import Rows
from tabtranselu.runners.environment import CONF
from tabtranselu.runners.trials import config, models
from tabtranselu.runners.trials.fitting import Training, fit

QUICK = {"epochs": 1, "batch_size": 64, "iterations": 5, "n_estimators": 5, "max_iter": 5}


def awkward(rows):
    def cycle(values, dtype=None):
        return pd.Series((values * rows)[:rows], dtype=dtype)

    spread = np.random.default_rng(0).random(rows)
    return pd.DataFrame(
        {
            "ordered": cycle(["yes", "no", None], pd.CategoricalDtype(["yes", "no"], ordered=True)),
            "string": cycle(["a", None, "b"], "string"),
            "nullable": cycle([1, None, 3, 4], "Int64"),
            "arrow [text]": cycle(["u", "v", None], pd.ArrowDtype(pa.string())),
            "arrow number": cycle([1.5, None, 2.5], pd.ArrowDtype(pa.float32())),
            "flag": cycle([False], "boolean"),
            "empty": None,
            "huge": 1e12 + 1e9 * spread,
            "tiny": 1e-9 * spread,
        }
    )


@pytest.mark.parametrize("name", sorted(path.stem for path in CONF.glob("model/*.yaml")))
def test_every_model_copes(name, request):
    with config.composer() as composer:
        model = composer.job([f"model={name}"]).model
    if "weights" in model.params:
        model.params["weights"] = str(request.getfixturevalue("random_weights"))
    everything = list(awkward(1))
    cases = [(65, everything, 4), (20, everything, 0), (20, ["huge"], 4), (20, ["string"], 4)]
    for rows, columns, classes in cases:
        task = "classification" if classes else "regression"
        setup = models.resolve(model, task)
        models.check(model, setup, task)
        names = models.parameter_names(setup.estimator["_target_"])
        setup.estimator.update(
            {
                k: v
                for k, v in QUICK.items()
                if k in names and (k, name) != ("n_estimators", "catboost")
            }
        )
        y = np.r_[3, 3, np.arange(rows - 2) % 2 * 2]  # class 3 has two rows; class 1 has none
        later = (
            awkward(6).assign(string="never seen", flag=True, tiny=np.nan, extra=1).iloc[:, ::-1]
        )
        X = awkward(rows)[columns]
        labelled = Rows(features=X, target=y if classes else y / 2)
        training = Training(
            rows=labelled, class_count=classes, validation=Validation.stratified(0), seed=0
        )
        predictions = fit(setup, training).predict(later)
        assert len(predictions) == 6
        if classes:
            np.testing.assert_allclose(predictions.sum(1), 1, atol=1e-5)
            assert not predictions[:, 1].any()


@pytest.mark.parametrize("maker", [OneHot, lambda: TabTranSELUClassifier(epochs=1)])
def test_missing_column_and_infinity_are_named(maker):
    fitted = maker().fit(awkward(20), np.arange(20) % 2)
    use = getattr(fitted, "predict", None) or fitted.transform
    with pytest.raises(InputError, match="'tiny'"):
        use(awkward(3).drop(columns="tiny"))
    with pytest.raises(InputError, match="'huge': 'inf' is an infinite"):
        use(awkward(3).assign(huge=np.inf))


def test_probabilities_follow_classes_not_category_order():
    y = pd.Series(["yes", "no"] * 40, dtype=pd.CategoricalDtype(["yes", "no"], ordered=True))
    model = TabTranSELUClassifier(random_state=0).fit(y.to_frame("same"), y)
    assert model.predict_proba(y[:1].to_frame("same"))[0, list(model.classes_).index("yes")] > 0.9


def test_inputs_by_hand():
    X = pd.DataFrame({"c": ["b", "a", "b", "c"], "x": [0, 2, np.nan, 1]})
    assert LabelEncoded().fit_transform(X).tolist() == [[1, 0], [0, 2], [1, 1], [2, 1]]
    np.testing.assert_allclose(
        OneHot().fit_transform(X)[1:3], [[1, 0, 0, 1.5**0.5, 0], [0, 1, 0, 0, 1]]
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_mlp_trains_on_after_its_accuracy_has_peaked():
    y = np.arange(600) % 2
    X = np.c_[2.0 * y - 1]
    model = StoppedMLPClassifier(random_state=0, max_iter=60).fit(X, y)
    assert model.predict_proba([[1.0]])[0, 1] > 0.9
