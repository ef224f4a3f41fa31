"""What is advised for an open gap, on made-up predictions."""

import numpy as np

from tabtranselu.runners.analysis.remedies import remedy
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.store import Store
from tests.made_up import stored_experiment


def results_of(folder, *, repeats=1, **settings):
    """Errors of 1 against errors of 0.1 and 2.0, which are 5% larger on average."""
    errors = np.tile([0.1, 0.1, 2.0, 2.0], 50 * repeats)
    predictions = {"steady": np.ones(len(errors)), "wild": errors}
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
