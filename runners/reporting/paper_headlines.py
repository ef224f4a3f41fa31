"""The sentences that open the reports on the paper."""

from collections import Counter

from ..analysis.cells import Comparison, compare
from ..analysis.results import Results
from ..paper import claims, embeddings
from ..paper.claims import Claim
from .headlines import gap_text
from .names import Names
from .wording import as_sentence, listed

_MOST_CLAIMS_LISTED = 9


def headline(results: Results, judged: list[Claim], names: Names) -> list[str]:
    sections = results.experiment.sections
    if "units" in sections:
        selu_duels = _selu_duels(results)
        if selu_duels:
            return _about_selu(selu_duels, judged, names) + _about_published_cells(results)
    if "embeddings" in sections:
        return _about_claims([claim for claim in judged if claim.text in embeddings.CLAIMS])
    return _about_published_cells(results) + _about_claims(judged)


def _about_published_cells(results: Results) -> list[str]:
    verdicts = Counter(
        result.verdict for result in results.cells if result.published and result.verdict
    )
    if not verdicts:
        return []
    sentence = f"{verdicts['matches']} of {verdicts.total()} published cells match"
    others = [f"{verdicts[side]} {side}" for side in ("higher", "lower") if verdicts[side]]
    if verdicts["cannot tell"]:
        others.append(f"{verdicts['cannot tell']} too noisy to tell")
    if others:
        sentence += f"; of the rest, ours are {listed(others)}"
    return [f"{sentence}."]


def _about_claims(judged: list[Claim]) -> list[str]:
    tested = [claim for claim in judged if claim.status != "not tested"]
    if not tested:
        return ["None of the paper's claims can be judged from these trials."]

    supported = _quoted(tested, "supported")
    opening = f"Of {len(tested)} claims tested"
    if not supported:
        sentences = [f"{opening}, none holds."]
    elif len(supported) == 1:
        sentences = [f"{opening}, 1 holds: {supported[0]}."]
    else:
        named = listed(supported, most=_MOST_CLAIMS_LISTED)
        sentences = [f"{opening}, {len(supported)} hold: {named}."]

    clauses = []
    for status in ("contradicted", "not supported", "cannot tell"):
        quoted = _quoted(tested, status)
        if quoted:
            clauses.append(f"{status}: {listed(quoted, most=_MOST_CLAIMS_LISTED)}")
    if clauses:
        sentences.append(as_sentence(clauses))
    return sentences


def _quoted(judged: list[Claim], status: str) -> list[str]:
    return [f"“{claim.text}”" for claim in judged if claim.status == status]


def _selu_duels(results: Results) -> list[Comparison]:
    """On each dataset that has both, the model with SELU minus the model without it."""
    model_with, model_without = claims.SELU_PAIR
    duels = []
    for dataset in results.by_dataset:
        with_selu = results.by_label.get((dataset, model_with))
        without_selu = results.by_label.get((dataset, model_without))
        if with_selu is None or without_selu is None:
            continue
        duel = compare(with_selu, without_selu)
        if duel is not None:
            duels.append(duel)
    return duels


def _about_selu(duels: list[Comparison], judged: list[Claim], names: Names) -> list[str]:
    clearly_helps = [_excludes_zero(duel) and duel.lead > 0 for duel in duels]
    if all(clearly_helps):
        verdict = "SELU helps"
    elif any(clearly_helps):
        verdict = "SELU helps on some tables only"
    else:
        verdict = "SELU is not shown to help"
    effects = "; ".join(_selu_effect(duel, names) for duel in duels)
    status = next(claim.status for claim in judged if claim.text == claims.SELU)
    judgement = f"is {status}"
    if status == "cannot tell":
        judgement = "cannot be judged from these trials"
    return [f"{verdict}: {effects}.", f"The paper's claim, “{claims.SELU}”, {judgement}."]


def _selu_effect(duel: Comparison, names: Names) -> str:
    verb = "adds" if duel.lead > 0 else "costs"
    effect = f"it {verb} {gap_text(duel)}"
    if not _excludes_zero(duel):
        effect += ", which could be chance,"
    return f"{effect} on {names.dataset(duel.first.cell.dataset)}"


def _excludes_zero(duel: Comparison) -> bool:
    if duel.estimate.interval is None:
        return False
    low, high = duel.estimate.interval
    return low > 0 or high < 0
