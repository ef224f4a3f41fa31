"""The training loop. Shapes: M members, B rows, K outputs."""

import math
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from tqdm import tqdm

from .. import hardware, metrics
from ..errors import DivergenceError
from ..inference import passes
from ..nn.network import TabTranSELU
from ..nn.randomness import permutation
from ..splits import Fold
from .rows import Rows, row_losses
from .schedule import Schedule
from .steps import CompiledSteps, TorchSteps

_TEMPERATURES = torch.logspace(-1, 2, 31, base=2)
_PROGRESS = 0.001  # the relative fall in validation loss that counts as progress
_RUN_SECONDS = 0.5


@dataclass
class Outcome:
    history: list[dict[str, float]] = field(default_factory=list)
    temperature: float = 1.0
    timed_out: bool = False
    # At the best epoch, (M, held-out rows, K): probabilities, or standardised values.
    held_out: Tensor | None = None


def _validate(
    network: TabTranSELU, rows: Rows, index: Tensor, schedule: Schedule
) -> tuple[float, float, Tensor]:
    """The loss over all members' held-out rows, its temperature, and the predictions."""
    targets, weights = rows.targets[index], rows.weights[index]
    regression = targets.is_floating_point()

    def heads_averaged(heads: Tensor) -> Tensor:
        if regression:
            return heads.mean(2, keepdim=True)
        return heads.log_softmax(-1).logsumexp(2, keepdim=True)

    network.eval()
    batches = passes(network, rows.numbers, rows.codes, index)
    outputs = torch.cat([heads_averaged(heads) for _, heads in batches], 1)

    def loss_at(temperature: float) -> float:
        return float((row_losses(outputs / temperature, targets) * weights).sum() / weights.sum())

    calibrating = schedule.recipe.calibrate and not regression
    loss, best = min((loss_at(t), t) for t in (_TEMPERATURES.tolist() if calibrating else [1.0]))
    return loss, best, (outputs if regression else (outputs / best).softmax(-1))[:, :, 0]


def _epoch(steps: TorchSteps, training: Tensor, reserve: float) -> float:
    """One pass over each member's rows, or until only ``reserve`` seconds are left.

    Gives the summed loss, scaled to a whole pass. Steps are taken in runs, which are kept short
    enough for the deadline and for Ctrl-C. Their lengths do not change the result.
    """
    order = torch.stack([own[permutation(len(own), own.device)] for own in training])
    schedule, losses, done = steps.schedule, [], 0
    while done < order.shape[1]:
        rows, start = order[:, done : done + steps.run * schedule.batch_size], time.monotonic()
        losses.append(steps(rows))
        done += rows.shape[1]
        if (spare := schedule.deadline.left - reserve) <= 0:
            break
        a_step = (time.monotonic() - start) / math.ceil(rows.shape[1] / schedule.batch_size)
        seconds = min(_RUN_SECONDS, spare / 2 / hardware.threads())
        steps.run = max(int(seconds / max(a_step, 1e-6)), 1)
    return float(torch.stack(losses).sum()) * (order.shape[1] / done)


def train(
    network: TabTranSELU,
    rows: Rows,
    folds: Sequence[Fold],
    schedule: Schedule,
    precision: str = "float32",
    verbose: bool = False,
    compiled: bool = False,
) -> Outcome:
    """Train each member on its fold, all together, and leave them at their best epoch."""
    training, validation = (rows.padded(side) for side in zip(*folds, strict=True))
    steps = (
        CompiledSteps(network, rows, schedule)
        if compiled
        else TorchSteps(network, rows, schedule, precision)
    )
    optimizer = steps.optimizer
    outcome, best_loss, progress, best_state = Outcome(), math.inf, 0, _snapshot(network)
    reserve = 0.0  # the seconds that validating takes
    with tqdm(total=schedule.epochs, unit="epoch") if verbose else nullcontext() as bar:
        for epoch in range(1, schedule.epochs + 1):
            summed = _epoch(steps, training, reserve)
            left = schedule.deadline.left
            entry = {"train_loss": summed / sum(len(fold.train) for fold in folds)}
            current, temperature, held_out = optimizer.weights.clone(), 1.0, None
            if steps.average is not None:
                optimizer.weights.copy_(steps.average)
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
                targets, values, weights = (part.flatten(0, 1).cpu().numpy() for part in parts)
                loss = metrics.get(schedule.stop_on).error(targets, values, weights=weights)
                entry["validation_error"] = loss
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
