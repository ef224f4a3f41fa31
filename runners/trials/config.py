"""Compose Hydra's configs into typed values. Hydra's own types go no further than this file."""

import copy
import functools
import re
import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ...errors import InputError, unknown
from ..data import openml, tabarena_tables
from ..data.specs import DatasetSpec
from ..environment import CONF, conf_file
from ..records.specs import ModelSpec
from ..spec import parse
from .settings import Settings

MODULE = f"{__name__.partition('.')[0]}.conf"
GROUPS = ("dataset", "model", "experiment")
# A dataset whose name starts with one of these has no YAML file, and comes with its splits.
TASK_PREFIXES = (openml.TASK, tabarena_tables.PREFIX)


@dataclass(frozen=True, kw_only=True)
class Job:
    """What one list of overrides composes to."""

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
    if override.startswith(("model.", "dataset.", "split.")):
        return f"++{override}"
    return override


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


def _task_config(name: str) -> dict[str, Any]:
    """Return the dataset config of a task of OpenML or TabArena, which has no YAML file."""
    dataset: dict[str, Any] = {"path": name, "target": ""}
    table = tabarena_tables.table_for(name)
    if table:
        dataset["title"] = table.name
        dataset["credit"] = f"{table.credit} ({table.licence})"
        dataset["confirmation"] = table.tier == "confirmation"
    return dataset


def without_suites(dataset_names: Iterable[str]) -> list[str]:
    """The names, with the members of each OpenML suite or group of TabArena in its place."""
    names = []
    for name in dataset_names:
        if name.startswith(openml.SUITE):
            names += openml.suite(name)
        elif name in tabarena_tables.GROUPS:
            names += tabarena_tables.in_group(name)
        else:
            names.append(name)
    return names


def with_suites_listed(overrides: Sequence[str]) -> list[str]:
    """Turn a suite or a group in ``dataset=`` into a sweep, which a launcher can divide."""
    listed = []
    for override in overrides:
        if override.startswith("dataset="):
            names = without_suites(override.removeprefix("dataset=").split(","))
            override = f"dataset={','.join(names)}"
        listed.append(override)
    return listed


@contextmanager
def composer(config_dir: Path | None = None) -> Iterator["Composer"]:
    """Start Hydra on conf/ and on a user's folder. Its errors become ``InputError``."""
    if config_dir:
        use_config_dir(config_dir)
    GlobalHydra.instance().clear()  # a launcher's job starts inside Hydra
    try:
        with initialize_config_module(MODULE, version_base="1.3"):
            yield Composer(config_dir)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        text = re.split(r"\n\s*(?:Config search path|full_key|See https)", str(error))[0]
        raise InputError(" ".join(text.split())) from None


@functools.lru_cache(maxsize=1)
def _built_in_jobs(_state: Hashable) -> dict[tuple[str, ...], Job]:
    """Return the jobs that this process has composed from conf/ alone, in this state of it."""
    return {}


def _state_of_conf() -> Hashable:
    """The files' times, and the working folder, at which a dataset's relative path starts."""
    times = frozenset((path, path.stat().st_mtime_ns) for path in CONF.rglob("*.yaml"))
    return times, Path.cwd()


