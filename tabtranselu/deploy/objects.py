"""Store fitted scikit-learn and torch objects as data, with skops and safetensors.

skops trusts scikit-learn's estimators. Beyond those, a file may name only the types listed here.
Loading creates them without calling their constructors.
"""

import copy
import importlib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch

from ..errors import InputError
from ..migrations import current_name

_TRUSTED_TYPES = {
    "collections.OrderedDict",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "torch._C._nn.gelu",
    "torch.nn.functional.relu",
}
# Any class that one of these defines is trusted.
_TRUSTED_PACKAGES = ("tabtranselu.baselines.", "tabtranselu.table.", "tabtranselu.splits.")
# Any torch module that one of these defines is trusted.
_LAYER_PACKAGES = (
    "torch.nn.modules.",
    "tabtranselu.nn.",
    "tabm.",
    "rtdl_num_embeddings.",
    "rtdl_revisiting_models.",
)


def dumps(estimator: Any) -> tuple[bytes, bytes]:
    """Return a skops file of the estimator without its tensors, and a safetensors file of those.

    An estimator with an ``as_data`` method is stored as the stand-in that this returns.
    """
    import skops.io

    if hasattr(estimator, "as_data"):
        estimator = estimator.as_data()
    estimator = copy.deepcopy(estimator)
    tensors = {}
    for slot in _tensor_slots(estimator):
        tensor = slot.holder[slot.key]
        if tensor is not None:
            tensors[slot.name] = tensor.detach().contiguous().clone()
            slot.holder[slot.key] = None
    data = skops.io.dumps(estimator, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    _checked_types(data)  # what could not be loaded is not written
    return data, safetensors.torch.save(tensors)


def loads(data: bytes, tensors: bytes = b"") -> Any:
    """Return the estimator that ``dumps`` gave these two files for."""
    import skops.io

    try:
        trusted = _checked_types(data)
    except InputError as error:
        raise InputError(f"This model is refused: {error}. Fit it again.") from None
    estimator = skops.io.loads(data, trusted=trusted)
    tensors_by_name = {}
    if tensors:
        tensors_by_name = safetensors.torch.load(tensors)
    for slot in _tensor_slots(estimator):
        slot.holder[slot.key] = tensors_by_name.get(slot.name)
    return estimator


def _checked_types(data: bytes) -> list[str]:
    """Return the types in the file that skops does not trust, or raise if we do not either."""
    import skops.io

    names = skops.io.get_untrusted_types(data=data)
    for name in names:
        if not _is_trusted(current_name(name)):
            raise InputError(f"it holds {name}, which could run code when it is loaded")
    return names


def _is_trusted(name: str) -> bool:
    if name in _TRUSTED_TYPES:
        return True
    if not name.startswith(_TRUSTED_PACKAGES + _LAYER_PACKAGES):
        return False
    module_name, _, class_name = name.rpartition(".")
    named = getattr(importlib.import_module(module_name), class_name, None)
    if not isinstance(named, type):
        return False
    # What counts is where the class is defined, since this module may merely import it.
    home = f"{named.__module__}."
    if home.startswith(_TRUSTED_PACKAGES):
        return True
    return home.startswith(_LAYER_PACKAGES) and issubclass(named, torch.nn.Module)


@dataclass(frozen=True, kw_only=True)
class _TensorSlot:
    """A place in a network that may hold a tensor: ``holder[key]``."""

    name: str  # in the safetensors file
    holder: dict[str, Any]
    key: str


def _tensor_slots(estimator: Any) -> Iterator[_TensorSlot]:
    network = getattr(estimator, "network_", None)
    if not isinstance(network, torch.nn.Module):
        return
    layers = list(network.named_modules())
    for companion in getattr(estimator, "companions_", []):
        layers += companion.network.named_modules(prefix=f"{companion.name}/")
    for path, layer in layers:
        # These are private, but `state_dict` would leave out buffers that are not persistent.
        for holder in (layer._parameters, layer._buffers):
            for key in holder:
                yield _TensorSlot(name=f"{path}.{key}", holder=holder, key=key)
