"""Each fitted estimator as files in its library's own format. None of them is a pickle."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import migrations
from ..metrics import Task
from . import archive, objects, saving

Files = dict[str, bytes]  # one estimator's files, by suffix
_BOOSTERS = ("catboost", "lightgbm", "xgboost")


@dataclass(frozen=True, kw_only=True)
class Format:
    write: Callable[[Any], Files]
    read: Callable[[Files, Task], Any]


def format_of(estimator: Any) -> str:
    """Return the name in ``FORMATS`` of the format that can hold this estimator."""
    # This goes by the exact class. A user's subclass may predict in its own way, which the
    # library's file would not keep.
    if type(estimator) in saving.MODEL_CLASSES.values():
        return "tabtranselu"
    if isinstance(estimator, _LightGBM):
        return "lightgbm"
    module = type(estimator).__module__.removeprefix("tabtranselu.baselines.")
    library = module.partition(".")[0]
    if library in _BOOSTERS:
        return library
    return "skops"


def _write_tabtranselu(model: saving.Model) -> Files:
    saved = saving.packed(model)
    description = archive.to_json(saved.description)
    return {"json": description.encode(), "safetensors": saved.files[saving.WEIGHTS_FILE]}


def _read_tabtranselu(files: Files, task: Task) -> saving.Model:
    description = migrations.upgraded(migrations.MODEL_FILE, json.loads(files["json"]))
    return saving.restore(description, files["safetensors"])


def _saved_by_booster(booster: Any, suffix: str) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"model.{suffix}")
        booster.save_model(str(path))
        return {suffix: path.read_bytes()}


def _write_catboost(booster: Any) -> Files:
    return _saved_by_booster(booster, "cbm")


def _read_catboost(files: Files, task: Task) -> Any:
    import catboost

    if task == "classification":
        return catboost.CatBoostClassifier().load_model(blob=files["cbm"])
    # It turns logarithms back into counts only if it is told its loss.
    stored = catboost.CatBoostRegressor().load_model(blob=files["cbm"])
    loss = stored.get_all_params()["loss_function"]
    return catboost.CatBoostRegressor(loss_function=loss).load_model(blob=files["cbm"])


def _write_xgboost(booster: Any) -> Files:
    return _saved_by_booster(booster, "ubj")


def _read_xgboost(files: Files, task: Task) -> Any:
    import xgboost

    classes = {"classification": xgboost.XGBClassifier, "regression": xgboost.XGBRegressor}
    booster = classes[task](enable_categorical=True)
    booster.load_model(bytearray(files["ubj"]))
    return booster


class _LightGBM:
    """LightGBM's format holds only the booster. This gives it scikit-learn's interface again."""

    def __init__(self, booster: Any) -> None:
        self.booster_ = booster

    def predict(self, X: Any) -> Any:
        return self.booster_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self.predict(X)
        if probabilities.ndim == 1:
            return np.column_stack([1 - probabilities, probabilities])
        return probabilities


def _write_lightgbm(estimator: Any) -> Files:
    return {"txt": estimator.booster_.model_to_string().encode()}


def _read_lightgbm(files: Files, task: Task) -> _LightGBM:
    import lightgbm

    return _LightGBM(lightgbm.Booster(model_str=files["txt"].decode()))


def _write_skops(estimator: Any) -> Files:
    data, tensors = objects.dumps(estimator)
    return {"skops": data, "safetensors": tensors}


def _read_skops(files: Files, task: Task) -> Any:
    return objects.loads(files["skops"], files["safetensors"])


FORMATS = {
    "tabtranselu": Format(write=_write_tabtranselu, read=_read_tabtranselu),
    "catboost": Format(write=_write_catboost, read=_read_catboost),
    "xgboost": Format(write=_write_xgboost, read=_read_xgboost),
    "lightgbm": Format(write=_write_lightgbm, read=_read_lightgbm),
    "skops": Format(write=_write_skops, read=_read_skops),
}
