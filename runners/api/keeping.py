"""From a comparison's results to the predictor that is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ... import metrics
from ...deploy.expectation import Basis, HeldOut
from ...deploy.predictor import Predictor
from ...errors import InputError, unknown, warn
from ...metrics import Metric
from ..analysis.cells import CellResult
from ..analysis.choice import Choice, choose
from ..analysis.results import Results
from ..trials.final import Candidate, FinalFit
from ..trials.settings import name_in
from .entrants import BEST_OR_BLEND


@dataclass(frozen=True, kw_only=True)
class Kept:
    """The model that is kept, with its predictions for training rows that it held out."""

    predictor: Predictor
    out_of_fold: np.ndarray | None
    candidates: Sequence[Candidate]  # the model, or the parts of the blend
    scorer: Metric | None = None  # the user's own metric, if it was chosen by one

    @property
    def first_metric(self) -> str | None:
        """The metric that it was chosen or stopped by."""
        return next(iter(self.predictor.expected), None)


def from_candidate(final: FinalFit, candidate: Candidate) -> Kept:
    """Train one model, with no comparison."""
    obstacle = final.obstacle(candidate)
    if obstacle:
        raise InputError(obstacle)
    trained, held_out = final.train_and_test(candidate)
    predictor = trained.predictor
    if held_out is not None:
        stop_on = candidate.setup.stop_on or getattr(predictor.model, "stop_on", None)
        scores = held_out.scores(
            first=stop_on or predictor.loss_metric.name, positive=predictor.positive
        )
        expected = without_changed_decisions(final, scores)
        predictor = replace(predictor, expected=expected, basis=held_out.basis())
    return Kept(predictor=predictor, out_of_fold=trained.out_of_fold, candidates=[candidate])


def from_results(final: FinalFit, results: Results, model: str, *, among: Sequence[str]) -> Kept:
    """Train one of the comparison's models by its name; or the "best" or a "blend" of them.

    ``among`` names the models to choose from. If it is empty, the choice is among all.
    """
    eligible = _eligible(final, results, model, among)
    choice, candidates = _choose_saveable(final, results, eligible, blend=model == "blend")
    trained = final.train(candidates)
    expected = _expected_scores(final, choice, first_metric=eligible[0].metric)
    basis = _basis(final, choice, is_users_choice=len(eligible) == 1)
    return Kept(
        predictor=replace(trained.predictor, expected=expected, basis=basis),
        out_of_fold=trained.out_of_fold,
        candidates=candidates,
        scorer=results.custom_metric,
    )


def _basis(final: FinalFit, choice: Choice, *, is_users_choice: bool) -> Basis:
    """A user who names a model may have picked it for its score on these very test rows."""
    splits = f"the mean of {len(choice.scores)} splits"
    if len(choice.scores) == 1:
        splits = "from one split"
    source = f"{splits}; the test rows played no part in choosing the model"
    if is_users_choice:
        source = f"{splits} of the comparison, with no allowance for a winner's luck"
    tested = next(iter(choice.tested.values()))
    return HeldOut(rows=final.rows, predictions=tested, source=source).basis()


def _eligible(
    final: FinalFit, results: Results, model: str, among: Sequence[str]
) -> list[CellResult]:
    models = [result for result in results.cells if result not in results.blends]
    finished = [result for result in models if not result.problems]
    if not finished:
        raise InputError("No model finished all of its trials. See the comparison's warnings.")
    if model not in BEST_OR_BLEND:
        return _by_name(finished, [model])[:1]  # the latest, if it was compared in several ways

    failed_names = [result.cell.model for result in models if result.problems]
    if failed_names:
        warn(
            "These models are skipped, since some of their trials failed: "
            f"{', '.join(failed_names)}."
        )
    if not among:
        return _without_stored_rows(final, finished)
    eligible = [result for result in _by_name(models, among) if result in finished]
    if not eligible:
        raise InputError(
            "None of these models finished all of its trials. See the comparison's warnings, or "
            "name other models."
        )
    return eligible


def _by_name(results: list[CellResult], names: Sequence[str]) -> list[CellResult]:
    """The results of these models. A name may carry its protocol, as in "linear (bagged)"."""
    known_names = dict.fromkeys(name_in(result.cell.model) for result in results)
    names = [name_in(str(name).strip()) for name in names]
    for name in names:
        if name not in known_names:
            raise unknown("model", name, [*BEST_OR_BLEND, *known_names])
    return [result for result in results if name_in(result.cell.model) in names]


def _without_stored_rows(final: FinalFit, results: list[CellResult]) -> list[CellResult]:
    """A file that holds training rows is written only for a model that the user has named."""
    storing = [result for result in results if final.stores_rows(_candidate(result))]
    if not storing:
        return results
    names = ", ".join(name_in(result.cell.model) for result in storing)
    fix = "To allow one, name it as the model, or among the models to choose from."
    if len(storing) == len(results):
        raise InputError(f"Each of these models would store training rows: {names}. {fix}")
    warn(f"These models are skipped, since they would store training rows: {names}. {fix}")
    return [result for result in results if result not in storing]


def _candidate(result: CellResult) -> Candidate:
    """The model as its trials ran it, but without their time limit, unless tuning needs one."""
    cell = result.cell
    setup = cell.setup.model_copy(update={"stopping": cell.stopping or cell.setup.stopping})
    if not setup.tune:
        setup = setup.with_time_limit(None)
    return Candidate(name=cell.model, setup=setup)


def _choose_saveable(
    final: FinalFit, results: Results, eligible: list[CellResult], *, blend: bool
) -> tuple[Choice, list[Candidate]]:
    """Choose; and choose again without any chosen model that could not be saved."""
    while True:
        choice = choose(results, eligible, final.table.dataset, blend=blend)
        candidates = []
        obstacles = {}
        for result, weight in choice.weights.items():
            candidate = replace(_candidate(result), weight=weight, tested=choice.tested[result])
            candidates.append(candidate)
            obstacle = final.obstacle(candidate)
            if obstacle:
                obstacles[result] = obstacle
        if not obstacles:
            return choice, candidates

        eligible = [result for result in eligible if result not in obstacles]
        if not eligible:
            raise InputError(next(iter(obstacles.values())))
        for obstacle in obstacles.values():
            reason, _, _advice = obstacle.rpartition(". ")
            warn(f"{reason}. It is skipped.")


def _expected_scores(final: FinalFit, choice: Choice, *, first_metric: str) -> dict[str, float]:
    """The choice's mean scores, but for those that the kept model's decisions would change."""
    names = dict.fromkeys([first_metric, *metrics.names()])
    expected = {name: float(choice.scores[name].mean()) for name in names if name in choice.scores}
    if final.positive_class is not None:  # trials look for the rarer class
        expected.pop("average_precision", None)
    return without_changed_decisions(final, expected)


def without_changed_decisions(final: FinalFit, scores: dict[str, float]) -> dict[str, float]:
    """These scores are of the likelier class. A threshold would change those that count classes."""
    if not final.goal:
        return scores
    return {name: score for name, score in scores.items() if not _depends_on_decisions(name)}


def _depends_on_decisions(metric_name: str) -> bool:
    """Whether the metric scores predicted classes, and not only probabilities."""
    metric = metrics.find(metric_name)
    if metric is None:  # a scorer may do either
        return True
    target = np.array([0, 0, 1, 1])
    probabilities = np.array([0.1, 0.4, 0.6, 0.9])
    as_right = metric.score(target, probabilities, decisions=target)
    as_wrong = metric.score(target, probabilities, decisions=np.array([1, 1, 1, 0]))
    return as_right != as_wrong
