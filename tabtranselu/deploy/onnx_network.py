"""One TabTranSELU estimator as an ONNX graph, from torch's exporter."""

import copy
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from sklearn.base import is_classifier
from torch import Tensor, nn

from ..hardware import torch_defaults
from ..inference import for_members
from .saving import Model, describe

_TRACED_ROWS = 7
# float32 holds seven digits. That is too few for a target whose mean is so many times its spread.
_LARGEST_MEAN_FOR_FLOAT32 = 1_000


class _AnsweringNetwork(nn.Module):
    """The networks, with the steps that combine their outputs into one answer a row."""

    target_mean: Tensor

    def __init__(self, model: Model) -> None:
        super().__init__()
        mean = getattr(model, "target_mean_", 0.0)  # a classifier has none
        scale = getattr(model, "target_scale_", 1.0)
        dtype = torch.float32
        if abs(mean) > _LARGEST_MEAN_FOR_FLOAT32 * scale:
            dtype = torch.float64
        self.register_buffer("target_mean", torch.tensor([mean], dtype=dtype))
        self.parts = model.blended_networks()
        self.networks = nn.ModuleList(part.network for part in self.parts)
        self.encoding = model.encoding_
        self.blend = model.blend_
        # The mean is added last, in its own precision, so `combine` must leave it out.
        centred: Any = copy.copy(model)
        centred.target_mean_ = 0.0
        self.combine = centred.combine

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        by_network = {}
        for part, network in zip(self.parts, self.networks, strict=True):
            inputs = for_members(part.network, *part.inputs(self.encoding, numbers, codes))
            by_network[part.name] = self.combine(network(*inputs), temperature=part.temperature)
        return self.blend.of(by_network).to(self.target_mean.dtype) + self.target_mean


@torch_defaults()
def network_to_onnx(model: Model) -> Any:
    """Return an ``onnx.ModelProto`` whose inputs are those of ``model.encode``."""
    numbers = torch.zeros(_TRACED_ROWS, len(model.encoding_.numbers), len(model.scalings))
    codes = torch.zeros(_TRACED_ROWS, len(model.encoding_.columns), dtype=torch.int16)
    rows = torch.export.Dim("rows", min=2)  # for tracing only: the graph takes one row too
    with _quiet_exporter():
        program = torch.onnx.export(
            _AnsweringNetwork(model).eval(),
            (numbers, codes),
            input_names=["numbers", "codes"],
            output_names=[output_name(is_classifier=is_classifier(model))],
            dynamic_shapes=({0: rows}, {0: rows}),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # they hold stack traces, with the user's paths
    return program.model_proto


def output_name(*, is_classifier: bool) -> str:
    if is_classifier:
        return "probabilities"
    return "prediction"


def describe_inputs(model: Model) -> dict[str, Any]:
    """Return all that another program needs to encode rows for the graph."""
    return describe(model) | {"scalings": model.scalings}


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """torch's exporter lists the torchvision operators that it skips, and warns of its insides."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
