"""The boosters' own parameters: their other names, their checks, and the columns that they name."""

import json
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, unknown

_LIBRARIES = ("catboost", "lightgbm", "xgboost")
# Other names of the parameters that a config or the harness sets. Given under both names,
# CatBoost refuses a parameter, and the other two may take ours in place of the user's.
_SYNONYMS: dict[str, dict[str, tuple[str, ...]]] = {
    "catboost": {
        "iterations": ("n_estimators", "num_boost_round", "num_trees"),
        "learning_rate": ("eta",),
        "depth": ("max_depth",),
        "l2_leaf_reg": ("reg_lambda",),
        "loss_function": ("objective",),
        "random_state": ("random_seed",),
    },
    "lightgbm": {
        "n_estimators": (
            *("num_iterations", "num_iteration", "n_iter", "max_iter", "num_boost_round"),
            *("num_trees", "num_tree", "num_rounds", "num_round", "nrounds"),
        ),
        "learning_rate": ("eta", "shrinkage_rate"),
        "monotone_constraints": ("mc", "monotone_constraint", "monotonic_cst"),
        "random_state": ("seed", "random_seed"),
    },
    "xgboost": {"learning_rate": ("eta",), "n_jobs": ("nthread",), "random_state": ("seed",)},
}
_UNUSED_BY_XGBOOST = re.compile(r'Parameters: \{ (".*") \} are not used')


def library_of(config: Mapping[str, Any]) -> str | None:
    """The booster that an estimator's config builds, if it builds one."""
    path = str(config.get("_target_")).removeprefix("tabtranselu.baselines.")
    library = path.partition(".")[0]
    if library in _LIBRARIES:
        return library
    return None


def with_usual_names(params: Mapping[str, Any], library: str | None) -> dict[str, Any]:
    """Give each parameter the name that the configs use for it."""
    usual_names: dict[str, str] = {}
    for name, synonyms in _SYNONYMS.get(str(library), {}).items():
        usual_names |= dict.fromkeys(synonyms, name)
    return {usual_names.get(name, name): value for name, value in params.items()}


def lightgbm_parameters() -> set[str]:
    """All that LightGBM takes. Its estimators list a few, and ignore a misspelt one in silence."""
    from lightgbm.basic import _ConfigAliases  # private: it has no public list in Python

    return set().union(*_ConfigAliases._get_all_param_aliases().values())


def is_for_columns(name: str, value: Any) -> bool:
    """Whether a parameter may have an entry for each column or class of the real table."""
    return "constraints" in name or isinstance(value, list | tuple | dict) or "," in str(value)


def dry_run(estimator: Any, *, rounds_parameter: str, is_classifier: bool) -> set[str]:
    """Boosters check their parameters only in ``fit``, so run one round on made-up rows.

    Returns the names of the parameters that XGBoost had no use for.
    """
    params = estimator.get_params()
    rounds = params.get(rounds_parameter) or 1
    if type(rounds) is not int or rounds < 1:
        raise InputError(f"{rounds_parameter} must be a whole number from 1 up; got {rounds!r}.")
    estimator.set_params(**{rounds_parameter: 1})
    if "validate_parameters" in params:
        estimator.set_params(validate_parameters=True, verbosity=1)

    target: np.ndarray = np.linspace(0.1, 0.9, 64)  # which every regression loss allows
    if is_classifier:
        target = np.arange(64) % _class_count(params)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimator.fit(pd.DataFrame({"x": np.arange(64.0)}), target)

    unused = set()
    for warning in caught:
        for listed in _UNUSED_BY_XGBOOST.findall(str(warning.message)):
            unused.update(re.findall(r'"([^"]+)"', listed))
    return unused


def _class_count(params: Mapping[str, Any]) -> int:
    if params.get("num_class"):
        return min(params["num_class"], 64)
    if str(params.get("objective")).startswith("multi"):
        return 3
    return 2


def names_columns(config: Mapping[str, Any]) -> bool:
    return library_of(config) is not None and len(_column_parameters(config)) > 0


def _column_parameters(config: Mapping[str, Any]) -> list[str]:
    names = []
    for name, value in config.items():
        is_listing = isinstance(value, list | tuple | dict) or _are_signs_as_text(name, value)
        if is_listing and re.search("constraints|feature", name):
            names.append(name)
    return names


def _are_signs_as_text(name: str, value: Any) -> bool:
    """Whether the constraints are given as text, as in ``monotone_constraints="(1,0,-1)"``."""
    is_text = name == "monotone_constraints" and isinstance(value, str)
    return is_text and re.fullmatch(r"[-01, ()]+", value) is not None


def with_positions(config: Mapping[str, Any], columns: list[str], inputs: Any) -> dict[str, Any]:
    """The parameters that name columns, with their positions instead: a booster sees no names."""
    params = {}
    for name in _column_parameters(config):
        value = config[name]
        if _are_signs_as_text(name, value):
            value = [int(sign) for sign in re.findall(r"-?\d", value)]
        value = _positions_in(value, columns)
        if name == "monotone_constraints":
            value = _one_for_each_column(value, columns)
            _check_ordered(value, columns, inputs)
        if library_of(config) == "xgboost":  # it takes positions only as text
            if name == "monotone_constraints":
                value = f"({','.join(str(sign) for sign in value)})"
            elif name == "interaction_constraints":
                value = json.dumps(value)
        params[name] = value
    return params


def _positions_in(value: Any, columns: list[str]) -> Any:
    if isinstance(value, dict):
        return {_positions_in(column, columns): entry for column, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_positions_in(entry, columns) for entry in value]
    if not isinstance(value, str):
        return value
    if value not in columns:
        raise unknown("column", value, columns)
    return columns.index(value)


def _check_ordered(signs: list[int], columns: list[str], inputs: Any) -> None:
    """Refuse a constraint on a category, on which LightGBM would abort the whole process."""
    for sign, column, dtype in zip(signs, columns, pd.DataFrame(inputs).dtypes, strict=False):
        if sign and isinstance(dtype, pd.CategoricalDtype):
            raise InputError(
                f"monotone_constraints cannot apply to {column!r}, whose categories have no order. "
                "Leave it out, or turn it into numbers."
            )


def _one_for_each_column(signs: list[int] | dict[int, int], columns: list[str]) -> list[int]:
    if isinstance(signs, dict):
        return [signs.get(position, 0) for position in range(len(columns))]
    if len(signs) != len(columns):
        raise InputError(
            f"monotone_constraints has {len(signs)} entries, and the model reads {len(columns)} "
            f"columns. Give them by name, as in {{{columns[0]!r}: 1}}."
        )
    return signs
