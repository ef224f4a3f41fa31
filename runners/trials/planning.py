"""From requests to an experiment: read the tables, key the cells, and find what is left to run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from ... import metrics
from ...errors import InputError, unknown, warn
from ..data.dataset import Dataset
from ..data.loading import OfflineError, UnavailableError, load, needs_tabarena_download
from ..data.splits import split_of
from ..data.tabarena_tables import TabArenaDataset
from ..environment import conf_file
from ..records import keys, reference
from ..records.specs import Cell, Experiment, ModelSpec, SplitDigests, find_label
from ..records.store import Store
from . import devices
from .models import BrokenLibraryError, check, resolve
from .pool import Trial
from .settings import Request, Settings


@dataclass
class Tables:
    """The datasets of a run, by their labels."""

    loaded: dict[str, Dataset] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)  # and why


@dataclass(frozen=True, kw_only=True)
class Plan:
    experiment: Experiment
    settings: Settings
    datasets: dict[str, Dataset]  # by label
    pending: list[Trial]
    hopeless: dict[str, str]  # the keys of trials whose library does not load, and why
    device: str


def read_tables(requests: Sequence[Request]) -> Tables:
    """Load each dataset once. One that no source gives does not stop the others."""
    if not requests:
        raise InputError(
            "There is nothing to run: no model is paired with a dataset. Check `datasets` and "
            "`models`."
        )
    tables = Tables()
    offline_error = None
    for request in requests:
        label = request.dataset_label
        if label in tables.loaded or label in tables.unavailable:
            continue
        if offline_error and needs_tabarena_download(request.dataset):
            tables.unavailable[label] = f"{label} could not be downloaded either."
            continue
        try:
            tables.loaded[label] = load(request.dataset, request.settings.split)
        except UnavailableError as error:
            tables.unavailable[label] = str(error)
            if isinstance(error, OfflineError):
                offline_error = error
    if offline_error and not tables.loaded:
        raise offline_error
    return tables


def plan(
    requests: Sequence[Request],
    tables: Tables,
    store: Store,
    *,
    command: str = "",
    config_dir: Path | None = None,
) -> Plan:
    """Check the requests, and list the trials that have no record yet. Nothing is trained."""
    settings = _shared_settings(requests)
    device = devices.resolved(settings.device)
    cells = _cells(requests, tables, device)
    digests = _split_digests(cells, tables)
    reference_scores = _reference_scores(settings)
    if settings.fill_reference:
        cells = [reference.lacking(reference_scores, cell, digests) for cell in cells]

    models = {request.model_label: request.model for request in requests}
    pending, hopeless = _unfinished_trials(cells, models, store)
    if settings.against:
        labels = dict.fromkeys([*models, *reference.labels(reference_scores, cells, digests)])
        _check_against(settings.against, list(labels), reference_scores)

    experiment = Experiment(
        name=settings.name,
        title=settings.title,
        command=command,
        metric=settings.metric,
        sections=settings.sections,
        against=settings.against,
        config_dir=str(config_dir) if config_dir else None,
        cells=tuple(cells),
        unavailable=tables.unavailable,
        notes=_notes(settings, requests, tables),
        splits=digests,
        margin=settings.margin,
        table_flags=settings.table_flags,
        entities=settings.entities,
        blend=_models_to_blend(settings),
        reference=settings.reference,
        fills_reference=settings.fill_reference,
        readings={label: tuple(data.notes) for label, data in tables.loaded.items() if data.notes},
    )
    experiment.check_blend()
    return Plan(
        experiment=experiment,
        settings=settings,
        datasets=tables.loaded,
        pending=pending,
        hopeless=hopeless,
        device=device,
    )


def _notes(settings: Settings, requests: Sequence[Request], tables: Tables) -> tuple[str, ...]:
    """The texts of the notes that are about some cell of this run."""
    available = [request for request in requests if request.dataset_label in tables.loaded]
    texts = []
    for note in settings.notes:
        for request in available:
            if note.is_about(model=request.model.name, dataset=request.dataset.name):
                texts.append(note.text)
                break
    return tuple(texts)


def _shared_settings(requests: Sequence[Request]) -> Settings:
    """The settings that are the experiment's as a whole come from its first request."""
    settings = requests[0].settings
    if any(request.settings.device != settings.device for request in requests):
        raise InputError(
            "A sweep runs on one device. Run a separate command for each device, each with its own "
            "name=."
        )
    for name in ("metric", "margin", "against", "name"):
        value = getattr(settings, name)
        if any(getattr(request.settings, name) != value for request in requests):
            warn(
                f"{name} cannot be swept, since it applies to the whole experiment. Using {value}."
            )
    return settings


def _models_to_blend(settings: Settings) -> tuple[str, ...] | None:
    """Return None for no blend, and an empty tuple for a blend of all the models."""
    if settings.blend is True:
        return ()
    return settings.blend or None


