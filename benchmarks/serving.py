"""What it costs to use a fitted model: one row, reasons, and how wide its intervals are."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tabtranselu import Predictor, TabTranSELUClassifier, TabTranSELURegressor
from tabtranselu.deadline import ProcessorSeconds
from tabtranselu.runners.data.splits import split_rows
from tabtranselu.runners.tracking.serving import log_model
from tabtranselu.table.cells import Reading

from .measuring import dataset, seconds, show

REGRESSIONS = ["airfoil_self_noise", "abalone", "wine_white", "used_cars_india", "bike_sharing"]
REGRESSIONS += ["california", "physiochemical_protein"]
REGRESSIONS += ["concrete", "qsar_fish_toxicity", "king_county_houses"]
_LIMIT = ProcessorSeconds(40)


def requests() -> None:
    """Training is cut short, since the network's size alone decides these times."""
    import mlflow.pyfunc

    adult = dataset("adult")
    X, y = adult.X[::5], adult.y[::5]
    model = TabTranSELUClassifier(epochs=1, random_state=100).fit(X, y)
    predictor = Predictor.of(model).calibrated(model.schema_.apply(X), y, None)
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


def intervals(limit: float = _LIMIT) -> None:
    """The recipe on two thirds of each table, and its intervals on the rest."""
    for name in REGRESSIONS:
        table = dataset(name)
        train, test = split_rows("random", 1 / 3, 0, table.y)
        X, y, truth = table.X.iloc[train], table.y[train], table.y[test]
        types = dict.fromkeys(table.texts, "text")
        model = TabTranSELURegressor(column_types=types, time_limit=limit, random_state=0)
        features = model.fit(X, y).schema_.apply(X)
        predictor, figures = Predictor.of(model).calibrated(features, y, model.oof_predictions_), []
        for level in (0.8, 0.9):
            found = predictor.predict(table.X.iloc[test], Reading(), interval=level)
            covered = ((found["lower"] <= truth) & (truth <= found["upper"])).mean()
            width = (found["upper"] - found["lower"]).mean()
            figures.append(f"{covered:.1%} for {level:.0%}, width {width:.4g}")
        show(f"Intervals on {name} (std {truth.std():.4g})", "; ".join(figures), "within 3 points")
