"""Export a fitted model to ONNX. docs/estimators.md describes the graph's inputs."""

import copy
import importlib.util
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from .. import output
from ..errors import InputError
from .archive import to_json
from .onnx_network import describe_inputs, network_to_onnx
from .predictor import Predictor
from .saving import Model

_METADATA_KEY = "tabtranselu"
_PACKAGES_FOR_NETWORKS = ["onnxscript"]
_PACKAGES_FOR_ENSEMBLES = ["onnxscript", "onnxruntime", "skl2onnx", "onnxmltools"]


def _is_exported_model(path: Path) -> bool:
    """Look for the bytes that protobuf gives the key of our metadata. It needs no ONNX library."""
    entry = b"\n%c%s\x12" % (len(_METADATA_KEY), _METADATA_KEY.encode())
    return output.first_bytes(path, 1) == b"\x08" and entry in path.read_bytes()


EXPORTED_MODEL = output.Kind("an ONNX model", _is_exported_model, uses_ledger=False)


def export_onnx(model: Model | Predictor, path: str | PathLike[str]) -> None:
    """Write an ONNX graph from ``model.encode(X)`` to probabilities or predictions.

    The graph takes any number of rows. How to encode them is in the file's metadata, as JSON under
    the key ``tabtranselu``. It needs the ``onnx`` extra.

    Parameters
    ----------
    model : fitted TabTranSELU estimator, or Predictor
        A predictor's threshold, intervals and reasons stay outside the graph.
    path : str or path
        An existing file is replaced only if this function wrote it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tabtranselu import TabTranSELUClassifier, export_onnx
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> export_onnx(TabTranSELUClassifier(epochs=2).fit(X, y), "iris.onnx")  # doctest: +SKIP
    """
    destination = output.File(Path(path), EXPORTED_MODEL)
    destination.check()
    if isinstance(model, Model):
        model = copy.copy(model)  # a copy has no training rows, so it is not tested on them
    predictor = Predictor.of(model)
    if isinstance(predictor.model, Model):
        _require(_PACKAGES_FOR_NETWORKS)
        graph = network_to_onnx(predictor.model)
        metadata = describe_inputs(predictor.model)
    else:
        _require(_PACKAGES_FOR_ENSEMBLES)
        from .onnx_ensemble import ensemble_to_onnx

        graph, metadata = ensemble_to_onnx(predictor)
    metadata["training_rows_held"] = predictor.rows_held
    metadata["threshold"] = None
    if predictor.threshold is not None:
        metadata["threshold"] = asdict(predictor.threshold)
    graph.metadata_props.add(key=_METADATA_KEY, value=to_json(metadata))
    destination.write(graph.SerializeToString())


def _require(packages: list[str]) -> None:
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise InputError(f'Export needs {package}. In a checkout, run: pip install ".[onnx]"')
