"""Let a scikit-learn estimator object stand where a model's YAML file would."""

import hashlib
import io
import re
import sys
from collections.abc import Mapping
from types import FunctionType
from typing import Any

import cloudpickle
import pandas as pd
from pydantic import Field
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ...errors import InputError
from ...table.gated import Gated
from ...table.private import RARE
from ...table.target import check_weighted_classes
from ..data.dataset import Dataset
from ..data.labelled import OwnTable
from ..records.specs import ModelSpec

_LONGEST_DESCRIPTION = 500
# A booster is stopped early as those in conf/model/ are. A subclass may fit in its own way.
_BOOSTER_CLASS = re.compile(
    r"(catboost|lightgbm|xgboost)\.\w+\.(CatBoost|LGBM|XGB)(Classifier|Regressor)"
)


class ObjectSpec(ModelSpec):
    """The config of an estimator object: a description for the records, and the object itself."""

    pickled: bytes = Field(exclude=True, repr=False)


def check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type):
        name = estimator.__name__
        raise InputError(f"{name} is a class. Give an estimator made from it, as in {name}().")
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise InputError(
            f"A model is a name, such as 'linear', or a scikit-learn estimator; got {estimator!r}."
        )


def default_name(estimator: Any) -> str:
    """Its class's name; for a pipeline, that of its last step."""
    if isinstance(estimator, Pipeline):
        return default_name(estimator.steps[-1][1])
    return type(estimator).__name__


def spec_of(estimator: Any, name: str, table: OwnTable) -> ObjectSpec:
    """The config of an unfitted copy of this estimator, for this table."""
    _check_task(estimator, name, table)
    try:
        estimator = clone(estimator)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"Model {name} cannot be cloned, and each fit needs a fresh copy from "
            f"sklearn.base.clone: {error}"
        ) from None
    for parameter, value in estimator.get_params().items():
        if parameter.rpartition("__")[2] == "class_weight":
            estimator.set_params(**{parameter: class_weight_by_position(value, table)})

    pickler = _Pickler()
    try:
        pickler.dump(estimator)
    except Exception as error:  # whatever the object's own code raises
        raise InputError(
            f"Model {name} cannot be pickled, so it cannot be sent to a worker process: {error}"
        ) from None
    pickled = pickler.buffer.getvalue()
    # All of this is in its trials' keys, so a change to a parameter or to its code retrains them.
    config = {
        "object": _description(estimator),
        "digest": hashlib.sha256(pickled).hexdigest()[:16],
        "uses": [{"_target_": path} for path in sorted(pickler.imported_names)],
    }
    is_ours = type(estimator).__module__ == "tabtranselu.estimators"
    return ObjectSpec(
        name=name,
        classifier=config,
        regressor=config,
        input="raw" if _prepares_its_input(estimator) else "one_hot",
        stopping=_stopping_function(estimator),
        ours=is_ours,
        bags=is_ours,
        pickled=pickled,
    )


def _stopping_function(estimator: Any) -> str | None:
    booster = _BOOSTER_CLASS.fullmatch(f"{type(estimator).__module__}.{type(estimator).__name__}")
    if booster is None:
        return None
    return f"tabtranselu.baselines.boosting.fit_{booster[1]}"


def _description(estimator: Any) -> str:
    """Its ``repr`` on one line, without the memory addresses that differ from run to run."""
    text = re.sub(r" at 0x[0-9a-f.]+", "", repr(estimator))
    return " ".join(text.split())[:_LONGEST_DESCRIPTION]


def _check_task(estimator: Any, name: str, table: OwnTable) -> None:
    if not hasattr(estimator, "__sklearn_tags__"):  # it does not say what it is
        return
    task = table.dataset.task
    if is_regressor(estimator) and task == "classification":
        kind = "regressor"
    elif is_classifier(estimator) and task == "regression":
        kind = "classifier"
    else:
        return
    raise InputError(
        f"Model {name} is a {kind}, but the target was read for {task}. Give another estimator, "
        "or say which task is meant with task=."
    )


def _prepares_its_input(estimator: Any) -> bool:
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(part, Pipeline | ColumnTransformer | Gated) for part in parts)


def without_feature(estimator: Any, name: str, dataset: Dataset) -> Any:
    """The estimator for a table that lacks this feature of ``dataset``, which it may have named.

    A pipeline still finds the column in its place, with one value in all rows.
    """
    if isinstance(estimator, Gated):
        return _without_declared_type(estimator, name)
    # Dates and free text reach a pipeline as numbers, after the other columns.
    plain = dataset.X.select_dtypes(exclude="datetime").drop(columns=list(dataset.texts))
    if name not in plain or not _prepares_its_input(estimator):
        return estimator
    value: str | float = RARE
    if plain[name].dtype.kind == "f":
        value = 0.0
    column = {"name": name, "position": list(plain).index(name), "value": value}
    return make_pipeline(FunctionTransformer(_with_constant_column, kw_args=column), estimator)


def _without_declared_type(estimator: Any, name: str) -> Any:
    estimator = clone(estimator)
    if isinstance(estimator.column_types, Mapping):
        estimator.column_types = dict(estimator.column_types)
        estimator.column_types.pop(name, None)
    if isinstance(estimator.categorical_features, list | tuple):
        categories = estimator.categorical_features
        estimator.categorical_features = [column for column in categories if column != name]
    return estimator


def _with_constant_column(
    features: pd.DataFrame, *, name: str, position: int, value: str | float
) -> pd.DataFrame:
    column = pd.Series(value, index=features.index)
    if isinstance(value, str):
        column = column.astype("category")
    features = features.copy()
    features.insert(position, name, column)
    return features


def class_weight_by_position(class_weight: Any, table: OwnTable) -> Any:
    """Users name the classes, but a model is given each row's position among them."""
    if not isinstance(class_weight, Mapping) or table.labels is None:
        return class_weight
    labels = table.labels.tolist()
    weights = {}
    for label, weight in class_weight.items():
        if label not in labels:  # a file's labels are text
            label = str(label)
        weights[label] = weight
    check_weighted_classes(weights, labels)
    return {position: weights[label] for position, label in enumerate(labels) if label in weights}


class _Pickler(cloudpickle.Pickler):
    """Notes the classes and functions that the pickle only names. A notebook's are copied in."""

    def __init__(self) -> None:
        self.buffer = io.BytesIO()
        self.imported_names: set[str] = set()
        super().__init__(self.buffer)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            package = sys.modules.get(str(value.__module__).partition(".")[0])
            if getattr(package, "__spec__", None) and value.__module__ != "__main__":
                self.imported_names.add(f"{value.__module__}.{value.__qualname__}")
        return super().reducer_override(value)
