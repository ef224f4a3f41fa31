"""The rule behind the marks, on scores that are set by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from tabtranselu.runners import command_line
from tabtranselu.runners.analysis.cells import CellResult
from tabtranselu.runners.analysis.standings import standings
from tabtranselu.runners.data.specs import SplitSpec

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
