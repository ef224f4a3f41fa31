from types import SimpleNamespace

import numpy as np
import pytest

from tabtranselu.runners.analysis.statistics import Estimate
from tabtranselu.runners.paper import claims
from tabtranselu.runners.records.specs import Experiment
from tabtranselu.runners.reporting.names import Names
from tabtranselu.runners.reporting.paper_headlines import headline


def lead_between(low, high):
    t_quantile = 2.262157  # for a 95% interval from ten seeds
    return Estimate((low + high) / 2, 10, (high - low) / 2 / t_quantile)


@pytest.mark.parametrize(
    ("low", "high", "claimed", "status"),
    [
        (0.008, 0.012, 0, "supported"),
        (0.008, 0.012, 0.011, "supported"),  # above 0, and it reaches the claimed lead
        (0.008, 0.012, 0.013, "contradicted"),
        (-0.001, 0.012, 0.004, "not supported"),
        (-0.001, 0.001, -0.002, "supported"),  # within 0.2 points
        (-0.003, 0.001, -0.002, "not supported"),
        (0.07, 0.109, 0.1, "supported"),  # just under 2 points either way
        (0.07, 0.111, 0.1, "cannot tell"),  # just over
        (0.017, 0.327, 0.1, "cannot tell"),  # the lead over the unstable MLP
        (0.101, 0.327, 0.1, "supported"),
        (-0.2, 0.099, 0.1, "contradicted"),
    ],
)
def test_the_rule_for_one_lead(low, high, claimed, status):
    assert claims.lead_status(lead_between(low, high), claimed) == status


def test_one_seed_cannot_tell():
    assert claims.lead_status(Estimate(0.3, 1, None), 0.1) == "cannot tell"


def test_a_claim_is_as_weak_as_its_weakest_condition():
    statuses = ["supported", "cannot tell", "not supported", "contradicted"]
    assert [claims.weakest(statuses[:count]) for count in (1, 2, 3, 4)] == statuses


def opening(verdicts, judged, *, seed_count):
    scores = dict.fromkeys(range(seed_count), 0.8)
    cells = [
        SimpleNamespace(published=(0.8, 0.01), verdict=verdict, values=lambda: scores)
        for verdict in verdicts
    ]
    experiment = Experiment(name="t", sections=("claims",))
    results = SimpleNamespace(experiment=experiment, cells=cells)
    return headline(results, judged, Names(experiment, readable=False))


def test_the_opening_counts_what_noise_leaves_open():
    verdicts = ["matches", "higher", "cannot tell", "cannot tell"]
    statuses = {"A": "supported", "B": "cannot tell", "C": "not supported"}
    judged = [claims.Claim(text, status, []) for text, status in statuses.items()]
    assert opening(verdicts, judged, seed_count=10) == [
        "We match 1 of 4 published scores; ours are higher on 1 and too noisy to tell on 2.",
        "Of the paper's 3 claims about TabTranSELU, 1 is supported, 1 is not supported and 1 "
        "cannot be judged.",
        "Supported: “A”.",
        "Not supported, but not ruled out either: “C”.",
        "Too noisy to judge: “B”.",
    ]


def test_a_small_run_says_that_it_is_small_and_what_it_lacks():
    missing = (("adult", "tabtranselu"), ("adult", "mlp"), ("bank_balanced", "mlp"))
    judged = [claims.Claim("A", "not tested", [], missing=missing)]
    assert opening(["lower", "cannot tell", "cannot tell"], judged, seed_count=3) == [
        "This run has 3 seeds where the paper has 10, so its findings are provisional. For the "
        "full check, run it with seeds=10.",
        "Against 3 published scores, the verdict so far is “cannot tell” on 2 and “lower” on 1.",
        "These trials test none of the paper's claims.",
        "What is not tested needs trials of tabtranselu and mlp on adult, and of mlp on "
        "bank_balanced. Run `make reproduce` to add them.",
    ]
    assert opening([""], judged, seed_count=1)[0].startswith("This run has 1 seed where")


WOBBLE = np.tile([0.001, -0.001], 5)  # its corrected 95% interval is 0.0014 either way


