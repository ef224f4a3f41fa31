"""What a report says of its splits, its times and its notes. Nothing is trained."""

from types import SimpleNamespace

import numpy as np
import pytest

from tabtranselu.runners.analysis import ranks
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.records.specs import Setup
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.reporting import effects, headlines, protocols
from tabtranselu.runners.reporting.names import Names
from tabtranselu.runners.tracking import pages
from tabtranselu.runners.tracking.runs import training_seconds
from tabtranselu.runners.trials import planning
from tabtranselu.runners.trials.settings import Settings
from tests.made_up import stored_experiment

TARGET = np.arange(8.0)


def with_cells(experiment, *changes):
    pairs = zip(experiment.cells, changes, strict=True)
    cells = tuple(cell.model_copy(update=change) for cell, change in pairs)
    return experiment.model_copy(update={"cells": cells})


@pytest.mark.parametrize(
    ("kind", "folds", "seeds", "ending"),
    [
        ("random", None, [0], "is from a single split."),
        ("random", None, range(3), "over 3 splits, one for each seed."),
        ("random", 5, range(5), "over the 5 folds of a cross-validation."),
        ("random", 5, range(100, 103), "over 3 of the 5 folds of a cross-validation."),
        ("random", 5, range(10), "over 10 splits (5-fold cross-validation, repeated 2 times)."),
        ("random", 5, range(7), "(some of the folds of a repeated 5-fold cross-validation)."),
        ("time", 4, range(2), "over 2 of the 4 windows of a rolling backtest."),
        ("time", 4, range(8), "over 8 trials on the 4 windows of a rolling backtest."),
    ],
)
def test_the_caption_counts_folds_and_repeats(results, kind, folds, seeds, ending):
    experiment = stored_experiment(Store(results), TARGET, {"near": TARGET + 1})
    split = SplitSpec(kind=kind, folds=folds, column="day" if kind == "time" else None)
    experiment = with_cells(experiment, {"split": split, "seeds": tuple(seeds)})
    assert protocols.scores_text(experiment).endswith(ending)


def test_a_tuned_bag_is_set_against_the_untuned_bag_and_timed_once(results):
    store = Store(results)
    experiment = stored_experiment(store, TARGET, {"m (bagged)": TARGET + 2, "m (tuned)": TARGET})
    tuned_setup = Setup(estimator={}, protocol="tuned", tune=8)
    ranked = Results(with_cells(experiment, {}, {"setup": tuned_setup}), store)
    _, tuned = ranked.cells
    for record in tuned.records:
        record.times.update(fit_seconds=1, tuning_seconds=9)

    assert effects.tuning_effects(ranked)[tuned].change.mean == -2
    assert training_seconds(tuned.records[0]) == 9
    (matrix,) = ranks.score_matrices(ranked)
    assert matrix.seconds.loc["t"].tolist() == [1, 9]


def test_a_sweep_names_no_winner_on_an_exact_tie(results):
    store = Store(results)
    predictions = {"m k=1": TARGET + 0.1, "m k=2": TARGET + 0.1, "m k=3": TARGET + 0.2}
    experiment = stored_experiment(store, TARGET, predictions)
    experiment = with_cells(experiment, *({"swept": {"k": value}} for value in "123"))
    swept = Results(experiment, store)
    assert headlines.headline(swept, Names(experiment, readable=False)) == [
        "m k=1 and m k=2 tie for first place, with RMSE 0.1000.",
        "The best of the swept settings: a tie between k=1 and k=2.",
    ]


def on_two_datasets(store, predictions):
    experiment = stored_experiment(store, TARGET, predictions)
    copies = tuple(cell.model_copy(update={"dataset": "u"}) for cell in experiment.cells)
    return Results(experiment.model_copy(update={"cells": experiment.cells + copies}), store)


def test_equal_mean_ranks_are_a_tie(results):
    tied = on_two_datasets(Store(results), {"a": TARGET + 1, "b": TARGET + 1})
    assert pages.answer(tied) == [
        "a and b tie for the best mean rank of 2 models on 2 datasets, 1.50."
    ]


def test_mlflows_page_keeps_a_lead_and_its_caveat_together(results):
    ranked = on_two_datasets(Store(results), {"a": TARGET + 1, "b": TARGET + 2})
    page = pages.ResultsPage(ranked, "1", dict.fromkeys(ranked.cells, "run"))
    opening = page.text(pages.answer(ranked), "summary").splitlines()[0]
    assert "b is next, at 2.00. That lead is untested" in opening


def test_a_note_appears_only_with_a_cell_that_it_is_about():
    notes = [
        "On all.",
        {"text": "On the MLP.", "models": ["mlp"]},
        {"text": "On Bank.", "datasets": ["bank"]},
        {"text": "On this cell.", "models": ["mlp", "linear"], "datasets": ["adult"]},
    ]
    settings = Settings.with_defaults(split=SplitSpec(), notes=notes)
    request = SimpleNamespace(
        model=SimpleNamespace(name="linear"),
        dataset=SimpleNamespace(name="adult"),
        dataset_label="adult",
    )
    tables = planning.Tables(loaded={"adult": None})
    assert planning._notes(settings, [request], tables) == ("On all.", "On this cell.")
