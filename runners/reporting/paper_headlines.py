"""What the reports on the paper say of its claims and its published scores."""

from collections import Counter
from collections.abc import Iterable

from ..analysis.results import Results
from ..analysis.statistics import PUBLISHED_REPEATS
from ..paper import claims, embeddings
from ..paper.claims import Claim, Evidence
from ..paper.embeddings import Label
from .effects import Effect, effects_of, units_text
from .names import Names
from .page import ClaimsText, StatedClaim
from .wording import counted, gap_text, listed

_MOST_CLAIMS_LISTED = 9
_MOST_MISSING_MODELS_LISTED = 4
_STATUS_HEADINGS = {
    "supported": "Supported",
    "contradicted": "Contradicted",
    "not supported": "Not supported, but not ruled out either",
    "cannot tell": "Too noisy to judge",
}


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
            evidence=_evidence_lines(claim, names),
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


def _evidence_lines(claim: Claim, names: Names) -> list[str]:
    if claim.missing:
        return [f"It needs {_missing_text(claim.missing, names)}"]
    return [_evidence_text(evidence, names) for evidence in claim.evidence]


def _missing_text(missing: Iterable[Label], names: Names) -> str:
    """Name the missing trials, and the command that runs them."""
    models_by_dataset: dict[str, list[str]] = {}
    for dataset, model in dict.fromkeys(missing):
        models_by_dataset.setdefault(dataset, []).append(names.model(model))
    clauses = [
        f"of {listed(models, most=_MOST_MISSING_MODELS_LISTED)} on {names.dataset(dataset)}"
        for dataset, models in models_by_dataset.items()
    ]
    return f"trials {', and '.join(clauses)}. Run `make reproduce` to add them."


def _evidence_text(evidence: Evidence, names: Names) -> str:
    if not evidence.rival:
        return evidence.finding
    rival = names.model(evidence.rival)
    return f"Lead over {rival} on {names.dataset(evidence.dataset)}: {evidence.finding}"


def headline(results: Results, judged: list[Claim], names: Names) -> list[str]:
    return _findings(results, judged, names) + _about_untested(judged, names)


def _about_untested(judged: list[Claim], names: Names) -> list[str]:
    missing: list[Label] = []
    for claim in judged:
        missing += claim.missing
    if not missing:
        return []
    return [f"What is not tested needs {_missing_text(missing, names)}"]


def _findings(results: Results, judged: list[Claim], names: Names) -> list[str]:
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
    published = [result for result in results.cells if result.published and result.values()]
    if not published:
        return []
    verdicts = Counter(result.verdict for result in published if result.verdict)
    seed_count = max(len(result.values()) for result in published)
    if seed_count < PUBLISHED_REPEATS:
        return _about_small_run(seed_count, verdicts)

    sentence = f"We match {verdicts['matches']} of {counted(verdicts.total(), 'published score')}"
    others = [f"{side} on {verdicts[side]}" for side in ("higher", "lower") if verdicts[side]]
    if verdicts["cannot tell"]:
        others.append(f"too noisy to tell on {verdicts['cannot tell']}")
    if others:
        sentence += f"; ours are {listed(others)}"
    return [f"{sentence}."]


def _about_small_run(seed_count: int, verdicts: Counter[str]) -> list[str]:
    """Few seeds seldom give a match, so the count of matches does not open such a report."""
    sentences = [
        f"This run has {counted(seed_count, 'seed')} where the paper has {PUBLISHED_REPEATS}, so "
        f"its findings are provisional. For the full check, run it with seeds={PUBLISHED_REPEATS}."
    ]
    if verdicts:
        counts = [f"“{verdict}” on {count}" for verdict, count in verdicts.most_common()]
        scores = counted(verdicts.total(), "published score")
        sentences.append(f"Against {scores}, the verdict so far is {listed(counts)}.")
    return sentences


def _about_claims(judged: list[Claim], *, topic: str) -> list[str]:
    """Count the claims by status, and name those that were tested."""
    if all(claim.status == "not tested" for claim in judged):
        return ["These trials test none of the paper's claims."]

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
        if status in _STATUS_HEADINGS:
            named.append(f"{_STATUS_HEADINGS[status]}: {listed(quoted, most=_MOST_CLAIMS_LISTED)}.")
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
