"""Saved models: a zip of ``model.json`` and ``weights.safetensors``. Loading runs no code."""

import json
import zipfile
import zlib
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from sklearn.utils.validation import check_is_fitted

from .. import __version__, atomic
from ..errors import InputError
from ..estimators import TabTranSELUClassifier, TabTranSELURegressor
from ..nn.network import build
from ..nn.randomness import seeded
from ..recipes import Recipe
from ..table.encoding import CategoryColumn, Encoding, NumberColumn
from ..table.storing import restored, stored

FORMAT_VERSION = 3
Model = TabTranSELUClassifier | TabTranSELURegressor
_TASKS: dict[str, type[Model]] = {
    "classification": TabTranSELUClassifier,
    "regression": TabTranSELURegressor,
}
_FITTED = (
    "n_outputs_",
    "temperature_",
    "history_",
    "runtime_",
    "timed_out_",
    "target_mean_",
    "target_scale_",
)


def require_saveable(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"Only a TabTranSELU estimator can be saved or exported, not a {type(model).__name__}. "
            "Pass the estimator itself, such as pipeline[-1] or search.best_estimator_, and keep "
            "the steps before it; or pickle the whole."
        )
    check_is_fitted(model)


def describe(model: Model) -> dict[str, Any]:
    """All of a fitted model but its weights, as plain values."""
    require_saveable(model)
    classes = getattr(model, "classes_", None)
    return {
        "format_version": FORMAT_VERSION,
        "tabtranselu": __version__,
        "task": "regression" if classes is None else "classification",
        "params": model.recipe_.params(),
        "recipe_version": model.recipe_.version,
        "schema": stored(model.schema_),
        "encoding": asdict(model.encoding_),
        "classes": None if classes is None else classes.tolist(),
        "classes_dtype": None if classes is None else classes.dtype.str,
        "fitted": {name: getattr(model, name) for name in _FITTED if hasattr(model, name)},
        "metadata": getattr(model, "metadata_", {}),
    }


def to_json(values: dict[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        raise InputError(f"{value!r} cannot be saved. Use text or numbers as labels and settings.")

    return json.dumps(values, default=plain)


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write a fitted model to one file, atomically."""
    description = to_json(describe(model))
    with atomic.replacing(Path(path)) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr("model.json", description)
        archive.writestr("weights.safetensors", safetensors.torch.save(model.network_.state_dict()))


def load_model(path: str | PathLike[str]) -> Model:
    """Read what ``save_model`` wrote. The model predicts exactly as it did."""
    try:
        with zipfile.ZipFile(path) as archive:  # reading checks each member's CRC
            description = json.loads(archive.read("model.json"))
            if (version := description["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}; this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade tabtranselu."
                )
            weights = safetensors.torch.load(archive.read("weights.safetensors"))
        return _restore(description, weights)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        safetensors.SafetensorError,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(
            f"{path} is damaged, or is not a TabTranSELU model ({str(error)[:100]}). "
            "Copy it again, or fit it again."
        ) from None


def _restore(description: dict[str, Any], weights: dict[str, torch.Tensor]) -> Model:
    version = description["format_version"]
    recipe = Recipe.of(description["params"], description.get("recipe_version", version))
    model = _TASKS[description["task"]].from_recipe(recipe)
    model.recipe_ = recipe
    model.encoding_ = Encoding(
        [NumberColumn(**column) for column in description["encoding"]["numbers"]],
        [CategoryColumn(**column) for column in description["encoding"]["categories"]],
    )
    model.adopt_schema(restored(description["schema"], model.encoding_, description["metadata"]))
    state = {name: description["fitted"][name] for name in _FITTED if name in description["fitted"]}
    if description["classes"] is not None:
        state["classes_"] = np.array(description["classes"], dtype=description["classes_dtype"])
    for name, value in (state | {"metadata_": description["metadata"]}).items():
        setattr(model, name, value)
    with seeded(0):
        model.network_ = build(recipe, model.encoding_, model.n_outputs_).eval()
    model.network_.load_state_dict(weights)
    return model
