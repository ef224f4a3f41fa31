"""Compose Hydra configs and turn them into requests for cells."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field, StrictInt, ValidationInfo, field_validator

from ... import metrics
from ...errors import InputError, unknown
from ..data import openml
from ..data.specs import DatasetSpec, SplitSpec
from ..environment import CONF, conf_file
from ..records.specs import ModelSpec, Protocol, protocol_mark
from ..records.store import RESERVED
from ..spec import Spec, parse

MODULE = f"{__name__.partition('.')[0]}.conf"
GROUPS = ("dataset", "model", "experiment")
_SWEEPABLE = ("model.", "dataset.", "split.", "tune", "time_limit", "stop_on")
TUNED_TRIES, TUNED_SECONDS = 100, 120.0  # the budget of protocol=tuned, unless one is given


def _seed_list(value: Any) -> tuple[int, ...]:
    seeds = list(range(min(value, 10**6))) if type(value) is int else value
    if not (
        isinstance(seeds, list | tuple)
        and seeds
        and all(type(seed) is int and 0 <= seed < 2**31 for seed in seeds)
    ):
        raise ValueError("give a count from 1 up, or a list of whole numbers from 0 up")
    return tuple(sorted(set(seeds)))


class Entry(Spec):
    """A row of an experiment: a model, perhaps changed, perhaps on part of the grid."""

    model: str
    name: str | None = None
    params: dict[str, Any] = {}
    protocol: Protocol | None = None
    tune: Annotated[int, Field(ge=0)] | None = None
    datasets: tuple[str, ...] | None = None
    max_seeds: Annotated[int, Field(ge=1)] | None = None


class Settings(Spec):
    name: str
    title: str
    seeds: tuple[int, ...]
    split: SplitSpec
    fewer_seeds: dict[int, Annotated[StrictInt, Field(ge=1)]] | None
    protocol: Protocol
    tune: Annotated[StrictInt, Field(ge=0)]
    margin: Annotated[float, Field(gt=0, lt=1)]
    blend: bool | tuple[str, ...]
    metric: str
    stop_on: str | None
    against: str | None
    workers: Annotated[StrictInt, Field(ge=1)] | None
    time_limit: Annotated[float, Field(gt=0)] | None
    device: Annotated[str, Field(pattern=r"^(cpu|auto|cuda(:\d+)?)$")]
    mlflow: bool
    datasets: tuple[str, ...] | None
    models: tuple[Entry, ...] | None
    sections: tuple[Literal["claims", "units", "embeddings", "ranking", "ratings", "changes"], ...]
    notes: tuple[str, ...]
    anchor: str | None
    reference: str | None
    fill_reference: bool
    table_flags: tuple[str, ...] = ()

    _seeds = field_validator("seeds", mode="before")(_seed_list)

    @field_validator("models", mode="before")
    @classmethod
    def _entries(cls, models: Any) -> Any:
        if isinstance(models, list):
            return [{"model": model} if isinstance(model, str) else model for model in models]
        return models

    @field_validator("metric", "stop_on")
    @classmethod
    def _known_metric(cls, metric: str | None, info: ValidationInfo) -> str | None:
        known = (*metrics.names(), *["error"] * (info.field_name == "metric"))
        if metric is not None and metric not in known:
            raise ValueError(f"choose from {', '.join(known)}")
        return metric

    @field_validator("name")
    @classmethod
    def _folder_name(cls, name: str) -> str:
        if not name or name in RESERVED or name.startswith(".") or "/" in name or len(name) > 100:
            raise ValueError(f"give a plain folder name other than {', '.join(RESERVED)}")
        return name


@dataclass(frozen=True)
class Request:
    """A cell as the config asks for it, before any data is read."""

    dataset: DatasetSpec
    model: ModelSpec
    settings: Settings
    dataset_label: str
    model_label: str
    as_published: bool  # the model's and the dataset's configs are unchanged
    swept: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    settings: Settings
    dataset: DatasetSpec
    model: ModelSpec
    uses_launcher: bool
    choices: dict[str, str]  # the file that each of Hydra's groups took


def quoted(text: str) -> str:
    """Any text as one value in Hydra's override grammar."""
    return QuotedString(text=text, quote=Quote.double).with_quotes()


def open_ended(override: str) -> str:
    """Let a key under these be set even if the YAML lacks it. It is checked against its spec."""
    return f"++{override}" if override.startswith(("model.", "dataset.", "split.")) else override


