"""Say what becomes of the paper's claims under each variant of its model."""

from ..analysis.cells import PUBLISHED_METRIC
from ..analysis.results import Results
from ..paper import claims
from ..paper.claims import Claim
from .names import Names
from .tables import Table
from .wording import listed

ClaimsByModel = dict[str, list[Claim]]


def claims_by_model(results: Results) -> ClaimsByModel:
    """Judge the claims for each model, if the experiment changes the paper's on its datasets."""
    experiment = results.experiment
    if "changes" not in experiment.sections or experiment.metric != PUBLISHED_METRIC:
        return {}
    has_paper_datasets = all(dataset in results.by_dataset for dataset in claims.PAPER_DATASETS)
    if results.against != claims.OUR_MODEL or not has_paper_datasets:
        return {}
    return claims.judge_variants(results)


def summary(judged: ClaimsByModel, results: Results, names: Names) -> list[str]:
    """Name the variants that change a claim's status, or say what must run to find them."""
    if not judged:
        return []
    if not _is_any_tested(judged):
        return [
            "To see which changes alter the paper's claims, run `make reproduce-table2` for its "
            f"baselines, and then `tabtranselu report {results.experiment.name}`."
        ]

    sentences = []
    for position, unchanged in enumerate(judged[claims.OUR_MODEL]):
        variants_by_status: dict[str, list[str]] = {}
        for model, variant_claims in judged.items():
            claim = variant_claims[position]
            if _is_altered(claim, unchanged):
                variants_by_status.setdefault(claim.status, []).append(f"“{names.model(model)}”")
        outcomes = [
            f"to “{status}” with {listed(variants)}"
            for status, variants in variants_by_status.items()
        ]
        if outcomes:
            opening = f"The claim “{unchanged.text}” goes from “{unchanged.status}”"
            sentences.append(f"{opening} {', and '.join(outcomes)}.")
    if not sentences:
        return ["No change alters the status of a claim that was tested."]
    return sentences


def claims_table(judged: ClaimsByModel, names: Names) -> Table:
    """A row for each model, and a column for each claim. It is empty if none was tested."""
    title = "The paper's claims under each variant"
    if not _is_any_tested(judged):
        return Table(title, header=[], rows=[])

    unchanged_claims = judged[claims.OUR_MODEL]
    rows: list[list[str]] = []
    bold = set()
    statuses = set()
    for model, variant_claims in judged.items():
        row = [names.model(model)]
        for claim, unchanged in zip(variant_claims, unchanged_claims, strict=True):
            if _is_altered(claim, unchanged):
                bold.add((len(rows), len(row)))
            row.append(claim.status)
            statuses.add(claim.status)
        rows.append(row)

    key = {"Bold": f"the status differs from that of {names.model(claims.OUR_MODEL)}"}
    key |= {status: meaning for status, meaning in claims.STATUSES.items() if status in statuses}
    caption = (
        "Each variant is set against the baselines of Table 2, on the seeds that both have. With "
        "fewer seeds, even the unchanged model can have another status than in Table 2. The "
        "statuses are not adjusted for the number of variants, so a change can be chance. The "
        "claims about SELU and the embeddings are not judged here."
    )
    header = ["variant", *(claim.text for claim in unchanged_claims)]
    return Table(title, header, rows, caption, bold=bold, key=key, in_terminal=False)


def _is_any_tested(judged: ClaimsByModel) -> bool:
    return any(claim.status != "not tested" for claim in judged.get(claims.OUR_MODEL, []))


def _is_altered(claim: Claim, unchanged: Claim) -> bool:
    if "not tested" in (claim.status, unchanged.status):
        return False
    return claim.status != unchanged.status
