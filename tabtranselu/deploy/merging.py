"""One ONNX graph for a bag or a blend, from each library's own converter."""

import copy
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from ..errors import InputError
from ..table.storing import stored
from .ensemble import Part, stored_input
from .formats import format_of
from .predictor import Predictor
from .saving import Model, describe

_OPSET = 20  # torch's
Convert = Callable[[Model], onnx.ModelProto]


def _of_rival(estimator: Any, classifier: bool, sample: np.ndarray) -> onnx.ModelProto:
    import onnxmltools
    import skl2onnx
    from onnxmltools.convert.common.data_types import FloatTensorType

    form, types = format_of(estimator), [("x", FloatTensorType([None, sample.shape[1]]))]
    if form == "lightgbm":
        return onnxmltools.convert_lightgbm(estimator.booster_, initial_types=types, zipmap=False)
    if form == "xgboost":
        estimator, rounds = copy.deepcopy(estimator), getattr(estimator, "best_iteration", None)
        booster = estimator.get_booster()
        estimator.load_model((booster if rounds is None else booster[: rounds + 1]).save_raw())
        return onnxmltools.convert_xgboost(estimator, initial_types=types)
    if form == "catboost":
        with tempfile.TemporaryDirectory() as folder:
            estimator.save_model(path := str(Path(folder, "model.onnx")), "onnx")
            return onnx.load(path)
    estimator = copy.copy(estimator)  # ours change how it trains, not how it predicts
    estimator.__class__ = next(
        c for c in type(estimator).__mro__ if c.__module__.startswith("sklearn.")
    )
    options = {"zipmap": False} if classifier else None
    return skl2onnx.to_onnx(estimator, sample[:1], options=options, target_opset=_OPSET)


def _of_part(
    part: Part, number: int, inputs: dict[str, np.ndarray], ours: Convert
) -> tuple[list[Any], list[Any], list[str], list[Any]]:
    """Its nodes, its constants, the names of its members' weighted answers, and its opsets."""
    nodes, constants, answers, opsets = [], [], [], []
    for place, member in enumerate(part.members):
        if part.prepare:
            model = _of_rival(member.estimator, bool(member.classes), inputs[f"part_{number}"])
        else:
            model = ours(member.estimator)
        names = {
            own.name: f"part_{number}" + f"_{own.name}" * (not part.prepare)
            for own in model.graph.input
        }
        graph = onnx.compose.add_prefix_graph(model.graph, prefix := f"{number}/{place}/")
        nodes += [helper.make_node("Identity", [new], [prefix + old]) for old, new in names.items()]
        nodes += [node for node in graph.node if node.op_type != "ZipMap"]
        as_map = [node.input[0] for node in graph.node if node.op_type == "ZipMap"]
        scale, mean = (member.scaler.scale_, member.scaler.mean_) if member.scaler else (1.0, 0.0)
        spread = np.eye(member.classes)[member.present] if member.classes else np.eye(1) * scale
        share = part.weight / len(part.members)
        values = {"spread": share * spread, "shift": np.full(1, share * mean)}
        values["shape"] = np.array([-1, len(spread)])
        constants += [
            *graph.initializer,
            *(numpy_helper.from_array(v, f"{prefix}+{k}") for k, v in values.items()),
        ]
        last = as_map[0] if as_map else graph.output[-1].name
        nodes.append(
            helper.make_node("Cast", [last], [last := f"{prefix}+Cast"], to=TensorProto.DOUBLE)
        )
        for step, value in (("Reshape", "shape"), ("MatMul", "spread"), ("Add", "shift")):
            nodes.append(
                helper.make_node(step, [last, f"{prefix}+{value}"], [last := f"{prefix}+{step}"])
            )
        answers.append(last)
        opsets += model.opset_import
    return nodes, constants, answers, opsets


def _model(pieces: list[Any], inputs: dict[str, np.ndarray], output: str) -> onnx.ModelProto:
    nodes, constants, answers, opsets = (
        [x for own in side for x in own] for side in zip(*pieces, strict=True)
    )
    given = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(own.dtype), ["rows", *own.shape[1:]]
        )
        for name, own in inputs.items()
    ]
    result = helper.make_tensor_value_info(output, TensorProto.DOUBLE, ["rows", None])
    nodes.append(helper.make_node("Sum", answers, [output]))
    graph = helper.make_graph(nodes, "predictor", given, [result], constants)
    versions = {own.domain: own.version for own in sorted(opsets, key=lambda own: own.version)}
    imports = [helper.make_opsetid(*own) for own in (versions | {"": _OPSET}).items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def merged(predictor: Predictor, ours: Convert) -> tuple[onnx.ModelProto, dict[str, Any]]:
    """The graph, and what describes its inputs. Each part is tried on made-up rows first."""
    ensemble: Any = predictor.model
    assert predictor.profile
    features, pieces, parts = predictor.profile.sample(ensemble.schema_), [], []
    inputs: dict[str, np.ndarray] = {}
    output = "prediction" if predictor.classes is None else "probabilities"
    for number, part in enumerate(ensemble.parts):
        try:
            own = part.encode(features, number)
            with warnings.catch_warnings(action="ignore"):
                pieces.append(_of_part(part, number, own, ours))
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 4
            alone = _model(pieces[-1:], own, output).SerializeToString()
            (found,) = onnxruntime.InferenceSession(alone, options).run(None, own)
            wanted = part.answer(features)
            allowed = 1e-3 * (wanted.std() if predictor.classes is None else 1) + 1e-6 * np.abs(
                wanted
            )
            if not (np.abs(found / part.weight - wanted) <= allowed).all(1).mean() >= 0.99:
                raise ValueError("its converter changes its answers")
        except Exception as error:  # whatever its converter raises
            reason = " ".join(str(error).split()).rpartition(".cpp:")[2].lstrip("0123456789: ")
            reason = "it has no converter" if "shape calculator" in reason else reason
            raise InputError(
                f"{part.name} cannot be written as ONNX ({reason[:100]}). Leave it out of the "
                "model, or serve this one with `predict` or MLflow."
            ) from None
        inputs |= own
        first = part.members[0].estimator
        about = stored_input(part.prepare) or describe(first) | {"scalings": first.scalings}
        parts.append({"name": part.name, "inputs": list(own)} | about)
    description = {"schema": stored(ensemble.schema_), "classes": predictor.classes, "parts": parts}
    return _model(pieces, inputs, output), description
