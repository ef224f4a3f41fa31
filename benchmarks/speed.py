"""Our code beside the plain version."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from hydra.utils import instantiate

from tabtranselu import TabTranSELUClassifier
from tabtranselu.baselines.tabtransformer import TabTransformerClassifier
from tabtranselu.runners import environment
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.data.splits import split_of
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.trials import config, grid
from tabtranselu.runners.trials.fitting import build
from tabtranselu.runners.trials.planning import plan, read_tables

from .measuring import command, dataset, seconds, show
from .plain import KERAS, PAPER, PlainClassifier

# The plain version of each of our estimators. Other libraries' are plain already.
PLAIN: dict[type, Any] = {
    TabTranSELUClassifier: lambda: PlainClassifier(PAPER),
    TabTransformerClassifier: lambda: PlainClassifier(KERAS),
}


def fit() -> None:
    """One paper-settings fit on Adult, and batch prediction, on one core."""
    torch.set_num_threads(1)
    a, b = torch.randn(896, 512), torch.randn(512, 512)
    rate = 2 * 896 * 512**2 / min(seconds(lambda: a @ b) for _ in range(30)) / 1e9
    adult = dataset("adult")
    train, _ = split_of(adult, SplitSpec(), 100)
    X, y = adult.X.iloc[train], adult.y[train]
    plain, ours = PlainClassifier(PAPER), TabTranSELUClassifier.paper(device="cpu")
    plain.fit(X[::200], y[::200]), ours.fit(X[::200], y[::200])  # imports, and the kernels' build
    slow, fast = seconds(lambda: plain.fit(X, y)), seconds(lambda: ours.fit(X, y))
    show("Fit on Adult, one core", f"{slow / fast:.2f}x ({slow:.1f} s, {fast:.1f} s)", "2.5x")
    # A row's products: 20 D x D matrices and 6 T x D products a token; three times that to train.
    work = 14 * (20 * 64 * 64 + 6 * 14 * 64) * 2 * 3 * len(y) * 3 / 1e9
    show(
        "  GFLOP/s: plain, ours, torch's matrix product",
        f"{work / slow:.0f}, {work / fast:.0f}, {rate:.0f}",
    )
    slow, fast = seconds(lambda: plain.predict_proba(X)), seconds(lambda: ours.predict_proba(X))
    show("Prediction, one core", f"{slow / fast:.2f}x ({len(X) / fast:,.0f} rows/s)", "4x")


def table2(seeds: int) -> None:
    """``reproduce table2`` from an empty store, against its fits done one after another."""
    overrides = ["experiment=table2", f"seeds={list(range(100, 100 + seeds))}".replace(" ", "")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = command("run", *overrides, results=folder)
        trials = pd.read_csv(folder / "table2" / "trials.csv")
        with config.composer() as composer:
            requests = grid.requests(composer, [overrides])
        planned = plan(requests, read_tables(requests), Store(folder))

    def script() -> None:
        for cell in planned.experiment.cells:
            data = planned.datasets[cell.data.fingerprint]
            for seed in cell.seeds:
                train, test = split_of(data, cell.split, seed)
                X, X_test = data.X.iloc[train], data.X.iloc[test]
                if cell.setup.input:
                    prepare = instantiate(cell.setup.input).fit(X)
                    X, X_test = prepare.transform(X), prepare.transform(X_test)
                model = build(cell.setup, seed)
                model = PLAIN.get(type(model), lambda own=model: own)()
                model.fit(X, data.y[train]).predict_proba(X_test)

    torch.set_num_threads(threads := _better_threads())
    plain = seconds(script)
    figure = (
        f"{plain / ours.seconds:.2f}x ({plain:.0f} s on {threads} threads, {ours.seconds:.0f} s)"
    )
    show(f"Table 2, {seeds} seeds, {environment.cores()} cores", figure, "3.5x")
    overhead = ours.seconds - trials["cpu_seconds"].sum() / environment.cores()
    show(
        "  harness overhead", f"{overhead / ours.seconds:.1%} ({overhead:.0f} s)", "5% at 10 seeds"
    )
    show(
        "  wall time / summed fit time", f"{ours.seconds / trials['fit_seconds'].sum():.2f}", "0.6"
    )
    show("  largest process", f"{ours.gigabytes:.2f} GB", "1.5 GB")


def _better_threads() -> int:
    adult, model = dataset("adult"), PlainClassifier(PAPER)

    def cost(threads: int) -> float:
        torch.set_num_threads(threads)
        model.fit(adult.X[::200], adult.y[::200], 1)
        return seconds(lambda: model.fit(adult.X[::10], adult.y[::10], 1))

    return min((1, 2), key=cost)


def cuda() -> None:
    """Ten members trained together against one."""
    if not torch.cuda.is_available():
        show("Ten members against one on CUDA", "not measured: no GPU")
        return
    adult = dataset("adult")

    def cost(members: int) -> float:
        model = TabTranSELUClassifier.paper(members=members, device="cuda")
        return seconds(lambda: model.fit(adult.X, adult.y))

    cost(1)
    show("Ten members against one on CUDA", f"{cost(10) / cost(1):.2f}x the time", "1.5x")
