"""The estimator around a neural rival: a plain loop with torch's own AdamW.

It shares the gate and the folds with our model, and none of its training code. So the rivals train
as their authors train them, and a change to our training leaves their records standing.
"""

import copy
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from torch import Tensor, nn
from torch.nn import functional

from .. import hardware
from .. import parameters as rules
from ..errors import DivergenceError
from ..table import target
from ..table.encoding import Encoding
from ..table.frames import as_frame
from ..table.gated import Gated
from ..training.validation import Fold, Validation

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


class NeuralRival(Gated):
    """Subclasses give the parameters, ``scalings``, ``_build`` and one of the two task classes."""

    RULES: ClassVar = rules.TRAINING | {"batch_size": rules.whole(2)}
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    device: str
    random_state: Any
    # The values of rivals that do not take these as parameters.
    validation_fraction: float = 0.0
    patience: int = 16
    epsilon: float = 1e-8
    cv: Any = None

    def _build(self, outputs: int) -> nn.Module:
        """From numbers (1, B, numeric, 1) and codes (1, B, T) to (1, B, K) or (1, B, heads, K)."""
        raise NotImplementedError

    def _decays(self, parameter: str) -> bool:
        return True

    def _fit_encoding(self, table: pd.DataFrame) -> Encoding:
        return Encoding.fit(table)

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _combine(self, outputs: Tensor) -> Tensor:
        """(B, heads, K) -> (B, K): probabilities, or the standardised value."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def check_params(self) -> None:
        rules.check(self.get_params(deep=False), self.RULES)
        hardware.check_device(str(self.device))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One network, stopped on the first fold of ``cv``."""
        self.check_params()
        self._forget()
        y = target.check_targets(y, len(as_frame(X)))
        weights = target.check_weights(sample_weight, len(y))
        rows = np.flatnonzero(weights)
        rule = Validation.of(self.cv, X, y, None, is_classifier(self)).take(rows)
        table, targets = self._fit_schema(X, rows), self._fit_targets(y[rows])
        self.encoding_ = self._fit_encoding(table)
        weights = (weights[rows] / weights[rows].mean()).astype(np.float32)
        arrays = (*self.encoding_.apply(table, self.scalings), targets, weights)
        tiny = len(rows) < _FEWEST_TO_VALIDATE
        device = hardware.choose_device(str(self.device))
        with _seeded(rules.draw_seed(self.random_state), device), hardware.flushing_denormals():
            fraction, shuffled = 0 if tiny else self.validation_fraction, torch.randperm(len(rows))
            fold = rule.folds(targets, 1, fraction, shuffled.numpy())[0]
            network = self._build(self.n_outputs_).to(device)
            epochs = min(self.epochs, _EPOCHS_WITHOUT) if tiny else self.epochs
            self._train(network, [torch.from_numpy(a).to(device) for a in arrays], fold, epochs)
        self.runtime_ = {"device": hardware.device_name(device), "precision": "float32"}
        self.network_ = network.cpu().eval()
        return self

    def _train(self, network: nn.Module, data: list[Tensor], fold: Fold, epochs: int) -> None:
        named = list(network.named_parameters())
        groups = [
            {"params": [p for name, p in named if self._decays(name) == decays], "weight_decay": d}
            for decays, d in ((True, self.weight_decay), (False, 0.0))
        ]
        adam = torch.optim.AdamW(groups, self.learning_rate, eps=self.epsilon, fused=True)
        train, held_out = (torch.from_numpy(side).to(data[0].device) for side in fold)
        best_loss, best_epoch, best_state = math.inf, 0, None
        self.history_: list[dict[str, float]] = []
        for epoch in range(1, epochs + 1):
            entry = {"epoch": epoch, "train_loss": self._epoch(network, data, train, adam)}
            if len(held_out):
                entry["validation_loss"] = self._validate(network, data, held_out)
            if not math.isfinite(sum(entry.values())):
                raise DivergenceError(f"The loss diverged in epoch {epoch}. Lower learning_rate.")
            self.history_.append(entry)
            if entry.get("validation_loss", math.inf) < best_loss:
                best_loss, best_epoch = entry["validation_loss"], epoch
                best_state = copy.deepcopy(network.state_dict())
            if best_state and epoch - best_epoch >= self.patience:
                break
        network.zero_grad()
        if best_state:
            network.load_state_dict(best_state)

    def _epoch(
        self, network: nn.Module, data: list[Tensor], rows: Tensor, adam: torch.optim.Optimizer
    ) -> float:
        network.train()
        batches = list(rows[torch.randperm(len(rows))].split(self.batch_size))
        if len(batches[-1]) == 1:  # batch norm needs two rows
            batches[-2:] = [torch.cat(batches[-2:])]
        total = data[3].new_zeros(())
        for batch in batches:
            numbers, codes, targets, weights = (part[batch] for part in data)
            outputs = _run(network, numbers, codes)
            targets = targets[:, None].expand(outputs.shape[:2])  # each head has its own loss
            if targets.is_floating_point():
                losses = (outputs[..., 0] - targets).square()
            else:
                losses = functional.cross_entropy(outputs.mT, targets, reduction="none")
            loss = (losses.mean(1) * weights).mean()
            adam.zero_grad()
            loss.backward()
            adam.step()
            total += loss.detach() * len(batch)
        return float(total) / len(rows)

    def _validate(self, network: nn.Module, data: list[Tensor], rows: Tensor) -> float:
        numbers, codes, targets, weights = (part[rows] for part in data)
        answers = self._answers(network, numbers, codes)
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
    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        self.classes_, codes = target.class_codes(y)
        self.n_outputs_ = len(self.classes_)
        return codes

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
        return ((y - self.target_mean_) / (self.target_scale_ or 1)).astype(np.float32)

    def _combine(self, outputs: Tensor) -> Tensor:
        return outputs.mean(1)

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X)[:, 0] * self.target_scale_ + self.target_mean_
