"""Find the finished trials that ``fit`` can choose its model from."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ... import metrics
from ...errors import InputError
from ...metrics import Metric
from ..analysis.results import Results
from ..data.own import FRAME
from ..environment import CONF
from ..records import keys
from ..records.specs import Cell, Experiment
from ..records.store import Store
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


def finished_trials(
    final: FinalFit, criteria: Criteria, workspace: Workspace, *, scorer: Metric | None
) -> Results | None:
    """Every cell on these rows that suits, whichever command ran it. The latest come first.

    They bear the name and the metric of the latest finished comparison. Without one, or if they
    are too few to choose from, it gives None.
    """
    store = workspace.store
    comparisons = _comparisons(final, store)
    finished = [entry for entry in comparisons if _is_finished_as_asked(entry, criteria, store)]
    if not finished:
        return None
    with_cells_as_asked = [
        entry for entry in finished if any(_is_as_asked(cell, criteria) for cell in entry.cells)
    ]
    latest = (with_cells_as_asked or finished)[0]

    config_dirs = [Path(entry.config_dir) for entry in comparisons if entry.config_dir]
    if workspace.config_dir:
        config_dirs = [workspace.config_dir]
    listed = [cell for experiment in [latest, *comparisons] for cell in experiment.cells]
    cells = [
        cell
        for cell in _cells_in_store(final, store, listed=listed)
        if _is_as_asked(cell, criteria)
        and _can_be_trained(cell, config_dirs)
        and not _was_tested_on_copies(cell, final, store)
    ]
    latest_ids = {cell.id for cell in latest.cells}
    if len(criteria.model_names) == 1 and criteria.metric_name:  # it must be trained for the metric
        cells = [cell for cell in cells if cell.id in latest_ids]
    if not _are_enough(cells, criteria):
        return None

    message = f"Using the finished comparison {latest.name!r}"
    if latest.metric not in _USUAL_LOSSES:  # it may decide what the model predicts
        message += f", which ranks by {latest.metric}"
    if any(cell.id not in latest_ids for cell in cells):
        message += ", and the other finished trials of these rows"
    workspace.say(f"{message}.")
    pooled = latest.model_copy(update={"cells": tuple(cells), "blend": None})
    return Results(pooled, store, metric=scorer)


def _are_enough(cells: list[Cell], criteria: Criteria) -> bool:
    if not criteria.model_names:
        return len(cells) > 1
    return criteria.model_names <= {name_in(cell.model) for cell in cells}


def _comparisons(final: FinalFit, store: Store) -> list[Experiment]:
    """Those of these rows, the latest first. One that ``compare`` ran comes before ``fit``'s."""

    def precedence(name: str) -> tuple[bool, float]:
        written_at = (store.folder / name / "experiment.json").stat().st_mtime
        return not name.startswith("fit-"), written_at

    comparisons = []
    for name in sorted(store.experiment_names(), key=precedence, reverse=True):
        with suppress(InputError):  # a damaged one is no use here
            experiment = store.experiment(name)
            cells = tuple(cell for cell in experiment.cells if _has_same_rows(cell, final))
            if cells and (experiment.table_flags or cells[0].spec.path == FRAME):
                comparisons.append(experiment.model_copy(update={"cells": cells}))
    return comparisons


def _has_same_rows(cell: Cell, final: FinalFit) -> bool:
    """The same table, with the same groups or times. Random and stratified splits are alike."""
    if cell.data.fingerprint != final.table.dataset.summary.fingerprint:
        return False
    if cell.split.column != final.split.column:
        return False
    return cell.split.column is None or cell.split.kind == final.split.kind


def _is_finished_as_asked(experiment: Experiment, criteria: Criteria, store: Store) -> bool:
    """Whether it ranks by the metric that is asked for, and has no trial left to run."""
    compared_by = experiment.metric
    if not metrics.find(compared_by):  # a scorer, under which models stop on their loss
        compared_by = "log_loss"
    metric_names = {criteria.metric_name or compared_by, compared_by}
    if len(metric_names) > 1 and metric_names != _USUAL_LOSSES:
        return False
    unfinished = keys.experiment_keys(experiment) - set(store.all_keys())
    return all(store.failure(key) for key in unfinished)


def _cells_in_store(final: FinalFit, store: Store, *, listed: list[Cell]) -> Iterator[Cell]:
    """Each cell of these rows once, with all of its seeds that have finished or failed.

    A later comparison of a file takes the place of the earlier one, whose cells are then ``listed``
    by no experiment. Their records are still there.
    """
    seeds_by_cell: dict[str, set[int]] = defaultdict(set)
    for key in store.all_keys():
        cell_id, _, seed = key.rpartition("-")
        if seed.isdecimal():
            seeds_by_cell[cell_id].add(int(seed))
    records = [store.read(f"{cell_id}-{min(seeds)}") for cell_id, seeds in seeds_by_cell.items()]
    latest_first = sorted(filter(None, records), key=lambda record: -record.finished_at)
    unlisted = [record.cell for record in latest_first if _has_same_rows(record.cell, final)]

    seen = set()
    for cell in [*listed, *unlisted]:
        failed_seeds = {seed for seed, key in keys.trial_keys(cell).items() if store.failure(key)}
        seeds = seeds_by_cell[cell.id] | failed_seeds
        config_digest = cell.id.partition("-")[0]  # it is the same in a run by older code
        if seeds and config_digest not in seen:
            seen.add(config_digest)
            yield cell.model_copy(update={"seeds": tuple(sorted(seeds))})


def _is_as_asked(cell: Cell, criteria: Criteria) -> bool:
    if criteria.model_names:
        is_changed = "=" in cell.model.replace(f" tune={cell.setup.tune}", "")  # by a sweep
        if name_in(cell.model) not in criteria.model_names or is_changed:
            return False
    protocol = criteria.protocol
    if protocol == "bagged" and criteria.tune:
        protocol = "tuned"
    has_nothing_to_tune = cell.setup.protocol == "tuned" and cell.setup.tune == 0
    has_tries = criteria.tune in (0, cell.setup.tune) or has_nothing_to_tune
    return protocol in (None, cell.setup.protocol) and has_tries


def _was_tested_on_copies(cell: Cell, final: FinalFit, store: Store) -> bool:
    """Up to 0.3.0, a split could put a row's copies among the test rows, which flatters a score."""
    if final.table.dataset.copies is None:
        return False
    finished = [key for key in keys.trial_keys(cell).values() if store.read(key)]
    return any(not store.arrays(key, only={"test_copies"}) for key in finished)


def _can_be_trained(cell: Cell, config_dirs: list[Path]) -> bool:
    """An object is not stored; and a user's own YAML file must still say what it said."""
    if cell.setup.is_object:
        return False
    if (CONF / "model" / f"{name_in(cell.model)}.yaml").exists():
        return not keys.model_reach(cell.setup.estimator).missing
    return any(_is_as_configured(cell, folder) for folder in dict.fromkeys(config_dirs))


def _is_as_configured(cell: Cell, config_dir: Path) -> bool:
    setup = cell.setup
    budget = models.Budget(
        protocol=setup.protocol, tune=setup.tune, time_limit=setup.time_limit, stop_on=setup.stop_on
    )
    try:
        with config.composer(config_dir) as composer:
            model = composer.model(name_in(cell.model))
        return models.resolve(model, cell.data.task, budget) == setup
    except InputError:
        return False
