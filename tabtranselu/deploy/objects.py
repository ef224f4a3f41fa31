"""Fitted objects of scikit-learn and torch as data, through skops.

A file may name only the types listed here. They are made without calling them.
"""

import copy
import importlib
import zipfile
from collections.abc import Iterator
from typing import Any

import safetensors.torch
import torch

from ..errors import InputError
from ..migrations import current_name

_TYPES = {
    "collections.OrderedDict",
    "numpy.dtype",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "torch._C._nn.gelu",
    "torch.nn.functional.relu",
}
# Any class that one of these modules defines.
_OURS = ("tabtranselu.baselines.", "tabtranselu.table.", "tabtranselu.splits.")
# Any layer that one of these packages defines.
_LAYERS = (
    "torch.nn.modules.",
    "tabtranselu.nn.",
    "tabm.",
    "rtdl_num_embeddings.",
    "rtdl_revisiting_models.",
)


def _is_trusted(name: str) -> bool:
    if name in _TYPES or not name.startswith(_OURS + _LAYERS):
        return name in _TYPES
    module, _, own = name.rpartition(".")
    found = getattr(importlib.import_module(module), own, None)
    defined = isinstance(found, type) and found.__module__ == module
    return defined and issubclass(found, object if name.startswith(_OURS) else torch.nn.Module)  # type: ignore[arg-type]


def _checked(data: bytes) -> list[str]:
    import skops.io

    named = skops.io.get_untrusted_types(data=data)
    if refused := [name for name in named if not _is_trusted(current_name(name))]:
        raise InputError(f"it holds {refused[0]}, which could run code when it is loaded")
    return named


def _slots(estimator: Any) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each place that may hold a tensor: its name, the dict that it is in, and its key there."""
    if isinstance(network := getattr(estimator, "network_", None), torch.nn.Module):
        for path, layer in network.named_modules():
            # Private, since `state_dict` leaves out buffers that are not persistent.
            for slots in (layer._parameters, layer._buffers):
                yield from ((f"{path}.{key}", slots, key) for key in slots)


def dumps(estimator: Any) -> tuple[bytes, bytes]:
    """The object without its tensors, and those. With ``as_data``, it gives what to store."""
    import skops.io

    estimator = estimator.as_data() if hasattr(estimator, "as_data") else estimator
    estimator, tensors = copy.deepcopy(estimator), {}
    for name, slots, key in _slots(estimator):
        if slots[key] is not None:
            tensors[name], slots[key] = slots[key].detach().contiguous().clone(), None
    _checked(data := skops.io.dumps(estimator, compression=zipfile.ZIP_DEFLATED, compresslevel=1))
    return data, safetensors.torch.save(tensors)


def loads(data: bytes, tensors: bytes = b"") -> Any:
    import skops.io

    try:
        estimator = skops.io.loads(data, _checked(data))
    except InputError as error:
        raise InputError(f"This model is refused: {error}. Fit it again.") from None
    found = safetensors.torch.load(tensors) if tensors else {}
    for name, slots, key in _slots(estimator):
        slots[key] = found.get(name)
    return estimator
