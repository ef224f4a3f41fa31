"""On a user's table, copies stay together and counted cases are drawn one by one."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tabtranselu
from tabtranselu.baselines.protocols import Learner
from tabtranselu.rows import Rows
from tabtranselu.runners.data import splits
from tabtranselu.runners.data.labelled import own_frame
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec


@pytest.fixture
def tripled_noise():
    noise = pd.DataFrame(np.random.default_rng(100).normal(size=(100, 3)), columns=["a", "b", "y"])
    return pd.concat([noise] * 3)


def mean_score(table, model, metric, **options):
    comparison = tabtranselu.compare(
        table, "y", models={"tree": model}, metric=metric, seeds=[100], workers=1, **options
    )
    return comparison.scores[metric].filter(like="tree").item()


def test_a_tree_gains_nothing_by_remembering_copies(tripled_noise, results):
    assert mean_score(tripled_noise, DecisionTreeRegressor(), "rmse", protocol="bagged") > 0.8
    (path,) = results.rglob("*.npz")
    with np.load(path) as arrays:
        assert np.std(arrays["out_of_fold"] - arrays["y_train"]) > 0.8
        assert set(np.unique(arrays["test_copies"], return_counts=True)[1]) == {3}


@pytest.mark.parametrize("split", [{}, {"split": "time", "split_column": "a"}])
def test_evaluate_notices_training_rows_that_had_copies(tripled_noise, split):
    options = {"model": DecisionTreeRegressor(), "protocol": "default", "verbose": False}
    predictor = tabtranselu.fit(tripled_noise, "y", **options, **split)
    assert tabtranselu.evaluate(predictor, tripled_noise[:80]).scores["score"].isna().all()


def test_trials_that_parted_the_copies_verify_but_are_not_quoted(
    tripled_noise, cli, tmp_path, monkeypatch
):
    path = tmp_path / "noise.csv"
    tripled_noise.to_csv(path, index=False)
    options = {"protocol": "default", "verbose": False}
    with monkeypatch.context() as patch:  # as 0.3.0 split them
        patch.setattr(splits, "find_copies", lambda features, target: None)
        tabtranselu.compare(path, "y", models=["linear"], seeds=1, workers=1, **options)
    assert "0 with faults" in cli("verify")
    assert "more fits" in tabtranselu.fit(path, "y", model="linear", **options).basis.source


def test_published_splits_ignore_copies(tripled_noise):
    spec = DatasetSpec(name="noise", target="y", path="noise.csv")
    assert own_frame(tripled_noise, spec, SplitSpec(kind="given")).dataset.copies is None


def test_an_aggregated_table_scores_as_its_cases_would(results):
    """In each of the 12 segments, nine cases in ten have the same class."""
    rows = []
    for segment in range(12):
        cell = {"plan": segment % 3, "region": segment // 3}
        rows.append(cell | {"y": segment % 2, "share": 0.45})
        rows.append(cell | {"y": 1 - segment % 2, "share": 0.05})
    table = pd.DataFrame(rows)
    options = {"weight_column": "share", "protocol": "default", "test_size": 0.3}
    assert mean_score(table, DecisionTreeClassifier(), "accuracy", **options) > 0.75


def test_the_unit_of_the_weights_does_not_reach_a_rival():
    random = np.random.default_rng(100)
    learner = Learner(make=None, class_count=0)
    features = random.normal(size=(20, 2))
    weights = random.random(20)
    by_hand = Ridge().fit(features, features[:, 0], sample_weight=weights / weights.mean())
    rows = Rows(features=features, target=features[:, 0], weights=weights / 1_000)
    member = learner.fit(Ridge(), rows, held_out=None, seconds=None)
    assert member.estimator.coef_ == pytest.approx(by_hand.coef_)
