"""Copies of a row stay in one fold, and rows that are equal by chance do not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from tabtranselu import TabTranSELURegressor, Validation
from tabtranselu.baselines.protocols import shared_folds
from tabtranselu.copies import find_copies, is_aggregated
from tabtranselu.errors import TableWarning
from tabtranselu.rows import Rows
from tabtranselu.splits import cross_validation_fold, hold_out, inner_folds

ORIGINALS = np.tile(np.arange(100), 3)


def tripled_noise():
    random = np.random.default_rng(100)
    features = pd.DataFrame(random.normal(size=(100, 5))).iloc[ORIGINALS]
    return features, random.normal(size=100)[ORIGINALS]


def survey(columns, rows=1_000):
    """Answers from 0 to 2 that mostly follow one hidden opinion, and so depend on each other."""
    random = np.random.default_rng(100)
    opinion = random.integers(0, 3, (rows, 1))
    is_sincere = random.random((rows, columns + 1)) < 0.7
    answers = np.where(is_sincere, opinion, random.integers(0, 3, (rows, columns + 1)))
    return pd.DataFrame(answers[:, 1:].astype(float)), answers[:, 0]


def test_each_copy_is_traced_to_its_first_row():
    assert find_copies(*tripled_noise()).tolist() == ORIGINALS.tolist()


def test_gaps_are_equal_and_another_target_makes_another_row():
    features = pd.DataFrame({"size": [*np.linspace(1, 2, 30), np.nan, np.nan, np.nan]})
    target = np.r_[np.arange(31.0), 30, 31]
    assert find_copies(features, target)[-3:].tolist() == [30, 30, 32]


@pytest.mark.parametrize("columns", [1, 3, 6, 12])
def test_rows_that_are_equal_by_chance_are_no_copies(columns):
    features, target = survey(columns)
    assert features.assign(target=target).duplicated().sum() > 50
    assert find_copies(features, target) is None


def test_a_price_that_follows_from_a_few_categories_recurs():
    features, _ = survey(columns=3)
    assert find_copies(features, features.to_numpy() @ [1.0, 3.1, 9.7]) is None


def test_sales_from_a_price_list_recur_and_a_table_pasted_ten_times_does_not():
    features, target = tripled_noise()
    sales = np.random.default_rng(100).integers(0, 100, 1_000)
    assert find_copies(features.iloc[sales], target[sales]) is None
    pasted = np.tile(np.arange(100), 10)
    assert find_copies(features.iloc[pasted], target[pasted]).tolist() == pasted.tolist()


def test_coarse_features_do_not_hide_copies_of_a_measured_target():
    features, _ = survey(columns=3, rows=100)
    _, target = tripled_noise()
    assert find_copies(features.iloc[ORIGINALS], target).tolist() == ORIGINALS.tolist()


def test_only_a_table_of_counted_cases_is_aggregated():
    features, target = survey(columns=3)
    counts = features.assign(target=target).value_counts()
    counted = counts.index.to_frame(index=False)
    classes = counted.pop("target").to_numpy()
    assert is_aggregated(counted, classes, counts.to_numpy())
    weights = np.linspace(1, 2, 1_000)
    assert not is_aggregated(features, target, weights)
    assert not is_aggregated(features, np.linspace(0, 1, 1_000), weights)


def test_no_split_parts_copies_and_the_classes_stay_balanced():
    rows = Rows(features=None, target=(ORIGINALS < 40).astype(int), copies=ORIGINALS)
    outer = [hold_out(rows, test_size=0.2, seed=100, stratify=True)]
    for seed in range(100, 105):
        outer.append(cross_validation_fold(rows, fold_count=5, seed=seed, stratify=True))
    for fold in outer:
        assert not set(ORIGINALS[fold.train]) & set(ORIGINALS[fold.held_out])
        assert np.bincount(rows.target[fold.held_out]).tolist() == [36, 24]

    train = rows.take(outer[0].train)
    inner = shared_folds(inner_folds(train, seed=100), train.target)
    for fold in inner:
        assert not set(train.copies[fold.train]) & set(train.copies[fold.held_out])
    assert sorted(np.concatenate([fold.held_out for fold in inner])) == list(range(240))


def test_out_of_fold_predictions_of_copied_noise_are_worthless_unless_cv_parts_the_copies():
    X, y = tripled_noise()
    model = TabTranSELURegressor.from_recipe(
        "memory", members=2, validation_fraction=0.5, epochs=3, random_state=100
    )
    with pytest.warns(TableWarning, match="200 of the 300 rows are copies of others"):
        model.fit(X, y)
    assert r2_score(y, model.oof_predictions_) < 0.1
    model.set_params(cv=Validation.stratified()).fit(X, y)
    assert r2_score(y, model.oof_predictions_) > 0.4


def test_copies_give_no_value_an_embedding_and_a_number_of_folds_keeps_them_together():
    X, y = tripled_noise()
    model = TabTranSELURegressor(members=3, epochs=1, cv=3, random_state=100)
    with pytest.warns(TableWarning, match="copies"):
        model.fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert model.encoding_.numbers[0].values == []
    assert np.ptp(model.oof_predictions_.reshape(9, 100), axis=0).max() < 1e-6


def test_two_classes_in_each_of_two_segments_are_aggregated():
    """Each row has a near miss in its class and one in its segment, in whichever order they are."""
    segments = pd.DataFrame({"segment": pd.Categorical(["a", "a", "b", "b"])})
    for heavy_row in range(4):
        weights = np.where(np.arange(4) == heavy_row, 100.0, 1.0)
        assert is_aggregated(segments, np.array([0, 1, 0, 1]), weights)
