"""The rule behind the marks, on simulated tables with `compare`'s own default splits."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tabtranselu.runners import command_line
from tabtranselu.runners.analysis.cells import CellResult
from tabtranselu.runners.analysis.standings import standings
from tabtranselu.runners.api.contest import splits_of
from tabtranselu.runners.data.dataset import Dataset
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.data.splits import split_of

ROWS, MODELS, TABLES = 1_000, 9, 150
ARGS = command_line.parse(["compare", "t.csv", "--target", "y"])


def marks(losses, split=None):
    """``losses`` has a row of RMSEs for each model."""
    cell, sizes = SimpleNamespace(split=split or SplitSpec()), {"train_rows": 4, "test_rows": 1}
    cells = [
        CellResult(
            cell,
            "rmse",
            [SimpleNamespace(seed=s, metrics={"rmse": v}, **sizes) for s, v in enumerate(own)],
            {},
        )
        for own in losses
    ]
    found = standings(sorted(cells, key=CellResult.mean), ARGS.margin)
    return [found[result].mark for result in cells]


def simulated(handicap):
    """Each model is a regression on its own three noisy readings of the signal.

    So all are equal, but for the first, whose true RMSE is higher by ``handicap``.
    """
    usual, random = splits_of(SplitSpec()), np.random.default_rng(100)
    frame = Dataset(pd.DataFrame({"y": np.zeros(ROWS)}), "y", "regression", [])
    splits = [split_of(frame, usual.split, seed) for seed in range(100, 100 + usual.seeds)]
    left = np.full(MODELS, 0.1)  # of the signal's variance, beside a noise of 1
    left[0] = 1.1 * (1 + handicap) ** 2 - 1
    blur = np.sqrt(3 * left / (1 - left))[:, None, None]
    for _ in range(TABLES):
        signal = random.normal(size=ROWS)
        y = signal + random.normal(size=ROWS)
        X = signal[:, None] + blur * random.normal(size=(MODELS, ROWS, 3))
        losses = []
        for train, test in splits:
            weights = np.linalg.solve(X[:, train].mT @ X[:, train], X[:, train].mT @ y[train, None])
            losses.append(np.sqrt((((X[:, test] @ weights)[..., 0] - y[test]) ** 2).mean(1)))
        yield marks(np.transpose(losses))


def test_of_equal_models_one_is_called_worse_on_at_most_one_table_in_twenty():
    assert np.mean(["worse" in found for found in simulated(0)]) <= 0.05


def test_a_gap_of_a_tenth_is_found_four_times_in_five():
    assert Counter(found[0] for found in simulated(0.1))["worse"] >= 0.8 * TABLES


def test_a_model_at_the_margin_is_seldom_called_as_good():
    assert Counter(found[0] for found in simulated(ARGS.margin))["as good"] <= 0.05 * TABLES


WOBBLE = np.tile([1, -1], 5)


@pytest.mark.parametrize(
    ("gap", "noise", "mark"),
    [
        (0.005, 0.002, "as good"),
        (0.005, 0.2, "cannot tell"),
        (0.2, 0.3, "cannot tell"),
        (0.2, 0.02, "worse"),
        (0, 0, "best"),
        (0.001, 0, "cannot tell"),
    ],
)
def test_noise_earns_no_mark(gap, noise, mark):
    assert marks([np.ones(10), 1 + gap + noise * WOBBLE]) == ["best", mark]


def test_repeats_of_a_backtest_are_no_further_evidence():
    losses, split = (
        [np.ones(40), 1.2 + 0.03 * np.tile([1, -1], 20)],
        {"kind": "time", "column": "t"},
    )
    assert marks(losses)[1] == "worse"
    assert marks(losses, SplitSpec(**split, folds=2))[1] == "cannot tell"
    assert marks(losses, SplitSpec(**split))[1] == "cannot tell"
