import numpy as np
import pandas as pd
import pytest

from tabtranselu.runners.analysis import ratings


def rows(errors):
    """``errors`` maps a model to its error on each table, or to a list over that table's splits."""
    found = [
        {"dataset": f"t{table}", "fold": fold, "label": model, "model": model, "error": error}
        for model, tables in errors.items()
        for table, own in enumerate(tables)
        for fold, error in enumerate(np.atleast_1d(own))
    ]
    frame = pd.DataFrame(found).assign(
        protocol="default", cpu_seconds=1.0, ours=False, elsewhere=False
    )
    status = np.where(frame["error"].isna(), "failed", "finished")
    return frame.assign(
        status=status, tables=np.where(frame["dataset"] < "t2", "confirmation", "development")
    )


def test_ten_wins_to_one_are_400_points():
    table = ratings.rate(rows({"a": [1] * 50 + [4] * 5, "b": [2] * 55}), "b").table
    assert table["elo"].tolist() == pytest.approx([1400, 1000], abs=1)
    assert table.loc["a", "low"] < 1400 < table.loc["a", "high"]
    measures = table.loc["a", ["win_rate", "mean_rank", "distance"]].tolist()
    assert measures == pytest.approx([10 / 11, 12 / 11, 0.5 / 11])


def test_a_table_counts_once_whatever_its_splits():
    table = ratings.rate(rows({"a": [[1, 1, 1], 3], "b": [[2, 2, 2], 2]}), "b").table
    assert table["elo"].tolist() == pytest.approx([1000, 1000])


def test_a_tie_is_half_a_win():
    # One win and one tie are odds of 3 to 1, which the prior shrinks a little.
    table = ratings.rate(rows({"a": [1, 2], "b": [2, 2]}), "b").table
    assert table.loc["a", "win_rate"] == 0.75
    assert table.loc["a", "elo"] == pytest.approx(1000 + 400 * np.log10(3), abs=5)


def test_a_failure_loses_and_an_absence_does_not():
    rated = ratings.rate(rows({"a": [1, 1, np.nan, np.nan], "b": [2] * 4, "c": [0, 0]}), "b")
    assert rated.table["win_rate"].to_dict() == pytest.approx({"c": 1, "a": 1 / 3, "b": 1 / 3})
    assert np.isnan(rated.table.loc["c", "mean_rank"]) and rated.table.loc["a", "failed"] == 2
    assert (ratings.duel(rated, "c", "b").wins, ratings.duel(rated, "a", "b").tables) == (2, 4)


def test_confirmation_tables_are_rated_apart():
    rated = ratings.by_set(rows({"a": [3, 3, 1, 1, 1], "b": [2] * 5}), "b")
    leaders = {name: own.table.index[0] for name, own in rated.items()}
    assert leaders == {"all": "a", "development": "a", "confirmation": "b"}


def test_a_resample_without_a_models_tables_does_not_rate_it():
    field = {"a": [1] * 40, "b": [2] * 40}
    rated = ratings.rate(rows(field | {"worst": [3] * 3, "rare": [0] * 2}), "b")
    assert rated.table.loc["worst", "high"] < rated.table.loc["b", "low"]
    assert rated.table.loc["rare", ["low", "high"]].isna().all()
    assert ratings.duel(rated, "rare", "b").interval is None


def test_a_model_on_few_tables_leaves_the_others_intervals_alone():
    field = {"a": [1, 1, 3] * 10, "b": [2] * 30}
    alone, joined = (
        ratings.rate(rows(own), "b").table.eval("high - low")["a"]
        for own in (field, field | {"c": [0, 9, 9]})
    )
    assert joined == pytest.approx(alone, rel=0.1)


def test_an_interrupt_while_rating_stays_an_interrupt(monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("choix.utils.spl.solve_triangular", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ratings.rate(rows({"a": [1], "b": [2]}), None)
