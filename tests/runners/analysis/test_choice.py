"""The rows that give the quoted score have no say in the choice."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer

from tabtranselu.runners.analysis import choice
from tabtranselu.runners.analysis.cells import CellResult
from tabtranselu.runners.analysis.choice import choose
from tabtranselu.runners.data.dataset import Dataset
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.data.splits import split_of
from tabtranselu.scorers import as_metric

SPLIT, ROWS = SplitSpec(folds=5), 50
DATASET = Dataset(
    table=pd.DataFrame({"y": np.zeros(ROWS)}), target="y", task="regression", features=[]
)


def trials_of(test_errors, inner_errors, weights):
    for seed in range(5):
        train, test = split_of(DATASET, SPLIT, seed)
        arrays = {"test_rows": test, "y_true": 0.0 * test, "predictions": test_errors[test]}
        if weights is not None:
            arrays |= {"test_weights": weights[test], "train_weights": weights[train]}
        if inner_errors is not None:
            arrays |= {"train_rows": train, "y_train": 0.0 * train}
            arrays["out_of_fold"] = inner_errors[train]
        yield arrays


def chosen(tested, inner=None, *, blend=False, weights=None, scorer=None):
    """Take each model's error on each row, as a test row and as a held-out training row.

    Return the chosen models' shares by their positions, and the RMSE that is quoted.
    """
    records = [SimpleNamespace(seed=seed) for seed in range(5)]
    metric = scorer and as_metric(scorer, labels=None, target=DATASET.y, weights=weights)
    trials = {}
    for model, test_errors in enumerate(tested):
        cell = CellResult(SimpleNamespace(split=SPLIT), "rmse", records, {}, custom_metric=metric)
        trials[cell] = list(trials_of(test_errors, inner and inner[model], weights))
    cells = list(trials)

    made = choose(SimpleNamespace(arrays=trials.get), cells, DATASET, blend=blend)
    shares = {cells.index(cell): share for cell, share in made.weights.items()}
    return shares, made.scores["rmse"].mean()


@pytest.fixture
def large_table(monkeypatch):
    monkeypatch.setattr(choice, "ENOUGH_ROWS", ROWS)


def test_on_a_small_table_flattered_inner_folds_do_not_win_the_choice():
    good = np.full(ROWS, 1.0)
    bad = np.full(ROWS, 3.0)
    assert chosen([good, bad], [bad, good]) == ({0: 1.0}, 1.0)


@pytest.mark.usefixtures("large_table")
def test_bags_are_chosen_on_their_inner_folds_alone():
    good, bad = np.full(ROWS, 1.0), np.full(ROWS, 3.0)
    assert chosen([good, bad], [bad, good]) == ({1: 1.0}, 3.0)
    assert chosen([good, -bad], [good, -good], blend=True) == ({0: 0.5, 1: 0.5}, 1.0)


def test_the_luckiest_of_equal_models_is_not_quoted_at_its_luck():
    quoted, luckiest = [], []
    for seed in range(100, 110):
        errors = np.random.default_rng(seed).normal(size=(40, ROWS))
        weights, score = chosen(errors)
        assert list(weights) == [np.square(errors).mean(1).argmin()]
        quoted.append(score)
        luckiest.append(np.sqrt(np.square(errors).mean(1).min()))
    assert np.mean(luckiest) < 0.85 and np.mean(quoted) == pytest.approx(0.975, abs=0.08)


@pytest.mark.usefixtures("large_table")
@pytest.mark.parametrize("are_bags", [False, True])
def test_the_choice_follows_the_weights_and_the_scorer(are_bags):
    is_spike = np.arange(ROWS) % 5 == 0
    errors = [np.ones(ROWS), 5.0 * is_spike]
    inner = errors if are_bags else None
    assert chosen(errors, inner) == ({0: 1.0}, 1.0)
    shares, quoted = chosen(errors, inner, weights=np.where(is_spike, 1e-6, 1))
    assert shares == {1: 1.0} and quoted < 0.01
    shares, _ = chosen(errors, inner, scorer=get_scorer("neg_median_absolute_error"))
    assert shares == {1: 1.0}


@pytest.mark.usefixtures("large_table")
def test_a_chosen_blend_follows_the_weights():
    # With a share s of the first, the squared error is 3 (1 - s)² + s², which is least at s = 3/4.
    is_heavy = np.arange(ROWS) % 2 == 0
    errors = [1.0 * ~is_heavy, 1.0 * is_heavy]
    shares, _ = chosen(errors, errors, blend=True, weights=np.where(is_heavy, 3.0, 1.0))
    assert shares == {0: 0.75, 1: 0.25}
