"""Resolve a model's config for a task, and refuse one that cannot run, before any training."""

import importlib.util
import inspect
import logging
from typing import Any

import numpy as np
import pandas as pd
from hydra.utils import get_object

from ... import metrics
from ...errors import InputError, unknown
from ..data.specs import Task
from ..environment import conf_file
from ..records.specs import ModelSpec, Protocol, Setup
from .fitting import build


class BrokenLibraryError(InputError):
    """A model's library is installed, but does not load. The other models can still run."""


def _install(extra: str) -> str:
    return f'In a checkout of tabtranselu, run: pip install ".[{extra}]"'


def require(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(f"This needs {module}, which is not installed. {_install(extra)}")


def resolve(
    model: ModelSpec,
    task: Task,
    tune: int,
    protocol: Protocol = "default",
    time_limit: float | None = None,
    stop_on: str | None = None,
) -> Setup:
    role = "classifier" if task == "classification" else "regressor"
    estimator, bagged = getattr(model, role), protocol != "default"
    if not (estimator and "_target_" in estimator):
        raise InputError(
            f"Model {model.name} has no `{role}` with a `_target_`. Add one to its YAML."
        )
    tune *= bool(model.search) or not bagged  # with nothing to search, its one bag is its best
    if tune and not model.search:
        raise InputError(f"Model {model.name} has no `search` space to tune. Add one to its YAML.")
    if tune:
        require("optuna", "tune")
    if time_limit and not (bagged or tune or model.stopping or _takes_limit(estimator)):
        time_limit = None  # it cannot change the result, so it stays out of the key
    offered = metrics.names(task)
    watches = tune or (bagged and model.stopping) or (stop_on and _takes_criterion(estimator))
    if stop_on not in offered or stop_on in metrics.SAME_AS_LOSS or not watches:
        stop_on = None
    rounds = model.dry_run if bagged and model.stopping else None  # early stopping finds them
    return Setup(
        estimator=estimator | (model.bagged if bagged else {}) | model.params,
        input=conf_file("inputs")[model.input],
        scale_target=model.scale_target and task == "regression",
        tune=tune,
        search={name: own for name, own in model.search.items() if tune and name != rounds},
        protocol=protocol,
        time_limit=time_limit,
        stopping=model.stopping if bagged or time_limit else None,
        bags=model.bags,
        stop_on=stop_on,
    )


def _takes_limit(estimator: dict[str, Any]) -> bool:
    try:
        return "time_limit" in parameter_names(estimator["_target_"])
    except Exception:  # whatever its import raises: `check` will explain it
        return False


def _takes_criterion(estimator: dict[str, Any]) -> bool:
    try:
        maker = _imported(estimator["_target_"])
        taken = inspect.signature(getattr(maker, "__self__", maker).fit).parameters
        return "stop_on" in {*taken, *parameter_names(estimator["_target_"])}
    except Exception:  # as above
        return False


def _imported(path: str) -> Any:
    logging.getLogger("hydra.utils").disabled = True  # it logs the error that it raises
    try:
        return get_object(path)
    except ImportError as error:
        cause = error.__cause__
        if type(cause) is not ImportError and not isinstance(cause, OSError | ValueError):
            raise
        reason, fix = " ".join(str(cause).split()), "Install it again."
        if "libomp" in reason or "OpenMP" in reason:
            fix = (
                "It needs OpenMP: on macOS run `brew install libomp`; on Debian, install libgomp1."
            )
        raise BrokenLibraryError(f"Its library does not load ({reason[:120]}). {fix}") from None


def parameter_names(path: str) -> set[str]:
    """Named parameters, and those of any base class or owner that ``**kwargs`` go on to."""
    target = _imported(path)
    owner = getattr(target, "__self__", target)
    names: set[str] = set()
    makers = [target]
    if isinstance(owner, type):
        makers = [] if target is owner else [target]
        makers += [vars(base)["__init__"] for base in owner.__mro__ if "__init__" in vars(base)]
    for maker in makers:
        parameters = inspect.signature(maker).parameters.values()
        names |= {p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)} - {
            "self"
        }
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
        if setup.stopping:
            _imported(setup.stopping)
        if setup.bags and "cv" not in estimator.get_params():
            raise InputError("`bags` needs an estimator that takes `cv`.")
        if task == "classification" and not hasattr(estimator, "predict_proba"):
            raise InputError("It has no predict_proba. Wrap it in CalibratedClassifierCV.")
        if hasattr(estimator, "check_params"):
            estimator.check_params()
        elif hasattr(estimator, "_parameter_constraints"):
            # Private: scikit-learn has no public way to check parameters short of fitting.
            estimator._validate_params()
        elif model.dry_run:
            _dry_run(estimator, model.dry_run)
    except BrokenLibraryError:
        raise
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
