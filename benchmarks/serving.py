"""What it costs to use a fitted model: one row, reasons, and how wide its intervals are."""

from collections.abc import Callable
from functools import partial
from typing import Any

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

from .measuring import dataset, seconds, show, temporary_folder

REGRESSIONS = [
    "airfoil_self_noise",
    "abalone",
    "wine_white",
    "used_cars_india",
    "bike_sharing",
    "california",
    "physiochemical_protein",
    "concrete",
    "qsar_fish_toxicity",
    "king_county_houses",
]
PREDICTED_ROWS = 1_000
MAX_TRAINING_ROWS = 4_000
SMALL_TABLE_ROWS = 2_500


def _median_milliseconds(predict: Callable[[Any], object], inputs: list[pd.DataFrame]) -> float:
    return 1000 * float(np.median([seconds(partial(predict, rows)) for rows in inputs]))


def requests() -> None:
    """Time single rows and reasons. One epoch will do: the network's size decides these times."""
    import mlflow.pyfunc

    adult = dataset("adult")
    X = adult.X[::5]
    y = adult.y[::5]
    model = TabTranSELUClassifier(epochs=1, random_state=100).fit(X, y)
    train = Rows(features=model.schema_.apply(X), target=y)
    predictor = Predictor.of(model).with_calibration(train, out_of_fold=None)
    rows = adult.X.dropna().sample(PREDICTED_ROWS, random_state=100)
    single_rows = [pd.DataFrame([row]) for row in rows[:200].to_dict("records")]

    with temporary_folder() as folder, threadpool_limits(1):
        logged = mlflow.pyfunc.load_model(log_model(predictor, folder))
        for name, served in {"Predictor": predictor, "MLflow's pyfunc": logged}.items():
            milliseconds = _median_milliseconds(served.predict, single_rows)
            show(f"One row of Adult through {name}", f"{milliseconds:.1f} ms", target="20 ms")
        plain = seconds(lambda: predictor.predict(rows))
        explained = seconds(lambda: predictor.predict(rows, reasons=3))
    figure = f"{explained:.1f} s, {explained / plain:.0f}x the prediction"
    show(f"Reasons for {len(rows):,} rows of Adult, one core", figure, target="60 s")


def _show_prediction_times(model: TabTranSELURegressor, rows: pd.DataFrame) -> None:
    single_rows = [rows.iloc[[position]] for position in range(50)]
    with threadpool_limits(1):
        one_row = _median_milliseconds(model.predict, single_rows)
        all_rows = seconds(lambda: model.predict(rows))
    title = f"{model.n_rows_held_:,} rows held, {len(weights(model)) / 1e6:.1f} MB"
    show(title, f"one row {one_row:.1f} ms; {len(rows):,} rows {all_rows:.2f} s")


def memory() -> None:
    """Time the same model with its memory and without, on a table where it keeps a full one."""
    table = dataset("physiochemical_protein")
    model = TabTranSELURegressor.from_recipe("memory", epochs=1, random_state=100)
    model.fit(table.X[PREDICTED_ROWS:], table.y[PREDICTED_ROWS:])
    rows = table.X[:PREDICTED_ROWS]
    _show_prediction_times(model, rows)
    model.network_.memory = None
    _show_prediction_times(model, rows)


def _test_intervals(table: Dataset, train: np.ndarray, test: np.ndarray) -> pd.DataFrame:
    """Return each test row's interval at two levels: its width, and whether it holds the target."""
    X = table.X.iloc[train]
    y = table.y[train]
    model = TabTranSELURegressor(column_types=dict.fromkeys(table.texts, "text"), random_state=0)
    model.fit(X, y)
    rows = Rows(features=model.schema_.apply(X), target=y)
    predictor = Predictor.of(model).with_calibration(rows, out_of_fold=model.oof_predictions_)
    results = []
    for level in (0.8, 0.9):
        predicted = predictor.predict(table.X.iloc[test], Reading(), interval=level)
        lower = predicted["lower"]
        upper = predicted["upper"]
        is_inside = (lower <= table.y[test]) & (table.y[test] <= upper)
        results.append(pd.DataFrame({"level": level, "inside": is_inside, "width": upper - lower}))
    return pd.concat(results)


def intervals() -> None:
    """Measure coverage on a third of each table, or on all thirds of a small one."""
    for name in REGRESSIONS:
        table = dataset(name)
        splits = list(KFold(3, shuffle=True, random_state=0).split(table.y))
        if len(table.y) >= SMALL_TABLE_ROWS:
            splits = splits[:1]
        results = []
        for train, test in splits:
            sample = np.random.RandomState(0).permutation(train)[:MAX_TRAINING_ROWS]
            results.append(_test_intervals(table, sample, test))
        figures = []
        for level, means in pd.concat(results).groupby("level").mean().iterrows():
            figures.append(f"{means['inside']:.1%} for {level:.0%}, width {means['width']:.4g}")
        title = f"Intervals on {name} (std {table.y.std():.4g})"
        show(title, "; ".join(figures), target="within 3 points")
