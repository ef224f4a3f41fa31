"""Export a fitted model to ONNX. docs/estimators.md describes the graph's inputs."""

import copy
import importlib.util
import logging
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .. import atomic
from ..errors import InputError
from ..nn.inference import for_members
from .saving import Model, describe, to_json


class _Graph(nn.Module):
    offset: Tensor

    def __init__(self, model: Model) -> None:
        super().__init__()
        # float32 holds seven digits: too few for a target that lies far from 0 for its spread.
        mean, scale = getattr(model, "target_mean_", 0.0), getattr(model, "target_scale_", 1.0)
        dtype = torch.float64 if abs(mean) > 1_000 * scale else torch.float32
        self.register_buffer("offset", torch.tensor([mean], dtype=dtype))
        centred: Any = copy.copy(model)
        centred.target_mean_ = 0.0
        self.network, self.combine = model.network_, centred.combine

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        answers = self.combine(self.network(*for_members(self.network, numbers, codes)))
        return answers.to(self.offset.dtype) + self.offset


def export_onnx(model: Model, path: str | PathLike[str]) -> None:
    """Write a graph from ``model.encode(X)`` to probabilities or predictions, for any batch size.

    The encoding itself is in the file's metadata, as JSON under the key ``tabtranselu``.
    """
    if importlib.util.find_spec("onnxscript") is None:
        raise InputError('Export needs onnxscript. In a checkout, run: pip install ".[onnx]"')
    description = describe(model) | {"scalings": model.scalings}
    numbers = torch.zeros(7, len(model.encoding_.numbers), len(model.scalings))
    codes = torch.zeros(7, len(model.encoding_.columns), dtype=torch.int16)
    rows = torch.export.Dim("rows")
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)  # it lists the torchvision operators that it skips
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Graph(model).eval(),
                (numbers, codes),
                input_names=["numbers", "codes"],
                output_names=["probabilities" if description["classes"] else "prediction"],
                dynamic_shapes=({0: rows}, {0: rows}),
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    assert program is not None
    program.model.metadata_props["tabtranselu"] = to_json(description)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    with atomic.replacing(Path(path)) as temporary:
        program.save(temporary, external_data=False)
