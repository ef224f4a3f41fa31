"""A fitted RealMLP as plain arrays, because pytabkit can store one only as a pickle."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax
from sklearn.base import is_classifier
from torch.nn import functional

from ..errors import InputError

_CHECKED_ROWS = 64
_NOT_THE_DEFAULT_NETWORK = (
    "its settings make another network than RealMLP's default, and only that is stored"
)
_SMOOTH_CLIP = 3  # a scaled number approaches this bound, and never passes it

_ACTIVATIONS = {"selu": functional.selu, "mish": functional.mish}
_OPERATIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "multiply": np.multiply,
    "matmul": np.matmul,
    "maximum": np.maximum,
    "minimum": np.minimum,
}
# What a layer of pytabkit does with each of its tensors, in the order in which it does so.
_OPERATION_OF_TENSOR = {
    "scale": "multiply",
    "weight": "matmul",
    "bias": "add",
    "std": "multiply",
    "mean": "add",
    "low": "maximum",
    "high": "minimum",
}
_PERIODIC_TENSORS = ("weight_1", "bias_1", "weight_2", "bias_2")

_Step = tuple[str, np.ndarray]  # the name of an operation or an activation, and its array


@dataclass(frozen=True)
class RealMLPWeights:
    """Reads the ``native`` input, and predicts as the fitted package does.

    Attributes
    ----------
    classifier : bool
    medians : dict
        The median of each numeric column.
    gaps : list of str
        The numeric columns that have a flag for a missing value.
    numbers : list of ndarray
        The numbers' shift and scale, then the four arrays of their periodic embedding.
    base : ndarray
        What the categories of one reference row give the first layer.
    categories : dict
        For each categorical column: the positions in ``base`` that it affects, and what each of
        its codes adds there, as (codes, positions).
    steps : list
        The layers, as the name of an operation or an activation with its array.
    """

    classifier: bool
    medians: dict[str, float]
    gaps: list[str]
    numbers: list[np.ndarray]
    base: np.ndarray
    categories: dict[str, tuple[np.ndarray, np.ndarray]]
    steps: list[_Step]

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return softmax(self._outputs(X), axis=1)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        outputs = self._outputs(X)
        if self.classifier:
            return outputs.argmax(axis=1)
        return outputs[:, 0]

    def _outputs(self, X: pd.DataFrame) -> np.ndarray:
        hidden = self._embed_categories(X)
        if self.medians:
            hidden = np.hstack([self._embed_numbers(X), hidden])
        hidden = hidden.astype(np.float64)
        for name, array in self.steps:
            if name in _ACTIVATIONS:
                # Each unit has learned how far to go from its input to the activated value.
                activated = _ACTIVATIONS[name](torch.from_numpy(hidden)).numpy()
                hidden = hidden + (activated - hidden) * array
            else:
                hidden = _OPERATIONS[name](hidden, array)
        return hidden

    def _embed_numbers(self, X: pd.DataFrame) -> np.ndarray:
        """Return each number's periodic embedding, followed by the scaled numbers themselves."""
        shift, scale, frequencies, phases, weights, biases = self.numbers
        filled = X[list(self.medians)].fillna(self.medians)
        values = np.hstack([filled, X[self.gaps].isna()]).astype(np.float32)
        scaled = (values + shift) * scale
        clipped = scaled / np.hypot(1, scaled / _SMOOTH_CLIP)  # (rows, numbers)
        angles = 2 * np.pi * clipped.T[..., None] * frequencies + phases  # (numbers, rows, waves)
        embedded = np.cos(angles) @ weights + biases  # (numbers, rows, width)
        embedded = embedded.transpose(1, 0, 2).reshape(len(X), -1)  # (rows, numbers * width)
        return np.hstack([embedded, clipped])

    def _embed_categories(self, X: pd.DataFrame) -> np.ndarray:
        embedded = np.tile(self.base, (len(X), 1))
        for name, (positions, offsets) in self.categories.items():
            embedded[:, positions] += offsets[X[name].cat.codes]
        return embedded


