from types import SimpleNamespace

import pytest

from tabtranselu.runners.analysis.cells import CellResult


@pytest.fixture
def cell():
    """A cell's result, with these accuracies on seeds 0, 1, 2 and so on."""

    def make(dataset, model, accuracies):
        split = SimpleNamespace(kind="random")
        sizes = {"train_rows": 800, "test_rows": 200}
        records = [
            SimpleNamespace(seed=seed, key=(model, seed), metrics={"accuracy": value}, **sizes)
            for seed, value in enumerate(accuracies)
        ]
        return CellResult(
            SimpleNamespace(dataset=dataset, model=model, split=split), "accuracy", records, {}
        )

    return make
