"""Our code beside the plain version."""

from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from hydra.utils import instantiate

from tabtranselu import TabTranSELUClassifier
from tabtranselu.baselines.tabtransformer import TabTransformerClassifier
from tabtranselu.runners import environment
from tabtranselu.runners.data.dataset import Dataset
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.data.splits import split_of
from tabtranselu.runners.records.specs import Cell
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.trials.fitting import build

from .measuring import command, dataset, list_override, seconds, show, temporary_folder
from .plain import KERAS, PAPER, PlainClassifier

TABLE2 = ["run", "experiment=table2"]


def _matrix_product_gflops() -> float:
    """Return the best rate of torch's matrix product, which no network can beat."""
    left = torch.randn(896, 512)
    right = torch.randn(512, 512)
    best_seconds = min(seconds(lambda: left @ right) for _ in range(30))
    return 2 * 896 * 512 * 512 / best_seconds / 1e9


def _training_gflop(*, rows: int, tokens: int) -> float:
    """Return the arithmetic in a fit of the paper's network."""
    width = 64
    # Each token meets 20 matrices of D x D, and attention adds 6 products of T x D.
    multiplications = tokens * (20 * width * width + 6 * tokens * width)
    forward_flop = 2 * multiplications  # each comes with an addition
    training_flop = 3 * forward_flop  # the backward pass takes twice the forward one's
    return training_flop * rows * PAPER.epochs / 1e9


def fit() -> None:
    """Time one fit on Adult with the paper's settings, and batch prediction, on one core."""
    torch.set_num_threads(1)
    peak_rate = _matrix_product_gflops()
    adult = dataset("adult")
    train, _ = split_of(adult, SplitSpec(), seed=100)
    X = adult.X.iloc[train]
    y = adult.y[train]
    plain = PlainClassifier(PAPER)
    ours = TabTranSELUClassifier.paper(device="cpu")
    # The first fits import the libraries and build the engine.
    plain.fit(X[::200], y[::200])
    ours.fit(X[::200], y[::200])

    plain_seconds = seconds(lambda: plain.fit(X, y))
    our_seconds = seconds(lambda: ours.fit(X, y))
    figure = f"{plain_seconds / our_seconds:.2f}x ({plain_seconds:.1f} s, {our_seconds:.1f} s)"
    show("Fit on Adult, one core", figure, target="2.5x")
    gflop = _training_gflop(rows=len(X), tokens=X.shape[1])
    figure = f"{gflop / plain_seconds:.0f}, {gflop / our_seconds:.0f}, {peak_rate:.0f}"
    show("  GFLOP/s: plain, ours, torch's matrix product", figure)

    plain_seconds = seconds(lambda: plain.predict_proba(X))
    our_seconds = seconds(lambda: ours.predict_proba(X))
    figure = f"{plain_seconds / our_seconds:.2f}x ({len(X) / our_seconds:,.0f} rows/s)"
    show("Prediction, one core", figure, target="4x")


def _plain_version(model: Any) -> Any:
    """Return the plain version of an estimator of ours. Other libraries' are plain already."""
    if isinstance(model, TabTranSELUClassifier):
        return PlainClassifier(PAPER)
    if isinstance(model, TabTransformerClassifier):
        return PlainClassifier(KERAS)
    return model


def _run_plainly(cells: tuple[Cell, ...], datasets: dict[str, Dataset]) -> None:
    """Fit and predict each trial, one after another, as a researcher's script would."""
    for cell in cells:
        table = datasets[cell.dataset]
        for seed in cell.seeds:
            train, test = split_of(table, cell.split, seed)
            X_train = table.X.iloc[train]
            X_test = table.X.iloc[test]
            if cell.setup.input:
                encoder = instantiate(cell.setup.input).fit(X_train)
                X_train = encoder.transform(X_train)
                X_test = encoder.transform(X_test)
            model = _plain_version(build(cell.setup, seed))
            model.fit(X_train, table.y[train]).predict_proba(X_test)


def _faster_thread_count() -> int:
    """Return 1 or 2, whichever trains the plain version faster here."""
    adult = dataset("adult")
    model = PlainClassifier(replace(PAPER, epochs=1))

    def fit_seconds(threads: int) -> float:
        torch.set_num_threads(threads)
        model.fit(adult.X[::200], adult.y[::200])  # to start the threads
        return seconds(lambda: model.fit(adult.X[::10], adult.y[::10]))

    return min((1, 2), key=fit_seconds)


def table2_plain(seeds: list[int]) -> None:
    """Time Table 2 from an empty store, against a plain script of the same fits."""
    with temporary_folder() as folder:
        ours = command(*TABLE2, list_override("seeds", seeds), results=folder)
        trials = pd.read_csv(folder / "table2" / "trials.csv")
        cells = Store(folder).experiment("table2").cells
    datasets = {name: dataset(name) for name in {cell.dataset for cell in cells}}
    threads = _faster_thread_count()
    torch.set_num_threads(threads)
    plain_seconds = seconds(lambda: _run_plainly(cells, datasets))

    cores = environment.cores()
    times = f"{plain_seconds:.0f} s on {threads} threads, {ours.seconds:.0f} s"
    figure = f"{plain_seconds / ours.seconds:.2f}x ({times})"
    show(f"Table 2, {len(seeds)} seeds, {cores} cores", figure, target="3.5x")
    overhead = ours.seconds - trials["cpu_seconds"].sum() / cores
    figure = f"{overhead / ours.seconds:.1%} ({overhead:.0f} s)"
    show("  harness overhead", figure, target="5% at 10 seeds")
    figure = f"{ours.seconds / trials['fit_seconds'].sum():.2f}"
    show("  wall time / summed fit time", figure, target="0.6")
    show("  largest process", f"{ours.gigabytes:.2f} GB", target="1.5 GB")


def cuda() -> None:
    """Time ten members that are trained together against one."""
    title = "Ten members against one on CUDA"
    if not torch.cuda.is_available():
        show(title, "not measured: no GPU")
        return
    adult = dataset("adult")

    def fit_seconds(members: int) -> float:
        model = TabTranSELUClassifier.paper(members=members, device="cuda")
        return seconds(lambda: model.fit(adult.X, adult.y))

    fit_seconds(1)  # the first fit starts CUDA
    show(title, f"{fit_seconds(10) / fit_seconds(1):.2f}x the time", target="1.5x")
