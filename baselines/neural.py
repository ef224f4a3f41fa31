"""The estimator around a neural rival: a plain loop with torch's own AdamW.

It shares the gate and the folds with our model, and none of its training code. So the rivals train
as their authors train them, and a change to our training leaves their records standing.
"""

import copy
import itertools
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from torch import Tensor, nn
from torch.nn import functional

from .. import hardware, metrics
from .. import parameters as rules
from ..deadline import Deadline
from ..errors import DivergenceError, InputError
from ..splits import Validation
from ..table import target
from ..table.encoding import Encoding
from ..table.frames import as_frame
from ..table.gated import Gated, all_or_nothing

_FEWEST_TO_VALIDATE, _EPOCHS_WITHOUT = 32, 40
_ROWS_AT_ONCE = 512
_GLOBAL_GENERATOR = threading.Lock()


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Other packages' modules draw from torch's global generator: borrow it, one fit at a time."""
    with _GLOBAL_GENERATOR, torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def or_none(rule: rules.Rule) -> rules.Rule:
    return rules.Rule(f"None or {rule.expected}", lambda v: v is None or rule.accepts(v))


class Rows(NamedTuple):
    numbers: Tensor  # (B, numeric, 1)
    codes: Tensor  # (B, T)
    targets: Tensor
    weights: Tensor

    def take(self, rows: Tensor | np.ndarray) -> "Rows":
        return Rows(*(part[rows] for part in self))

    def to(self, device: torch.device) -> "Rows":
        return Rows(*(part.to(device) for part in self))


class NeuralRival(Gated):
    """Subclasses give the parameters, ``scalings``, ``_build`` and one of the two task classes."""

    RULES: ClassVar = rules.TRAINING | {
        "epochs": or_none(rules.whole(0)),
        "batch_size": rules.whole(2),
        "gradient_clip": or_none(rules.POSITIVE),
    }
    _LEAST_GAIN: ClassVar = 0.0  # in validation loss, to count against the patience
    epochs: int | None  # None: until the patience runs out
    batch_size: Any
    learning_rate: float
    weight_decay: float
    device: str
    random_state: Any
    # The values of rivals that do not take these as parameters.
    validation_fraction: float = 0.0
    patience: int = 16
    epsilon: float = 1e-8
    gradient_clip: float | None = None
    time_limit: float | None = None
    cv: Any = None

    def _build(self, outputs: int) -> nn.Module:
        """From numbers (1, B, numeric, 1) and codes (1, B, T) to (1, B, K) or (1, B, heads, K)."""
        raise NotImplementedError

    def _network(self, train: Rows) -> nn.Module:
        """In place of ``_build``, for a network whose parts are fitted to the training rows."""
        return self._build(self.n_outputs_)

    def _decays(self, parameter: str) -> bool:
        return True

    def _rate(self, epoch: int) -> float:
        return self.learning_rate

    def _rows_per_step(self) -> int:
        return self.batch_size

    def _fit_encoding(self, table: pd.DataFrame) -> Encoding:
        return Encoding.fit(table)

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _combine(self, outputs: Tensor) -> Tensor:
        """(B, heads, K) -> (B, K): probabilities, or the standardised value."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def check_params(self) -> None:
        rules.check(self.get_params(deep=False), self.RULES)
        hardware.check_device(str(self.device))

    @all_or_nothing
    @hardware.torch_defaults()
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        stop_on: str | None = None,
    ) -> Self:
        """One network, stopped on ``X_val``, or without that on the first fold of ``cv``.

        After ``time_limit`` seconds it keeps its best so far, and sets ``timed_out_``.
        """
        self.check_params()
        metrics.check_stop_on(stop_on, metrics.task_of(self))
        self.stop_on_ = stop_on
        deadline = Deadline(self.time_limit)
        if (X_val is None) != (y_val is None):
            raise InputError("Give X_val and y_val together.")
        y = target.check_targets(y, len(as_frame(X)))
        weights = target.check_weights(sample_weight, len(y))
        rows = np.flatnonzero(weights * self._is_data(X, y))
        table, targets = self._fit_schema(X, rows), self._fit_targets(y[rows])
        self.encoding_ = self._fit_encoding(table)
        weights = (weights[rows] / weights[rows].mean()).astype(np.float32)
        arrays = (*self.encoding_.apply(table, self.scalings), targets, weights)
        data = Rows(*map(torch.from_numpy, arrays))
        tiny = X_val is None and len(rows) < _FEWEST_TO_VALIDATE
        device = hardware.choose_device(str(self.device))
        with _seeded(rules.draw_seed(self.random_state), device), hardware.flushing_denormals():
            if X_val is None:
                rule = Validation.of(self.cv, X, y, None, is_classifier(self)).take(rows)
                fraction = 0 if tiny else self.validation_fraction
                fold = rule.folds(targets, 1, fraction, torch.randperm(len(rows)).numpy())[0]
                train, held_out = map(data.take, fold)
            else:
                train, held_out = data, self._given(X_val, y_val)
            epochs = math.inf if self.epochs is None else self.epochs
            if tiny or (self.epochs is None and not len(held_out.targets)):
                epochs = min(epochs, _EPOCHS_WITHOUT)
            network = self._network(train).to(device)
            self._train(network, train.to(device), held_out.to(device), epochs, deadline)
        self.runtime_ = {"device": hardware.device_name(device), "precision": "float32"}
        self.network_ = network.cpu().eval()
        return self

    def _given(self, X: Any, y: Any) -> Rows:
        inputs = self.encoding_.apply(self._read(X), self.scalings)
        targets = self._encode_targets(target.check_targets(y, len(inputs[0])))
        return Rows(*map(torch.from_numpy, (*inputs, targets, np.ones(len(targets), np.float32))))

    def _train(
        self, network: nn.Module, train: Rows, held_out: Rows, epochs: float, deadline: Deadline
    ) -> None:
        named = list(network.named_parameters())
        groups = [
            {"params": [p for name, p in named if self._decays(name) == decays], "weight_decay": d}
            for decays, d in ((True, self.weight_decay), (False, 0.0))
        ]
        adam = torch.optim.AdamW(groups, self.learning_rate, eps=self.epsilon, fused=True)
        best_loss, best_state, to_beat, last_gain = math.inf, None, math.inf, 0
        self.history_: list[dict[str, float]] = []
        self.timed_out_ = False
        for epoch in itertools.takewhile(lambda epoch: epoch <= epochs, itertools.count(1)):
            for group in adam.param_groups:
                group["lr"] = self._rate(epoch)
            entry = {"epoch": epoch, "train_loss": self._epoch(network, train, adam, deadline)}
            if len(held_out.targets):
                entry["validation_loss"] = self._validate(network, held_out)
            if not math.isfinite(sum(entry.values())):
                raise DivergenceError(f"The loss diverged in epoch {epoch}. Lower learning_rate.")
            self.history_.append(entry)
            if (loss := entry.get("validation_loss", math.inf)) < best_loss:
                best_loss, best_state = loss, copy.deepcopy(network.state_dict())
            if loss < to_beat:
                to_beat, last_gain = loss - self._LEAST_GAIN, epoch
            if self.timed_out_ or (best_state and epoch - last_gain >= self.patience):
                break
        network.zero_grad()
        if best_state:
            network.load_state_dict(best_state)

    def _epoch(
        self, network: nn.Module, train: Rows, adam: torch.optim.Optimizer, deadline: Deadline
    ) -> float:
        """The mean loss of the rows that there was time for: one batch at least."""
        network.train()
        batches = list(torch.randperm(len(train.targets)).split(self._rows_per_step()))
        if len(batches[-1]) == 1:  # batch norm needs two rows
            batches[-2:] = [torch.cat(batches[-2:])]
        total, seen = train.weights.new_zeros(()), 0
        for batch in map(train.take, batches):
            loss = (self._losses(network, batch) * batch.weights).mean()
            adam.zero_grad()
            loss.backward()
            if self.gradient_clip:
                nn.utils.clip_grad_norm_(network.parameters(), self.gradient_clip)
            adam.step()
            total += loss.detach() * len(batch.targets)
            seen += len(batch.targets)
            if deadline.passed:
                self.timed_out_ = True
                break
        return float(total) / seen

    def _losses(self, network: nn.Module, batch: Rows) -> Tensor:
        """(B,): each head has its own loss, and these are their means."""
        outputs = _run(network, batch.numbers, batch.codes)
        targets = batch.targets[:, None].expand(outputs.shape[:2])
        if targets.is_floating_point():
            return (outputs[..., 0] - targets).square().mean(1)
        return functional.cross_entropy(outputs.mT, targets, reduction="none").mean(1)

    def _validate(self, network: nn.Module, held_out: Rows) -> float:
        numbers, codes, targets, weights = held_out
        answers = self._answers(network, numbers, codes)
        if self.stop_on_:
            metric = metrics.get(self.stop_on_)
            return metric.error(targets.cpu(), answers.cpu(), weights=weights.cpu())
        if targets.is_floating_point():
            losses = (answers[:, 0] - targets).square()
        else:
            losses = -answers.gather(1, targets[:, None])[:, 0].clamp(min=1e-30).log()
        return float((losses * weights).sum() / weights.sum())

    def _answers(self, network: nn.Module, numbers: Tensor, codes: Tensor) -> Tensor:
        network.eval()
        batches = zip(numbers.split(_ROWS_AT_ONCE), codes.split(_ROWS_AT_ONCE), strict=True)
        with torch.no_grad():
            return torch.cat([self._combine(_run(network, *batch).double()) for batch in batches])

    @hardware.torch_defaults()
    def _predict(self, X: Any) -> np.ndarray:
        device = hardware.predicting_device(str(self.device))
        inputs = [torch.from_numpy(array).to(device) for array in self.encode(X)]
        try:
            return self._answers(self.network_.to(device), *inputs).cpu().numpy()
        finally:
            self.network_.cpu()


