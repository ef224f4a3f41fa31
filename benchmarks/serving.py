"""What it costs to use a fitted model: one row, reasons, and how wide its intervals are."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from tabtranselu import Predictor, TabTranSELUClassifier, TabTranSELURegressor
from tabtranselu.deploy.saving import weights
from tabtranselu.rows import Rows
from tabtranselu.runners.data.dataset import Dataset
from tabtranselu.runners.tracking.serving import log_model
from tabtranselu.table.reading import Reading

from .measuring import dataset, seconds, show

REGRESSIONS = ["airfoil_self_noise", "abalone", "wine_white", "used_cars_india", "bike_sharing"]
REGRESSIONS += ["california", "physiochemical_protein"]
REGRESSIONS += ["concrete", "qsar_fish_toxicity", "king_county_houses"]
_MOST_ROWS = 4_000  # to train on


def requests() -> None:
    """Training is cut short, since the network's size alone decides these times."""
    import mlflow.pyfunc

    adult = dataset("adult")
    X, y = adult.X[::5], adult.y[::5]
    model = TabTranSELUClassifier(epochs=1, random_state=100).fit(X, y)
    predictor = Predictor.of(model).with_calibration(
        Rows(features=model.schema_.apply(X), target=y), None
    )
    rows = adult.X.dropna().sample(1_000, random_state=100)
    singles = [pd.DataFrame([row]) for row in rows[:200].to_dict("records")]
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        logged = mlflow.pyfunc.load_model(log_model(predictor, Path(folder)))
        for name, own in (("Predictor", predictor), ("MLflow's pyfunc", logged)):
            each = np.median([seconds(partial(own.predict, row)) for row in singles])
            show(f"One row of Adult through {name}", f"{1000 * each:.1f} ms", "20 ms")
        plain, explained = (seconds(partial(predictor.predict, rows, reasons=n)) for n in (0, 3))
    figure = f"{explained:.1f} s, {explained / plain:.0f}x the prediction"
    show("Reasons for 1,000 rows of Adult, one core", figure, "60 s")


def memory() -> None:
    """The same model with its memory and without, on a table where it keeps a full one."""
    table = dataset("physiochemical_protein")
    model = TabTranSELURegressor.from_recipe("memory", epochs=1, random_state=100)
    model.fit(table.X[1_000:], table.y[1_000:])
    rows = table.X[:1_000]
    for _ in range(2):
        with threadpool_limits(1):
            each = np.median([seconds(partial(model.predict, rows[i : i + 1])) for i in range(50)])
            many = seconds(partial(model.predict, rows))
        figure = f"one row {1000 * each:.1f} ms; 1,000 rows {many:.2f} s"
        show(f"{model.n_rows_held_:,} rows held, {len(weights(model)) / 1e6:.1f} MB", figure)
        if model.n_rows_held_:
            model.network_.memory = None


def _covered(table: Dataset, train: np.ndarray, test: np.ndarray) -> pd.DataFrame:
    X, y, truth = table.X.iloc[train], table.y[train], table.y[test]
    model = TabTranSELURegressor(column_types=dict.fromkeys(table.texts, "text"), random_state=0)
    features = model.fit(X, y).schema_.apply(X)
    predictor, parts = (
        Predictor.of(model).with_calibration(
            Rows(features=features, target=y), model.oof_predictions_
        ),
        [],
    )
    for level in (0.8, 0.9):
        found = predictor.predict(table.X.iloc[test], Reading(), interval=level)
        inside = (found["lower"] <= truth) & (truth <= found["upper"])
        parts.append(found.assign(level=level, inside=inside, width=found.eval("upper - lower")))
    return pd.concat(parts)


def intervals() -> None:
    """Tested on a third of each table, or on all three of a small one, as in the arena."""
    for name in REGRESSIONS:
        table = dataset(name)
        thirds = list(KFold(3, shuffle=True, random_state=0).split(table.y))
        rows = pd.concat(
            _covered(table, np.random.RandomState(0).permutation(train)[:_MOST_ROWS], test)
            for train, test in thirds[: 3 if len(table.y) < 2_500 else 1]
        )
        figures = [
            f"{own['inside'].mean():.1%} for {level:.0%}, width {own['width'].mean():.4g}"
            for level, own in rows.groupby("level")
        ]
        show(
            f"Intervals on {name} (std {table.y.std():.4g})", "; ".join(figures), "within 3 points"
        )
