"""Find a finished comparison that ``fit`` can choose its model from."""

from dataclasses import dataclass
from pathlib import Path

from ... import metrics
from ...errors import InputError
from ...metrics import Metric
from ..analysis.results import Results
from ..data.own import FRAME
from ..records.specs import Cell, Experiment
from ..trials import config, models
from ..trials.final import FinalFit
from ..trials.settings import name_in
from .workspace import Workspace

_USUAL_LOSSES = {"log_loss", "rmse"}  # a comparison by either is one by its task's loss


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """What the user has asked of a comparison. Whatever is empty or None may be anything."""

    model_names: frozenset[str]
    protocol: str | None
    tune: int
    metric_name: str | None


def finished_comparison(
    final: FinalFit, criteria: Criteria, workspace: Workspace, *, scorer: Metric | None
) -> Results | None:
    """The latest that suits and has no trial left to run. One that ``compare`` ran comes first."""
    store = workspace.store

    def precedence(name: str) -> tuple[bool, float]:
        written_at = (store.folder / name / "experiment.json").stat().st_mtime
        return not name.startswith("fit-"), written_at

    for name in sorted(store.experiment_names(), key=precedence, reverse=True):
        try:
            experiment = _narrowed(store.experiment(name), criteria.model_names)
        except InputError:  # a damaged one is no use here
            continue
        if not _suits(experiment, final, criteria):
            continue
        if not _configs_are_unchanged(experiment, workspace.config_dir):
            continue
        results = Results(experiment, store, metric=scorer)
        if not any("not run" in result.problems.values() for result in results.cells):
            return results
    return None


def _narrowed(experiment: Experiment, model_names: frozenset[str]) -> Experiment:
    cells = experiment.cells
    if model_names:
        cells = tuple(cell for cell in cells if name_in(cell.model) in model_names)
    return experiment.model_copy(update={"cells": cells, "blend": None})


def _suits(experiment: Experiment, final: FinalFit, criteria: Criteria) -> bool:
    """Whether it compared these models on these rows, in the way that was asked for."""
    cells = experiment.cells
    fewest_models = len(criteria.model_names) or 2
    if len(cells) < fewest_models or any(cell.setup.is_object for cell in cells):
        return False
    first = cells[0]
    is_of_users_table = bool(experiment.table_flags) or first.spec.path == FRAME
    if not (is_of_users_table and _has_same_rows(first, final)):
        return False

    protocol = criteria.protocol
    if protocol == "bagged" and criteria.tune:
        protocol = "tuned"
    compared_by = experiment.metric
    if not metrics.find(compared_by):  # a scorer, under which models stop on their loss
        compared_by = "log_loss"
    metric_names = {criteria.metric_name or compared_by, compared_by}
    return (
        protocol in (None, first.setup.protocol)
        and criteria.tune in (0, max(cell.setup.tune for cell in cells))
        and (len(metric_names) == 1 or metric_names == _USUAL_LOSSES)
    )


def _has_same_rows(cell: Cell, final: FinalFit) -> bool:
    """The same table, with the same groups or times. Random and stratified splits are alike."""
    if cell.data.fingerprint != final.table.dataset.summary.fingerprint:
        return False
    if cell.split.column != final.split.column:
        return False
    return cell.split.column is None or cell.split.kind == final.split.kind


def _configs_are_unchanged(experiment: Experiment, config_dir: Path | None) -> bool:
    """Whether a user's own YAML files still say what they said."""
    folder = config_dir or experiment.config_dir
    if not folder:
        return True
    try:
        with config.composer(Path(folder)) as composer:
            return all(_is_as_configured(cell, composer) for cell in experiment.cells)
    except InputError:
        return False


def _is_as_configured(cell: Cell, composer: config.Composer) -> bool:
    setup = cell.setup
    budget = models.Budget(
        protocol=setup.protocol, tune=setup.tune, time_limit=setup.time_limit, stop_on=setup.stop_on
    )
    return models.resolve(composer.model(name_in(cell.model)), cell.data.task, budget) == setup
