"""Resolve a model's config for a task, and refuse one that cannot run, before any training."""

import importlib.util
import inspect
import logging
import pickle
from dataclasses import dataclass
from typing import Any

from hydra.utils import get_object

from ... import metrics
from ...errors import InputError, unknown
from ...losses import Loss
from ..data.specs import Task
from ..environment import conf_file
from ..records.specs import ModelSpec, Protocol, Setup
from . import boosters
from .fitting import build
from .objects import ObjectSpec


class BrokenLibraryError(InputError):
    """A model's library is installed, but does not load. The other models can still run."""


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How every model of a run is to be trained. Not all of it applies to each."""

    protocol: Protocol = "default"
    tune: int = 0
    time_limit: float | None = None
    stop_on: str | None = None


ONE_FIT = Budget()
_LEVEL = "LEVEL"  # in a model's `losses`, it stands for the quantile


def _install_hint(extra: str) -> str:
    return f'In a checkout of tabtranselu, run: pip install ".[{extra}]"'


def require(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(f"This needs {module}, which is not installed. {_install_hint(extra)}")


def resolve(model: ModelSpec, task: Task, budget: Budget = ONE_FIT) -> Setup:
    """The setup of a model for this task.

    It leaves out all that cannot change the model's result, such as a metric that it cannot
    stop on, so that such settings do not retrain its trials.
    """
    estimator = _estimator_config(model, task)
    is_bagged = budget.protocol != "default"
    tune = _tries(model, budget)
    stops_early = is_bagged and model.stopping is not None

    stop_on = None
    metric = metrics.find(budget.stop_on, task)
    if metric is not None and metric.name not in metrics.SAME_AS_LOSS:
        has_loss = metric.loss.name in model.losses
        if has_loss or tune or stops_early or _accepts(model, estimator, "stop_on"):
            stop_on = metric.name
        if has_loss:
            estimator = estimator | _params_for(metric.loss, model)

    search = dict(model.search) if tune else {}
    if stops_early and model.dry_run:
        search.pop(model.dry_run, None)  # early stopping finds the number of rounds
    if is_bagged:
        estimator = estimator | model.bagged
    params = boosters.with_usual_names(model.params, boosters.library_of(estimator))
    return Setup(
        estimator=estimator | params,
        pickled=model.pickled if isinstance(model, ObjectSpec) else None,
        input=conf_file("inputs")[model.input],
        scale_target=model.scale_target and task == "regression",
        tune=tune,
        search=search,
        protocol=budget.protocol,
        time_limit=budget.time_limit,
        stopping=model.stopping if is_bagged or budget.time_limit else None,
        bags=model.bags,
        stop_on=stop_on,
    )


def _estimator_config(model: ModelSpec, task: Task) -> dict[str, Any]:
    role = {"classification": "classifier", "regression": "regressor"}[task]
    config = getattr(model, role) or {}
    if "_target_" not in config and not isinstance(model, ObjectSpec):
        raise InputError(
            f"Model {model.name} has no `{role}` with a `_target_`. Add one to its YAML."
        )
    return config


def _params_for(loss: Loss, model: ModelSpec) -> dict[str, Any]:
    """The parameters that make the model's regressor train on this loss."""
    params = {}
    for name, value in model.losses[loss.name].items():
        if value == _LEVEL:
            value = loss.quantile
        elif isinstance(value, str):
            value = value.replace(_LEVEL, str(loss.quantile))
        params[name] = value
    return params


def _tries(model: ModelSpec, budget: Budget) -> int:
    if budget.tune == 0:
        return 0
    if model.search:
        require("optuna", "tune")
        return budget.tune
    if budget.protocol != "default":  # with nothing to search, its one bag is its best
        return 0
    fix = "Add one to its YAML."
    if isinstance(model, ObjectSpec):
        fix = "Leave out tune=, and wrap the estimator in a GridSearchCV."
    raise InputError(f"Model {model.name} has no `search` space to tune. {fix}")


def _accepts(model: ModelSpec, config: dict[str, Any], name: str) -> bool:
    """Whether the estimator, or its ``fit``, has a parameter of this name."""
    try:
        if isinstance(model, ObjectSpec):
            owner = pickle.loads(model.pickled)
            names = set(owner.get_params(deep=False))
        else:
            maker = _imported(config["_target_"])
            owner = getattr(maker, "__self__", maker)  # the class of a class method
            names = parameter_names(config["_target_"])
        return name in names or name in inspect.signature(owner.fit).parameters
    except Exception:  # whatever its import raises: `check` will explain it
        return False


