"""Time and memory as tables and stores grow."""

import itertools
import time

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from tabtranselu import TabTranSELUClassifier
from tabtranselu.runners.records import keys
from tabtranselu.runners.records.specs import Cell
from tabtranselu.runners.records.store import Store

from .measuring import command, dataset, python, show, temporary_folder

WIDE_TRAINING_ROWS = 2_000  # as many again are tested
WIDE_COLUMNS = (100, 1_000)
STORE_DATASETS = 10
STORE_SEEDS = 10
STORE_MODELS = (25, 100)

_ONE_EPOCH = """
import sys, time, pandas, torch
from tabtranselu import TabTranSELUClassifier
X = pandas.read_parquet(sys.argv[1])
y = X.pop("y")
torch.set_num_threads(1)
start = time.process_time()
TabTranSELUClassifier.from_recipe("compact", epochs=1, device="cpu").fit(X, y)
open(sys.argv[2], "w").write(str(time.process_time() - start))
"""


def _one_epoch(table: pd.DataFrame) -> tuple[float, float]:
    """Fit in a new process. Return the fit's processor time, and the peak memory in gigabytes."""
    with temporary_folder() as folder:
        table.to_parquet(folder / "rows.parquet")
        usage = python("-c", _ONE_EPOCH, folder / "rows.parquet", folder / "seconds")
        return float((folder / "seconds").read_text()), usage.gigabytes


def tables() -> None:
    """Time the command's start, and an epoch on ten times the rows."""
    show("tabtranselu --help", f"{command('--help').seconds:.2f} s", target="1 s")
    adult = dataset("adult")
    table = adult.X.assign(y=adult.y)
    short_seconds, _ = _one_epoch(table)
    long_seconds, gigabytes = _one_epoch(pd.concat([table] * 10))
    figure = f"{long_seconds / short_seconds:.1f}x the time, {gigabytes:.2f} GB"
    show("An epoch on ten times Adult's rows", figure, target="11x, 2 GB")


def wide() -> None:
    """Time a whole fit on many columns. Ten decide the class, five of them not linearly."""
    generator = np.random.default_rng(100)
    X = generator.normal(size=(2 * WIDE_TRAINING_ROWS, max(WIDE_COLUMNS)))
    signal = X[:, :5].sum(axis=1) + np.abs(X[:, 5:10]).sum(axis=1)
    y = signal + generator.normal(size=len(X)) > 4
    X_train, X_test = np.split(X, 2)
    y_train, y_test = np.split(y, 2)

    seconds_per_epoch = []
    for columns in WIDE_COLUMNS:
        model = TabTranSELUClassifier(device="cpu", random_state=100)
        start = time.process_time()
        with threadpool_limits(1):
            model.fit(X_train[:, :columns], y_train)
        fit_seconds = time.process_time() - start
        epochs = len(model.history_)
        seconds_per_epoch.append(fit_seconds / epochs)
        score = roc_auc_score(y_test, model.predict_proba(X_test[:, :columns])[:, 1])
        figure = f"{fit_seconds:.0f} s in {epochs} epochs; ROC AUC {score:.3f}"
        show(f"A fit on {columns:,} columns, one core", figure, target="300 s")
    fewer, more = seconds_per_epoch
    show("An epoch on ten times the columns", f"{more / fewer:.1f}x the time", target="11x")


def _made_up_cell(original: Cell, *, dataset_number: int, model_number: int) -> Cell:
    """Return a copy of the cell with another dataset and model, and so another id."""
    estimator = original.setup.estimator | {"C": model_number + 1}
    changes = {
        "dataset": f"data{dataset_number}",
        "model": f"model{model_number}",
        "seeds": tuple(range(STORE_SEEDS)),
        "data": original.data.model_copy(update={"fingerprint": str(dataset_number)}),
        "setup": original.setup.model_copy(update={"estimator": estimator}),
    }
    return keys.keyed(original.model_copy(update=changes))


def _grow(store: Store, *, models: int) -> None:
    """Make the experiment "many" from copies of the store's one trial, with jittered scores."""
    experiment = store.experiment("run")
    (key,) = keys.experiment_keys(experiment)
    original = store.read(key)
    if original is None:
        raise RuntimeError("The trial to copy did not finish.")
    arrays = store.arrays(key)
    generator = np.random.default_rng(0)
    cells = []
    for dataset_number, model_number in itertools.product(range(STORE_DATASETS), range(models)):
        cell = _made_up_cell(
            original.cell, dataset_number=dataset_number, model_number=model_number
        )
        cells.append(cell)
        for seed, key in keys.trial_keys(cell).items():
            if store.read(key) is not None:
                continue
            scores = {
                name: score * generator.uniform(0.9, 1) for name, score in original.metrics.items()
            }
            changes = {"key": key, "seed": seed, "cell": cell, "metrics": scores}
            store.write(original.model_copy(update=changes), arrays)
    store.write_experiment(experiment.model_copy(update={"name": "many", "cells": tuple(cells)}))


def records() -> None:
    """Time ``status`` and ``report`` on large stores."""
    one_trial = ["dataset=breast_cancer", "model=linear", "seeds=1", "mlflow=false"]
    with temporary_folder() as folder:
        command("run", *one_trial, results=folder)
        for models in STORE_MODELS:
            _grow(Store(folder), models=models)
            status = command("status", "many", results=folder)
            report = command("report", "many", results=folder)
            count = STORE_DATASETS * models * STORE_SEEDS
            figure = f"{status.seconds:.1f} s; {report.seconds:.1f} s, {report.gigabytes:.2f} GB"
            show(f"status; report, with {count:,} records", figure, target="10 s; 60 s, 1 GB")
