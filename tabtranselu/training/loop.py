"""The training loop. Shapes: M members, B rows, K outputs."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from .. import criteria
from ..errors import DivergenceError
from ..nn.randomness import permutation
from .optimizer import FlatOptimizer
from .schedule import Schedule
from .validation import Fold

_TEMPERATURES = torch.logspace(-1, 2, 31, base=2)
_PROGRESS = 0.001  # the relative fall in validation loss that counts as progress


@dataclass(frozen=True)
class Rows:
    """Encoded rows, on the device that trains. Class targets are integers."""

    numbers: Tensor
    codes: Tensor
    targets: Tensor
    weights: Tensor

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray], device: torch.device) -> "Rows":
        """With one more row, of weight 0, to pad the shorter of the members' lists of rows."""
        rows = cls(*(torch.from_numpy(np.concatenate([a, a[:1]])).to(device) for a in arrays))
        rows.weights[-1] = 0
        return rows

    def padded(self, lists: Sequence[np.ndarray]) -> Tensor:
        index = np.full((len(lists), max(map(len, lists))), len(self.weights) - 1)
        for own, rows in zip(index, lists, strict=True):
            own[: len(rows)] = rows
        return torch.from_numpy(index).to(self.weights.device)

    def inputs(self, index: Tensor) -> tuple[Tensor, Tensor]:
        return self.numbers[index], self.codes[index].long()


@dataclass
class Outcome:
    history: list[dict[str, float]] = field(default_factory=list)
    temperature: float = 1.0
    timed_out: bool = False
    # At the best epoch, (M, held-out rows, K): probabilities, or standardised values.
    held_out: Tensor | None = None


def row_losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy or squared error. (M, B, heads, K) and (M, B) -> (M, B), averaging heads."""
    if targets.is_floating_point():
        return (outputs[..., 0] - targets[..., None]).square().mean(-1)
    chosen = targets[..., None, None].expand(*outputs.shape[:-1], 1)
    return (outputs.logsumexp(-1) - outputs.gather(-1, chosen)[..., 0]).mean(-1)


def _validate(
    network: nn.Module, rows: Rows, index: Tensor, schedule: Schedule
) -> tuple[float, float, Tensor]:
    """The loss over all members' held-out rows, its temperature, and the predictions."""
    targets, weights = rows.targets[index], rows.weights[index]
    regression = targets.is_floating_point()

    def heads_averaged(batch: Tensor) -> Tensor:
        heads = network(*rows.inputs(batch))
        if regression:
            return heads.mean(2, keepdim=True)
        return heads.log_softmax(-1).logsumexp(2, keepdim=True)

    network.eval()
    with torch.no_grad():
        batches = index.split(max(schedule.batch_size, 128), 1)
        outputs = torch.cat([heads_averaged(batch) for batch in batches], 1)

    def loss_at(temperature: float) -> float:
        return float((row_losses(outputs / temperature, targets) * weights).sum() / weights.sum())

    calibrating = schedule.recipe.calibrate and not regression
    loss, best = min((loss_at(t), t) for t in (_TEMPERATURES.tolist() if calibrating else [1.0]))
    return loss, best, (outputs if regression else (outputs / best).softmax(-1))[:, :, 0]


def _epoch(
    network: nn.Module,
    rows: Rows,
    training: Tensor,
    schedule: Schedule,
    optimizer: FlatOptimizer,
    average: Tensor,
    precision: str,
    reserve: float,
) -> float:
    """One pass over each member's rows, or until only ``reserve`` seconds are left.

    Gives the summed loss, scaled to a whole pass.
    """
    network.train()
    total, done = rows.weights.new_zeros(()), 0
    order = torch.stack([own[permutation(len(own), own.device)] for own in training])
    for batch in order.split(schedule.batch_size, 1):
        with torch.autocast(order.device.type, torch.bfloat16, enabled=precision == "bfloat16"):
            outputs = network(*rows.inputs(batch)).float()
        loss = (row_losses(outputs, rows.targets[batch]) * rows.weights[batch]).mean(1).sum()
        optimizer.step(loss, schedule.rate(optimizer.steps))
        total += loss.detach() * batch.shape[1]
        if schedule.recipe.averaging:  # over about the last fifth of the steps so far
            average.lerp_(optimizer.weights, min(1.0, 5 / optimizer.steps))
        done += batch.shape[1]
        if schedule.deadline.left <= reserve:
            break
    return float(total) * (order.shape[1] / done)


def train(
    network: nn.Module,
    rows: Rows,
    folds: Sequence[Fold],
    schedule: Schedule,
    precision: str = "float32",
    verbose: bool = False,
) -> Outcome:
    """Train each member on its fold, all together, and leave them at their best epoch."""
    recipe = schedule.recipe
    training, validation = (rows.padded(side) for side in zip(*folds, strict=True))
    names, parameters = zip(*network.named_parameters(), strict=True)
    treatments = [schedule.treatment(name) for name in names]
    optimizer = FlatOptimizer(parameters, treatments, recipe.beta2, recipe.epsilon)
    average = optimizer.weights.clone()
    outcome, best_loss, progress, best_state = Outcome(), math.inf, 0, _snapshot(network)
    reserve = 0.0  # the seconds that validating takes
    with tqdm(total=schedule.epochs, unit="epoch") if verbose else nullcontext() as bar:
        for epoch in range(1, schedule.epochs + 1):
            summed = _epoch(
                network, rows, training, schedule, optimizer, average, precision, reserve
            )
            left = schedule.deadline.left
            entry = {"train_loss": summed / sum(len(fold.train) for fold in folds)}
            current, temperature, held_out = optimizer.weights.clone(), 1.0, None
            if recipe.averaging:
                optimizer.weights.copy_(average)
            if validation.numel():
                entry["validation_loss"], temperature, held_out = _validate(
                    network, rows, validation, schedule
                )
            if not (math.isfinite(sum(entry.values())) and current.isfinite().all()):
                raise DivergenceError(
                    f"The loss diverged in epoch {epoch}. Lower learning_rate, or scale the "
                    "columns and the target."
                )
            loss = entry.get("validation_loss", -epoch)  # without validation, the last is best
            if schedule.stop_on and held_out is not None:
                parts = rows.targets[validation], held_out, rows.weights[validation]
                flat = (part.flatten(0, 1).cpu().numpy() for part in parts)
                loss = entry["validation_error"] = criteria.error(schedule.stop_on, *flat)
            if loss < best_loss * (1 - _PROGRESS):
                progress = epoch
            if loss < best_loss:
                best_loss, best_state = loss, _snapshot(network)
                outcome.temperature, outcome.held_out = temperature, held_out
            optimizer.weights.copy_(current)
            outcome.history.append({"epoch": epoch, **entry})
            if bar is not None:
                bar.set_postfix(entry, refresh=False)
                bar.update()
            outcome.timed_out = left <= reserve
            if outcome.timed_out or schedule.gives_up(epoch, progress):
                break
            reserve = left - schedule.deadline.left if math.isfinite(left) else 0.0
    # Assigned, not copied: a pickle would hold the optimiser's whole buffer for each view of it.
    network.load_state_dict(best_state, assign=True)
    network.eval()
    return outcome


def _snapshot(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
