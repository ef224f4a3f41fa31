"""The models that a user gives to ``compare`` or ``fit``: names, or estimator objects."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sklearn.base import BaseEstimator

from ...errors import InputError
from ..data.labelled import OwnTable
from ..environment import conf_file
from ..records import keys
from ..records.specs import ModelSpec
from ..trials import config, objects
from .workspace import Workspace

Model: TypeAlias = str | BaseEstimator
Models: TypeAlias = str | Sequence[Model | tuple[str, BaseEstimator]] | Mapping[str, BaseEstimator]
BEST_OR_BLEND = ("best", "blend")  # what ``fit`` takes in place of a model's name


@dataclass(frozen=True, kw_only=True)
class Entrant:
    """A model under the name that reports give it."""

    name: str
    model: ModelSpec | BaseEstimator  # what its YAML file says, or the user's object

    @property
    def is_object(self) -> bool:
        return not isinstance(self.model, ModelSpec)

    def spec(self, table: OwnTable) -> ModelSpec:
        if isinstance(self.model, ModelSpec):
            return self.model
        return objects.spec_of(self.model, self.name, table)


def entrants_of(models: Models, workspace: Workspace) -> list[Entrant]:
    """Look up each name, and name each object. A fault shows before any table is read."""
    entrants: list[Entrant] = []
    class_counts: Counter[str] = Counter()
    with config.composer(workspace.config_dir) as composer:
        for item in _as_list(models):
            if isinstance(item, str):
                spec = composer.model(item.strip())
                entrants.append(Entrant(name=spec.name, model=spec))
            elif isinstance(item, tuple) and len(item) == 2:
                entrants.append(_named_object(*item))
            else:
                entrants.append(_object_named_by_class(item, class_counts))
    if not entrants:
        raise InputError(
            "The list of models is empty. Name some, or leave it out to use the default models."
        )
    return entrants


def _as_list(models: Any) -> list[Any]:
    if isinstance(models, str):
        return models.split(",")
    if isinstance(models, Mapping):
        return list(models.items())
    if hasattr(models, "fit"):
        return [models]
    return list(models)


def _named_object(name: str, estimator: Any) -> Entrant:
    if not (isinstance(name, str) and re.fullmatch(r"[\w.+-]+", name)) or name in BEST_OR_BLEND:
        raise InputError(
            f"A model's name is one word, such as 'deep_forest', other than best or blend; "
            f"got {name!r}."
        )
    if isinstance(estimator, str):
        raise InputError(f"{estimator!r} has a name already. List it as a plain string.")
    objects.check_estimator(estimator)
    return Entrant(name=name, model=estimator)


def _object_named_by_class(estimator: Any, class_counts: Counter[str]) -> Entrant:
    """A second object of a class is numbered: ``Ridge``, ``Ridge-2``."""
    objects.check_estimator(estimator)
    name = objects.default_name(estimator)
    class_counts[name] += 1
    if class_counts[name] > 1:
        name += f"-{class_counts[name]}"
    return Entrant(name=name, model=estimator)


def usual_entrants(workspace: Workspace, *, tunable_only: bool) -> list[Entrant]:
    """The models of conf/compare.yaml whose libraries are installed."""
    usable = []
    absent = []
    with config.composer(workspace.config_dir) as composer:
        for name in conf_file("compare")["models"]:
            spec = composer.model(name)
            if keys.model_reach(spec.classifier, spec.regressor).missing:
                absent.append(spec)
            elif spec.search or not tunable_only:
                usable.append(Entrant(name=name, model=spec))
    if absent:
        message = f"Leaving out {' and '.join(spec.name for spec in absent)}: not installed."
        extras = sorted({spec.extra for spec in absent if spec.extra})
        if extras:
            message += f' To add them: pip install ".[{",".join(extras)}]"'
        workspace.say(message)
    return usable
