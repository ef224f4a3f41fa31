from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabtranselu import Predictor, TabTranSELURegressor
from tabtranselu.runners.api import explaining


def test_rows_of_weight_zero_play_no_part_in_the_importance(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(explaining, "render", lambda figure, suffix: b"")  # drawing is slow
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    model = TabTranSELURegressor(epochs=3, members=1, random_state=0).fit(features, features["a"])
    replace(Predictor.of(model), target="y", weight_column="w").save(tmp_path / "m.tts")

    def importance(table):
        table.to_csv(tmp_path / "t.csv", index=False)
        cli("explain", tmp_path / "m.tts", tmp_path / "t.csv", "--out", tmp_path / "why")
        return (tmp_path / "why" / "importance.csv").read_text()

    table = features.assign(y=features["a"], w=[1, 0] * 30)
    spoilt = table.assign(y=table["y"].where(table["w"] == 1, -50))
    assert importance(spoilt) == importance(table)
    assert importance(spoilt.drop(columns="w")) != importance(table)


def test_a_file_sorted_by_its_target_is_sampled_as_a_whole(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(explaining, "render", lambda figure, suffix: b"")
    table = pd.DataFrame({"a": np.linspace(0, 1, 8_000)})
    model = TabTranSELURegressor(epochs=10, members=1, random_state=100)
    model.fit(table[::20], table["a"][::20])
    replace(Predictor.of(model), target="y").save(tmp_path / "m.tts")
    table.assign(y=table["a"]).to_csv(tmp_path / "t.csv", index=False)
    printed = cli("explain", tmp_path / "m.tts", tmp_path / "t.csv", "--out", tmp_path / "why")
    assert "on 2,000 rows" in printed
    # Two uniform values are a root mean square of √(1/6) apart. In the first rows it is a quarter.
    importance = pd.read_csv(tmp_path / "why" / "importance.csv")["importance"]
    assert importance[0] == pytest.approx(6**-0.5, abs=0.06)


@pytest.mark.usefixtures("blank_figures")
def test_it_says_that_it_prints_only_the_top_columns(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(100).normal(size=(40, 13))).add_prefix("x")
    table.to_csv("t.csv", index=False)
    cli(
        "fit", "t.csv", "--target", "x0", "--model", "linear", "--protocol", "default", "--out", "m"
    )
    assert "the top 10 of 12 columns" in cli("explain", "m", "t.csv")
