"""The paper's claims, judged from the records by fixed rules."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..analysis.cells import CellResult, compare
from ..analysis.results import Results
from ..analysis.statistics import TOLERANCE, Estimate
from . import embeddings
from .embeddings import Cells, Label

PAPER_EXPERIMENTS = ("table2", "table3", "figures")
PAPER_DATASETS = ("adult", "bank_balanced")
OUR_MODEL = "tabtranselu"
TRADITIONAL = "Beats the traditional models (logistic regression and random forest)"
SELU = "SELU adds 0.4 points"
SELU_PAIR = (OUR_MODEL, "tabtranselu_no_selu")
STATUSES = {
    "supported": "the trials confirm every part of the claim",
    "contradicted": "the trials rule out at least one part of the claim",
    "not supported": "the trials neither confirm the claim nor rule it out",
    "cannot tell": "the trials are too few, or vary too much, to judge the claim",
    "not tested": "the trials that the claim needs have not been run",
}
LEAD_RULE = (
    "A lead is our model's accuracy minus the other's, in points of 0.01, with its 95% interval "
    "in brackets. A claimed lead is contradicted if the interval lies wholly below it, and "
    "supported if the interval lies wholly above it. An interval that contains the claimed lead "
    "supports it only if it lies above zero and is at most 4 points wide. A claim must hold on "
    "both of the paper's datasets, except that the leads over MLP and TabTransformer are averaged "
    "over the two, as in the paper."
)
_WEAKEST_FIRST = ("contradicted", "not supported", "cannot tell", "supported")


@dataclass(frozen=True)
class Evidence:
    """A finding, with the labels of the dataset and the rival that it is about, if any."""

    finding: str
    dataset: str = ""
    rival: str = ""


@dataclass(frozen=True)
class Claim:
    """One of the paper's claims, as the records bear on it."""

    text: str
    status: str  # one of STATUSES
    evidence: list[Evidence]
    missing: tuple[Label, ...] = ()  # if it is not tested, the cells whose trials it lacks


@dataclass(frozen=True, kw_only=True)
class _ClaimedLead:
    """A claim that our model's accuracy is ahead of each of its rivals' by so much."""

    text: str
    rivals: tuple[str, ...]
    lead: float  # below zero for a claim to be no further behind than that
    is_averaged: bool = False  # over the datasets. Otherwise it must hold on each


_CLAIMED_LEADS = (
    _ClaimedLead(text=TRADITIONAL, rivals=("logreg", "random_forest"), lead=0),
    _ClaimedLead(text="Beats MLP by 10 points", rivals=("mlp",), lead=0.10, is_averaged=True),
    _ClaimedLead(
        text="Beats TabTransformer by 2 points",
        rivals=("tabtransformer",),
        lead=0.02,
        is_averaged=True,
    ),
    _ClaimedLead(text="Is within 0.2 points of XGBoost", rivals=("xgboost",), lead=-0.002),
    _ClaimedLead(text=SELU, rivals=("tabtranselu_no_selu",), lead=0.004),
)


def judge(results: Results) -> list[Claim]:
    """Judge every claim, from these results and the paper's other experiments in their store."""
    cells = _paper_cells(results)
    claims = [_judge_lead(claimed, OUR_MODEL, cells) for claimed in _CLAIMED_LEADS]
    measures = embeddings.measure(cells, results.store)
    for text, measure_name in embeddings.CLAIMS.items():
        measure = measures.get(measure_name)
        if measure is None:
            missing = _missing(embeddings.TRAINED, embeddings.UNTRAINED, cells)
            claims.append(Claim(text, "not tested", evidence=[], missing=tuple(missing)))
        else:
            claims.append(Claim(text, measure.status, evidence=[Evidence(measure.evidence)]))
    return claims


