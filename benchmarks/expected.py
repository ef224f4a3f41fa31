"""Whether a predictor's expected score is flattered: expected log loss over that on new rows.

python benchmarks/expected.py FILE TARGET [SAMPLES]
"""

import sys
import tempfile
import warnings
from typing import Any

import numpy as np
import pandas as pd

import tabtranselu
from tabtranselu import Predictor, TabTranSELUClassifier, metrics

TRAINING_ROWS = 300
VALIDATION_ROWS = 60
NEW_ROWS = 2_000
WAYS = {"the recipe": {}, "lightgbm, bagged": {"model": "lightgbm"}, "paper": {"recipe": "paper"}}


def fitted(way: str, rows: pd.DataFrame, target: str, seed: int) -> Predictor:
    if way in WAYS:
        with tempfile.TemporaryDirectory() as folder:
            options: dict[str, Any] = {"random_state": seed, "folder": folder, **WAYS[way]}
            return tabtranselu.fit(rows, target, verbose=False, **options)
    train = rows[VALIDATION_ROWS:]
    validation = rows[:VALIDATION_ROWS]
    model = TabTranSELUClassifier(members=2, random_state=seed).fit(
        train.drop(columns=target),
        train[target],
        X_val=validation.drop(columns=target),
        y_val=validation[target],
    )
    return Predictor.of(model)


def ratio(way: str, table: pd.DataFrame, target: str, seed: int) -> float:
    shuffled = table.sample(frac=1, random_state=seed)
    predictor = fitted(way, shuffled[:TRAINING_ROWS], target, seed)
    new = shuffled[TRAINING_ROWS : TRAINING_ROWS + NEW_ROWS]
    probabilities = predictor.predict(new.drop(columns=target)).iloc[:, 1:]
    classes = pd.Index(predictor.classes).get_indexer(new[target])
    return predictor.expected["log_loss"] / metrics.get("log_loss").score(classes, probabilities)


def main(path: str, target: str, samples: str = "5") -> None:
    warnings.simplefilter("ignore")
    table = pd.read_csv(path)
    for way in [*WAYS, "with X_val"]:
        ratios = [ratio(way, table, target, seed) for seed in range(100, 100 + int(samples))]
        error = np.std(ratios, ddof=1) / np.sqrt(len(ratios))
        print(f"{way:<18}{np.mean(ratios):.2f} ± {error:.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
