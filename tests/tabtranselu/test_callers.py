"""The estimators work, and lose nothing, however the program around them is set up."""

import contextlib
import functools
import os

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import KFold, cross_val_score

from tabtranselu import (
    InputError,
    Predictor,
    TabTranSELUClassifier,
    Validation,
    load_model,
    save_model,
)
from tabtranselu.baselines.tabtransformer import TabTransformerClassifier
from tabtranselu.nn.size import weight_count
from tests import tables

QUICK = {"epochs": 2, "random_state": 100}


@pytest.fixture
def rows(churn):
    return churn[["country", "amount"]], churn["Churn"]


@pytest.mark.parametrize("kind", [TabTranSELUClassifier, TabTransformerClassifier])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda X, y: (X, y[:-1]),
        lambda X, y: (X[["amount"]], ["same"] * len(y)),
        lambda X, y: (X.assign(amount=np.inf), y),
    ],
)
def test_a_refused_fit_leaves_the_earlier_one(kind, spoil, rows):
    model = small(kind).fit(*rows)
    before = model.predict_proba(rows[0])
    with pytest.raises(InputError):
        model.fit(*spoil(*rows))
    np.testing.assert_array_equal(model.predict_proba(rows[0]), before)


@contextlib.contextmanager
def doubles():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


SETTINGS = [
    doubles,
    torch.inference_mode,
    torch.no_grad,
    lambda: torch.autocast("cpu"),
    lambda: torch.device("meta"),
]


def small(kind):
    if kind is TabTranSELUClassifier:
        return kind(members=2, **QUICK)
    return kind(**QUICK)


@functools.cache
def undisturbed_probabilities(kind, _kernels):
    churn = tables.churn()
    X = churn[["country", "amount"]]
    return small(kind).fit(X, churn["Churn"]).predict_proba(X)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("kind", [TabTranSELUClassifier, TabTransformerClassifier])
@pytest.mark.usefixtures("one_further_fit")
def test_the_callers_torch_settings_change_nothing(setting, kind, rows, kernels, tmp_path):
    expected = undisturbed_probabilities(kind, os.environ["TABTRANSELU_KERNELS"])
    with setting():
        model = small(kind).fit(*rows)
        if kind is TabTranSELUClassifier:
            save_model(model, tmp_path / "m")
            model = load_model(tmp_path / "m")
            assert "columns" in model.all_embeddings()
        np.testing.assert_array_equal(model.predict_proba(rows[0]), expected)


def test_class_weight_may_name_a_class_that_a_fold_lacks(rows):
    X, y = rows
    y = y.mask(y.index == 0, "rare")
    model = TabTranSELUClassifier(class_weight={"Yes": 1, "No": 2, "rare": 5}, **QUICK)
    assert np.isfinite(cross_val_score(model, X, y, cv=KFold(2), error_score="raise")).all()
    with pytest.raises(InputError, match="Did you mean 'Yes'"):
        model.set_params(class_weight={"Yse": 2}).fit(X, y)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%d %b %Y %H:%M"])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_times_as_text_are_read_as_the_gate_reads_them(form, dtype, churn):
    texts = churn["joined"].dt.strftime(form).astype(dtype)
    assert (Validation.forward(texts).keys == Validation.forward(churn["joined"]).keys).all()


def test_text_that_is_no_time_is_refused():
    for texts, message in ((["a", "b"], "needs a date"), (["01/02/2024"], "two ways")):
        with pytest.raises(InputError, match=message):
            Validation.forward(pd.Series(texts))


@pytest.mark.parametrize(
    "setting",
    [{"width": 1_000_000}, {"head_layers": [10**9]}, {"bins": [10**10]}, {"members": 10**7}],
)
def test_a_network_that_cannot_fit_in_memory_is_refused(setting, rows):
    with pytest.raises(InputError, match=next(iter(setting))):
        TabTranSELUClassifier(**setting).fit(*rows)


@pytest.mark.parametrize("recipe", ["compact", "plus", "paper"])
def test_its_size_is_judged_rightly(recipe, rows):
    model = TabTranSELUClassifier.from_recipe(recipe, epochs=0).fit(*rows)
    weights = sum(parameter.numel() for parameter in model.network_.parameters())
    assert weight_count(model.recipe_, model.encoding_, 2) == pytest.approx(weights, rel=0.05)


@pytest.mark.usefixtures("one_further_fit")
def test_load_model_keeps_a_files_threshold(churn, cli, tmp_path):
    churn.to_csv(tmp_path / "t.csv", index=False)
    words = ["--target", "Churn", "--threshold", 0.05, "--set", "epochs=2", "--out", tmp_path / "m"]
    cli("fit", tmp_path / "t.csv", *words)
    expected = list(Predictor.load(tmp_path / "m").predict(churn)["prediction"])
    save_model(model := load_model(tmp_path / "m"), tmp_path / "again")
    assert expected != list(model.classes_[model.predict_proba(churn).argmax(1)])
    assert list(model.predict(churn)) == expected
    assert list(Predictor.load(tmp_path / "again").predict(churn)["prediction"]) == expected