def use_config_dir(folder: Path) -> None:
    """Check a user's config folder, and let its YAML files name Python modules beside them."""
    if not folder.is_dir():
        raise InputError(f"--config-dir {folder} is not a folder.")
    for group in GROUPS:
        for path in folder.glob(f"{group}/*.yaml"):
            if (CONF / group / path.name).exists():
                raise InputError(
                    f"{path} has the name of a built-in {group}, so Hydra would ignore it. "
                    "Rename it."
                )
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _register_task(name: str) -> None:
    """Let Hydra find an OpenML task as if it were a file in conf/dataset/."""
    openml.number_in(name)
    ConfigStore.instance().store(name, {"path": name, "target": ""}, group="dataset")


def _tasks(names: Iterable[str]) -> list[str]:
    """Datasets' names, with each OpenML suite spelled out."""
    lists = (openml.suite(name) if name.startswith(openml.SUITE) else [name] for name in names)
    return [name for own in lists for name in own]


def with_suites_listed(overrides: Sequence[str]) -> list[str]:
    """``dataset=openml-suite:N`` as a sweep over its tasks, which a launcher makes a job each."""
    return [
        f"dataset={','.join(_tasks(line.removeprefix('dataset=').split(',')))}"
        if line.startswith("dataset=") and openml.SUITE in line
        else line
        for line in overrides
    ]


@contextmanager
def composer(config_dir: Path | None = None) -> Iterator["Composer"]:
    if config_dir:
        use_config_dir(config_dir)
    GlobalHydra.instance().clear()  # a launcher's job starts inside Hydra
    try:
        with initialize_config_module(MODULE, version_base="1.3"):
            yield Composer(config_dir)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        text = re.split(r"\n\s*(?:Config search path|full_key|See https)", str(error))[0]
        raise InputError(" ".join(text.split())) from None


class Composer:
    def __init__(self, config_dir: Path | None) -> None:
        self.config_dir = config_dir
        self._jobs: dict[tuple[str, ...], Job] = {}

    def options(self, group: str) -> list[str]:
        folders = [CONF, *([self.config_dir] if self.config_dir else [])]
        return sorted(path.stem for folder in folders for path in folder.glob(f"{group}/*.yaml"))

    def parse(self, overrides: Sequence[str]) -> list[Override]:
        loader = GlobalHydra.instance().config_loader()
        return OverridesParser.create(loader).parse_overrides(list(overrides))

    def job(self, overrides: Sequence[str]) -> Job:
        if (asked := tuple(overrides)) not in self._jobs:
            self._jobs[asked] = self._composed(overrides)
        return self._jobs[asked]

    def _composed(self, overrides: Sequence[str]) -> Job:
        defaults = conf_file("config")
        keys = [*GROUPS, *(key for key in defaults if key != "defaults")]
        lines = []
        for line, override in zip(overrides, self.parse(overrides), strict=True):
            key = override.key_or_group
            if re.split("[./]", key)[0] not in keys:
                raise unknown("setting", key, keys)
            if key == "dataset" and str(override.value()).startswith(openml.TASK):
                _register_task(str(override.value()))
            elif key in GROUPS and str(override.value()) not in self.options(key):
                raise unknown(key, override.value(), self.options(key))
            lines.append(open_ended(line))
        if self.config_dir:
            lines.append(f"hydra.searchpath=[{quoted(f'file://{self.config_dir}')}]")
        config = compose("config", lines, return_hydra_config=True)
        choices = config.hydra.runtime.choices
        launcher = config.hydra.launcher._target_
        keep = [str(key) for key in config if key != "hydra"]
        values: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, keep), resolve=True)
        dataset = {"name": choices.dataset} | values.pop("dataset")
        model = {"name": choices.model} | values.pop("model")
        if dataset.get("path") and not str(dataset["path"]).startswith(
            (openml.DATASET, openml.TASK)
        ):
            dataset["path"] = str(
                (self.config_dir or Path.cwd()) / Path(dataset["path"]).expanduser()
            )
        return Job(
            parse(Settings, values, ""),
            parse(DatasetSpec, dataset, f"dataset {choices.dataset}"),
            parse(ModelSpec, model, f"model {choices.model}"),
            not launcher.endswith("BasicLauncher"),
            {"dataset": choices.dataset, "model": choices.model},
        )

    def _choosing(self, overrides: Sequence[str], group: str, name: str) -> Job:
        """Composing is slow, so a job that has this choice already is used as it is."""
        job = self.job(overrides)
        if job.choices[group] == name:
            return job
        return self.job([*overrides, f"{group}={quoted(name)}"])

    def sweep(self, overrides: Sequence[str], multirun: bool) -> list[list[str]]:
        """The overrides of each job."""
        parsed = self.parse(overrides)
        swept = [override.input_line for override in parsed if override.is_sweep_override()]
        if swept and not multirun:
            raise InputError(f"{swept[0]} gives several values. Add -m to sweep over them.")
        choices = []
        for line, override in zip(overrides, parsed, strict=True):
            if not override.is_sweep_override():
                choices.append([line])
            elif override.is_discrete_sweep():
                key = override.get_key_element()
                choices.append([f"{key}={value}" for value in override.sweep_string_iterator()])
            else:
                raise InputError(f"{line} has no end of values. List them, or use tune=N.")
        return [list(job) for job in product(*choices)]

    def requests(self, jobs: Sequence[Sequence[str]]) -> list[Request]:
        changes = [_changes(overrides, *_SWEEPABLE) for overrides in jobs]
        varied = {
            key for one in changes for key in one if any(o.get(key) != one[key] for o in changes)
        }
        unlabelled = ("time_limit", "tune", "stop_on")
        found = []
        for overrides, change in zip(jobs, changes, strict=True):
            swept = {key: change[key] for key in sorted(varied & set(change))}
            for request in self._grid(overrides):
                label = request.model_label
                label += "".join(
                    f" {key}={value}"
                    for key, value in swept.items()
                    if key in unlabelled and f" {key}=" not in label and value != "0"
                )
                found.append(replace(request, swept=swept, model_label=label))
        return found

    def _grid(self, overrides: Sequence[str]) -> list[Request]:
        job = self.job(overrides)
        chosen = {line.partition("=")[0] for line in overrides}
        datasets, models = [job], [(Entry(model=job.model.name), job.model)]
        if job.settings.datasets and "dataset" not in chosen:
            listed = _tasks(job.settings.datasets)
            datasets = [self._choosing(overrides, "dataset", name) for name in listed]
        if job.settings.models and "model" not in chosen:
            names = dict.fromkeys(entry.model for entry in job.settings.models)
            specs = {n: self._choosing(overrides, "model", n).model for n in names}
            models = [(entry, specs[entry.model]) for entry in job.settings.models]
        return [
            _request(row, entry, model, overrides)
            for entry, model in models
            for row in datasets
            if entry.datasets is None or row.dataset.name in entry.datasets
        ]