class Composer:
    def __init__(self, config_dir: Path | None) -> None:
        self.config_dir = config_dir
        # Composing is slow, so jobs are kept. Those from a user's files are kept for one command
        # only, because such a file may read the environment.
        self._jobs: dict[tuple[str, ...], Job] = {}
        if config_dir is None:
            self._jobs = _built_in_jobs(_state_of_conf())

    def options(self, group: str) -> list[str]:
        """The names of a group's YAML files."""
        paths = list(CONF.glob(f"{group}/*.yaml"))
        if self.config_dir:
            paths += self.config_dir.glob(f"{group}/*.yaml")
        return sorted(path.stem for path in paths)

    def model(self, name: str) -> ModelSpec:
        """The config in the model's YAML file."""
        return self.job([f"model={quoted(name)}"]).model

    def job(self, overrides: Sequence[str]) -> Job:
        key = tuple(overrides)
        has_interpolation = any("${" in line for line in overrides)
        if key not in self._jobs or has_interpolation:
            self._jobs[key] = self._compose(overrides)
        return copy.deepcopy(self._jobs[key])

    def job_with(self, overrides: Sequence[str], group: str, name: str) -> Job:
        """The job, with this file chosen from the group."""
        job = self.job(overrides)
        if job.choices[group] == name:
            return job
        return self.job([*overrides, f"{group}={quoted(name)}"])

    def dataset_jobs(self, overrides: Sequence[str], names: Sequence[str]) -> list[Job]:
        """The job for each dataset. TabArena's tables share their settings, so one is composed."""
        changes_dataset = any(line.lstrip("+~").startswith("dataset.") for line in overrides)
        jobs = []
        tabarena_job = None
        for name in names:
            if changes_dataset or not name.startswith(tabarena_tables.PREFIX):
                jobs.append(self.job_with(overrides, "dataset", name))
                continue
            if tabarena_job is None:
                tabarena_job = self.job_with(overrides, "dataset", name)
            dataset = tabarena_job.dataset.model_copy(update={"name": name, **_task_config(name)})
            choices = tabarena_job.choices | {"dataset": name}
            jobs.append(replace(tabarena_job, dataset=dataset, choices=choices))
        return jobs

    def sweep(self, overrides: Sequence[str], *, multirun: bool) -> list[list[str]]:
        """The overrides of each job: one job for each combination of the swept values."""
        alternatives = []
        for line, override in zip(overrides, _parsed(overrides), strict=True):
            if not override.is_sweep_override():
                alternatives.append([line])
                continue
            if not multirun:
                raise InputError(f"{line} gives several values. Add -m to sweep over them.")
            if not override.is_discrete_sweep():
                raise InputError(
                    f"{line} is a continuous range, which a sweep cannot cover. List the values, "
                    "or use tune=N."
                )
            key = override.get_key_element()
            alternatives.append([f"{key}={value}" for value in override.sweep_string_iterator()])
        return [list(job) for job in product(*alternatives)]

    def _compose(self, overrides: Sequence[str]) -> Job:
        for override in _parsed(overrides):
            self._check_override(override)
        lines = [open_ended(line) for line in overrides]
        if self.config_dir:
            lines.append(f"hydra.searchpath=[{quoted(f'file://{self.config_dir}')}]")
        config = compose("config", lines, return_hydra_config=True)

        our_keys = [str(key) for key in config if key != "hydra"]
        values: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, our_keys), resolve=True)
        choices = config.hydra.runtime.choices
        dataset = {"name": choices.dataset} | values.pop("dataset")
        model = {"name": choices.model} | values.pop("model")
        if dataset.get("path"):
            dataset["path"] = self._absolute(str(dataset["path"]))
        return Job(
            settings=parse(Settings, values, ""),
            dataset=parse(DatasetSpec, dataset, f"dataset {choices.dataset}"),
            model=parse(ModelSpec, model, f"model {choices.model}"),
            uses_launcher=not config.hydra.launcher._target_.endswith("BasicLauncher"),
            choices={"dataset": choices.dataset, "model": choices.model},
        )

    def _check_override(self, override: Override) -> None:
        """Name a mistyped key or file, with the valid ones, before Hydra stumbles on it."""
        settings = [*GROUPS, *(key for key in conf_file("config") if key != "defaults")]
        key = override.key_or_group
        if re.split("[./]", key)[0] not in settings:
            raise unknown("setting", key, settings)
        if key not in GROUPS:
            return
        name = str(override.value())
        if key == "dataset" and name.startswith(TASK_PREFIXES):
            ConfigStore.instance().store(name, _task_config(name), group="dataset")
        elif name not in self.options(key):
            raise unknown(key, name, self.options(key))

    def _absolute(self, dataset_path: str) -> str:
        """A relative path starts at the user's config folder."""
        if dataset_path.startswith((openml.DATASET, *TASK_PREFIXES)):
            return dataset_path
        start = self.config_dir or Path.cwd()
        return str(start / Path(dataset_path).expanduser())


def _parsed(overrides: Sequence[str]) -> list[Override]:
    loader = GlobalHydra.instance().config_loader()
    return OverridesParser.create(loader).parse_overrides(list(overrides))
