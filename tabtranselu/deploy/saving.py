"""One TabTranSELU estimator as plain values and safetensors. Loading runs no code."""

from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np
import safetensors.torch
from sklearn.utils.validation import check_is_fitted

from .. import migrations
from ..errors import InputError
from ..estimators import TabTranSELUClassifier, TabTranSELURegressor
from ..hardware import torch_defaults
from ..nn.network import build
from ..nn.randomness import seeded
from ..recipes import Recipe
from ..table.encoding import Encoding
from ..table.storing import restored, stored
from . import archive
from .archive import FORMAT_VERSION as FORMAT_VERSION
from .archive import to_json as to_json

WEIGHTS = "weights.safetensors"
Model = TabTranSELUClassifier | TabTranSELURegressor
_TASKS: dict[str, type[Model]] = {
    "classification": TabTranSELUClassifier,
    "regression": TabTranSELURegressor,
}
_FITTED = (
    "n_outputs_",
    "temperature_",
    "history_",
    "feature_importances_",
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
        **archive.STAMP,
        "task": "regression" if classes is None else "classification",
        "params": model.recipe_.params(),
        "recipe_version": model.recipe_.version,
        "training_rows_held": model.n_rows_held_,
        "schema": stored(model.schema_),
        "encoding": asdict(model.encoding_),
        "classes": None if classes is None else classes.tolist(),
        "classes_dtype": None if classes is None else classes.dtype.str,
        "fitted": {name: getattr(model, name) for name in _FITTED if hasattr(model, name)},
        "metadata": getattr(model, "metadata_", {}),
    }


def weights(model: Model) -> bytes:
    return safetensors.torch.save(model.network_.state_dict())


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write a fitted model to one file, atomically."""
    archive.write(path, describe(model), {WEIGHTS: weights(model)})


def load_model(path: str | PathLike[str]) -> Model:
    """Read what ``save_model`` wrote. The model predicts exactly as it did."""

    def estimator(description: dict[str, Any], files: archive.Files) -> Model:
        if "parts" in description:
            raise InputError(f"{path} holds other models than ours. Use Predictor.load.")
        threshold = description.get("predictor", {}).get("threshold")
        if threshold:
            description["metadata"]["threshold"] = threshold
        return restore(description, files[WEIGHTS])

    return archive.read(path, estimator)


@torch_defaults()
def restore(description: dict[str, Any], tensors: bytes) -> Model:
    description = migrations.upgraded(migrations.MODEL_FILE, description)
    recipe = Recipe.of(migrations.upgraded(Recipe, description["params"]))
    model = _TASKS[description["task"]].from_recipe(recipe)
    model.recipe_ = recipe
    model.encoding_ = Encoding.of(description["encoding"])
    model.adopt_schema(restored(description["schema"]))
    state = {name: description["fitted"][name] for name in _FITTED if name in description["fitted"]}
    if "feature_importances_" in state:
        state["feature_importances_"] = np.array(state["feature_importances_"])
    if description["classes"] is not None:
        state["classes_"] = np.array(description["classes"], dtype=description["classes_dtype"])
    for name, value in (state | {"metadata_": description["metadata"]}).items():
        setattr(model, name, value)
    with seeded(0):
        model.network_ = build(recipe, model.encoding_, model.n_outputs_).eval()
    model.network_.load(safetensors.torch.load(tensors), recipe.neighbours)
    return model
