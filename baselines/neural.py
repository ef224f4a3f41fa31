"""The estimator around a neural rival: a plain training loop with torch's own AdamW.

It shares the schema and the folds with our model, and none of its training code. So the rivals
train as their authors train them, and a change to our training leaves their records standing.

Shapes, here and in every rival: B rows, N numeric columns, C categorical columns, T tokens,
D width, H heads, K outputs. A network takes ``numbers`` (1, B, N, 1) and ``codes`` (1, B, N + C),
whose first axis is the member axis of our own network. It returns (1, B, K), or (1, B, H, K) if
it has several output heads.
"""

import copy
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from torch import Tensor, nn
from torch.nn import functional

from .. import hardware, metrics
from .. import parameters as rules
from ..deadline import Deadline, preparing
from ..errors import DivergenceError
from ..rows import Rows
from ..splits import Validation
from ..table import target
from ..table.encoding import Encoding
from ..table.frames import as_frame
from ..table.gated import Gated, all_or_nothing
from .fit_arguments import validation_loss, validation_rows

_MIN_ROWS_TO_HOLD_OUT = 32  # a smaller table trains on all of its rows
_MAX_EPOCHS_WITHOUT_VALIDATION = 40
_PREDICTION_BATCH_SIZE = 512
_GLOBAL_GENERATOR_LOCK = threading.Lock()


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's global generator, which other packages' modules draw from, for one fit."""
    gpus = []
    if device.type == "cuda":
        gpus.append(device)
    with _GLOBAL_GENERATOR_LOCK, torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


@dataclass(frozen=True, kw_only=True, eq=False)
class Batch:
    """Encoded rows as tensors: one training step's, or a whole set."""

    numbers: Tensor  # (B, N, 1)
    codes: Tensor  # (B, N + C); a numeric column's code says whether its value is missing
    targets: Tensor  # (B,): class positions, or standardised numbers
    weights: Tensor  # (B,)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, positions: Tensor | np.ndarray) -> "Batch":
        return Batch(**{name: tensor[positions] for name, tensor in vars(self).items()})

    def to(self, device: torch.device) -> "Batch":
        return Batch(**{name: tensor.to(device) for name, tensor in vars(self).items()})


class _EarlyStopping:
    """Remembers the best epoch's parameters, and counts the epochs since the last real gain."""

    def __init__(self, *, patience: int, min_gain: float) -> None:
        self.patience = patience
        self.min_gain = min_gain
        self.best_loss = math.inf
        self.best_state: dict[str, Tensor] | None = None
        self.loss_to_beat = math.inf
        self.epochs_without_gain = 0

    def update(self, network: nn.Module, loss: float) -> None:
        if loss < self.best_loss:
            self.best_loss = loss
            self.best_state = copy.deepcopy(network.state_dict())
        if loss < self.loss_to_beat:
            self.loss_to_beat = loss - self.min_gain
            self.epochs_without_gain = 0
        else:
            self.epochs_without_gain += 1

    @property
    def is_out_of_patience(self) -> bool:
        return self.epochs_without_gain >= self.patience


class RivalSteps:
    """Takes a network's training steps."""

    batches_per_run = 1  # how many to ask for between two looks at the clock
    runtime: dict[str, str]  # what it adds to the fitted model's ``runtime_``

    def take(self, batches: list[Tensor], learning_rate: float) -> Tensor | float:
        """Take a step for each batch of row positions, and return the rows' summed loss."""
        raise NotImplementedError


class AdamWSteps(RivalSteps):
    """Steps through torch's autograd and its own AdamW."""

    def __init__(self, rival: "NeuralRival", network: nn.Module, train: Batch) -> None:
        self.rival = rival
        self.network = network
        self.train = train
        self.runtime = {"reproducible": "no"}  # torch rounds differently on each processor
        by_decay: dict[float, list[Tensor]] = {rival.weight_decay: [], 0.0: []}
        for name, parameter in network.named_parameters():
            by_decay[rival.weight_decay_of(name)].append(parameter)
        groups = [{"params": group, "weight_decay": decay} for decay, group in by_decay.items()]
        self.optimizer = torch.optim.AdamW(
            groups, lr=rival.learning_rate, betas=rival.betas, eps=rival.epsilon, fused=True
        )

    def take(self, batches: list[Tensor], learning_rate: float) -> Tensor:
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        summed_loss = self.train.weights.new_zeros(())
        for positions in batches:
            loss = self.rival._loss(self.network, self.train.take(positions))
            self.optimizer.zero_grad()
            loss.backward()
            if self.rival.gradient_clip:
                nn.utils.clip_grad_norm_(self.network.parameters(), self.rival.gradient_clip)
            self.optimizer.step()
            summed_loss += loss.detach() * len(positions)
        return summed_loss


