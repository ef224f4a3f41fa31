"""Early stopping: score an epoch on the held-out rows, and keep track of the best one.

Shapes: M members, B rows, K outputs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..engine import portable
from ..inference import member_values, passes
from ..losses import Loss
from ..metrics import Metric
from ..nn.network import TabTranSELU
from .losses import answer_losses
from .rows import EncodedRows

# From 1/2 to 4. They are rounded, since the last bit of a power may depend on the system.
_TEMPERATURES = [round(2 ** (tenths / 10), 6) for tenths in range(-10, 21)]
_LEAST_PROGRESS = 0.001  # the fall in the error that counts as progress, as a share of its size
_LEAST_SIZE = 1e-300  # stands in for an error of 0; training flushes denormal numbers to 0


@dataclass(frozen=True, kw_only=True)
class StopMetric:
    """The metric that ``stop_on`` names, with what it needs to score in the target's own units.

    Attributes
    ----------
    metric : Metric
    targets : ndarray
        For each encoded row, its class's position or its number as the caller gave it.
    decode : callable
        It turns the network's predictions (rows, K) into those that the user is given.
    """

    metric: Metric
    targets: np.ndarray
    decode: Callable[[np.ndarray], np.ndarray]

    def error(self, rows: EncodedRows, index: Tensor, predictions: Tensor) -> float | None:
        """The error of ``predictions`` (M, B, K) at ``index`` (M, B); None if it is not finite."""
        counted = rows.weights[index] > 0  # all but the padding
        positions = index[counted]
        score = self.metric.score(
            self.targets[positions.cpu().numpy()],
            self.decode(predictions[counted].double().cpu().numpy()),
            weights=rows.weights[positions].cpu().numpy(),
        )
        if not math.isfinite(score):
            return None
        return self.metric.as_error(score)


@dataclass(frozen=True, kw_only=True)
class Validated:
    """How the members do on their held-out rows after one epoch.

    Attributes
    ----------
    loss : float
        The weighted mean loss over all members' held-out rows.
    temperature : float
        The temperature that gave the lowest loss; 1 without calibration.
    predictions : Tensor
        Probabilities, or standardised values: (M, B, K).
    error : float or None
        The error by the metric in ``stop_on``, if there is one and these rows define it.
    """

    loss: float
    temperature: float
    predictions: Tensor
    error: float | None


def validate(
    network: TabTranSELU,
    rows: EncodedRows,
    index: Tensor,
    *,
    loss: Loss,
    calibrate: bool,
    stop_metric: StopMetric | None,
) -> Validated:
    """Score each member on its held-out rows, which are at ``index`` (M, B)."""
    targets = rows.targets[index]
    weights = rows.weights[index]
    outputs = _outputs_of_averaged_heads(network, rows, index, loss)

    def predictions_at(temperature: float) -> Tensor:
        if targets.is_floating_point():
            return outputs
        return portable.softmax(outputs / temperature)

    def loss_at(temperature: float) -> float:
        losses = answer_losses(predictions_at(temperature), targets, loss, log=portable.log)
        return portable.total(losses * weights) / portable.total(weights)

    temperatures = [1.0]
    if calibrate and not targets.is_floating_point():
        temperatures = _TEMPERATURES
    lowest, temperature = min((loss_at(candidate), candidate) for candidate in temperatures)

    predictions = predictions_at(temperature).float()
    error = None
    if stop_metric is not None and math.isfinite(lowest):
        error = stop_metric.error(rows, index, predictions)
    return Validated(loss=lowest, temperature=temperature, predictions=predictions, error=error)


def _outputs_of_averaged_heads(
    network: TabTranSELU, rows: EncodedRows, index: Tensor, loss: Loss
) -> Tensor:
    """(M, B, K): the mean of the heads' values, or logits of the mean of their probabilities."""
    network.eval()
    batches = []
    for batch in passes(network, rows.numbers, rows.codes, index):
        outputs = batch.heads.double()
        if rows.targets.is_floating_point():
            batches.append(member_values(outputs, loss))
        else:
            batches.append(portable.log(portable.mean(portable.softmax(outputs), 2)))
    return torch.cat(batches, 1)


class Progress:
    """Follows the epochs' scores, to tell the best epoch and the last one that clearly improved.

    An epoch is judged by its error if it has one, and otherwise by its loss. The two are on
    different scales, so they are never compared: any epoch with an error beats those without.
    """

    def __init__(self) -> None:
        self.best_epoch = 0
        self.last_progress = 0
        self._best: Validated | None = None

    def record(self, epoch: int, validated: Validated | None) -> None:
        """Take in an epoch's scores. If no rows are held out, each epoch counts as the best."""
        gain = self._relative_gain(validated)
        if gain > _LEAST_PROGRESS:
            self.last_progress = epoch
        if gain > 0:
            self.best_epoch = epoch
            self._best = validated

    def _relative_gain(self, latest: Validated | None) -> float:
        best = self._best
        if latest is None or best is None:
            return math.inf
        if best.error is None and latest.error is None:
            return _relative_fall(best.loss, latest.loss)
        if best.error is None:
            return math.inf
        if latest.error is None:
            return -math.inf
        return _relative_fall(best.error, latest.error)


def _relative_fall(before: float, after: float) -> float:
    """The fall as a share of the earlier value's size. An error may be 0, or below it."""
    return (before - after) / max(abs(before), _LEAST_SIZE)
