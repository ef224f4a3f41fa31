"""Store one TabTranSELU estimator as plain values and safetensors. Loading runs no code."""

import math
from collections import defaultdict
from collections.abc import Set
from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np
import safetensors.torch
import torch
from sklearn.utils.validation import check_is_fitted

from .. import metrics, migrations
from ..blending import MAIN, Blend, NamedNetwork, features_read_by
from ..errors import InputError, shown
from ..estimators import TabTranSELUClassifier, TabTranSELURegressor
from ..hardware import torch_defaults
from ..inference import for_members
from ..nn.network import TabTranSELU, build
from ..nn.randomness import seeded
from ..recipes import Recipe
from ..table import storing
from ..table.encoding import Encoding
from . import archive, expectation
from .archive import Archive

Model = TabTranSELUClassifier | TabTranSELURegressor
MODEL_CLASSES: dict[str, type[Model]] = {
    "classification": TabTranSELUClassifier,
    "regression": TabTranSELURegressor,
}
WEIGHTS_FILE = "weights.safetensors"
_TRIED_ROWS = 4
_NAME_SEPARATOR = "/"  # between a companion's name and the name of one of its tensors
# The fields of a predictor that `expectation.summarise` also gives an estimator.
_TRAINING_SUMMARY = ("positive", "profile", "expected", "basis")
# The fitted attributes that are stored as they are, if the model has them.
_PLAIN_ATTRIBUTES = (
    "n_outputs_",
    "temperature_",
    "history_",
    "feature_importances_",
    "runtime_",
    "timed_out_",
    "target_mean_",
    "target_scale_",
)


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write a fitted TabTranSELU estimator to one file, atomically.

    The file also gets the scores to expect on new rows, for ``evaluate``. A model that held out
    under 1,000 rows is cross-validated for that, the first time that it is saved. That takes up to
    five more fits.

    Parameters
    ----------
    model : TabTranSELUClassifier or TabTranSELURegressor
        The estimator itself. To keep a pipeline around it, pickle the pipeline.
    path : str or path
        By convention it ends in ``.tts``. An existing file is replaced only if it is a saved model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tabtranselu import TabTranSELUClassifier, save_model
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> save_model(TabTranSELUClassifier(epochs=2).fit(X, y), "iris.tts")
    """
    require_saveable(model)
    expectation.summarise(model)
    packed(model).write(path)


def load_model(path: str | PathLike[str]) -> Model:
    """Read a TabTranSELU estimator that this or an earlier release saved.

    It predicts exactly as it did. To read a file that holds other models, use ``Predictor.load``.

    Parameters
    ----------
    path : str or path
        A file that ``save_model`` or ``tabtranselu fit`` wrote.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tabtranselu import TabTranSELUClassifier, load_model, save_model
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> save_model(TabTranSELUClassifier(epochs=2).fit(X, y), "iris.tts")
    >>> load_model("iris.tts").predict_proba(X).shape
    (150, 3)
    """
    with archive.opened(path) as saved:
        if "parts" in saved.description:
            raise InputError(
                f"{path} holds a model other than a single TabTranSELU estimator. Use "
                "Predictor.load."
            )
        model = unpacked(saved)
        # A predictor's threshold also applies to its estimator's `predict`.
        predictor = saved.description.get("predictor", {})
        if predictor.get("threshold"):
            model.metadata_["threshold"] = predictor["threshold"]
        if predictor.get("basis"):
            model.metadata_["training"] = {name: predictor[name] for name in _TRAINING_SUMMARY}
        return model


def require_saveable(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"Only a TabTranSELU estimator can be saved or exported, not a {type(model).__name__}. "
            "Pass the estimator itself, such as pipeline[-1] or search.best_estimator_, and keep "
            "the steps before it; or pickle the whole."
        )
    check_is_fitted(model)


def packed(model: Model) -> Archive:
    """Return the model as plain values and weights, or raise if they would not give it back."""
    saved = Archive(description=describe(model), files={WEIGHTS_FILE: weights(model)})
    if not _gives_same_network(saved, model):
        raise InputError(
            "The model's network is not the one that its parameters build, and a saved model "
            "holds no code. Keep it with joblib.dump, or export it with export_onnx."
        )
    return saved


@torch_defaults()
def _gives_same_network(saved: Archive, model: Model) -> bool:
    """Try the loaded networks on made-up rows. A user may have changed a layer, or added a hook."""
    try:
        loaded = unpacked(saved)
    except (InputError, RuntimeError):  # the weights do not fit it
        return False
    shape = (_TRIED_ROWS, len(model.encoding_.numbers), len(model.scalings))
    numbers = torch.linspace(0, 1, steps=math.prod(shape)).reshape(shape)
    codes = torch.zeros(_TRIED_ROWS, len(model.encoding_.columns), dtype=torch.int16)
    for theirs, ours in zip(loaded.all_networks(), model.all_networks(), strict=True):
        inputs = for_members(theirs.network, *ours.inputs(model.encoding_, numbers, codes))
        with torch.no_grad():
            expected = ours.network.eval()(*inputs)
            if not torch.allclose(theirs.network(*inputs), expected, atol=1e-5, equal_nan=True):
                return False
    return True


def unpacked(saved: Archive) -> Model:
    return restore(saved.description, saved.files[WEIGHTS_FILE])


def describe(model: Model) -> dict[str, Any]:
    """Return all of a fitted model but its weights, as plain values."""
    require_saveable(model)
    task = metrics.task_of(model)
    fitted = {name: getattr(model, name) for name in _PLAIN_ATTRIBUTES if hasattr(model, name)}
    description = archive.HEADER | {
        "task": task,
        "params": model.recipe_.params(),
        "recipe_version": model.recipe_.version,
        "training_rows_held": model.n_rows_held_,
        "schema": storing.stored(model.schema_),
        "encoding": asdict(model.encoding_),
        "companions": {companion.name: companion.temperature for companion in model.companions_},
        "blend": asdict(model.blend_),
        "classes": None,
        "classes_dtype": None,
        "fitted": fitted,
        "metadata": getattr(model, "metadata_", {}),
    }
    if task == "classification":
        description["classes"] = model.classes_.tolist()
        description["classes_dtype"] = model.classes_.dtype.str
    return description


def weights(model: Model) -> bytes:
    tensors = model.network_.state_dict()
    for companion in model.companions_:
        tensors |= companion.network.state_dict(prefix=companion.name + _NAME_SEPARATOR)
    return safetensors.torch.save(tensors)


@torch_defaults()
def restore(description: dict[str, Any], tensors: bytes) -> Model:
    """Return the model that ``describe`` and ``weights`` gave these for."""
    recipe = Recipe.of(migrations.upgraded(Recipe, description["params"]))
    model = MODEL_CLASSES[description["task"]].from_recipe(recipe)
    model.recipe_ = recipe
    model.encoding_ = Encoding.of(description["encoding"])
    model.adopt_schema(storing.restored(description["schema"]))
    model.metadata_ = description["metadata"]
    if description["classes"] is not None:
        model.classes_ = np.array(description["classes"], dtype=description["classes_dtype"])
    for name in _PLAIN_ATTRIBUTES:
        if name in description["fitted"]:
            setattr(model, name, description["fitted"][name])
    if "feature_importances_" in description["fitted"]:
        model.feature_importances_ = np.array(model.feature_importances_)
    weights_by_network = _by_network(safetensors.torch.load(tensors))
    model.network_ = _network(model, recipe, model.encoding_, weights_by_network[MAIN])
    model.companions_ = []
    for name, temperature in description["companions"].items():
        encoding = features_read_by(name, model.encoding_)
        network = _network(model, recipe.of_companion(name), encoding, weights_by_network[name])
        model.companions_.append(NamedNetwork(name=name, network=network, temperature=temperature))
    model.blend_ = Blend(**description["blend"])
    return model


def _by_network(tensors: dict[str, torch.Tensor]) -> dict[str, dict[str, torch.Tensor]]:
    by_network: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    for stored_name, tensor in tensors.items():
        network_name, _, name = stored_name.rpartition(_NAME_SEPARATOR)
        by_network[network_name or MAIN][name] = tensor
    return by_network


def _network(
    model: Model, recipe: Recipe, encoding: Encoding, tensors: dict[str, torch.Tensor]
) -> TabTranSELU:
    with seeded(0):  # so that the caller's random numbers are left alone
        network = build(recipe, encoding, model.n_outputs_).eval()
    _check_same_layers(network.state_dict().keys(), tensors.keys())
    network.load(tensors, recipe)
    return network


def _check_same_layers(built: Set[str], stored: Set[str]) -> None:
    differing = sorted(name for name in built ^ stored if not name.startswith("memory."))
    if differing:
        raise InputError(
            f"This model was saved from a network with other layers: only one of the two has "
            f"{shown(differing[0])}. Open it with the code that saved it, or fit it again."
        )
