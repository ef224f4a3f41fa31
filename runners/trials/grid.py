"""From the jobs of a Hydra sweep to a request for each cell, with the labels that tables show."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..data import tabarena_tables
from ..data.specs import SplitSpec
from ..records.specs import ModelSpec, protocol_mark
from .config import TASK_PREFIXES, Composer, Job, without_suites
from .settings import Entry, Request, label

# These change how a model is trained, so a sweep over one adds it to the model's label.
_TRAINING_SETTINGS = ("time_limit", "tune", "stop_on", "rivals_stop_on")
_SWEEPABLE = ("model.", "dataset.", "split.", *_TRAINING_SETTINGS)


def requests(composer: Composer, jobs: Sequence[Sequence[str]]) -> list[Request]:
    """The cells of all these jobs, each of which is a list of overrides."""
    changes_by_job = [_changes(overrides, *_SWEEPABLE) for overrides in jobs]
    all_requests = []
    for overrides, changes in zip(jobs, changes_by_job, strict=True):
        swept = {}
        for key, value in sorted(changes.items()):
            if any(other.get(key) != value for other in changes_by_job):
                swept[key] = value
        for request in _job_requests(composer, overrides):
            model_label = _with_training_settings(request.model_label, swept)
            all_requests.append(replace(request, swept=swept, model_label=model_label))
    return all_requests


def _changes(overrides: Sequence[str], *prefixes: str) -> dict[str, str]:
    """The overrides under these prefixes, by short keys: ``model.params.depth`` is ``depth``."""
    changes = {}
    for override in overrides:
        key, _, value = override.lstrip("+").partition("=")
        if key.lstrip("~").startswith(prefixes):
            short_key = re.sub(r"^(~?)(model\.(params\.)?|dataset\.)", r"\1", key)
            changes[short_key] = value
    return changes


def _with_training_settings(model_label: str, swept: dict[str, str]) -> str:
    shown = {}
    for key, value in swept.items():
        if key in _TRAINING_SETTINGS and value != "0" and f" {key}=" not in model_label:
            shown[key] = value
    return label(model_label, shown)


def _job_requests(composer: Composer, overrides: Sequence[str]) -> list[Request]:
    """An experiment's datasets by its models. ``dataset=`` or ``model=`` replaces that list."""
    job = composer.job(overrides)
    overridden = {override.partition("=")[0] for override in overrides}

    dataset_jobs = [job]
    if job.settings.datasets and "dataset" not in overridden:
        names = without_suites(job.settings.datasets)
        dataset_jobs = composer.dataset_jobs(overrides, names)

    models = [(Entry(model=job.model.name), job.model)]
    if job.settings.models and "model" not in overridden:
        models = []
        for entry in job.settings.models:
            models.append((entry, composer.job_with(overrides, "model", entry.model).model))

    grid = []
    for entry, model in models:
        for dataset_job in dataset_jobs:
            if _runs_on(entry, dataset_job.dataset.name):
                grid.append(_request(dataset_job, entry, model, overrides))
    return grid


def _runs_on(entry: Entry, dataset_name: str) -> bool:
    """An entry that lists one of TabArena's tables runs on it under either of its names."""
    if entry.datasets is None:
        return True
    listed = without_suites(entry.datasets)
    table = tabarena_tables.table_for(dataset_name)
    if table:
        return table in map(tabarena_tables.table_for, listed)
    return dataset_name in listed


def _request(job: Job, entry: Entry, model: ModelSpec, overrides: Sequence[str]) -> Request:
    settings = job.settings.for_entry(entry)
    has_given_splits = (job.dataset.path or "").startswith(TASK_PREFIXES)
    if has_given_splits and not _changes(overrides, "split."):
        settings = settings.model_copy(update={"split": SplitSpec(kind="given")})
    if settings.stop_on is None and not model.ours:
        settings = settings.model_copy(update={"stop_on": settings.rivals_stop_on})

    model_changes = {}
    if not entry.name:  # a name stands for the entry's parameters
        model_changes = {key: str(value) for key, value in entry.params.items()}
    model_changes |= _changes(overrides, "model.")
    if settings.tune and settings.protocol == "default":
        model_changes["tune"] = str(settings.tune)
    dataset_changes = _changes(overrides, "dataset.", "split.")

    is_changed = bool(model_changes or entry.params or dataset_changes)
    has_paper_protocol = settings.split == SplitSpec() and settings.protocol == "default"
    model_name = (entry.name or model.name) + protocol_mark(settings.protocol)
    return Request(
        dataset=job.dataset,
        model=model.model_copy(update={"params": model.params | entry.params}),
        settings=settings,
        dataset_label=label(job.dataset.name, dataset_changes),
        model_label=label(model_name, model_changes),
        as_published=has_paper_protocol and not is_changed,
    )
