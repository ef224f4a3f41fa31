"""From requests to an experiment: read the tables, key the cells, and find what is left to run."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ...errors import InputError, unknown
from ..data.dataset import Dataset
from ..data.loading import UnavailableError, load
from ..data.splits import digest, split_of
from ..environment import conf_file
from ..records import keys, reference
from ..records.specs import Cell, Experiment, ModelSpec
from ..records.store import Store
from . import devices
from .config import Request, Settings
from .models import BrokenLibraryError, check, resolve
from .pool import Trial


@dataclass
class Tables:
    """By the dataset's label."""

    loaded: dict[str, Dataset] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    settings: Settings
    datasets: dict[str, Dataset]  # by fingerprint
    pending: list[Trial]
    hopeless: dict[str, str]  # trials whose library does not load: key -> why
    device: str


def read_tables(requests: Sequence[Request]) -> Tables:
    if not requests:
        raise InputError("This grid has no cells. Check `datasets` and `models`.")
    tables = Tables()
    for request in requests:
        if (label := request.dataset_label) not in (*tables.loaded, *tables.unavailable):
            try:
                dataset = tables.loaded[label] = load(request.dataset, request.settings.split)
                print(*dataset.notes, sep="\n", end="\n\n" * bool(dataset.notes))
            except UnavailableError as error:
                tables.unavailable[label] = str(error)
                print(error, file=sys.stderr)
    return tables


def _seeds(settings: Settings, dataset: Dataset) -> tuple[int, ...]:
    seeds = settings.seeds
    if settings.split.kind == "given":  # as many of them as the task has splits for
        seeds = tuple(seed for seed in seeds if seed < len(dataset.given)) or seeds
    caps = [count for rows, count in (settings.fewer_seeds or {}).items() if len(dataset.y) >= rows]
    return seeds[: min(caps, default=None)]


def _splits(cells: Sequence[Cell], tables: Tables) -> dict[str, dict[int, str]]:
    places = {(cell.dataset, seed): cell.split for cell in cells for seed in cell.seeds}
    found: dict[str, dict[int, str]] = {}
    for (label, seed), split in places.items():
        found.setdefault(label, {})[seed] = digest(*split_of(tables.loaded[label], split, seed))
    return found


def _cells(
    requests: Sequence[Request], tables: Tables, device: str
) -> list[tuple[Cell, ModelSpec]]:
    cells: dict[tuple[str, str], tuple[Cell, ModelSpec]] = {}
    for request in requests:
        if (dataset := tables.loaded.get(request.dataset_label)) is None:
            continue
        own = request.settings
        setup = resolve(
            request.model, dataset.task, own.tune, own.protocol, own.time_limit, own.stop_on
        )
        place, seeds = (request.dataset_label, request.model_label), _seeds(own, dataset)
        if place in cells:
            if cells[place][0].setup != setup:
                raise InputError(f"Two different models are called {place[1]!r}. Rename one.")
            seeds += cells[place][0].seeds
        published = conf_file("published").get(request.dataset.name, {})
        cell = Cell(
            dataset=request.dataset_label,
            model=request.model_label,
            spec=request.dataset,
            data=dataset.summary,
            split=request.settings.split,
            setup=setup,
            code=keys.current_code(setup, device),
            seeds=tuple(sorted(set(seeds))),
            published=published.get(request.model.name) if request.as_published else None,
            swept=request.swept,
            cost=request.model.cost,
            ours=request.model.ours,
            stopping=request.model.stopping,
        )
        cells[place] = keys.keyed(cell), request.model
    return list(cells.values())


def _obstacle(cell: Cell, model: ModelSpec) -> str | None:
    try:
        check(model, cell.setup, cell.data.task)
    except BrokenLibraryError as error:
        return str(error)
    return None


def _reference(settings: Settings) -> pd.DataFrame | None:
    """Its scores. A fault in it shows now, and not after the training."""
    if not settings.reference:
        if settings.fill_reference:
            raise InputError("fill_reference needs a reference. Add reference=<folder>.")
        return None
    if "ratings" not in settings.sections:
        raise InputError("A reference is used only for ratings. Add 'sections=[ratings]'.")
    reference.provenance(settings.reference)
    return reference.read(settings.reference)


def plan(
    requests: Sequence[Request],
    tables: Tables,
    store: Store,
    command: str = "",
    config_dir: Path | None = None,
) -> Plan:
    settings = requests[0].settings
    if len({request.settings.device for request in requests}) > 1:
        raise InputError("A sweep runs on one device. Give each its own command and name=.")
    for name in ("metric", "margin", "against", "name"):
        if len({getattr(request.settings, name) for request in requests}) > 1:
            print(
                f"Warning: {name} is not swept; it is {getattr(settings, name)}.", file=sys.stderr
            )
    device = devices.resolved(settings.device)
    cells = _cells(requests, tables, device)
    splits = _splits([cell for cell, _ in cells], tables)
    stored = _reference(settings)
    if stored is not None and settings.fill_reference:
        cells = [(reference.lacking(stored, cell, splits), model) for cell, model in cells]
    pending: dict[str, Trial] = {}
    hopeless: dict[str, str] = {}
    obstacles: dict[str, str | None] = {}
    for cell, model in cells:
        for seed, key in keys.trial_keys(cell).items():
            if store.make_way(key):
                if (identity := cell.setup.model_dump_json()) not in obstacles:
                    obstacles[identity] = _obstacle(cell, model)
                if obstacle := obstacles[identity]:
                    hopeless[key] = obstacle
                else:
                    pending.setdefault(key, Trial(cell, seed, key))
    labels = list(dict.fromkeys(request.model_label for request in requests))
    if settings.against and not any(label.startswith(settings.against) for label in labels):
        raise unknown("model for `against`", settings.against, labels)
    blend = () if settings.blend is True else settings.blend or None
    experiment = Experiment(
        name=settings.name,
        title=settings.title,
        command=command,
        metric=settings.metric,
        sections=settings.sections,
        against=settings.against,
        config_dir=str(config_dir) if config_dir else None,
        cells=tuple(cell for cell, _ in cells),
        unavailable=tables.unavailable,
        notes=settings.notes,
        splits=splits,
        margin=settings.margin,
        table_flags=settings.table_flags,
        blend=blend,
        anchor=settings.anchor,
        reference=settings.reference,
        fills_reference=settings.fill_reference,
        readings={label: tuple(own.notes) for label, own in tables.loaded.items() if own.notes},
    )
    experiment.check_blend()
    datasets = {dataset.summary.fingerprint: dataset for dataset in tables.loaded.values()}
    return Plan(experiment, settings, datasets, list(pending.values()), hopeless, device)