def judge_variants(results: Results) -> dict[str, list[Claim]]:
    """Judge the claimed leads over the baselines, with each model of these results as ours.

    The claim about SELU is left out, since it would need each variant without SELU too.
    """
    cells = _paper_cells(results)
    over_baselines = [claimed for claimed in _CLAIMED_LEADS if claimed.text != SELU]
    claims_by_model = {}
    for model in results.models:
        claims_by_model[model] = [_judge_lead(claimed, model, cells) for claimed in over_baselines]
    return claims_by_model


def lead_status(lead: Estimate, claimed: float) -> str:
    """Judge one measured lead in accuracy against the claimed one."""
    if lead.interval is None:
        return "cannot tell"
    low, high = lead.interval
    if high < claimed:
        return "contradicted"
    if low > claimed:
        return "supported"
    # The interval contains the claimed figure. Noise alone can make it wide enough for that.
    if (high - low) / 2 > TOLERANCE:
        return "cannot tell"
    if low > 0:
        return "supported"
    return "not supported"


def weakest(statuses: Iterable[str]) -> str:
    """Return the status of a claim that needs all of its conditions to be supported."""
    return min(statuses, key=_WEAKEST_FIRST.index)


def _paper_cells(results: Results) -> Cells:
    """Return the cells that are ranked by accuracy. Of two with one label, these results' wins."""
    store = results.store
    stored_names = store.experiment_names()
    cells: Cells = {}
    for name in PAPER_EXPERIMENTS:
        if name in stored_names and name != results.experiment.name:
            cells |= Results(store.experiment(name), store).by_label
    cells |= results.by_label
    return {label: result for label, result in cells.items() if result.metric == "accuracy"}


def _judge_lead(claimed: _ClaimedLead, model: str, cells: Cells) -> Claim:
    leads = []
    evidence = []
    missing = []
    for rival in claimed.rivals:
        for dataset in PAPER_DATASETS:
            lead = _lead(cells.get((dataset, model)), cells.get((dataset, rival)))
            if lead is None:
                missing += _missing((dataset, model), (dataset, rival), cells)
                continue
            leads.append(lead)
            evidence.append(Evidence(_in_points(lead), dataset=dataset, rival=rival))
    if missing:
        return Claim(claimed.text, "not tested", evidence=[], missing=tuple(missing))

    if claimed.is_averaged:
        leads = [_average(leads)]
        evidence.append(Evidence(f"On average: {_in_points(leads[0])}"))
    status = weakest(lead_status(lead, claimed.lead) for lead in leads)
    return Claim(claimed.text, status, evidence=evidence)


def _lead(ours: CellResult | None, theirs: CellResult | None) -> Estimate | None:
    """Return our accuracy minus the rival's, or None if no split has both."""
    if ours is None or theirs is None or ours.cell.split != theirs.cell.split:
        return None
    # Claims are tested by the splits alone, whichever experiment a cell comes from.
    comparison = compare(replace(ours, read_test_rows=None), theirs)
    if comparison is None:
        return None
    return comparison.estimate


def _missing(ours: Label, other: Label, cells: Cells) -> list[Label]:
    """Of two cells that could not be compared, return those that need trials."""
    without_scores = [
        label for label in (ours, other) if label not in cells or not cells[label].values()
    ]
    if without_scores:
        return without_scores
    return [other]  # it has trials, but on none of our splits


def _average(estimates: list[Estimate]) -> Estimate:
    """Return the mean of independent estimates, with the fewest seeds that any of them has."""
    mean = float(np.mean([estimate.mean for estimate in estimates]))
    seed_count = min(estimate.n for estimate in estimates)
    errors = [estimate.error for estimate in estimates if estimate.error is not None]
    if len(errors) < len(estimates):
        return Estimate(mean, seed_count, error=None)
    return Estimate(mean, seed_count, error=math.hypot(*errors) / len(errors))


def _in_points(lead: Estimate) -> str:
    text = f"{100 * lead.mean:+.2f} points"
    if lead.interval is not None:
        low, high = lead.interval
        text += f" ({100 * low:+.2f} to {100 * high:+.2f})"
    return text