def _changes(overrides: Sequence[str], *prefixes: str) -> dict[str, str]:
    pairs = (line.lstrip("+").partition("=") for line in overrides)
    return {
        re.sub(r"^(~?)(model\.(params\.)?|dataset\.)", r"\1", key): value
        for key, _, value in pairs
        if key.lstrip("~").startswith(prefixes)
    }


def _budgeted(settings: Settings, entry: Entry) -> Settings:
    """With the entry's own protocol, tries and seeds. To tune a bag is the protocol ``tuned``."""
    protocol, limit = entry.protocol or settings.protocol, settings.time_limit
    inherited = settings.tune if protocol == settings.protocol else 0
    tune = inherited if entry.tune is None else entry.tune
    if protocol == "tuned" or (tune and protocol == "bagged"):
        protocol, tune, limit = "tuned", tune or TUNED_TRIES, limit or TUNED_SECONDS
    changes = {"protocol": protocol, "tune": tune, "time_limit": limit}
    return settings.model_copy(update=changes | {"seeds": settings.seeds[: entry.max_seeds]})


def _request(job: Job, entry: Entry, model: ModelSpec, overrides: Sequence[str]) -> Request:
    settings = _budgeted(job.settings, entry)
    tune = settings.tune if settings.protocol == "default" else 0
    model_changes = _changes(overrides, "model.") | ({"tune": str(tune)} if tune else {})
    if not entry.name:
        model_changes = {key: str(value) for key, value in entry.params.items()} | model_changes
    dataset_changes = _changes(overrides, "dataset.", "split.")

    def label(name: str, changes: dict[str, str]) -> str:
        return " ".join([name, *(f"{key}={value}" for key, value in changes.items())])

    if (job.dataset.path or "").startswith(openml.TASK) and not _changes(overrides, "split."):
        settings = settings.model_copy(update={"split": SplitSpec(kind="given")})
    return Request(
        dataset=job.dataset,
        model=model.model_copy(update={"params": model.params | entry.params}),
        settings=settings,
        dataset_label=label(job.dataset.name, dataset_changes),
        model_label=label(
            (entry.name or model.name) + protocol_mark(settings.protocol), model_changes
        ),
        as_published=not (model_changes or entry.params or dataset_changes)
        and (settings.split, settings.protocol) == (SplitSpec(), "default"),
    )
