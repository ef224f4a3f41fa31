"""One repeat of each kind of rows in ``benchmarks/promises.py``, through the public ``fit``.

One repeat shows only that the weights, groups, copies and times reach each step. The rates are
tested in ``tests/tabtranselu/deploy``.
"""

import pytest

import tabtranselu
from benchmarks import populations, promises


@pytest.fixture(autouse=True)
def fewer_new_rows_and_less_drift(monkeypatch):
    monkeypatch.setattr(populations, "NEW_ROWS", 3_000)
    monkeypatch.setattr(populations, "_DRIFT", 0.1)  # more holds only on average over repeats


# About three standard errors. A split by time holds out only the latest 200 rows or so.
COVERAGE_TOLERANCES = {"copied": 0.04, "grouped": 0.04, "weighted": 0.04, "drifting": 0.065}


@pytest.mark.parametrize("kind", COVERAGE_TOLERANCES)
def test_what_fit_quotes_holds_on_new_rows(kind):
    outcome = promises.outcome_of(promises.Case(kind=kind, row_count=900, seed=100, model="linear"))
    assert outcome["quoted_rmse"] == pytest.approx(outcome["true_rmse"], rel=0.15)
    assert outcome["coverage"] == pytest.approx(0.9, abs=COVERAGE_TOLERANCES[kind])
    assert outcome["true_recall"] >= outcome["promised_recall"] == 0.8
    assert outcome["true_precision"] >= outcome["promised_precision"] > 0.65


def test_fit_says_once_what_it_can_promise_for_new_entities(tmp_path, capsys):
    sample = populations.sample_of("grouped", row_count=600, has_classes=True, seed=100)
    table = sample.table.rename(columns={"shop": "shop_id"})
    table["y"] = table["shop_id"] % 3 == 0
    with pytest.warns(UserWarning, match="too few") as caught:
        predictor = tabtranselu.fit(
            table, "y", model="linear", threshold="recall=0.999", folder=tmp_path
        )
    (warning,) = [str(entry.message) for entry in caught if "too few" in str(entry.message)]
    assert "too few groups" in warning
    assert predictor.threshold.promised < 0.9  # twenty shops have all of the positive rows
    assert f"new rows is {predictor.threshold.promised:g} or more" in capsys.readouterr().out
