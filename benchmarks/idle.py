"""How much a useless column raises the default recipe's error, on 500 training rows."""

import string
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

from tabtranselu import TabTranSELUClassifier, TabTranSELURegressor

from .measuring import dataset, show

TABLES = ("concrete", "abalone", "phoneme")
TRAINING_ROWS = 500
MOST_TEST_ROWS = 2_000


def _words(random: np.random.Generator, count: int) -> np.ndarray:
    letters = list(string.ascii_lowercase)
    return np.array(["".join(random.choice(letters, random.integers(4, 9))) for _ in range(count)])


def _random_words(random: np.random.Generator, rows: int) -> list[str]:
    vocabulary = _words(random, 300)
    return [" ".join(random.choice(vocabulary, 8)) for _ in range(rows)]


def _names(random: np.random.Generator, rows: int) -> list[str]:
    given_names = random.choice(_words(random, 60), rows)
    surnames = random.choice(_words(random, 200), rows)
    return [
        f"{given} {surname}".title() for given, surname in zip(given_names, surnames, strict=True)
    ]


def _ids(random: np.random.Generator, rows: int) -> list[str]:
    return [f"C{number:04}" for number in random.integers(80, size=rows)]


def _categories(random: np.random.Generator, rows: int) -> list[str]:
    return random.choice(_words(random, 10), rows).tolist()


def _numbers(random: np.random.Generator, rows: int) -> list[float]:
    return random.normal(size=rows).tolist()


IDLE_COLUMNS: dict[str, Callable[[np.random.Generator, int], list[str] | list[float]]] = {
    "random words": _random_words,
    "people's names": _names,
    "80 customer ids": _ids,
    "10 random categories": _categories,
    "random numbers": _numbers,
}


def _error(features: pd.DataFrame, target: pd.Series, *, is_regression: bool, seed: int) -> float:
    """Train on the first rows, and return the RMSE or the log loss on the others."""
    training = slice(TRAINING_ROWS)
    test = slice(TRAINING_ROWS, None)
    if is_regression:
        regressor = TabTranSELURegressor(random_state=seed).fit(
            features[training], target[training]
        )
        return root_mean_squared_error(target[test], regressor.predict(features[test]))
    classifier = TabTranSELUClassifier(random_state=seed).fit(features[training], target[training])
    return log_loss(target[test], classifier.predict_proba(features[test]))


def _ratios(name: str, seed: int) -> dict[str, float]:
    """For each idle column, the error with it over the error without it."""
    pinned = dataset(name)
    random = np.random.default_rng(seed)
    rows = pinned.table.iloc[
        random.permutation(len(pinned.table))[: TRAINING_ROWS + MOST_TEST_ROWS]
    ]
    features = rows[list(pinned.features)]
    target = rows[pinned.target]
    is_regression = pinned.task == "regression"
    without = _error(features, target, is_regression=is_regression, seed=seed)
    ratios = {}
    for kind, make in IDLE_COLUMNS.items():
        widened = features.assign(extra=make(random, len(rows)))
        ratios[kind] = _error(widened, target, is_regression=is_regression, seed=seed) / without
    return ratios


def idle(seeds: list[int]) -> None:
    with warnings.catch_warnings(action="ignore"):
        by_table = {
            name: pd.DataFrame([_ratios(name, seed) for seed in seeds]).mean() for name in TABLES
        }
    for kind, ratios in pd.DataFrame(by_table).iterrows():
        each = ", ".join(f"{name} {ratio:.3f}" for name, ratio in ratios.items())
        show(f"The error with a column of {kind}", f"{ratios.mean():.3f}x ({each})", target="1.03x")
