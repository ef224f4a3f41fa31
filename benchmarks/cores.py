"""The default recipe's fit on two cores against one, alone and beside a busy process."""

import subprocess
import sys

import numpy as np
import pandas as pd
import torch

from tabtranselu import TabTranSELUClassifier

from .measuring import by_turns, dataset, seconds, show


def _speed_up(X: pd.DataFrame, y: np.ndarray) -> tuple[float, float]:
    """The ratio, and the seconds on two threads."""
    model = TabTranSELUClassifier(device="cpu", random_state=100)

    def cost(threads: int) -> float:
        torch.set_num_threads(threads)
        return seconds(lambda: model.fit(X, y))

    one, two = by_turns(lambda: cost(1), lambda: cost(2))
    return one / two, two


def cores() -> None:
    TabTranSELUClassifier(epochs=1).fit(np.eye(40), np.arange(40) % 2)  # imports, and the build
    for name in ("credit_g", "phoneme", "adult"):
        data = dataset(name)
        some = slice(None, None, len(data.y) // 15_000 + 1)
        ratio, cost = _speed_up(X := data.X[some], y := data.y[some])
        what = f"Two cores against one: {name}, {len(y):,} rows"
        show(what, f"{ratio:.2f}x ({cost:.1f} s)", "1.7x")
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                show("  beside a busy process", f"{_speed_up(X, y)[0]:.2f}x", "1x")
            finally:
                busy.kill()
