"""Experiments whose records hold predictions that a test has made up. Nothing is trained."""

import numpy as np

from tabtranselu.runners.data.specs import DatasetSpec, DataSummary, SplitSpec
from tabtranselu.runners.records import keys
from tabtranselu.runners.records.specs import Cell, Code, Experiment, Setup
from tabtranselu.runners.records.store import Record, scores_of


def stored_experiment(store, target, predictions, *, weights=None, **settings):
    """Store two seeds of a regression for each model, and return their experiment.

    ``predictions`` maps each model to its prediction for every row. Seed 0 tests the even rows and
    seed 1 the odd ones; the other rows' predictions are stored as out-of-fold ones.
    """
    is_weighted = weights is not None
    weight_column = "w" if is_weighted else None
    spec = DatasetSpec(name="t", target="y", path="t.csv", weight_column=weight_column)
    data = DataSummary(
        task="regression", fingerprint="f", rows=len(target), features=1, weighted=is_weighted
    )
    cells = []
    for number, (model, values) in enumerate(predictions.items()):
        cell = Cell(
            dataset="t",
            model=model,
            spec=spec,
            data=data,
            split=SplitSpec(folds=2),
            setup=Setup(estimator={}),
            code=Code(source="s", libraries={}),
            seeds=(0, 1),
            id=f"made-up{number}",
        )
        for seed, key in keys.trial_keys(cell).items():
            arrays = _arrays(target, values, weights, seed)
            record = Record(
                key=key,
                seed=seed,
                experiment="made-up",
                cell=cell,
                metrics=scores_of(arrays),
                times={"cpu_seconds": 1},
                train_rows=len(arrays["train_rows"]),
                test_rows=len(arrays["test_rows"]),
                finished_at=0,
            )
            store.write(record, arrays)
        cells.append(cell)
    return Experiment(name="made-up", cells=tuple(cells), **{"metric": "rmse"} | settings)


def _arrays(target, values, weights, seed):
    test = np.arange(seed, len(target), 2)
    train = np.arange(1 - seed, len(target), 2)
    arrays = {
        "test_rows": test,
        "y_true": target[test],
        "predictions": values[test],
        "train_rows": train,
        "y_train": target[train],
        "out_of_fold": values[train],
    }
    if weights is not None:
        arrays |= {"test_weights": weights[test], "train_weights": weights[train]}
    return arrays
