"""One network's fit on two cores against one, alone and beside a busy process."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import torch

from tabtranselu import TabTranSELUClassifier

from .measuring import by_turns, dataset, seconds, show

DATASETS = ["credit_g", "phoneme", "adult"]
MAX_ROWS = 15_000


def _seconds_on_one_and_two_threads(X: pd.DataFrame, y: np.ndarray) -> list[float]:
    model = TabTranSELUClassifier.from_recipe("compact", device="cpu", random_state=100)

    def fit_seconds(threads: int) -> float:
        torch.set_num_threads(threads)
        return seconds(lambda: model.fit(X, y))

    return by_turns(lambda: fit_seconds(1), lambda: fit_seconds(2))


@contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def cores() -> None:
    # The first fit imports the libraries and builds the engine.
    TabTranSELUClassifier(epochs=1).fit(np.eye(40), np.arange(40) % 2)
    for name in DATASETS:
        table = dataset(name)
        step = len(table.y) // MAX_ROWS + 1
        X = table.X[::step]
        y = table.y[::step]
        one, two = _seconds_on_one_and_two_threads(X, y)
        title = f"Two cores against one: {name}, {len(y):,} rows"
        show(title, f"{one / two:.2f}x ({two:.1f} s)", target="1.7x")
        with _busy_process():
            one, two = _seconds_on_one_and_two_threads(X, y)
        show("  beside a busy process", f"{one / two:.2f}x", target="1x")
