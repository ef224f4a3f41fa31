"""From requests to an experiment: read the data, key the cells, and refuse what cannot run."""

import functools
import importlib.util
import inspect
import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from hydra.utils import get_object

from ...errors import InputError, unknown
from ..data.dataset import Dataset
from ..data.loading import UnavailableError, load
from ..data.specs import Task
from ..environment import CONF
from ..records import keys
from ..records.specs import Cell, Experiment, ModelSpec, Setup
from ..records.store import Store
from .config import Request, Settings
from .fitting import build
from .pool import Trial


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    settings: Settings
    datasets: dict[str, Dataset]  # by fingerprint
    pending: list[Trial]


@functools.cache
def _conf(name: str) -> Any:
    return yaml.safe_load((CONF / f"{name}.yaml").read_text())


def _install(extra: str) -> str:
    return f'In a checkout of tabtranselu, run: pip install ".[{extra}]"'


def require(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(f"This needs {module}, which is not installed. {_install(extra)}")


def resolve(model: ModelSpec, task: Task, tune: int) -> Setup:
    role = "classifier" if task == "classification" else "regressor"
    estimator = getattr(model, role)
    if not (estimator and "_target_" in estimator):
        raise InputError(
            f"Model {model.name} has no `{role}` with a `_target_`. Add one to its YAML."
        )
    if tune and not model.search:
        raise InputError(f"Model {model.name} has no `search` space to tune. Add one to its YAML.")
    if tune:
        require("optuna", "tune")
    return Setup(
        estimator=estimator | model.params,
        input=_conf("inputs")[model.input],
        scale_target=model.scale_target and task == "regression",
        tune=tune,
        search=model.search if tune else {},
    )


def parameter_names(path: str) -> set[str]:
    """Named parameters, and those of any base class or owner that ``**kwargs`` go on to."""
    logging.getLogger("hydra.utils").disabled = True  # it logs the error that it raises
    target = get_object(path)
    owner = getattr(target, "__self__", target)
    names: set[str] = set()
    makers = [owner]
    if isinstance(owner, type):
        makers = [vars(base)["__init__"] for base in owner.__mro__ if "__init__" in vars(base)]
    for maker in makers:
        parameters = inspect.signature(maker).parameters.values()
        names |= {p.name for p in parameters if p.kind is not p.VAR_KEYWORD} - {"self", "args"}
        if all(p.kind is not p.VAR_KEYWORD for p in parameters):
            break
    return names


def check(model: ModelSpec, setup: Setup, task: Task) -> None:
    """Build the estimator and have it check its parameters, without any real training."""
    try:
        names = parameter_names(setup.estimator["_target_"]) | set(model.also_takes)
        for name in [*setup.estimator, *setup.search]:
            if name not in names and not name.startswith("_"):
                raise unknown("parameter", name, sorted(names))
        estimator = build(setup.estimator, 0)
        if task == "classification" and not hasattr(estimator, "predict_proba"):
            raise InputError("It has no predict_proba. Wrap it in CalibratedClassifierCV.")
        if hasattr(estimator, "check_params"):
            estimator.check_params()
        elif hasattr(estimator, "_parameter_constraints"):  # scikit-learn's own estimators
            estimator._validate_params()
        elif model.dry_run:
            _dry_run(estimator, model.dry_run)
    except Exception as error:  # whatever the model's library raises
        cause = error.__cause__ or error
        hint = f" {_install(model.extra)}" if model.extra and isinstance(cause, ImportError) else ""
        message = str(cause).partition("Stack trace")[0].strip()
        raise InputError(f"Model {model.name}: {' '.join(message.split())}{hint}") from None


def _dry_run(estimator: Any, rounds: str) -> None:
    """Boosters check their parameters only in ``fit``: run one round on made-up rows."""
    if type(value := estimator.get_params().get(rounds) or 1) is not int or value < 1:
        raise InputError(f"{rounds} must be a whole number from 1 up; got {value!r}.")
    estimator.set_params(**{rounds: 1}).fit(
        pd.DataFrame({"x": np.arange(64.0)}), np.arange(64) // 32
    )


def plan(
    requests: Sequence[Request], store: Store, command: str, config_dir: Path | None = None
) -> Plan:
    if not requests:
        raise InputError("This grid has no cells. Check `datasets` and `models`.")
    settings, published = requests[0].settings, _conf("published")
    loaded: dict[str, Dataset] = {}
    unavailable: dict[str, str] = {}
    cells: dict[tuple[str, str], Cell] = {}
    models: dict[tuple[str, str], ModelSpec] = {}
    for request in requests:
        label, split = request.dataset_label, request.settings.split
        if label not in loaded and label not in unavailable:
            try:
                loaded[label] = load(request.dataset, split)
                print(*loaded[label].notes, sep="\n", end="\n\n" * bool(loaded[label].notes))
            except UnavailableError as error:
                unavailable[label] = str(error)
                print(error, file=sys.stderr)
        if label in unavailable:
            continue
        setup = resolve(request.model, loaded[label].task, request.settings.tune)
        place = (label, request.model_label)
        earlier = cells.get(place)
        if earlier and earlier.setup != setup:
            raise InputError(
                f"Two different models are called {request.model_label!r}. Rename one."
            )
        figures = published.get(request.dataset.name, {}) if request.as_published else {}
        models[place] = request.model
        cells[place] = Cell(
            dataset=label,
            model=request.model_label,
            spec=request.dataset,
            data=loaded[label].summary,
            split=split,
            setup=setup,
            code=keys.current_code(setup),
            seeds=tuple(sorted({*request.settings.seeds, *(earlier.seeds if earlier else ())})),
            published=figures.get(request.model.name),
            swept=request.swept,
            cost=request.model.cost,
        )

    pending: dict[str, Trial] = {}
    checked = set()
    for place, cell in cells.items():
        for seed, key in keys.trial_keys(cell).items():
            if not store.read(key, thorough=True):
                if (identity := cell.setup.model_dump_json()) not in checked:
                    check(models[place], cell.setup, cell.data.task)
                    checked.add(identity)
                pending.setdefault(key, Trial(cell, seed, key))
    labels = list(dict.fromkeys(request.model_label for request in requests))
    if settings.against and not any(label.startswith(settings.against) for label in labels):
        raise unknown("model for `against`", settings.against, labels)
    experiment = Experiment(
        name=settings.name,
        title=settings.title,
        command=command,
        metric=settings.metric,
        sections=settings.sections,
        against=settings.against,
        config_dir=str(config_dir) if config_dir else None,
        cells=tuple(cells.values()),
        unavailable=unavailable,
        notes=settings.notes,
        readings={
            label: tuple(dataset.notes) for label, dataset in loaded.items() if dataset.notes
        },
    )
    datasets = {dataset.summary.fingerprint: dataset for dataset in loaded.values()}
    return Plan(experiment, settings, datasets, list(pending.values()))