def _imported(path: str) -> Any:
    logging.getLogger("hydra.utils").disabled = True  # it logs the error that it raises
    try:
        return get_object(path)
    except ImportError as error:
        cause = error.__cause__
        is_broken = type(cause) is ImportError or isinstance(cause, OSError | ValueError)
        if not is_broken:
            raise
        reason = " ".join(str(cause).split())
        fix = "Install it again."
        if "libomp" in reason or "OpenMP" in reason:
            fix = (
                "It needs OpenMP: on macOS run `brew install libomp`; on Debian, install libgomp1."
            )
        raise BrokenLibraryError(f"Its library does not load ({reason[:120]}). {fix}") from None


def parameter_names(path: str) -> set[str]:
    """The parameters of a class or function, and of each class that its ``**kwargs`` go on to."""
    target = _imported(path)
    owner = getattr(target, "__self__", target)
    functions = []
    if not isinstance(target, type):
        functions.append(target)
    if isinstance(owner, type):
        functions += [vars(base)["__init__"] for base in owner.__mro__ if "__init__" in vars(base)]

    names: set[str] = set()
    for function in functions:
        has_more_keywords = False
        for parameter in inspect.signature(function).parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:
                has_more_keywords = True
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                names.add(parameter.name)
        if not has_more_keywords:
            break
    return names - {"self"}


def check(model: ModelSpec, setup: Setup, task: Task) -> None:
    """Build the estimator and have it check its parameters, without any real training."""
    try:
        if not setup.is_object:
            _check_names(model, setup)
        estimator = build(setup, seed=0)
        _check_interface(estimator, setup, task)
        _check_values(estimator, model, setup, task)
    except BrokenLibraryError:
        raise
    except Exception as error:  # whatever the model's library raises
        cause = error.__cause__ or error
        message = " ".join(str(cause).partition("Stack trace")[0].split())
        if model.extra and isinstance(cause, ImportError):
            message += f" {_install_hint(model.extra)}"
        raise InputError(f"Model {model.name}: {message}") from None


def _known_names(model: ModelSpec, setup: Setup) -> set[str]:
    names = parameter_names(setup.estimator["_target_"]) | set(model.also_takes)
    if boosters.library_of(setup.estimator) == "lightgbm":
        names |= boosters.lightgbm_parameters()
    return names


def _check_names(model: ModelSpec, setup: Setup) -> None:
    names = _known_names(model, setup)
    if model.dry_run and boosters.library_of(setup.estimator) == "xgboost":
        names |= set(setup.estimator)  # it has no list of them all, but tells in its dry run
    for name in [*setup.estimator, *setup.search]:
        if name not in names and not name.startswith("_"):
            raise unknown("parameter", name, sorted(names))


def _check_interface(estimator: Any, setup: Setup, task: Task) -> None:
    if setup.stopping:
        _imported(setup.stopping)
    if setup.bags and "cv" not in estimator.get_params():
        raise InputError("`bags` needs an estimator that takes `cv`.")
    if task == "classification" and not hasattr(estimator, "predict_proba"):
        raise InputError("It has no predict_proba. Wrap it in CalibratedClassifierCV.")


def _check_values(estimator: Any, model: ModelSpec, setup: Setup, task: Task) -> None:
    if hasattr(estimator, "check_params"):
        estimator.check_params()
    elif hasattr(estimator, "_parameter_constraints"):
        # Private: scikit-learn has no public way to check parameters short of fitting.
        estimator._validate_params()
    elif model.dry_run:
        _dry_run(model, setup, task)


def _dry_run(model: ModelSpec, setup: Setup, task: Task) -> None:
    """Fit one round on made-up rows, without the parameters that refer to the real columns."""
    names = _known_names(model, setup)
    config = {
        name: value
        for name, value in setup.estimator.items()
        if not (name in names and boosters.is_for_columns(name, value))
    }
    unused_names = boosters.dry_run(
        build(setup.model_copy(update={"estimator": config}), seed=0),
        rounds_parameter=str(model.dry_run),
        is_classifier=task == "classification",
    )
    unknown_names = unused_names - names
    if unknown_names:
        raise unknown("parameter", min(unknown_names), sorted(names))