class NeuralRival(Gated):
    """Base class that encodes a table, trains one network on it, and stops it early.

    A subclass defines the parameters, ``scalings`` and ``_build_network``. It also inherits from
    ``NeuralClassifier`` or ``NeuralRegressor``.
    """

    RULES: ClassVar = rules.TRAINING | {
        "epochs": rules.or_none(rules.whole(0)),
        "batch_size": rules.whole(2),
        "gradient_clip": rules.or_none(rules.POSITIVE),
    }
    _MIN_GAIN: ClassVar = 0.0  # a smaller gain in validation loss does not renew the patience
    epochs: int | None  # None trains until the patience runs out
    batch_size: Any
    learning_rate: float
    weight_decay: float
    device: str
    random_state: Any
    # The values of rivals that do not take these as parameters.
    validation_fraction: float = 0.0
    patience: int = 16
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-8
    gradient_clip: float | None = None
    time_limit: float | None = None
    cv: Any = None

    # What a rival defines or overrides.

    def _build_network(self, train: Batch) -> nn.Module:
        """Return the untrained network. Some of its parts may be fitted to the training rows."""
        raise NotImplementedError

    def _fit_encoding(self, table: pd.DataFrame) -> Encoding:
        return Encoding.fit(table)

    def _has_weight_decay(self, parameter_name: str) -> bool:
        return True

    def _learning_rate_at(self, epoch: int) -> float:
        return self.learning_rate

    def _rows_per_step(self) -> int:
        return self.batch_size

    def _epoch_batches(self, row_count: int) -> list[Tensor]:
        """Return the positions of each step's rows: (B,), or (B, H) if each head has its own."""
        return shuffled_batches(row_count, self._rows_per_step())

    def _loss(self, network: nn.Module, batch: Batch) -> Tensor:
        """Return the batch's weighted mean loss. Each output head is trained by its own loss."""
        outputs = _forward(network, batch.numbers, batch.codes)  # (B, H, K)
        targets = batch.targets.reshape(len(batch), -1).expand(outputs.shape[:2])  # (B, H)
        weights = batch.weights.reshape(len(batch), -1)
        if targets.is_floating_point():
            losses = (outputs[..., 0] - targets).square()
        else:
            losses = functional.cross_entropy(outputs.mT, targets, reduction="none")
        return (losses * weights).mean()

    def _make_steps(self, network: nn.Module, train: Batch) -> RivalSteps:
        return AdamWSteps(self, network, train)

    # What the two task classes define.

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _average_heads(self, outputs: Tensor) -> Tensor:
        """Turn (B, H, K) into (B, K): probabilities, or the standardised prediction."""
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
        sample_weight_val: Any = None,
        stop_on: str | None = None,
    ) -> Self:
        """Train one network, and keep its best epoch.

        After ``time_limit`` seconds it keeps its best so far, and sets ``timed_out_``. If they
        run out while it reads free text, it raises ``InputError``.

        Parameters
        ----------
        X, y, sample_weight
            The training rows. The weights count in the loss and in early stopping.
        X_val, y_val, sample_weight_val
            The rows to stop on. Without them, the first fold of ``cv`` is held out.
        stop_on : str or None
            The metric that chooses the epoch. None is log loss or squared error.
        """
        self.check_params()
        metrics.check_stop_on(stop_on, metrics.task_of(self))
        self.stop_on_ = stop_on
        deadline = Deadline(self.time_limit)
        validation = validation_rows(X_val, y_val, sample_weight_val)
        y = target.check_targets(y, len(as_frame(X)))
        weights = target.check_weights(sample_weight, len(y))
        used_rows = np.flatnonzero((weights > 0) & self._is_data(X, y))

        schema, values = self._infer_schema(X, used_rows)
        reading_deadline = Deadline(None)
        if "text" in schema.kinds.values():  # nothing else takes long enough to be worth a refusal
            reading_deadline = deadline
        with preparing(reading_deadline) as preparation:
            table = self._fit_features(schema, values)
        targets = self._fit_targets(y[used_rows])
        self.encoding_ = self._fit_encoding(table)
        train = self._as_batch(table, targets, weights[used_rows])

        device = hardware.choose_device(str(self.device))
        with _seeded(rules.draw_seed(self.random_state), device), hardware.flushing_denormals():
            if validation is None:
                rule = Validation.of(self.cv, X, y, groups=None, classifier=is_classifier(self))
                train, held_out = self._hold_out(train, rule.take(used_rows))
            else:
                held_out = self._encode_validation_rows(validation)
            is_tiny = validation is None and len(used_rows) < _MIN_ROWS_TO_HOLD_OUT
            epochs = self._max_epochs(is_tiny=is_tiny, can_stop_early=len(held_out) > 0)
            network = self._build_network(train).to(device)
            self.runtime_ = {"device": hardware.device_name(device), "precision": "float32"}
            self._train(
                network, train.to(device), held_out.to(device), epochs=epochs, deadline=deadline
            )
        self.timed_out_ |= preparation.was_hurried
        self.network_ = network.cpu().eval()
        return self

    def _as_batch(self, table: pd.DataFrame, targets: np.ndarray, weights: np.ndarray) -> Batch:
        numbers, codes = self.encoding_.apply(table, self.scalings)
        return Batch(
            numbers=torch.from_numpy(numbers),
            codes=torch.from_numpy(codes),
            targets=torch.from_numpy(targets),
            weights=torch.from_numpy(weights / weights.mean()).float(),
        )

    def _encode_validation_rows(self, rows: Rows) -> Batch:
        weights = target.check_weights(rows.weights, len(rows))
        return self._as_batch(self._read(rows.features), self._encode_targets(rows.target), weights)

    def _hold_out(self, rows: Batch, rule: Validation) -> tuple[Batch, Batch]:
        """Return the training rows and the validation rows of the rule's first fold."""
        fraction = self.validation_fraction
        if len(rows) < _MIN_ROWS_TO_HOLD_OUT:
            fraction = 0
        shuffled = torch.randperm(len(rows)).numpy()
        fold = rule.folds(rows.targets.numpy(), count=1, fraction=fraction, shuffled=shuffled)[0]
        return rows.take(fold.train), rows.take(fold.held_out)

    def _max_epochs(self, *, is_tiny: bool, can_stop_early: bool) -> float:
        if self.epochs is None:
            if is_tiny or not can_stop_early:
                return _MAX_EPOCHS_WITHOUT_VALIDATION
            return math.inf
        if is_tiny:
            return min(self.epochs, _MAX_EPOCHS_WITHOUT_VALIDATION)
        return self.epochs

    def _train(
        self,
        network: nn.Module,
        train: Batch,
        held_out: Batch,
        *,
        epochs: float,
        deadline: Deadline,
    ) -> None:
        """Train the network, set ``history_`` and ``timed_out_``, and add to ``runtime_``."""
        steps = self._make_steps(network, train)
        self.runtime_ |= steps.runtime
        stopping = _EarlyStopping(patience=self.patience, min_gain=self._MIN_GAIN)
        self.history_: list[dict[str, float]] = []
        self.timed_out_ = False
        epoch = 0
        while epoch < epochs and not self.timed_out_ and not stopping.is_out_of_patience:
            epoch += 1
            network.train()
            losses = {"train_loss": self._train_epoch(steps, len(train), epoch, deadline)}
            if len(held_out) > 0:
                losses["validation_loss"] = self._validation_loss(network, held_out)
                stopping.update(network, losses["validation_loss"])
            if not math.isfinite(sum(losses.values())):
                raise DivergenceError(f"The loss diverged in epoch {epoch}. Lower learning_rate.")
            self.history_.append({"epoch": epoch, **losses})
        network.zero_grad()
        if stopping.best_state is not None:
            network.load_state_dict(stopping.best_state)

    def weight_decay_of(self, parameter_name: str) -> float:
        if self._has_weight_decay(parameter_name):
            return self.weight_decay
        return 0.0

    def _train_epoch(
        self, steps: RivalSteps, row_count: int, epoch: int, deadline: Deadline
    ) -> float:
        """Return the mean loss of the rows that there was time for: one batch at least."""
        batches = self._epoch_batches(row_count)
        summed_loss: Tensor | float = 0.0
        rows_seen = 0
        for start in range(0, len(batches), steps.batches_per_run):
            run = batches[start : start + steps.batches_per_run]
            summed_loss += steps.take(run, self._learning_rate_at(epoch))
            rows_seen += sum(len(positions) for positions in run)
            if deadline.passed:
                self.timed_out_ = True
                break
        return float(summed_loss) / rows_seen

    def _validation_loss(self, network: nn.Module, held_out: Batch) -> float:
        predictions = self._predict_encoded(network, held_out.numbers, held_out.codes).cpu()
        if not predictions.isfinite().all():
            return math.nan
        return validation_loss(
            held_out.targets.cpu().numpy(),
            predictions.numpy(),
            weights=held_out.weights.cpu().numpy(),
            task=metrics.task_of(self),
            stop_on=self.stop_on_,
        )

    def _predict_encoded(self, network: nn.Module, numbers: Tensor, codes: Tensor) -> Tensor:
        """Return (B, K): probabilities, or the standardised prediction."""
        network.eval()
        number_batches = numbers.split(_PREDICTION_BATCH_SIZE)
        code_batches = codes.split(_PREDICTION_BATCH_SIZE)
        predictions = []
        with torch.no_grad():
            for batch_numbers, batch_codes in zip(number_batches, code_batches, strict=True):
                outputs = _forward(network, batch_numbers, batch_codes)
                predictions.append(self._average_heads(outputs.double()))
        return torch.cat(predictions)

    @hardware.torch_defaults()
    def _predict(self, X: Any) -> np.ndarray:
        device = hardware.predicting_device(str(self.device))
        numbers, codes = self.encode(X)
        predictions = self._predict_encoded(
            hardware.on_device(self.network_, device),
            numbers=torch.from_numpy(numbers).to(device),
            codes=torch.from_numpy(codes).to(device),
        )
        return predictions.cpu().numpy()


