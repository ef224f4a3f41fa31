"""From a comparison's results to the predictor that is kept: for `fit`, and for Python."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ... import metrics
from ...deploy.predictor import Predictor
from ...errors import InputError, unknown, warn
from ...parameters import POSITIVE
from ..analysis.cells import CellResult
from ..analysis.choice import choose
from ..analysis.results import Results
from ..records.specs import Cell, Setup
from ..trials.final import Candidate, Final

CHOSEN = ("best", "blend")


@dataclass(frozen=True)
class Kept:
    predictor: Predictor
    out_of_fold: np.ndarray | None
    splits: int = 0  # of the comparison, that gave ``predictor.expected``


def _setup(cell: Cell) -> Setup:
    """A comparison's time limit was for its trials; only tuning needs one to end."""
    own = cell.setup
    limit = own.time_limit if own.tune else None
    return own.model_copy(update={"stopping": cell.stopping or own.stopping, "time_limit": limit})


def check_limit(seconds: float | None) -> None:
    if seconds is not None and not POSITIVE.accepts(seconds):
        raise InputError(f"A time limit is in seconds above 0; got {seconds!r}.")


def trained(final: Final, candidate: Candidate, seconds: float | None) -> Kept:
    if obstacle := final.obstacle(candidate):
        raise InputError(obstacle)
    model, out_of_fold = final.train([candidate], seconds)
    return Kept(final.predictor(model, candidate.name, out_of_fold), out_of_fold)


def _named(cells: list[CellResult], names: Sequence[str]) -> list[CellResult]:
    by_name = {result.cell.model.partition(" ")[0]: result for result in cells}
    for name in names:
        if name not in by_name:
            raise unknown("model", name, [*CHOSEN, *by_name])
    return [result for name, result in by_name.items() if name in names]


def _without_stored_rows(final: Final, cells: list[CellResult]) -> list[CellResult]:
    """A file that holds training rows is written only for a model that the user has named."""
    storing = [r for r in cells if final.stores_rows(Candidate(r.cell.model, _setup(r.cell)))]
    if not storing:
        return cells
    names = ", ".join(result.cell.model.partition(" ")[0] for result in storing)
    fix = "To allow one, name it as the model, or among the models to choose from."
    if len(storing) == len(cells):
        raise InputError(f"Each of these models would store training rows: {names}. {fix}")
    message = f"Passed over, since they would store training rows: {names}. {fix}"
    warn(message)
    return [result for result in cells if result not in storing]


def from_results(
    final: Final, results: Results, wanted: str, seconds: float | None, named: Sequence[str] = ()
) -> Kept:
    """``wanted`` is one of the comparison's models; or "best" or "blend", of any ``named``."""
    check_limit(seconds)
    cells = [r for r in results.cells if r not in results.blends and not r.problems]
    if not cells:
        raise InputError("No model finished all of its trials. See the comparison's warnings.")
    if wanted not in CHOSEN:
        cells = _named(cells, [wanted])
    else:
        failed = [result.cell.model for result in results.cells if result.problems]
        if failed:
            message = f"Passed over, since some of their trials failed: {', '.join(failed)}."
            warn(message)
        if named:
            asked = _named(results.cells, [name.strip() for name in named])
            cells = [result for result in cells if result in asked]
        else:
            cells = _without_stored_rows(final, cells)
        if not cells:
            raise InputError("None of these models finished all of its trials.")
    while True:
        choice = choose(results, cells, final.table.dataset, blend=wanted == "blend")
        candidates = {
            result: Candidate(result.cell.model, _setup(result.cell), weight, choice.tested[result])
            for result, weight in choice.weights.items()
        }
        obstacles = {r: why for r, own in candidates.items() if (why := final.obstacle(own))}
        if not obstacles:
            break
        if not (cells := [result for result in cells if result not in obstacles]):
            raise InputError(next(iter(obstacles.values())))
        for why in obstacles.values():
            warn(f"{why.rpartition('. ')[0]}. It is passed over.")
    model, out_of_fold = final.train(list(candidates.values()), seconds)
    shares = [f"{own.weight:.0%} {own.name}" for own in candidates.values()]
    name = f"a blend of {', '.join(shares)}" if shares[1:] else shares[0].partition(" ")[2]
    order = dict.fromkeys([cells[0].metric, *metrics.names()])
    expected = {own: float(choice.scores[own].mean()) for own in order if own in choice.scores}
    moved = ["accuracy", "balanced_accuracy"] * bool(final.goal)  # trials have no threshold
    moved += ["average_precision"] * (final.positive_class is not None)
    expected = {name: value for name, value in expected.items() if name not in moved}
    predictor = replace(final.predictor(model, name, out_of_fold), expected=expected)
    return Kept(predictor, out_of_fold, len(choice.scores))
