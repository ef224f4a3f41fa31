"""What every neural estimator here does around its network: gate, encode, train, predict."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from scipy.stats import entropy
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d
from torch import Tensor, nn

from . import hardware
from . import parameters as rules
from .errors import DivergenceError, InputError
from .nn.kernels import native
from .parameters import MAX_CLASSES
from .table.encoding import Encoding, Scaling
from .table.schema import Schema
from .training.loop import Outcome, Rows, Schedule, run, split_members, train
from .training.optimizer import Treatment

# With fewer distinct rows than this, a validation part says nothing. Early stopping then gives
# way to a fixed number of full-batch steps on all rows.
_FEWEST_TO_VALIDATE = 32
_FULL_BATCH_STEPS = 40
_MOST_REPEATS = 1_000  # of a merged row, in the encoding's counts
_TOKENS_AT_ONCE = 4_096  # in prediction on a CPU: few enough for activations to stay in cache


class NeuralEstimator(BaseEstimator):
    """Subclasses give the parameters, ``_scalings``, ``_build``, ``_schedule`` and a task mixin."""

    RULES: ClassVar[dict[str, rules.Rule]] = {
        "epochs": rules.whole(0),
        "batch_size": rules.or_auto(rules.whole(1)),
        "learning_rate": rules.POSITIVE,
        "weight_decay": rules.NOT_NEGATIVE,
        "dropout": rules.SHARE,
        "validation_fraction": rules.real("a number from 0 to 0.5", lambda v: 0 <= v <= 0.5),
        "patience": rules.whole(1),
        "precision": rules.one_of("float32", "bfloat16"),
    }
    # The values of estimators that do not take these as parameters.
    members: int = 1
    member_average: str = "logits"
    validation_fraction: float = 0.0
    weight_decay: float = 0.0
    precision: str = "float32"
    verbose: bool = False
    device: str
    random_state: Any

    def _scalings(self) -> tuple[Scaling, ...]:
        raise NotImplementedError

    def _build(self, outputs: int) -> nn.Module:
        """A network from numbers (M, B, numeric, scalings) and codes (M, B, T) to (M, B, K)."""
        raise NotImplementedError

    def _schedule(self, rows: int) -> Schedule:
        raise NotImplementedError

    def _treatment(self, parameter: str) -> Treatment:
        return Treatment(decay=self.weight_decay)

    def _fit_encoding(self, table: pd.DataFrame, targets: np.ndarray) -> Encoding:
        return Encoding.fit(table, targets)

    def _fit_targets(self, y: np.ndarray) -> tuple[np.ndarray, int]:
        """The targets as the loss reads them, and the number of outputs."""
        raise NotImplementedError

    def check_params(self) -> None:
        """Raise ``InputError`` for an impossible parameter. ``fit`` starts with this."""
        rules.check(self.get_params(), self.RULES)
        hardware.check_device(str(self.device))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a DataFrame or an array. Rows whose weight is 0 are left out."""
        self.check_params()
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self._set_schema(Schema.infer(X))
        table = self.schema_.apply(X)
        y, weights = _check_targets(y, len(table)), _check_weights(sample_weight, len(table))
        if not weights.all():
            table, y, weights = table[weights > 0], y[weights > 0], weights[weights > 0]
        tiny = _merge_if_tiny(table, y, weights) if self.validation_fraction else None
        table, y, weights = tiny or (table, y, weights)
        targets, self.n_outputs_ = self._fit_targets(y)
        counted = _unmerged(weights) if tiny else slice(None)
        self.encoding_ = self._fit_encoding(table.iloc[counted], targets[counted])
        arrays = (
            *self.encoding_.apply(table, self._scalings()),
            targets,
            (weights / weights.mean()).astype(np.float32),
        )
        del table

        schedule = self._schedule(len(y))
        held_out = int(len(y) * self.validation_fraction)
        if tiny:
            schedule, held_out = schedule.full_batch(len(y), _FULL_BATCH_STEPS), 0
        device = hardware.choose_device(str(self.device))
        precision = hardware.choose_precision(self.precision, device)
        seed = self.random_state
        generator = np.random.RandomState() if seed is None else check_random_state(seed)
        with hardware.isolated(int(generator.randint(2**31)), device):
            network = self._build(self.n_outputs_).to(device)
            rows = Rows(*(torch.from_numpy(array).to(device) for array in arrays))
            parts = split_members(rows.targets, self.members, held_out)
            outcome = train(
                network, rows, parts, schedule, self._treatment, precision, bool(self.verbose)
            )
        if weights.max() > 1 and _no_better_than_constant(outcome, targets, weights):
            warnings.warn(
                "The model is no better than a constant on its validation rows. If sample_weight "
                "counts repeated rows, repeat them or set validation_fraction=0: a weighted row "
                "is held out whole.",
                stacklevel=2,
            )
        compiled = device.type == "cpu" and precision == "float32" and native.available()
        self.runtime_ = {
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            "precision": precision,
            "kernels": "compiled" if compiled else "torch",
        }
        self.history_, self.temperature_ = outcome.history, outcome.temperature
        self.network_ = network.cpu()  # so that a pickle opens on any machine
        return self

    def _set_schema(self, schema: Schema) -> None:
        self.schema_, self.n_features_in_ = schema, len(schema.kinds)
        if schema.by_name:
            self.feature_names_in_ = np.array(list(schema.kinds), dtype=object)

    def encode(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The network's two inputs for these rows: ``numbers`` (float32) and ``codes`` (int16)."""
        check_is_fitted(self)
        return self.encoding_.apply(self.schema_.apply(X, type(self).__name__), self._scalings())

    def _combine(self, outputs: Tensor) -> Tensor:
        """The members' outputs (M, B, heads, K) as one answer a row."""
        raise NotImplementedError

    def _answers(self, X: Any) -> np.ndarray:
        numbers, codes = map(torch.from_numpy, self.encode(X))
        usable = self.device if torch.cuda.device_count() else "cpu"
        device = hardware.choose_device(str(usable))
        members = self.n_members_
        batch = max(8, _TOKENS_AT_ONCE // (codes.shape[1] * members) // 8 * 8)
        batch *= 1 if device.type == "cpu" else 16
        network = self.network_.to(device)
        try:
            with torch.inference_mode():
                outputs = (
                    run(network, *(x.to(device).expand(members, *x.shape) for x in (n, c.long())))
                    for n, c in zip(numbers.split(batch), codes.split(batch), strict=True)
                )
                answers = torch.cat([self._combine(part.double()).cpu() for part in outputs])
        finally:
            network.cpu()
        if not (finite := answers.isfinite().all(1)).all():
            raise DivergenceError(
                f"The prediction for row {int(finite.int().argmin()) + 1} is not a finite number. "
                "Check that row for extreme values, or train with a lower learning_rate."
            )
        return answers.numpy()

    @property
    def n_members_(self) -> int:
        """The ensemble's size when it was fitted; ``members`` may have been set since."""
        return getattr(self.network_, "members", 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class NeuralClassifier(ClassifierMixin, NeuralEstimator):
    def _fit_targets(self, y: np.ndarray) -> tuple[np.ndarray, int]:
        if y.dtype == object and not all(isinstance(label, str) for label in set(y)):
            y = pd.Series(y).infer_objects().to_numpy()  # nullable booleans and integers
        if y.dtype == object and len({type(label) for label in set(y)}) > 1:
            raise InputError("Unknown label type: y mixes text and numbers. Use y.astype(str).")
        if y.dtype.kind == "f" and type_of_target(y) == "continuous":
            raise InputError("Unknown label type: continuous. Use a regressor for this target.")
        self.classes_, targets = np.unique(y, return_inverse=True)
        if len(self.classes_) == 1:
            only = self.classes_.tolist()[0]
            raise InputError(f"y has only one class, {only!r}; classification needs two or more.")
        if len(self.classes_) > MAX_CLASSES:
            raise InputError(
                f"y has {len(self.classes_):,} classes; the limit is {MAX_CLASSES:,}. "
                "Merge rare classes, or use a regressor."
            )
        return targets.astype(np.int64), len(self.classes_)

    def _combine(self, outputs: Tensor) -> Tensor:
        members = outputs.softmax(-1).mean(2).clamp(min=1e-30).log()
        if self.member_average == "logits":
            return (members.mean(0) / self.temperature_).softmax(-1)
        return (members / self.temperature_).softmax(-1).mean(0)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities, in the order of ``classes_``."""
        return self._answers(X)

    def predict(self, X: Any) -> np.ndarray:
        best = self._answers(X).argmax(1)
        return self.classes_[best]


class NeuralRegressor(RegressorMixin, NeuralEstimator):
    scale_target: bool = True

    def _fit_targets(self, y: np.ndarray) -> tuple[np.ndarray, int]:
        try:
            y = y.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"y must hold numbers ({error}). Use a classifier.") from None
        self.target_mean_, self.target_scale_ = 0.0, 1.0
        if self.scale_target:
            self.target_mean_, self.target_scale_ = float(y.mean()), float(y.std())
        return ((y - self.target_mean_) / (self.target_scale_ or 1)).astype(np.float32), 1

    def _combine(self, outputs: Tensor) -> Tensor:
        return outputs.mean((0, 2)) * self.target_scale_ + self.target_mean_

    def predict(self, X: Any) -> np.ndarray:
        return self._answers(X)[:, 0]


def _check_targets(y: Any, rows: int) -> np.ndarray:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(np.asarray(y), warn=True)
    if len(y) != rows:
        raise InputError(f"X has {rows} rows but y has {len(y)}: inconsistent numbers of samples.")
    if (bad := pd.isna(y) | pd.Series(y).isin([np.inf, -np.inf]).to_numpy()).any():
        raise InputError(
            f"y is NaN or infinite in {bad.sum()} rows, first in row {bad.argmax() + 1}. "
            "Leave those rows out."
        )
    return y


def _check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    weights = np.ones(rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs one number for each of {rows} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("Each sample weight must be finite and not negative, and not all zero.")
    return weights


def _merge_if_tiny(
    table: pd.DataFrame, y: np.ndarray, weights: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray] | None:
    """Merge equal rows of a tiny table. A weight of 2 then equals a repeated row exactly."""
    if len(table) > 8 * _FEWEST_TO_VALIDATE:
        return None
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    keys = np.column_stack([rows, pd.util.hash_array(y.astype(str).astype(object))])
    _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    if len(first) >= _FEWEST_TO_VALIDATE:
        return None
    return table.iloc[first], y[first], np.bincount(group, weights)


def _unmerged(weights: np.ndarray) -> np.ndarray:
    """Each merged row's position, once for each row that it stands for."""
    return np.repeat(np.arange(len(weights)), weights.round().clip(1, _MOST_REPEATS).astype(int))


def _no_better_than_constant(outcome: Outcome, targets: np.ndarray, weights: np.ndarray) -> bool:
    losses = [entry["validation_loss"] for entry in outcome.history if "validation_loss" in entry]
    if not losses:
        return False
    if targets.dtype.kind == "f":
        constant = np.cov(targets, aweights=weights, ddof=0)
    else:
        constant = entropy(np.bincount(targets, weights))
    return bool(min(losses) > 0.98 * constant)