def _run(network: nn.Module, numbers: Tensor, codes: Tensor) -> Tensor:
    """(B, heads, K)"""
    outputs = network(numbers[None], codes[None].long())[0]
    return outputs if outputs.ndim == 3 else outputs[:, None]


class NeuralClassifier(ClassifierMixin, NeuralRival):
    _LEAST_GAIN = 1e-4  # where classes can be told apart without fault, log loss falls for ever

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        self.classes_, codes = target.class_codes(y)
        self.n_outputs_ = len(self.classes_)
        return codes

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        return target.codes_among(self.classes_, y)

    def _combine(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(-1).mean(1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predict(X)

    def predict(self, X: Any) -> np.ndarray:
        best = self._predict(X).argmax(1)
        return self.classes_[best]


class NeuralRegressor(RegressorMixin, NeuralRival):
    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        y, self.n_outputs_ = target.as_numbers(y), 1
        self.target_mean_, self.target_scale_ = float(y.mean()), float(y.std())
        return self._encode_targets(y)

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        centred = target.as_numbers(y) - self.target_mean_
        return (centred / (self.target_scale_ or 1)).astype(np.float32)

    def _combine(self, outputs: Tensor) -> Tensor:
        return outputs.mean(1)

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X)[:, 0] * self.target_scale_ + self.target_mean_