def weights_of(estimator: Any) -> RealMLPWeights:
    """Copy a fitted estimator's network, and check on made-up rows that the copy agrees with it."""
    rows = _made_up_rows(estimator)
    if is_classifier(estimator):
        method = "predict_proba"
        expected = estimator.predict_proba(rows)
        output_range = 1.0
    else:
        method = "predict"
        expected = estimator.predict(rows)
        output_range = np.ptp(expected)
    try:
        weights = _copy_network(estimator)
        actual = getattr(weights, method)(rows)
    except (AttributeError, KeyError, ValueError) as error:
        raise InputError(_NOT_THE_DEFAULT_NETWORK) from error
    if not np.allclose(actual, expected, rtol=1e-4, atol=1e-3 * output_range):
        raise InputError(_NOT_THE_DEFAULT_NETWORK)
    return weights


def _made_up_rows(estimator: Any) -> pd.DataFrame:
    """Draw numbers about as spread as the training rows', and categories at random."""
    generator = np.random.RandomState(0)
    rows = estimator.first_row_.iloc[[0] * _CHECKED_ROWS].copy()
    for name, column in rows.items():
        if name in estimator.medians_:
            noise = generator.randn(len(rows))
            rows[name] = estimator.medians_[name] + estimator.spreads_[name] * noise
        else:
            rows.loc[:, name] = generator.choice(column.cat.categories, len(rows))
    return rows


def _copy_network(estimator: Any) -> RealMLPWeights:
    network = estimator.model_.alg_interface_.model.model.eval()
    input_layer, *later_layers = _sublayers(network)
    number_layer, category_layer = _sublayers(input_layer)

    numbers = []
    if len(estimator.medians_):
        *scaling_layers, periodic_layer = _sublayers(number_layer)
        numbers = [array for _, array in _steps(scaling_layers)]
        numbers += [_as_array(getattr(periodic_layer, name)) for name in _PERIODIC_TENSORS]

    base, categories = _tabulate_categories(estimator, category_layer)
    return RealMLPWeights(
        classifier=is_classifier(estimator),
        medians=estimator.medians_.to_dict(),
        gaps=list(estimator.gaps_),
        numbers=numbers,
        base=base,
        categories=categories,
        steps=_steps(later_layers),
    )


def _tabulate_categories(
    estimator: Any, layer: Any
) -> tuple[np.ndarray, dict[str, tuple[np.ndarray, np.ndarray]]]:
    """Return ``base`` and ``categories``, by running every code of every column through the layer.

    pytabkit one-hot encodes some columns and embeds others. Measuring its output covers both.
    """
    reference_row = estimator.first_row_
    columns = reference_row.select_dtypes("category")
    if len(columns.columns) == 0:
        return np.zeros(0, np.float32), {}
    base = _run_category_layer(estimator, layer, reference_row)[0]
    categories = {}
    for name, column in columns.items():
        every_code = pd.Categorical(column.cat.categories, dtype=column.dtype)
        rows = reference_row.iloc[[0] * len(every_code)].assign(**{name: every_code})
        offsets = _run_category_layer(estimator, layer, rows) - base
        positions = np.flatnonzero(offsets.any(axis=0))
        categories[name] = (positions, offsets[:, positions])
    return base, categories


def _run_category_layer(estimator: Any, layer: Any, rows: pd.DataFrame) -> np.ndarray:
    dataset = estimator.model_.x_converter_.transform(estimator.filled(rows))
    preprocess = estimator.model_.alg_interface_.model.creator.static_model
    tensors = preprocess(dataset).tensors
    with_member_axis = {name: tensor[None] for name, tensor in tensors.items()}
    with torch.no_grad():
        return _as_array(layer(with_member_axis)["x_cont"])


def _steps(layers: list[Any]) -> list[_Step]:
    """Return what these layers and all those inside them do, in order."""
    steps = []
    for layer in layers:
        for module in layer.modules():
            steps += _steps_of_module(module)
    return steps


def _steps_of_module(module: Any) -> list[_Step]:
    steps = []
    for tensor_name, operation in _OPERATION_OF_TENSOR.items():
        tensor = getattr(module, tensor_name, None)
        if not isinstance(tensor, torch.Tensor):
            continue
        if hasattr(module, "f"):  # an activation, whose tensor is its learned strength
            operation = module.f.__name__
        factor = np.float32(getattr(module, "factor", 1))
        steps.append((operation, _as_array(tensor) * factor))
    return steps


def _sublayers(layer: Any) -> list[Any]:
    """Return the layers of one of pytabkit's containers, which holds them in one ``ModuleList``."""
    (module_list,) = layer.children()
    return list(module_list)


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    """Return the first member's part of a tensor: pytabkit puts a member axis before all others."""
    return np.array(tensor.detach().cpu()[0].tolist(), np.float32)
