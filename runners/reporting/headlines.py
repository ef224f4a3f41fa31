"""The two or three sentences that open a report."""

from collections import Counter

from ..analysis import ranks
from ..analysis.answer import Answer, answer, may_be_guessing
from ..analysis.cells import CellResult, Comparison
from ..analysis.results import Results
from ..analysis.standings import Standing
from .names import Names, metric_name
from .tables import number
from .wording import listed


def gap_text(duel: Comparison, interval: bool = True) -> str:
    """The first's lead: a share of the larger loss, or in points where a score is out of 1."""
    sign, larger = duel.first.sign, max(own or 0 for own in duel.means())
    unit, scale = (" points", 100) if sign > 0 else ("%", 100 / (larger or 1))
    digits = 2 if abs(duel.lead * scale) < 0.95 else 1
    text = f"{abs(duel.lead) * scale:.{digits}f}{unit}"
    if not (interval and duel.estimate.interval):
        return text
    low, high = sorted(sign * scale * end for end in duel.estimate.interval)
    return f"{text} (95% interval {low:.{digits}f} to {high:.{digits}f})"


def _best(found: Answer, names: Names, margin: str) -> str:
    best = found.best
    score = f"{metric_name(best.metric)} {number(best.mean())}"
    if len(found.ranked) == 1:
        return f"{names.model(best.cell.model)} has {score}, and no other model to compare with."
    standing, second = found.standings[found.ranked[1]], names.model(found.ranked[1].cell.model)
    opening = f"{names.model(best.cell.model)} is best, with {score}"
    if standing.mark == "best" or not standing.duel:
        return opening + f", level with {second}." * bool(standing.duel) + "." * (not standing.duel)
    surely = {
        "worse": "is clear",
        "as good": f"is too small to matter, being under {margin}",
        "cannot tell": "could be chance",
    }[standing.mark]
    return f"{opening}; its lead over {second}, {gap_text(standing.duel)}, {surely}."


def _ours(found: Answer, names: Names, margin: str) -> str:
    if not ((contest := found.contest) and contest.duel and found.ours):
        return ""
    ours, rival = (names.model(result.cell.model) for result in (found.ours, found.rivals[0]))
    ahead, gap = found.ours is found.best, gap_text(contest.duel, interval=False)
    if contest.mark == "worse":
        verdict = "helps on this table" if ahead else "does not help on this table"
        return (
            f"TabTranSELU {verdict}: {ours} is {gap} {'ahead of' if ahead else 'behind'} {rival}."
        )
    if contest.mark == "cannot tell":
        if ahead:
            return f"TabTranSELU may help: {ours} is {gap} ahead of {rival}, perhaps by chance."
        return (
            f"TabTranSELU is not shown to help: {ours} is {gap} behind {rival}, perhaps by chance."
        )
    if contest.mark == "best":
        return f"TabTranSELU is not shown to help: {ours} has the same score as {rival}."
    return f"TabTranSELU is as good as {rival} here, within {margin}, but no better."


def _alternatives(found: Answer, names: Names) -> str:
    parts = []
    if good := [r for r in found.cheaper if found.standings[r].mark in ("best", "as good")]:
        times = found.best.total_seconds / max(good[0].total_seconds, 1e-3)
        parts.append(f"{names.model(good[0].cell.model)} is as good, and {times:.0f} times as fast")
    elif found.cheaper:
        parts.append("No much cheaper model is shown to be as good")
    if found.blend and (duel := found.blend.duel):
        lead = gap_text(duel, interval=False) if duel.first is not found.best else ""
        gain = {
            "worse": f"is clearly better still, by {lead}",
            "cannot tell": f"is {lead} ahead, which could be chance",
        }.get(found.blend.mark if lead else "", "adds nothing that matters")
        parts.append(f"{'a' if parts else 'A'} blend of the models {gain}")
    return "; ".join(parts) + "." * bool(parts)


def _swept(results: Results, names: Names) -> list[str]:
    winners: list[CellResult] = [r[0] for r in map(results.ranked, results.by_dataset) if r]
    places = [
        f"{' '.join(f'{k}={v}' for k, v in best.cell.swept.items())}"
        + f" on {names.dataset(best.cell.dataset)}" * (len(winners) > 1)
        for best in winners
        if best.cell.swept
        and any(r.cell.swept != best.cell.swept for r in results.by_dataset[best.cell.dataset])
    ]
    return [f"The best of the swept settings: {listed(places)}."] * bool(places)


def _changes(results: Results, names: Names) -> list[str]:
    """Each other model is a change to the first."""
    duels, base = list(results.against_each.values()), names.model(results.against)
    changes = {duel.second.cell.model for duel in duels}
    clear = [duel for duel in duels if duel.distinguishable]
    count = len({duel.second.cell.model for duel in clear})

    def example(duel: Comparison) -> str:
        change = "costs" if duel.lead > 0 else "gains"
        place = names.dataset(duel.first.cell.dataset)
        return (
            f"“{names.model(duel.second.cell.model)}” {change} {gap_text(duel, False)} on {place}"
        )

    largest = sorted(clear or duels, key=lambda duel: -abs(duel.lead) / (duel.first.error or 1))
    examples = listed(list(map(example, largest[:3])))
    return [
        f"Of {len(changes)} changes to {base}, {count or 'none'} can be told from chance.",
        f"The largest {'clear effects' if clear else 'differences'}: {examples}.",
    ] * bool(duels)


def _across(results: Results, names: Names) -> list[str]:
    if not (field := next(ranks.fields(results), None)):
        scores = [
            f"{metric_name(r.metric)} {number(r.mean())} on {names.dataset(r.cell.dataset)}"
            for r in results.cells
            if r.values() and r.cell.model == results.order[0]
        ]
        return [f"{names.model(results.order[0])} has {listed(scores)}."] if scores else []
    places = field.ranks.mean().sort_values(kind="stable")
    best = str(places.index[0])
    found = [
        f"{names.model(best)} has the best mean rank of {field.title}, {places.iloc[0]:.1f}; "
        f"{names.model(str(places.index[1]))} is next, at {places.iloc[1]:.1f}."
    ]
    answers = [own for name in results.by_dataset if (own := answer(results, name))]
    outcomes = Counter(_outcome(own, contest) for own in answers if (contest := own.contest))
    if outcomes:
        counts = [f"{what} on {count}" for what, count in sorted(outcomes.items())]
        found.append(f"Against the best other model on each, TabTranSELU is {listed(counts)}.")
    return found


def _outcome(found: Answer, contest: Standing) -> str:
    if contest.mark == "worse":
        return "clearly ahead" if found.ours is found.best else "clearly behind"
    return "too close to call" if contest.mark == "cannot tell" else "as good"


def headline(results: Results, names: Names) -> list[str]:
    if "changes" in results.experiment.sections and (found := _changes(results, names)):
        return found
    if len(results.by_dataset) != 1:
        return _across(results, names) + _swept(results, names)
    if not (one := answer(results, *results.by_dataset)):
        return []
    margin = f"{100 * results.experiment.margin:g}% of the error"
    if all(map(may_be_guessing, one.ranked)):
        nothing = "No model is shown to beat guessing: these columns may say nothing of the target."
        return [nothing, _best(one, names, margin)]
    sentences = [_best(one, names, margin), *_swept(results, names), _ours(one, names, margin)]
    return list(filter(None, [*sentences, _alternatives(one, names)]))[:3]
