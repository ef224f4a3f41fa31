"""A fitted RealMLP as plain arrays, since pytabkit can store one only as a pickle.

Shapes: B rows, N numeric columns.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax
from torch.nn import functional

from ..errors import InputError

_CHECKED_ROWS = 64
_OTHER_SHAPE = "its settings make another network than RealMLP's default, and only that is stored"


@dataclass(frozen=True)
class RealMLPWeights:
    """It reads what the ``native`` input gives, and answers as the package does."""

    classifier: bool
    medians: dict[str, float]  # of each numeric column
    gaps: list[str]  # those of them that have a flag for a missing value
    numbers: list[np.ndarray]  # the shift, the scale, and the periodic embedding's four arrays
    base: np.ndarray  # the first layer's categorical inputs, for one row
    categories: dict[str, tuple[np.ndarray, np.ndarray]]  # which of them each code moves, how far
    steps: list[tuple[str, np.ndarray]]

    def _embedded(self, X: pd.DataFrame) -> np.ndarray:
        blocks = []
        if self.medians:
            shift, scale, frequencies, phases, weights, biases = self.numbers
            filled = X[list(self.medians)].fillna(self.medians)
            x = (np.hstack([filled, X[self.gaps].isna()]).astype(np.float32) + shift) * scale
            x = x / np.hypot(1, x / 3)
            waves = np.cos(2 * np.pi * x.T[..., None] * frequencies + phases)  # (N, B, waves)
            blocks = [(waves @ weights + biases).transpose(1, 0, 2).reshape(len(X), -1), x]
        coded = np.tile(self.base, (len(X), 1))
        for name, (places, moves) in self.categories.items():
            coded[:, places] += moves[X[name].cat.codes]
        return np.hstack([*blocks, coded])

    def _outputs(self, X: pd.DataFrame) -> np.ndarray:
        x = self._embedded(X).astype(np.float64)
        for step, values in self.steps:
            if step in ("selu", "mish"):
                x = x + (getattr(functional, step)(torch.from_numpy(x)).numpy() - x) * values
            else:
                x = _STEPS[step](x, values)
        return x

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return softmax(self._outputs(X), axis=1)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self._outputs(X).argmax(1) if self.classifier else self._outputs(X)[:, 0]


_STEPS: dict[str, np.ufunc] = {
    own.__name__: own for own in (np.add, np.multiply, np.matmul, np.maximum, np.minimum)
}


def _array(tensor: Any) -> np.ndarray:
    return np.array(tensor.detach().cpu()[0].tolist(), np.float32)


def _parts(layer: Any) -> list[Any]:
    (listed,) = layer.children()
    return list(listed)


def _steps(layers: Any) -> list[tuple[str, np.ndarray]]:
    """What pytabkit's layers do, by the names of their arrays."""
    found = []
    names = {"scale": "multiply", "weight": "matmul", "bias": "add", "std": "multiply"}
    names |= {"mean": "add", "low": "maximum", "high": "minimum"}
    for layer in (own for top in layers for own in top.modules()):
        for name, step in names.items():
            if isinstance(values := getattr(layer, name, None), torch.Tensor):
                step = layer.f.__name__ if hasattr(layer, "f") else step
                found.append((step, _array(values) * np.float32(getattr(layer, "factor", 1))))
    return found


def _read(model: Any, classifier: bool) -> RealMLPWeights:
    trained = model.model_.alg_interface_.model
    front, *rest = _parts(trained.model.eval())
    numeric, categorical = _parts(front)

    def inputs(rows: pd.DataFrame) -> np.ndarray:
        table = model.model_.x_converter_.transform(model.filled(rows))
        tensors = trained.creator.static_model(table).tensors
        with torch.no_grad():
            return _array(categorical({k: v[None] for k, v in tensors.items()})["x_cont"])

    first = model.first_row_
    coded, categories = first.select_dtypes("category"), {}
    base = inputs(first)[0] if len(coded.columns) else np.zeros(0, np.float32)
    for name, column in coded.items():
        codes = pd.Categorical(column.cat.categories, dtype=column.dtype)
        moves = inputs(first.iloc[[0] * len(codes)].assign(**{name: codes})) - base
        categories[name] = np.flatnonzero(moves.any(0)), moves[:, moves.any(0)]
    numbers = []
    if len(model.medians_):
        *scaling, periodic = _parts(numeric)
        numbers = [values for _, values in _steps(scaling)]
        names = "weight_1", "bias_1", "weight_2", "bias_2"
        numbers += [_array(getattr(periodic, name)) for name in names]
    medians, gaps = model.medians_.to_dict(), list(model.gaps_)
    return RealMLPWeights(classifier, medians, gaps, numbers, base, categories, _steps(rest))


def weights_of(model: Any, classifier: bool) -> RealMLPWeights:
    """They are held against the package's answers, on made-up rows."""
    random, rows = np.random.RandomState(0), model.first_row_.iloc[[0] * _CHECKED_ROWS].copy()
    for name, column in rows.items():
        if name in model.medians_:
            rows[name] = model.medians_[name] + model.spreads_[name] * random.randn(len(rows))
        else:
            rows.loc[:, name] = random.choice(column.cat.categories, len(rows))
    method = "predict_proba" if classifier else "predict"
    wanted = getattr(model, method)(rows)
    try:
        found = getattr(weights := _read(model, classifier), method)(rows)
    except (AttributeError, KeyError, ValueError) as error:
        raise InputError(_OTHER_SHAPE) from error
    if not np.allclose(found, wanted, rtol=1e-4, atol=1e-3 * (classifier or np.ptp(wanted))):
        raise InputError(_OTHER_SHAPE)
    return weights
