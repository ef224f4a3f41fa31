"""The few sentences that open a report."""

from collections import Counter

from ..analysis import ranks
from ..analysis.answer import Answer, answer
from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..analysis.standings import Standing
from ..data.specs import EntitySummary
from . import ranking
from .effects import tuning_effects
from .names import Names, metric_name
from .tables import number
from .wording import as_sentence, gap_text, listed

_VERDICTS_ON_OURS = ("clearly ahead", "as good", "clearly behind", "too close to call")
_LEAST_SECONDS = 1e-3  # to divide by


def headline(results: Results, names: Names) -> list[str]:
    if len(results.by_dataset) == 1:
        (dataset,) = results.by_dataset
        return _about_one_dataset(results, dataset, names)
    if results.experiment.entities:
        return _about_known_and_new(results, results.experiment.entities, names)
    return _about_many_datasets(results, names) + _about_sweep(results, names)


def _score_text(result: CellResult) -> str:
    return f"{metric_name(result.metric)} {number(result.mean())}"


def _about_known_and_new(results: Results, entities: EntitySummary, names: Names) -> list[str]:
    """The first sentence has both scores, since some pages show no other."""
    best_scores = []
    answers = []
    for dataset, kind in zip(results.by_dataset, ["known", "new"], strict=True):
        whom = f"{kind} {entities.plural}"
        outcome = answer(results, dataset)
        if outcome is None:
            best_scores.append(f"no score yet for {whom}")
            continue
        best_scores.append(f"{_score_text(outcome.best)} for {whom}")
        answers.append(" ".join([f"For {whom}:", *_about_one_dataset(results, dataset, names)]))
    opening = (
        f"The rows belong to {entities.description}, so there are two answers: at best "
        f"{listed(best_scores)}."
    )
    return [opening, *answers]


def _about_one_dataset(results: Results, dataset: str, names: Names) -> list[str]:
    outcome = answer(results, dataset)
    if outcome is None:
        return []
    margin = f"{100 * results.experiment.margin:g}% of the error"
    about_best = _about_best(outcome, names, margin)
    if outcome.all_may_be_guessing:
        return [
            "No model is shown to beat guessing: these columns may say nothing of the target.",
            about_best,
        ]
    return [
        about_best,
        *_about_sweep(results, names),
        *_about_tuning(results, names),
        *_about_ours(outcome, names, margin),
        *_about_alternatives(outcome, names),
    ]


def _about_best(outcome: Answer, names: Names, margin: str) -> str:
    best = names.model(outcome.best.cell.model)
    score = _score_text(outcome.best)
    if len(outcome.ranked) == 1:
        return f"{best} has {score}, and no other model to compare with."

    leaders = [names.model(result.cell.model) for result in _leaders(outcome)]
    opening = f"{best} is best, with {score}"
    if len(leaders) > 1:
        opening = f"{listed(leaders)} tie for first place, with {score}"
    if outcome.blend_leads:  # the blend heads the table
        opening = f"Of the single models, {opening}"
    runner_up = names.model(outcome.ranked[1].cell.model)
    standing = outcome.standings[outcome.ranked[1]]
    if standing.comparison is None or len(leaders) > 1:
        return f"{opening}."

    lead = f"its lead over {runner_up}, {gap_text(standing.comparison, with_interval=True)},"
    if standing.mark == "worse":
        return f"{opening}; {lead} is clear."
    if standing.comparison.estimate.interval is None:
        return f"{opening}; {lead} could not be tested."
    reason = "could be chance"
    if standing.mark == "as good":
        reason = f"is under {margin}, which is too small to matter"
    return f"{opening}, but first place is in effect a tie: {lead} {reason}."


def _leaders(outcome: Answer) -> list[CellResult]:
    """The best model, and any that have the same score."""
    return [result for result in outcome.ranked if outcome.standings[result].mark == "best"]


def _about_ours(outcome: Answer, names: Names, margin: str) -> list[str]:
    """Say whether our best model beats the best rival."""
    standing = outcome.ours_against_rival
    if standing is None or standing.comparison is None or outcome.ours is None:
        return []
    ours = names.model(outcome.ours.cell.model)
    rival = names.model(outcome.rivals[0].cell.model)
    gap = gap_text(standing.comparison)

    if standing.mark == "best":
        verdict = f"is not shown to help: {ours} has the same score as {rival}"
    elif standing.mark == "as good":
        verdict = f"is as good as {rival} here: they differ by less than {margin}"
    elif outcome.ours is outcome.best and standing.mark == "worse":
        verdict = f"helps on this table: {ours} is {gap} ahead of {rival}"
    elif outcome.ours is outcome.best:
        verdict = f"may help: {ours} is {gap} ahead of {rival}, perhaps by chance"
    elif standing.mark == "worse":
        verdict = f"does not help on this table: {ours} is {gap} behind {rival}"
    else:
        verdict = f"is not shown to help: {ours} is {gap} behind {rival}, perhaps by chance"
    return [f"TabTranSELU {verdict}."]


