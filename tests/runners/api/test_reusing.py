"""``fit`` chooses from all finished trials of its rows, and trains what was compared."""

import numpy as np
import pandas as pd
import pytest

import tabtranselu

GENERATOR = np.random.default_rng(100)
TABLE = pd.DataFrame(GENERATOR.normal(size=(120, 3)), columns=list("abc"))
TABLE["y"] = TABLE.sum(axis=1) + 0.1 * GENERATOR.normal(size=120)  # a linear model is by far best
FULL = {"folds": 2, "repeats": 2, "protocol": "default"}
HOLD_OUT = {"seeds": 1, "protocol": "default"}


def compare(models, **splits):
    return tabtranselu.compare(TABLE, "y", models=models, workers=1, verbose=False, **splits)


def fit(model):
    return tabtranselu.fit(TABLE, "y", model=model, verbose=False)


@pytest.mark.parametrize(
    ("first", "side", "side_splits"),
    [
        ("linear", "xgboost", HOLD_OUT),
        ("xgboost", "linear", HOLD_OUT),
        ("xgboost", "linear", FULL | {"repeats": 1}),
    ],
)
def test_best_is_of_all_trials_whatever_their_splits(first, side, side_splits, results):
    compare([first], **FULL)
    compare([side, "majority"], **side_splits)  # it takes the first one's place in the store
    trials = set(results.glob("trials/*"))
    assert fit("best").name == "linear"
    assert set(results.glob("trials/*")) == trials


def test_every_model_is_bagged_unless_another_protocol_was_compared():
    comparison = compare(["linear"], seeds=1)
    assert "Each model is the mean of 8 fits" in " ".join(str(comparison).split())
    assert len(fit("linear").model.parts[0].members) == 8

    compare(["linear"], **FULL)
    compare(["majority"], **FULL)
    assert len(fit("linear").model.parts[0].members) == 1


def test_only_a_choice_that_fit_makes_is_said_to_ignore_the_test_rows():
    comparison = compare(["linear", "majority"], **HOLD_OUT)
    assert "played no part" in comparison.fit("best").basis.source
    assert "no allowance for a winner's luck" in comparison.fit("linear").basis.source


def test_a_report_that_the_next_comparison_does_not_cover_is_kept():
    folder = compare(["linear"], **HOLD_OUT).folder
    compare(["linear", "majority"], **HOLD_OUT)
    assert not (folder / "earlier").exists()

    by_rmse = (folder / "answer.txt").read_text()
    compare(["linear", "majority"], metric="r2", **HOLD_OUT)
    assert [path.read_text() for path in folder.glob("earlier/*/answer.txt")] == [by_rmse]
    compare(["linear"], metric="r2", **HOLD_OUT)
    assert len(list(folder.glob("earlier/*/report.html"))) == 2
