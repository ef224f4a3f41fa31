"""The paper's claims under each variant of its model. Nothing is trained."""

from types import SimpleNamespace

import numpy as np
import pytest

from tabtranselu.runners.paper import claims
from tabtranselu.runners.records.specs import Experiment
from tabtranselu.runners.reporting import variant_claims
from tabtranselu.runners.reporting.names import Names

EXPERIMENT = Experiment(name="mine", sections=("changes",))
NAMES = Names(EXPERIMENT, readable=False)
WOBBLE = np.tile([0.001, -0.001], 5)


@pytest.fixture
def results_of(cell):
    """Three readings of the model, beside rivals that have these accuracies on both datasets."""

    def make(**rivals):
        readings = {"tabtranselu": 0.80, "the same": 0.80, "stronger": 0.85}
        cells = {}
        for dataset in claims.PAPER_DATASETS:
            for model, accuracy in readings.items():
                cells[dataset, model] = cell(dataset, model, [accuracy] * 10)
            for model, accuracy in rivals.items():
                cells[dataset, model] = cell(dataset, model, accuracy + WOBBLE)
        return SimpleNamespace(
            experiment=EXPERIMENT,
            store=SimpleNamespace(experiment_names=list),
            against="tabtranselu",
            models=list(readings),
            by_dataset=claims.PAPER_DATASETS,
            by_label=cells,
        )

    return make


def test_a_variant_that_changes_a_claim_is_named_and_marked(results_of):
    results = results_of(xgboost=0.83, tabtransformer=0.7)
    judged = variant_claims.claims_by_model(results)
    assert variant_claims.summary(judged, results, NAMES) == [
        "The claim “Is within 0.2 points of XGBoost” goes from “contradicted” to “supported” "
        "with “stronger”."
    ]
    table = variant_claims.claims_table(judged, NAMES)
    assert table.rows == [
        ["tabtranselu", "not tested", "not tested", "supported", "contradicted"],
        ["the same", "not tested", "not tested", "supported", "contradicted"],
        ["stronger", "not tested", "not tested", "supported", "supported"],
    ]
    assert table.bold == {(2, 4)}


def test_without_the_baselines_it_says_what_to_run(results_of):
    results = results_of()
    judged = variant_claims.claims_by_model(results)
    (advice,) = variant_claims.summary(judged, results, NAMES)
    assert "`make reproduce-table2`" in advice
    assert "`tabtranselu report mine`" in advice
    assert variant_claims.claims_table(judged, NAMES).rows == []


def test_changes_to_another_model_say_nothing_of_the_paper(results_of):
    results = results_of(xgboost=0.83)
    results.against = "stronger"
    assert variant_claims.claims_by_model(results) == {}