def shuffled_batches(row_count: int, batch_size: int) -> list[Tensor]:
    """Return the positions of each batch's rows: at least two, which batch norm needs."""
    batches = list(torch.randperm(row_count).split(batch_size))
    if len(batches[-1]) == 1:
        batches[-2:] = [torch.cat(batches[-2:])]
    return batches


def _forward(network: nn.Module, numbers: Tensor, codes: Tensor) -> Tensor:
    """Run the network, and return (B, H, K) whether or not it has several output heads."""
    outputs = network(numbers[None], codes[None].long())[0]
    if outputs.ndim == 2:
        return outputs[:, None]
    return outputs


class NeuralClassifier(ClassifierMixin, NeuralRival):
    """Base class of the neural classifiers, which have one output for each class."""

    _MIN_GAIN = 1e-4  # where the classes are separable, log loss would fall for ever

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        self.classes_, codes = target.class_codes(y)
        self.n_outputs_ = len(self.classes_)
        return codes

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        return target.codes_among(self.classes_, y)

    def _average_heads(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(dim=-1).mean(dim=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predict(X)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self._predict(X).argmax(axis=1)
        return self.classes_[likeliest]


class NeuralRegressor(RegressorMixin, NeuralRival):
    """Base class of the neural regressors, which are trained on the standardised target."""

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        y = target.as_numbers(y)
        self.n_outputs_ = 1
        self.target_mean_ = float(y.mean())
        self.target_scale_ = float(y.std())
        return self._encode_targets(y)

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        centred = target.as_numbers(y) - self.target_mean_
        return (centred / (self.target_scale_ or 1)).astype(np.float32)

    def _average_heads(self, outputs: Tensor) -> Tensor:
        return outputs.mean(dim=1)

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X)[:, 0] * self.target_scale_ + self.target_mean_
