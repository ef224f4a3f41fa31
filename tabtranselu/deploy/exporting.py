"""Export a fitted model to ONNX. docs/estimators.md describes the graph's inputs."""

import copy
import importlib.util
import logging
import warnings
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .. import output
from ..errors import InputError
from ..hardware import torch_defaults
from ..inference import for_members
from .predictor import Predictor
from .saving import Model, describe, to_json

_METADATA_KEY = "tabtranselu"


def _is_exported_model(path: Path) -> bool:
    """By the bytes that protobuf gives the key of our metadata, which needs no ONNX library."""
    entry = b"\n%c%s\x12" % (len(_METADATA_KEY), _METADATA_KEY.encode())
    return output.first_bytes(path, 1) == b"\x08" and entry in path.read_bytes()


EXPORTED_MODEL = output.Kind("an ONNX model", _is_exported_model, uses_ledger=False)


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


@torch_defaults()
def _program(model: Model) -> Any:
    numbers = torch.zeros(7, len(model.encoding_.numbers), len(model.scalings))
    codes = torch.zeros(7, len(model.encoding_.columns), dtype=torch.int16)
    rows = torch.export.Dim("rows", min=2)  # for tracing only: the graph takes one row too
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)  # it lists the torchvision operators that it skips
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Graph(model).eval(),
                (numbers, codes),
                input_names=["numbers", "codes"],
                output_names=["probabilities" if hasattr(model, "classes_") else "prediction"],
                dynamic_shapes=({0: rows}, {0: rows}),
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    return program


def export_onnx(model: Model | Predictor, path: str | PathLike[str]) -> None:
    """Write a graph from ``model.encode(X)`` to probabilities or predictions, for any batch size.

    The encoding itself is in the file's metadata, as JSON under the key ``tabtranselu``.
    """
    destination = output.File(Path(path), EXPORTED_MODEL)
    destination.check()
    predictor = Predictor.of(model)
    ours = isinstance(predictor.model, Model)
    for needed in ["onnxscript", *["onnxruntime", "skl2onnx", "onnxmltools"] * (not ours)]:
        if importlib.util.find_spec(needed) is None:
            raise InputError(f'Export needs {needed}. In a checkout, run: pip install ".[onnx]"')
    if isinstance(own := predictor.model, Model):
        graph, description = _program(own).model_proto, describe(own) | {"scalings": own.scalings}
    else:
        from .merging import merged

        graph, description = merged(predictor, lambda network: _program(network).model_proto)
    description |= {"training_rows_held": predictor.rows_held}
    description |= {"threshold": predictor.threshold and asdict(predictor.threshold)}
    graph.metadata_props.add(key=_METADATA_KEY, value=to_json(description))
    destination.write(graph.SerializeToString())
