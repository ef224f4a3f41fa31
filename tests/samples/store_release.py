"""Store a small sample of all that the installed release stores, with the answers that it gives.

Run it in a checkout of the release: python tests/samples/store_release.py stored.tar.xz
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import tabtranselu

SMALL = ["--set", "members=2", "--set", "head_copies=1", "--set", "head_layers=[16]"]
AT_RANDOM = ["--split", "random"]
NOTES = ["asked about the {} bill", "wants a call on the {} day", "moved to the {} branch"]


def make_table(size, seed):
    random = np.random.default_rng(seed)
    templates = random.choice(NOTES, size)
    numbers = random.integers(0, 40, size)
    # Each place has a price that only its position tells, which a memory learns.
    places = np.random.default_rng(102).random((40, 3)).round(3)
    x, z, premium = places[random.integers(0, 40, size)].T
    table = pd.DataFrame(
        {
            "agent": [f"agent-{number:03}" for number in random.integers(0, 30, size)],
            "joined": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(0, 600, size), "D"),
            "country": random.choice(["NA", "DE", "Côte d'Ivoire"], size),
            "budget": [f"${number}{'KM'[number % 2]}" for number in random.integers(1, 50, size)],
            "note": [text.format(n) for text, n in zip(templates, numbers, strict=True)],
            "x": x,
            "z": z,
        }
    )
    table["price"] = (100 + 90 * premium + random.normal(0, 1, size)).round(2)
    table["churn"] = np.where(table["x"] + random.normal(0, 0.2, size) > 0.7, "Yes", "No")
    return table


def run(*words):
    subprocess.run([sys.executable, "-m", "tabtranselu", *words], check=True)


def store_with_commands():
    churn = ["train.csv", "--target", "churn", "--type", "price=ignore", "--type", "note=ignore"]
    churn += AT_RANDOM
    price = ["train.csv", "--target", "price", "--type", "churn=ignore", *AT_RANDOM]
    places = ["places.csv", "--target", "price", *AT_RANDOM]
    models = ["--models", "linear,lightgbm,knn", "--protocol", "bagged"]
    run("compare", *churn, *models, "--folds", "2", "--repeats", "1")
    run("fit", *churn, "--model", "blend", "--threshold", "recall=0.9", "--out", "threshold.tts")
    price_models = ["--models", "linear,knn", "--type", "note=ignore"]
    run("fit", *price, "--model", "blend", *price_models, "--out", "intervals.tts")
    run("fit", *price, *SMALL, "--set", "epochs=3", "--out", "plain.tts", "--mlflow")
    run("fit", *places, *SMALL, "--recipe", "memory", "--out", "memory.tts")
    run("fit", "agents.csv", "--target", "price", "--model", "linear", "--out", "entities.tts")
    run("predict", "threshold.tts", "rows.csv", "--reasons", "2", "--out", "threshold.csv")
    for name in ("intervals", "plain", "memory", "entities"):
        run("predict", f"{name}.tts", "rows.csv", "--interval", "0.87", "--out", f"{name}.csv")
    run("evaluate", "threshold.tts", "rows.csv", "--by", "country")
    run("explain", "memory.tts", "rows.csv")
    (logged,) = Path("results/mlartifacts").glob("*/artifacts/model")
    return logged


def store_pickles(train, rows):
    small = {"members": 2, "head_copies": 1, "head_layers": [16], "random_state": 0}
    regressor = tabtranselu.TabTranSELURegressor.from_recipe("memory", **small)
    regressor.fit(train[["x", "z"]], train["price"])
    classifier = tabtranselu.TabTranSELUClassifier(epochs=3, **small)
    classifier.fit(train[["agent", "joined", "budget", "x"]], train["churn"])
    predictor = tabtranselu.Predictor.load("intervals.tts")
    pickled = {"regressor": regressor, "classifier": classifier, "predictor": predictor}
    for name, model in pickled.items():
        Path(f"{name}.pkl").write_bytes(pickle.dumps(model))
    return {
        "regressor": regressor.predict(rows).tolist(),
        "classifier": classifier.predict_proba(rows)[:, 1].tolist(),
        "rows_held": regressor.n_rows_held_,
    }


def main(archive_path):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        train = make_table(600, seed=100)
        rows = make_table(40, seed=101)
        train.to_csv("train.csv", index=False)
        train[["x", "z", "price"]].to_csv("places.csv", index=False)
        agents = train[["agent", "x", "price"]].copy()
        agents["price"] += 10 * pd.factorize(agents["agent"])[0]
        agents.to_csv("agents.csv", index=False)
        rows.to_csv("rows.csv", index=False)
        logged = store_with_commands()
        expected = store_pickles(train, rows) | {"logged": str(logged), "folder": folder}
        Path("expected.json").write_text(json.dumps(expected))
        shutil.rmtree("results/hydra", ignore_errors=True)
        with tarfile.open(archive_path, "w:xz") as archive:
            archive.add(".")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
