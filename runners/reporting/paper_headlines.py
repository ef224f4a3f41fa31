"""The sentences that open the reports on the paper."""

from ..analysis.cells import compare
from ..analysis.results import Results
from ..paper import claims
from ..paper.claims import Claim
from .headlines import gap_text
from .names import Names
from .wording import listed


def _matches(results: Results) -> list[str]:
    verdicts = [r.verdict for r in results.cells if r.verdict and r.metric == "accuracy"]
    others = [f"{n} {side}" for side in ("higher", "lower") if (n := verdicts.count(side))]
    text = f"{verdicts.count('matches')} of {len(verdicts)} published cells match"
    return [text + f"; of the rest, ours are {listed(others)}" * bool(others) + "."] * bool(
        verdicts
    )


def _claims(judged: list[Claim]) -> list[str]:
    def those(status: str) -> str:
        return listed([f"“{claim.text}”" for claim in judged if claim.status == status], most=9)

    tested = [claim for claim in judged if claim.status != "not tested"]
    if not tested:
        return ["None of the paper's claims can be judged from these trials."]
    held = sum(claim.status == "supported" for claim in tested)
    first = f"Of {len(tested)} claims tested, {held or 'none'} hold{'s' * (held < 2)}"
    rest = [
        f"{status}: {those(status)}"
        for status in ("contradicted", "not supported")
        if those(status)
    ]
    second = "; ".join(rest)
    return [
        first + f": {those('supported')}" * bool(held) + ".",
        *[f"{second[:1].upper()}{second[1:]}."] * bool(rest),
    ]


def _selu(results: Results, judged: list[Claim], names: Names) -> list[str]:
    effects, signs = [], set()
    for dataset in results.by_dataset:
        cells = [results.by_label.get((dataset, model)) for model in claims.SELU_PAIR]
        if cells[0] and cells[1] and (duel := compare(cells[0], cells[1])):
            low, high = duel.estimate.interval or (-1, 1)
            signs.add(duel.lead > 0 if low * high > 0 else None)
            verb, doubt = (
                "adds" if duel.lead > 0 else "costs",
                ", which could be chance," * (low * high <= 0),
            )
            effects.append(f"{verb} {gap_text(duel, False)}{doubt} on {names.dataset(dataset)}")
    if not effects:
        return []
    verdict = "SELU is not shown to help"
    if True in signs:
        verdict = "SELU helps" if signs == {True} else "SELU helps on some tables only"
    status = next(claim.status for claim in judged if claim.text == claims.SELU)
    return [
        f"{verdict}: it {'; it '.join(effects)}.",
        f"The paper's claim, “{claims.SELU}”, is {status}.",
    ]


def headline(results: Results, judged: list[Claim], names: Names) -> list[str]:
    sections = results.experiment.sections
    if "units" in sections and (found := _selu(results, judged, names)):
        return found + _matches(results)
    if "embeddings" in sections:
        return _claims([claim for claim in judged if claim.text in claims.embeddings.CLAIMS])
    return _matches(results) + _claims(judged)
