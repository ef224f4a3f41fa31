"""Time and memory as tables and stores grow."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from tabtranselu import TabTranSELUClassifier
from tabtranselu.runners.records import keys
from tabtranselu.runners.records.store import Store

from .measuring import command, dataset, python, show

_ONE_EPOCH = """
import sys, time, pandas, torch
from tabtranselu import TabTranSELUClassifier
X = pandas.read_parquet(sys.argv[1])
y = X.pop("y")
torch.set_num_threads(1)
start = time.process_time()
TabTranSELUClassifier(epochs=1, device="cpu").fit(X, y)
open(sys.argv[1] + ".seconds", "w").write(str(time.process_time() - start))
"""


def tables() -> None:
    show("tabtranselu --help", f"{command('--help').seconds:.2f} s", "1 s")
    adult = dataset("adult")
    with tempfile.TemporaryDirectory() as name:
        folder, costs = Path(name), []
        for times in (1, 10):
            pd.concat([adult.X.assign(y=adult.y)] * times).to_parquet(folder / "rows")
            usage = python("-c", _ONE_EPOCH, folder / "rows")
            costs.append(float((folder / "rows.seconds").read_text()))
        figure = f"{costs[1] / costs[0]:.1f}x the time, {usage.gigabytes:.2f} GB"
        show("An epoch on ten times Adult's rows", figure, "11x, 2 GB")


def wide() -> None:
    """A whole fit on 2,000 rows. Ten columns decide the class, five of them not in a line."""
    random, epochs = np.random.default_rng(100), []
    X = random.normal(size=(4_000, 1_000))
    y = X[:, :5].sum(1) + np.abs(X[:, 5:10]).sum(1) + random.normal(size=len(X)) > 4
    for columns in (100, 1_000):
        model, start = TabTranSELUClassifier(device="cpu", random_state=100), time.process_time()
        with threadpool_limits(1):
            model.fit(X[:2_000, :columns], y[:2_000])
        epochs.append((cost := time.process_time() - start) / len(model.history_))
        score = roc_auc_score(y[2_000:], model.predict_proba(X[2_000:, :columns])[:, 1])
        figure = f"{cost:.0f} s in {len(model.history_)} epochs; ROC AUC {score:.3f}"
        show(f"A fit on {columns:,} columns, one core", figure, "300 s")
    show("An epoch on ten times the columns", f"{epochs[1] / epochs[0]:.1f}x the time", "11x")


def _grow(store: Store, models: int) -> None:
    """Copy a real trial to ten datasets, ``models`` models and ten seeds, jittering its scores."""
    experiment = store.experiment("run")
    original = store.read(keys.trial_keys(experiment.cells[0])[0])
    assert original is not None
    arrays, generator, cells = store.arrays(original.key), np.random.default_rng(0), []
    for d, m in np.ndindex(10, models):
        base = original.cell
        changes: dict[str, object] = {
            "dataset": f"data{d}",
            "model": f"model{m}",
            "seeds": tuple(range(10)),
        }
        data = base.data.model_copy(update={"fingerprint": str(d)})
        setup = base.setup.model_copy(update={"estimator": base.setup.estimator | {"C": m + 1}})
        changes |= {"data": data, "setup": setup}
        cells.append(cell := keys.keyed(base.model_copy(update=changes)))
        for seed, key in keys.trial_keys(cell).items():
            if not store.read(key):
                scores = {k: v * generator.uniform(0.9, 1) for k, v in original.metrics.items()}
                copy = {"key": key, "seed": seed, "cell": cell, "metrics": scores}
                store.write(original.model_copy(update=copy), arrays)
    store.write_experiment(experiment.model_copy(update={"name": "many", "cells": tuple(cells)}))


def records() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command(
            "run",
            "dataset=breast_cancer",
            "model=linear",
            "seeds=1",
            "mlflow=false",
            results=folder,
        )
        for models in (25, 100):
            _grow(Store(folder), models)
            status, report = (command(c, "many", results=folder) for c in ("status", "report"))
            figure = f"{status.seconds:.1f} s; {report.seconds:.1f} s, {report.gigabytes:.2f} GB"
            show(f"status; report, with {models * 100:,} records", figure, "10 s; 60 s, 1 GB")