@pytest.fixture
def judged(cell):
    """Judge a study in which our model leads each rival by so much, on the two datasets."""

    def judge(**leads):
        cells = {
            (name, "tabtranselu"): cell(name, "tabtranselu", [0.8] * 10)
            for name in claims.PAPER_DATASETS
        }
        for rival, both in leads.items():
            for name, lead in zip(claims.PAPER_DATASETS, both, strict=False):
                cells[name, rival] = cell(name, rival, 0.8 - lead + WOBBLE)
        store, experiment = SimpleNamespace(experiment_names=list), SimpleNamespace(name="table2")
        found = claims.judge(SimpleNamespace(store=store, experiment=experiment, by_label=cells))
        return {claim.text: claim for claim in found}

    return judge


@pytest.mark.parametrize(
    ("claim", "leads", "status"),
    [
        (
            claims.TRADITIONAL,
            {"logreg": (0.05, 0.04), "random_forest": (0.01, 0.002)},
            "supported",
        ),
        (
            claims.TRADITIONAL,
            {"logreg": (0.05, 0.04), "random_forest": (0.01, 0.001)},
            "not supported",
        ),
        (
            claims.TRADITIONAL,
            {"logreg": (0.05, 0.04), "random_forest": (0.3, -0.002)},
            "contradicted",
        ),
        (claims.TRADITIONAL, {"logreg": (0.05, 0.04)}, "not tested"),
        ("Beats MLP by 10 points", {"mlp": (0.16, 0.05)}, "supported"),  # on average
        ("Beats MLP by 10 points", {"mlp": (0.14, 0.05)}, "contradicted"),
        ("Beats TabTransformer by 2 points", {"tabtransformer": (0.0195, 0.0195)}, "supported"),
        ("Is within 0.2 points of XGBoost", {"xgboost": (-0.0005, 0.01)}, "supported"),
        ("Is within 0.2 points of XGBoost", {"xgboost": (-0.001, 0.01)}, "not supported"),
        ("Is within 0.2 points of XGBoost", {"xgboost": (0.01, -0.004)}, "contradicted"),
        ("SELU adds 0.4 points", {"tabtranselu_no_selu": (0.01, 0.002)}, "contradicted"),
        ("SELU adds 0.4 points", {"tabtranselu_no_selu": (0.01,)}, "not tested"),
    ],
)
def test_claims_are_judged_from_the_records(judged, claim, leads, status):
    assert judged(**leads)[claim].status == status


def test_an_untested_claim_names_the_cells_that_it_lacks(judged):
    by_text = judged(tabtranselu_no_selu=(0.01,))
    assert by_text[claims.SELU].missing == (("bank_balanced", "tabtranselu_no_selu"),)
    assert by_text["The embeddings are ordered"].missing == (("adult", "tabtranselu_untrained"),)


def test_evidence_by_hand(judged):
    # The error is sqrt((1/10 + 1/4) * 1e-6 * 10/9) = 0.000624, or 0.000441 for a mean of two.
    assert judged(mlp=(0.16, 0.05))["Beats MLP by 10 points"].evidence == [
        claims.Evidence("+16.00 points (+15.86 to +16.14)", dataset="adult", rival="mlp"),
        claims.Evidence("+5.00 points (+4.86 to +5.14)", dataset="bank_balanced", rival="mlp"),
        claims.Evidence("On average: +10.50 points (+10.40 to +10.60)"),
    ]


@pytest.mark.parametrize(
    ("leads", "opening"),
    [
        ((0.01, 0.01), "SELU helps. On adult it adds 1.0 points (95% interval 0.9 to 1.1). On"),
        ((0.01, -0.01), "SELU helps on some datasets only. On adult it adds 1.0 points"),
        (
            (0.0001, -0.01),
            "SELU is not shown to help. On adult it adds 0.01 points (95% interval -0.13",
        ),
    ],
)
def test_table_3_opens_on_whether_selu_helps(cell, leads, opening):
    cells = {}
    for dataset, lead in zip(claims.PAPER_DATASETS, leads, strict=True):
        scores = [0.8 + lead + 0.001 * sign for sign in (1, -1) * 5], [0.8] * 10
        for model, own in zip(claims.SELU_PAIR, scores, strict=True):
            cells[dataset, model] = cell(dataset, model, own)
    experiment = Experiment(name="t", sections=("claims", "units"))
    results = SimpleNamespace(
        experiment=experiment, by_label=cells, by_dataset=claims.PAPER_DATASETS, cells=[]
    )
    judged = [claims.Claim(claims.SELU, "contradicted", [])]
    verdict, effects, claim = headline(results, judged, Names(experiment, readable=False))
    assert f"{verdict} {effects}".startswith(opening) and claim.endswith("is contradicted.")
