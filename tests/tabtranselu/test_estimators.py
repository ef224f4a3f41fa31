import doctest
import inspect
import pickle
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hydra.utils import instantiate
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import parametrize_with_checks

from tabtranselu import DivergenceError, InputError, estimators, hardware, splits
from tabtranselu import TabTranSELUClassifier as Classifier
from tabtranselu import TabTranSELURegressor as Regressor


def expected_failures(estimator):
    reason = "Weights have no unit, so a weight of 2 cannot mean two rows."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [Classifier(members=2, epochs=8), Regressor(members=2, epochs=8)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_docstring_examples():
    for module in (estimators, splits):
        failed, attempted = doctest.testmod(module)
        assert failed == 0 and attempted > 0


def test_defaults_learn_from_few_rows():
    X, y = load_iris(return_X_y=True)
    assert Classifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize("unit", [1e12, 1e-9])
def test_any_unit_of_numbers_and_targets(unit):
    X = unit * (1 + np.random.default_rng(0).random((200, 1)) / 1000)
    assert Regressor(epochs=15, random_state=0).fit(X, X[:, 0]).score(X, X[:, 0]) > 0.95


def test_grid_search_pipeline_and_pickle(churn):
    model = Classifier(epochs=8, members=1, companions=(), random_state=0)
    model.set_params(generated_features=0, screening=False)
    pipeline = make_pipeline(FunctionTransformer(), model)
    grid = {"tabtranseluclassifier__learning_rate": [1e-7, 0.02]}
    X, y = churn.drop(columns="Churn"), churn["Churn"]
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss").fit(X, y)
    assert list(search.best_params_.values()) == [0.02]
    assert (pickle.loads(pickle.dumps(search)).predict_proba(X) == search.predict_proba(X)).all()


def test_stops_early_on_noise_and_shows_progress(capsys):
    generator = np.random.default_rng(0)
    model = Classifier(epochs=500, verbose=True, members=2, random_state=0)
    model.fit(generator.random((600, 3)), generator.integers(0, 2, 600))
    assert len(model.history_) < 60
    assert "validation_loss" in capsys.readouterr().err


@pytest.mark.parametrize("seed", [None, 3])
def test_fit_leaves_global_state(churn, seed):
    def state():
        tiny = float(torch.tensor(1e-39) * 1)
        streams = torch.get_rng_state().tolist(), np.random.get_state(), random.getstate()
        return pickle.dumps((streams, torch.get_num_threads(), tiny))

    before = state()
    Classifier(epochs=1, random_state=seed).fit(churn[["amount"]], churn["Churn"]).predict(churn)
    assert state() == before


@pytest.mark.slow
def test_import_loads_neither_hydra_nor_mlflow():
    code = (
        "from tabtranselu import *; import sys; assert not {'hydra', 'mlflow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_divergence_is_an_error(churn):
    with pytest.raises(DivergenceError, match="learning_rate"):
        Regressor.paper(learning_rate=1e12).fit(churn[["amount"]], churn["amount"])


@pytest.mark.parametrize(
    "params", [{"heads": 3}, {"epochs": -1}, {"pooling": "max"}, {"bins": ()}, {"device": "gpu"}]
)
def test_impossible_parameters_are_named(params):
    with pytest.raises(InputError, match=next(iter(params))):
        Classifier(**params).fit([[0], [1]], [0, 1])


def test_limits():
    with pytest.raises(InputError, match="2,001 columns"):
        Classifier().fit(np.zeros((2, 2001)), [0, 1])
    with pytest.raises(InputError, match="1,001 classes"):
        Classifier().fit(np.zeros((1001, 1)), np.arange(1001))


@pytest.mark.filterwarnings("ignore:This cpu has no bfloat16")
@pytest.mark.parametrize("supported", [True, False])
def test_precision_is_recorded(churn, monkeypatch, supported):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: supported)
    model = Classifier(epochs=1, precision="bfloat16").fit(churn[["amount"]], churn["Churn"])
    assert model.runtime_["precision"] == ("bfloat16" if supported else "float32")


@pytest.mark.skipif(not torch.cuda.device_count(), reason="needs a GPU")
def test_trained_on_cuda_predicts_on_cpu(churn):
    model = Classifier(device="cuda", epochs=3).fit(churn[["amount", "code"]], churn["Churn"])
    on_cpu = pickle.loads(pickle.dumps(model)).set_params(device="cpu")
    np.testing.assert_allclose(on_cpu.predict_proba(churn), model.predict_proba(churn), atol=1e-4)


def test_fits_in_threads_equal_one_alone_and_draw_nothing_global(churn):
    X, y = churn[["amount", "country"]], churn["Churn"]

    def fit(_):
        model = Classifier(epochs=6, members=2, noise=0.1, dropout=0.3, random_state=7)
        return model.fit(X, y).predict_proba(X)

    alone, before = fit(0), torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        assert all((together == alone).all() for together in pool.map(fit, range(3)))
    assert torch.get_rng_state().equal(before)


def test_any_sequence_gives_sizes(churn):
    config = {"_target_": "tabtranselu.TabTranSELUClassifier", "head_layers": [16], "epochs": 1}
    for model in (instantiate(config), Classifier(head_layers=np.array([16]), epochs=1)):
        assert model.fit(churn[["amount"]], churn["Churn"]).recipe_.head_layers == (16,)
    with pytest.raises(InputError, match="head_layers"):
        Classifier(head_layers="16").check_params()


@pytest.mark.parametrize("Model", [Classifier, Regressor])
def test_help_explains_every_parameter(Model):
    explained = re.findall(r"^(\w+) : .+\n    \S", inspect.getdoc(Model), re.MULTILINE)
    assert sorted(name for name in explained if name[-1] != "_") == sorted(
        inspect.signature(Model).parameters
    )


@pytest.mark.filterwarnings("error")
def test_a_notebook_can_show_the_estimator():
    """scikit-learn parses the docstring for this, and warns of a section that it does not know."""
    assert "learning_rate" in estimator_html_repr(Classifier(learning_rate=0.1))


def test_a_pickle_is_about_as_large_as_the_weights(churn):
    model = Classifier(epochs=1).fit(churn[["amount"]], churn["Churn"])
    networks = torch.nn.ModuleList(part.network for part in model.all_networks())
    weights = sum(4 * parameter.numel() for parameter in networks.parameters())
    assert len(pickle.dumps(model)) < 1.5 * weights


def test_weights_that_are_no_numbers_are_refused():
    with pytest.raises(InputError, match="sample_weight must hold numbers"):
        Regressor().fit([[1.0], [2.0]], [1.0, 2.0], sample_weight=["low", "high"])
