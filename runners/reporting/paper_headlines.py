"""What the reports on the paper say of its claims and its published scores."""

from collections import Counter

from ..analysis.results import Results
from ..paper import claims, embeddings
from ..paper.claims import Claim, Evidence
from .effects import Effect, effects_of, units_text
from .names import Names
from .page import ClaimsText, StatedClaim
from .wording import counted, gap_text, listed

_MOST_CLAIMS_LISTED = 9


def claims_of(results: Results) -> list[Claim]:
    """Judge the claims that this experiment is about. Table 2's report lists them all."""
    judged = claims.judge(results)
    sections = results.experiment.sections
    if "units" in sections:
        return [claim for claim in judged if claim.text == claims.SELU]
    if "embeddings" in sections:
        return [claim for claim in judged if claim.text in embeddings.CLAIMS]
    return judged


def claims_text(judged: list[Claim], names: Names) -> ClaimsText:
    """The claims with their evidence, and only those definitions and rules that they use."""
    stated = [
        StatedClaim(
            text=claim.text,
            status=claim.status,
            evidence=[_evidence_text(evidence, names) for evidence in claim.evidence],
        )
        for claim in judged
    ]
    statuses = {claim.status for claim in judged}
    key = {status: meaning for status, meaning in claims.STATUSES.items() if status in statuses}
    rules = []
    if any(claim.text not in embeddings.CLAIMS for claim in judged):
        rules.append(claims.LEAD_RULE)
    if any(claim.text in embeddings.CLAIMS for claim in judged):
        rules.append(embeddings.RULE)
    return ClaimsText(claims=stated, key=key, rule=" ".join(rules))


def _evidence_text(evidence: Evidence, names: Names) -> str:
    if not evidence.rival:
        return evidence.finding
    rival = names.model(evidence.rival)
    return f"Lead over {rival} on {names.dataset(evidence.dataset)}: {evidence.finding}"


def headline(results: Results, judged: list[Claim], names: Names) -> list[str]:
    sections = results.experiment.sections
    if "units" in sections:
        measured = effects_of(results)
        _, without_selu = claims.SELU_PAIR
        if measured is not None and measured.baseline == without_selu:
            of_selu = [effect for effect in measured.effects if effect.model == claims.OUR_MODEL]
            return _about_selu(of_selu, judged, names) + _about_published_scores(results)
    if "embeddings" in sections:
        return _about_claims(judged, topic="the embeddings")
    return _about_published_scores(results) + _about_claims(judged, topic="TabTranSELU")


def _about_published_scores(results: Results) -> list[str]:
    verdicts = Counter(
        result.verdict for result in results.cells if result.published and result.verdict
    )
    if not verdicts:
        return []
    sentence = f"We match {verdicts['matches']} of {counted(verdicts.total(), 'published score')}"
    others = [f"{side} on {verdicts[side]}" for side in ("higher", "lower") if verdicts[side]]
    if verdicts["cannot tell"]:
        others.append(f"too noisy to tell on {verdicts['cannot tell']}")
    if others:
        sentence += f"; ours are {listed(others)}"
    return [f"{sentence}."]


def _about_claims(judged: list[Claim], *, topic: str) -> list[str]:
    """Count the claims by status, and name those that are settled either way."""
    if all(claim.status == "not tested" for claim in judged):
        return ["None of the paper's claims can be judged from these trials."]

    counts = []
    named = []
    for status in claims.STATUSES:
        quoted = [f"“{claim.text}”" for claim in judged if claim.status == status]
        if not quoted:
            continue
        if status == "cannot tell":
            counts.append(f"{len(quoted)} cannot be judged")
        else:
            verb = "is" if len(quoted) == 1 else "are"
            counts.append(f"{len(quoted)} {verb} {status}")
        if status in ("supported", "contradicted"):
            named.append(f"{status.capitalize()}: {listed(quoted, most=_MOST_CLAIMS_LISTED)}.")
    return [f"Of the paper's {len(judged)} claims about {topic}, {listed(counts)}.", *named]


def _about_selu(effects: list[Effect], judged: list[Claim], names: Names) -> list[str]:
    clearly_helps = [effect.finding == "better" for effect in effects]
    if all(clearly_helps):
        verdict = "SELU helps"
    elif any(clearly_helps):
        verdict = "SELU helps on some datasets only"
    else:
        verdict = "SELU is not shown to help"
    findings = " ".join(_selu_effect(effect, names) for effect in effects)
    findings += f" {units_text(effects)}"
    status = next(claim.status for claim in judged if claim.text == claims.SELU)
    judgement = f"is {status}"
    if status == "cannot tell":
        judgement = "cannot be judged from these trials"
    return [f"{verdict}.", findings, f"The paper's claim, “{claims.SELU}”, {judgement}."]


def _selu_effect(effect: Effect, names: Names) -> str:
    verb = "adds" if effect.is_gain else "costs"
    gap = gap_text(effect.comparison, with_interval=True)
    text = f"On {names.dataset(effect.dataset)} it {verb} {gap}"
    if effect.is_clear:
        return f"{text}."
    return f"{text}, which could be chance."