def _cells(requests: Sequence[Request], tables: Tables, device: str) -> list[Cell]:
    """A cell for each pair of labels. The jobs of a sweep over seeds share one."""
    cells: dict[tuple[str, str], Cell] = {}
    for request in requests:
        if request.dataset_label not in tables.loaded:
            continue
        cell = _cell(request, tables.loaded[request.dataset_label], device)
        earlier = cells.get((cell.dataset, cell.model))
        if earlier:
            if earlier.setup != cell.setup:
                raise InputError(f"Two different models are called {cell.model!r}. Rename one.")
            cell = cell.model_copy(update={"seeds": tuple(sorted({*earlier.seeds, *cell.seeds}))})
        cells[cell.dataset, cell.model] = cell
    return list(cells.values())


def _cell(request: Request, dataset: Dataset, device: str) -> Cell:
    budget = request.settings.budget
    if budget.stop_on == "error":
        budget = replace(budget, stop_on=metrics.arena_metric(len(dataset.classes)).name)
        if request.model.stopping and not budget.tune:
            budget = replace(budget, stop_on=None)  # TabArena's boosters stop on their loss
    for name in (request.settings.metric, budget.stop_on):
        metric = metrics.find(name, dataset.task)
        if metric is not None:
            metric.loss.check_targets(dataset.y)
    setup = resolve(request.model, dataset.task, budget)
    published = None
    if request.as_published:
        published = conf_file("published").get(request.dataset.name, {}).get(request.model.name)
    tabarena_table = None
    if isinstance(dataset, TabArenaDataset) and request.settings.split.kind == "given":
        tabarena_table = dataset.name
    cell = Cell(
        dataset=request.dataset_label,
        model=request.model_label,
        spec=request.dataset,
        data=dataset.summary,
        split=request.settings.split,
        setup=setup,
        code=keys.current_code(setup, device),
        seeds=_seeds(request.settings, dataset),
        published=published,
        swept=request.swept,
        cost=request.model.cost,
        ours=request.model.ours,
        stopping=request.model.stopping,
        tabarena_table=tabarena_table,
    )
    return keys.keyed(cell)


def _seeds(settings: Settings, dataset: Dataset) -> tuple[int, ...]:
    seeds = settings.seeds
    if settings.split.kind == "given":  # as many of them as the task has splits for
        seeds = tuple(seed for seed in seeds if seed < len(dataset.given)) or seeds
    for row_count, seed_count in (settings.fewer_seeds or {}).items():
        if len(dataset.y) >= row_count:
            seeds = seeds[:seed_count]
    return seeds


def _split_digests(cells: Sequence[Cell], tables: Tables) -> SplitDigests:
    splits = {(cell.dataset, seed): cell.split for cell in cells for seed in cell.seeds}
    digests: SplitDigests = {}
    for (label, seed), split in splits.items():
        digests.setdefault(label, {})[seed] = split_of(tables.loaded[label], split, seed).digest()
    return digests


def _check_against(against: str, labels: list[str], reference_scores: pd.DataFrame) -> None:
    """``labels`` are those of the models that have scores on this run's tables and splits."""
    if find_label(against, labels) is not None:
        return
    if not reference_scores.empty and against in set(reference_scores["model"]):
        raise InputError(
            f"The reference has no score of {against!r} on these tables and splits, so there is "
            "nothing to compare with. Use the reference's tables and seeds, or leave out `against`."
        )
    raise unknown("model for `against`", against, labels)


def _reference_scores(settings: Settings) -> pd.DataFrame:
    """Read the reference now, so that a fault in it shows before any training."""
    if not settings.reference:
        if settings.fill_reference:
            raise InputError("fill_reference needs a reference. Add reference=<folder>.")
        return pd.DataFrame()
    if "ratings" not in settings.sections:
        raise InputError("A reference is used only for ratings. Add 'sections=[ratings]'.")
    reference.provenance(settings.reference)
    return reference.read(settings.reference)


def _unfinished_trials(
    cells: Sequence[Cell], models: dict[str, ModelSpec], store: Store
) -> tuple[list[Trial], dict[str, str]]:
    """Return the unfinished trials that can run, and for each of the others why it cannot."""
    pending: dict[str, Trial] = {}
    hopeless: dict[str, str] = {}
    faults: dict[str, str | None] = {}  # by setup, which is checked once for all datasets
    for cell in cells:
        setup_text = cell.setup.model_dump_json()
        for seed, key in keys.trial_keys(cell).items():
            if not store.make_way(key):
                continue
            if setup_text not in faults:
                faults[setup_text] = _library_fault(cell, models[cell.model])
            fault = faults[setup_text]
            if fault:
                hopeless[key] = fault
            else:
                pending.setdefault(key, Trial(cell=cell, seed=seed, key=key))
    return list(pending.values()), hopeless


def _library_fault(cell: Cell, model: ModelSpec) -> str | None:
    """A fault in the model's config is raised. One in its library only fails its own cells."""
    try:
        check(model, cell.setup, cell.data.task)
    except BrokenLibraryError as error:
        return str(error)
    return None
