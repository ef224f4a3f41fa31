"""The experiment that sets our rivals' errors beside TabArena's published ones."""

import numpy as np
import pandas as pd
import pytest

from tabtranselu.runners.data import tabarena, tabarena_tables
from tabtranselu.runners.data.tabarena_splits import openml_splits

RIVALS = ["reproduce", "rivals", "mlflow=false", "workers=1"]


def test_lightgbm_reproduces_its_published_error(cli, results):
    """This needs TabArena's split, its inner folds, its stopping metric and its parameters."""
    if not tabarena_tables.local_file(tabarena.tables()["diabetes"]).exists():
        pytest.skip("needs tabarena/diabetes.parquet in the data folder")
    printed = cli(*RIVALS, "datasets=[tabarena:diabetes]", "model=lightgbm")
    assert "for 1 of 1 rival" in printed and "we reproduce 1 to five digits" in printed
    gaps = pd.read_csv(results / "rivals" / "gaps.csv")
    assert gaps["error"].item() == pytest.approx(0.1825971, abs=1e-7)


@pytest.mark.parametrize(
    ("ratio", "verdict", "gap"),
    [(1.005, "matches", "+0.50%\n"), (0.97, "close", "-3.00%\n"), (0.9, "differs", "-10.00% ‡")],
)
def test_the_verdict_and_the_mark_follow_the_gap(cli, monkeypatch, tmp_path, ratio, verdict, gap):
    """On a made-up table, the forest predicts 0 and every test row misses that by one amount."""
    published = tabarena.published().set_index(["table", "method", "split"])["error"]
    error = ratio * published["QSAR_fish_toxicity", "RF (default)", 0]
    table = pd.DataFrame(np.random.default_rng(100).random((907, 6))).add_prefix("x").assign(y=0.0)
    test_rows = openml_splits(np.zeros(907), stratify=False, repeats=1)[0].held_out
    table.loc[test_rows, "y"] = error
    (tmp_path / "tabarena").mkdir()
    table.to_parquet(tmp_path / "tabarena" / "QSAR_fish_toxicity.parquet")
    monkeypatch.setenv("TABTRANSELU_DATA", str(tmp_path))

    forest = ["model=random_forest", "protocol=default", "datasets=[tabarena:QSAR_fish_toxicity]"]
    printed = cli(*RIVALS, *forest)
    assert f"{abs(ratio - 1):.2%} {verdict}" in " ".join(printed.split())
    assert gap in printed
    if verdict == "matches":
        assert "No trial has a published error" in cli(*RIVALS, *forest, "seeds=[1]")
