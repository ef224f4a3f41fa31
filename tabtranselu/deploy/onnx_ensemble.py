"""One ONNX graph for a bag or a blend, joined from the graphs of each library's own converter."""

import copy
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from onnx import TensorProto, helper, numpy_helper

from ..baselines.protocols import Member
from ..errors import InputError
from ..table import storing
from .ensemble import Ensemble, Part, describe_encoder
from .formats import format_of
from .onnx_network import describe_inputs, network_to_onnx, output_name
from .predictor import Predictor

_OPSET = 20  # that of torch's exporter
_IR_VERSION = 10
_FATAL_ERRORS_ONLY = 4  # onnxruntime's level of logging
# In float32, a tree may take another branch for a value that lies on one of its splits.
_LEAST_SHARE_OF_ROWS_AGREEING = 0.99

Inputs = dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class _Term:
    """The piece of the graph that gives one member's answer, times its weight in the blend."""

    nodes: list[onnx.NodeProto]
    constants: list[onnx.TensorProto]
    opsets: list[onnx.OperatorSetIdProto]
    output: str


def ensemble_to_onnx(predictor: Predictor) -> tuple[onnx.ModelProto, dict[str, Any]]:
    """Return the graph, and a description of its inputs. Each part is tried on made-up rows."""
    ensemble = predictor.model
    assert isinstance(ensemble, Ensemble) and predictor.profile is not None
    features = predictor.profile.sample(ensemble.schema_)
    terms: list[_Term] = []
    inputs: Inputs = {}
    described_parts = []
    for number, part in enumerate(ensemble.parts):
        try:
            part_inputs = part.encode(features, number)
            part_terms = _terms_of_part(part, number, part_inputs)
            _check_answers(part, features, terms=part_terms, inputs=part_inputs)
        except Exception as error:  # each converter raises its own types
            raise InputError(
                f"{part.name} cannot be written as ONNX ({_short_reason(error)}). Leave it out of "
                "the model, or serve this one with `predict` or MLflow."
            ) from None
        terms += part_terms
        inputs |= part_inputs
        described_parts.append({"name": part.name, "inputs": list(part_inputs)} | _describe(part))
    description = {
        "schema": storing.stored(ensemble.schema_),
        "classes": predictor.classes,
        "parts": described_parts,
    }
    output = output_name(is_classifier=predictor.classes is not None)
    return _summed(terms, inputs, output), description


def _describe(part: Part) -> dict[str, Any]:
    return describe_encoder(part.prepare) or describe_inputs(part.members[0].estimator)


def _short_reason(error: Exception) -> str:
    message = " ".join(str(error).split())
    # CatBoost's messages start with a source file and a line number.
    message = message.rpartition(".cpp:")[2].lstrip("0123456789: ")
    if "shape calculator" in message:  # skl2onnx's words for a model that it does not know
        return "it has no converter"
    return message[:100]


def _check_answers(
    part: Part, features: pd.DataFrame, *, terms: list[_Term], inputs: Inputs
) -> None:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ERRORS_ONLY
    graph = _summed(terms, inputs, "answer").SerializeToString()
    (weighted_answers,) = onnxruntime.InferenceSession(graph, options).run(None, inputs)
    expected = part.answer(features)
    unit = 1.0
    if not part.members[0].classes:
        unit = expected.std()
    is_close = np.isclose(weighted_answers / part.weight, expected, rtol=1e-6, atol=1e-3 * unit)
    if is_close.all(axis=1).mean() < _LEAST_SHARE_OF_ROWS_AGREEING:
        raise ValueError("its converter changes its answers")


def _terms_of_part(part: Part, number: int, inputs: Inputs) -> list[_Term]:
    terms = []
    for member_number, member in enumerate(part.members):
        with warnings.catch_warnings(action="ignore"):
            if part.is_one_tabtranselu:
                converted = network_to_onnx(member.estimator)
            else:
                converted = _rival_to_onnx(member, sample=inputs[f"part_{number}"])
        term = _term(
            converted,
            member,
            input_names=list(inputs),
            weight=part.weight / len(part.members),
            prefix=f"{number}/{member_number}/",
        )
        terms.append(term)
    return terms