def _about_alternatives(outcome: Answer, names: Names) -> list[str]:
    """Say whether a much cheaper model would do, and whether a blend would do better."""
    clauses = []
    cheap_and_good = [result for result in outcome.cheaper if outcome.standings[result].is_good]
    if cheap_and_good:
        cheap = cheap_and_good[0]
        speedup = outcome.best.total_seconds / max(cheap.total_seconds, _LEAST_SECONDS)
        model = names.model(cheap.cell.model)
        clauses.append(f"{model} is as good, and {speedup:.0f} times as fast")
    elif outcome.cheaper:
        clauses.append("none of the much faster models is shown to be as good")
    if outcome.blend is not None and outcome.blend.comparison is not None:
        clauses.append(f"a blend of the models {_blend_verdict(outcome, outcome.blend)}")

    if cheap_and_good:
        return [f"{'; '.join(clauses)}."]  # it opens with a model's name, which keeps its case
    if clauses:
        return [as_sentence(clauses)]
    return []


def _blend_verdict(outcome: Answer, standing: Standing) -> str:
    if standing.comparison is None or not outcome.blend_leads or standing.is_good:
        return "does not improve on the best one by enough to matter"
    if outcome.blend_is_better:
        return f"is clearly better still, by {gap_text(standing.comparison)}"
    return f"is {gap_text(standing.comparison)} ahead of the best one, which could be chance"


def _about_tuning(results: Results, names: Names) -> list[str]:
    """Of the models that were run both tuned and untuned, name those that tuning changes."""
    effects = tuning_effects(results).values()
    if not effects:
        return []
    clauses = []
    for finding, verb in {"better": "helps", "worse": "harms"}.items():
        untuned = [
            effect.comparison.first.cell.model for effect in effects if effect.finding == finding
        ]
        if untuned:
            models = [names.model(model) for model in dict.fromkeys(untuned)]
            clauses.append(f"tuning clearly {verb} {listed(models)}")
    if not clauses:
        return ["Tuning has no clear effect on any model."]
    if not all(effect.is_clear for effect in effects):
        clauses.append("its other effects could be chance")
    return [as_sentence(clauses)]


def _about_sweep(results: Results, names: Names) -> list[str]:
    """Name the best of the swept settings on each dataset, or all that have the best score."""
    rankings = [results.ranked(dataset) for dataset in results.by_dataset]
    winners = [ranked[0].cell for ranked in rankings if ranked]
    descriptions = []
    for winner in winners:
        rivals = results.by_dataset[winner.dataset]
        if not winner.swept or all(rival.cell.swept == winner.swept for rival in rivals):
            continue
        settings = _best_settings(results, winner.dataset)
        description = settings[0]
        if len(settings) > 1:
            description = f"a tie between {listed(settings)}"
        if len(winners) > 1:
            description += f" on {names.dataset(winner.dataset)}"
        descriptions.append(description)
    if not descriptions:
        return []
    return [f"The best of the swept settings: {listed(descriptions)}."]


def _best_settings(results: Results, dataset: str) -> list[str]:
    """The swept settings of each cell that has the dataset's best score."""
    settings = []
    for result in results.ranked(dataset):
        swept = result.cell.swept
        if swept and results.standings[result].mark == "best":
            settings.append(" ".join(f"{name}={value}" for name, value in swept.items()))
    return list(dict.fromkeys(settings))


def _about_many_datasets(results: Results, names: Names) -> list[str]:
    matrix = next(ranks.score_matrices(results), None)
    if matrix is None:
        return _about_first_model(results, names)

    sentences = ranking.headline(matrix, names)

    verdicts: Counter[str] = Counter()
    for dataset in results.by_dataset:
        outcome = answer(results, dataset)
        if outcome is not None and outcome.ours_against_rival is not None:
            verdicts[_verdict_on_ours(outcome, outcome.ours_against_rival)] += 1
    if verdicts:
        counts = [
            f"{verdict} on {verdicts[verdict]}"
            for verdict in _VERDICTS_ON_OURS
            if verdicts[verdict]
        ]
        sentences.append(
            f"Against the best rival on each dataset, "
            f"the best TabTranSELU model is {listed(counts)}."
        )
    return sentences


def _about_first_model(results: Results, names: Names) -> list[str]:
    """Where no two models share their datasets, list the scores of the best."""
    scores = [
        f"{_score_text(result)} on {names.dataset(result.cell.dataset)}"
        for result in results.cells
        if result.values() and result.cell.model == results.order[0]
    ]
    if not scores:
        return []
    return [f"{names.model(results.order[0])} has {listed(scores)}."]


def _verdict_on_ours(outcome: Answer, standing: Standing) -> str:
    if standing.is_good:
        return "as good"
    if standing.mark == "cannot tell":
        return "too close to call"
    if outcome.ours is outcome.best:
        return "clearly ahead"
    return "clearly behind"
