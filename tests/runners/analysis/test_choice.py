"""The rows that give the quoted score have no say in the choice."""

from types import SimpleNamespace

import numpy as np
import pytest

from tabtranselu.runners.analysis.cells import CellResult
from tabtranselu.runners.analysis.choice import choose
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.data.splits import split_of

SPLIT, ROWS = SplitSpec(folds=5), 50
DATASET = SimpleNamespace(y=np.zeros(ROWS))


def chosen(tested, inner=None, blend=False):
    """Each model's error on each row as a test row, and as a held-out training row."""
    records = [SimpleNamespace(seed=seed) for seed in range(5)]
    cells = [CellResult(SimpleNamespace(split=SPLIT), "rmse", records, {}) for _ in tested]

    def arrays(result):
        model, found = cells.index(result), []
        for train, test in (split_of(DATASET, SPLIT, seed) for seed in range(5)):
            own = {"test_rows": test, "y_true": 0.0 * test, "predictions": tested[model][test]}
            if inner is not None:
                own |= {
                    "train_rows": train,
                    "y_train": 0.0 * train,
                    "out_of_fold": inner[model][train],
                }
            found.append(own)
        return found

    choice = choose(SimpleNamespace(arrays=arrays), cells, DATASET, blend=blend)
    return {cells.index(r): w for r, w in choice.weights.items()}, choice.scores["rmse"].mean()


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
