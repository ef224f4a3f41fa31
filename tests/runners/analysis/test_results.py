"""Ranks, blends and reports by weights and by scorers, against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer

from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.reporting import report
from tabtranselu.scorers import as_metric
from tests.made_up import stored_experiment

TARGET = np.arange(8.0)
IS_HEAVY = TARGET < 4  # half of each split's rows


def order(results):
    return [result.cell.model for result in results.ranked("t")]


def test_a_blend_is_chosen_and_scored_with_the_weights(results):
    store = Store(results)
    predictions = {"a": TARGET + ~IS_HEAVY, "b": TARGET + IS_HEAVY}
    weights = np.where(IS_HEAVY, 3.0, 1.0)
    experiment = stored_experiment(store, TARGET, predictions, weights=weights, blend=())
    ranked = Results(experiment, store)

    # With a share s of a, the squared error is (3 (1 - s)² + s²) / 4, which is least at s = 3/4.
    (blend,) = ranked.blends.values()
    assert blend.weights == pytest.approx({"a": 0.75, "b": 0.25})
    assert blend.result.mean() == pytest.approx(np.sqrt(3) / 4)
    assert order(ranked) == ["blend", "a", "b"]
    built = report.build(ranked)
    assert "are weighted by 'w'" in built.text and "are weighted by" in built.html


def test_a_scorer_ranks_marks_and_is_reported(results):
    store = Store(results)
    # The RMSEs are 1.5 and 2. The median errors are 1.5 and 0.
    predictions = {"steady": TARGET + 1.5, "spiky": TARGET + 4 * (TARGET < 2)}
    experiment = stored_experiment(store, TARGET, predictions, blend=())
    scorer = get_scorer("neg_median_absolute_error")
    metric = as_metric(scorer, labels=None, target=TARGET, weights=None)
    assert order(Results(experiment, store)) == ["blend", "steady", "spiky"]

    ranked = Results(experiment, store, metric=metric)
    assert order(ranked) == ["spiky", "blend", "steady"]
    assert ranked.by_label["t", "steady"].mean() == 1.5
    published = report.publish(ranked)
    assert published.answer.startswith("spiky is best, with median absolute error 0.0000")
    trials = pd.read_csv(published.folder / "trials.csv", index_col=["model", "seed"])
    assert trials.loc[("steady", 1), "median_absolute_error"] == 1.5

    without_scorer = Results(experiment.model_copy(update={"metric": metric.name}), store)
    assert "the scorer median_absolute_error is not stored" in report.build(without_scorer).text


def test_a_scorer_is_given_the_weights(results):
    store = Store(results)
    weights = np.where(IS_HEAVY, 3.0, 1.0)
    experiment = stored_experiment(store, TARGET, {"a": TARGET + 2 * IS_HEAVY}, weights=weights)
    scorer = get_scorer("neg_mean_squared_error")
    metric = as_metric(scorer, labels=None, target=TARGET, weights=weights)
    assert Results(experiment, store, metric=metric).cells[0].mean() == pytest.approx(3 / 4 * 2**2)
