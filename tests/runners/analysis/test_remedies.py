"""What is advised for an open gap, on made-up predictions."""

import numpy as np

from tabtranselu.runners.analysis.remedies import remedy
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.reporting.names import Names
from tabtranselu.runners.reporting.next_steps import next_steps
from tests.made_up import stored_experiment


def results_of(folder, *, repeats=1, close_rival=False, **settings):
    """Errors of 1 against errors of 0.1 and 2.0, which are 5% larger on average."""
    errors = np.tile([0.1, 0.1, 2.0, 2.0], 50 * repeats)
    predictions = {"steady": np.ones(len(errors)), "wild": errors}
    if close_rival:
        predictions["close"] = errors - 0.025
    store = Store(folder)
    target = np.arange(len(errors), dtype=float)
    predictions = {model: target + values for model, values in predictions.items()}
    return Results(stored_experiment(store, target, predictions, metric="mae", **settings), store)


def test_a_gap_that_the_rows_hide_needs_more_rows(tmp_path):
    # The gap's standard error is 0.95 × √(1.5 / 200) = 0.082. To show a gap of 0.05 four times in
    # five, it must fall to about 0.05 / 2.9, which takes 23 times the rows.
    advised = remedy(results_of(tmp_path), "t")
    assert advised.row_factor == 50
    assert advised.settles[0].comparison.second.cell.model == "wild"


def test_a_gap_that_two_splits_hide_needs_only_more_splits(tmp_path):
    # With 4,000 rows the gap is 2.7 standard errors, but two splits give one degree of freedom.
    results = results_of(tmp_path, repeats=20)
    assert [standing.mark for standing in results.standings.values()] == ["best", "cannot tell"]
    assert remedy(results, "t").row_factor == 1


def test_the_papers_experiments_keep_the_test_of_splits(tmp_path):
    (usual,) = results_of(tmp_path).comparisons
    (of_paper,) = results_of(tmp_path, sections=("claims",)).comparisons
    assert usual.gap is not None
    assert of_paper.gap is None


def test_the_advice_is_for_the_closest_rival(tmp_path):
    # More splits would settle only "wild": the gap to "close" is half as large.
    advised = remedy(results_of(tmp_path, repeats=20, close_rival=True), "t")
    assert advised.settles[0].comparison.second.cell.model == "close"
    assert advised.row_factor > 1


def test_the_advice_keeps_the_folds_and_the_time_limit(tmp_path):
    experiment = results_of(tmp_path, table_flags=("t.csv",)).experiment
    cells = [
        cell.model_copy(update={"setup": cell.setup.with_time_limit(20)})
        for cell in experiment.cells
    ]
    experiment = experiment.model_copy(update={"cells": tuple(cells)})
    results = Results(experiment, Store(tmp_path))
    settle, bag, *_ = next_steps(results, Names(experiment, readable=False))
    assert "--time-limit 20 " in settle.command and "--folds 2 --repeats 8" in settle.command
    assert "--time-limit 20 --folds 2 --protocol bagged" in bag.command
