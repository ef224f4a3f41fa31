"""The paper's claims, judged from the records by fixed rules."""

import math
from dataclasses import dataclass

import numpy as np

from ..analysis.cells import CellResult, compare
from ..analysis.results import Results
from ..analysis.statistics import Estimate
from . import embeddings

PAPER_EXPERIMENTS = ("table2", "table3", "figures")
PAPER_DATASETS = ("adult", "bank_balanced")
RULE = (
    "Each claim is a set of conditions on the corrected 95% interval of a paired difference in "
    "accuracy, on adult and bank_balanced. A lead of m holds if the interval lies above 0 and "
    "reaches m; being within m holds if it lies above -m; either fails if the interval lies wholly "
    "below the claimed figure. The leads over MLP and TabTransformer are averaged over the two "
    "datasets, as the paper does. " + embeddings.RULE + " Supported: all conditions hold. "
    "Contradicted: at least one fails. Not supported: anything else."
)
SELU, SELU_PAIR = "SELU adds 0.4 points", ("tabtranselu", "tabtranselu_no_selu")
# (claim, rivals, claimed lead, averaged over the datasets)
_LEADS = [
    ("Beats the traditional models", ("logreg", "random_forest"), 0.0, False),
    ("Beats MLP by 10 points", ("mlp",), 0.10, True),
    ("Beats TabTransformer by 2 points", ("tabtransformer",), 0.02, True),
    ("Is within 0.2 points of XGBoost", ("xgboost",), -0.002, False),
    (SELU, SELU_PAIR[1:], 0.004, False),
]
Cells = dict[tuple[str, str], CellResult]


@dataclass(frozen=True)
class Claim:
    text: str
    status: str
    evidence: list[str]


def condition(estimate: Estimate, claimed: float) -> bool | None:
    """True if the claimed lead holds, False if it fails, None if the evidence leaves it open."""
    if estimate.interval is None:
        return None
    low, high = estimate.interval
    return False if high < claimed else True if low > min(claimed, 0) else None


def status(conditions: list[bool | None]) -> str:
    if False in conditions:
        return "contradicted"
    return "supported" if all(conditions) else "not supported"


def _averaged(estimates: list[Estimate]) -> Estimate:
    errors = [estimate.error for estimate in estimates if estimate.error is not None]
    error = math.hypot(*errors) / len(errors) if len(errors) == len(estimates) else None
    mean = float(np.mean([estimate.mean for estimate in estimates]))
    return Estimate(mean, min(estimate.n for estimate in estimates), error)


def _lead(cells: Cells, text: str, rivals: tuple[str, ...], claimed: float, pool: bool) -> Claim:
    estimates = {}
    for rival in rivals:
        for dataset in PAPER_DATASETS:
            ours, theirs = cells.get((dataset, "tabtranselu")), cells.get((dataset, rival))
            if not (ours and theirs and (comparison := compare(ours, theirs))):
                return Claim(text, "not tested", ["Run `make reproduce` for the missing trials."])
            estimates[f"{dataset}, against {rival}"] = comparison.estimate
    judged = list(estimates.values())
    if pool:
        judged = [_averaged(judged)]
        estimates["average"] = judged[0]
    evidence = [
        f"{name}: {100 * e.mean:+.2f} points"
        + (f" ({100 * e.interval[0]:+.2f} to {100 * e.interval[1]:+.2f})" if e.interval else "")
        for name, e in estimates.items()
    ]
    return Claim(text, status([condition(estimate, claimed) for estimate in judged]), evidence)


def judge(results: Results) -> list[Claim]:
    """Uses the paper's other experiments in the same output folder too."""
    store = results.store
    cells: Cells = {}
    for name in set(PAPER_EXPERIMENTS) & set(store.experiment_names()) - {results.experiment.name}:
        cells |= Results(store.experiment(name), store).by_label
    cells = {place: r for place, r in (cells | results.by_label).items() if r.metric == "accuracy"}
    claims = [_lead(cells, *lead) for lead in _LEADS]
    measured = embeddings.measure(cells, store)
    for text, name in embeddings.CLAIMS.items():
        if measured:
            found = measured[name]
            claims.append(Claim(text, status([found.condition]), [found.evidence]))
        else:
            claims.append(Claim(text, "not tested", ["Run `make figures`."]))
    return claims