def _term(
    converted: onnx.ModelProto,
    member: Member,
    *,
    input_names: list[str],
    weight: float,
    prefix: str,
) -> _Term:
    """Connect a member's graph to these inputs, then decode and weight its output.

    ``prefix`` keeps its names apart from those of other members.
    """
    graph = onnx.compose.add_prefix_graph(converted.graph, prefix)
    nodes = []
    for name, graph_input in zip(input_names, graph.input, strict=True):
        nodes.append(helper.make_node("Identity", [name], [graph_input.name]))
    answer = graph.output[-1].name
    for node in graph.node:
        if node.op_type == "ZipMap":  # it would turn the probabilities into a list of dicts
            answer = node.input[0]
        else:
            nodes.append(node)

    nodes.append(helper.make_node("Cast", [answer], [f"{prefix}+Cast"], to=TensorProto.DOUBLE))
    answer = f"{prefix}+Cast"
    matrix, shift = _decoding(member)
    operands = {
        "Reshape": np.array([-1, len(matrix)]),
        "MatMul": weight * matrix,
        "Add": weight * shift,
    }
    constants = list(graph.initializer)
    for operator, operand in operands.items():
        result = f"{prefix}+{operator}"
        constants.append(numpy_helper.from_array(operand, f"{result}.operand"))
        nodes.append(helper.make_node(operator, [answer, f"{result}.operand"], [result]))
        answer = result
    opsets = list(converted.opset_import)
    return _Term(nodes=nodes, constants=constants, opsets=opsets, output=answer)


def _decoding(member: Member) -> tuple[np.ndarray, np.ndarray]:
    """Return ``Member.decoded`` as the two arrays in ``answers @ matrix + shift``."""
    if member.classes:
        return np.eye(member.classes)[member.present], np.zeros(1)
    if member.scaler is None:
        return np.eye(1), np.zeros(1)
    return np.eye(1) * member.scaler.scale_, member.scaler.mean_


def _summed(terms: list[_Term], inputs: Inputs, output: str) -> onnx.ModelProto:
    """Return a whole model that adds these terms. ``inputs`` gives its inputs' types and shapes."""
    nodes = [node for term in terms for node in term.nodes]
    nodes.append(helper.make_node("Sum", [term.output for term in terms], [output]))
    graph = helper.make_graph(
        nodes=nodes,
        name="predictor",
        inputs=[_declared_input(name, sample) for name, sample in inputs.items()],
        outputs=[helper.make_tensor_value_info(output, TensorProto.DOUBLE, ["rows", None])],
        initializer=[constant for term in terms for constant in term.constants],
    )
    versions: dict[str, int] = {}
    for term in terms:
        for opset in term.opsets:
            versions[opset.domain] = max(opset.version, versions.get(opset.domain, 0))
    versions[""] = _OPSET
    opsets = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _declared_input(name: str, sample: np.ndarray) -> onnx.ValueInfoProto:
    element_type = helper.np_dtype_to_tensor_dtype(sample.dtype)
    return helper.make_tensor_value_info(name, element_type, ["rows", *sample.shape[1:]])


def _rival_to_onnx(member: Member, sample: np.ndarray) -> onnx.ModelProto:
    import onnxmltools
    from onnxmltools.convert.common.data_types import FloatTensorType

    estimator = member.estimator
    library = format_of(estimator)
    input_types = [("x", FloatTensorType([None, sample.shape[1]]))]
    if library == "lightgbm":
        booster = estimator.booster_
        return onnxmltools.convert_lightgbm(booster, initial_types=input_types, zipmap=False)
    if library == "xgboost":
        return onnxmltools.convert_xgboost(_at_best_round(estimator), initial_types=input_types)
    if library == "catboost":
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "model.onnx"))
            estimator.save_model(path, format="onnx")
            return onnx.load(path)
    return _sklearn_to_onnx(member, sample)


def _at_best_round(xgboost_estimator: Any) -> Any:
    """Return a copy without the trees after its best round, which the converter would keep."""
    best_round = getattr(xgboost_estimator, "best_iteration", None)
    estimator = copy.deepcopy(xgboost_estimator)
    booster = estimator.get_booster()
    if best_round is not None:
        booster = booster[: best_round + 1]
    estimator.load_model(booster.save_raw())
    return estimator


def _sklearn_to_onnx(member: Member, sample: np.ndarray) -> onnx.ModelProto:
    import skl2onnx

    # The converter knows only scikit-learn's classes. Our subclasses change only how they train.
    estimator = copy.copy(member.estimator)
    bases = type(estimator).__mro__
    estimator.__class__ = next(base for base in bases if base.__module__.startswith("sklearn."))
    options = None
    if member.classes:
        options = {"zipmap": False}
    return skl2onnx.to_onnx(estimator, sample[:1], options=options, target_opset=_OPSET)
