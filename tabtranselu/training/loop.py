"""The training loop that every network here shares. Shapes: M members, B rows, K outputs."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor, nn
from tqdm import tqdm

from ..errors import DivergenceError
from .optimizer import FlatOptimizer, Treatment

_TEMPERATURES = torch.logspace(-1, 2, 31, base=2)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    decay_rate: float = 1.0
    decay_steps: int = 20
    warmup_steps: int = 0
    beta2: float = 0.999
    epsilon: float = 1e-8
    patience: int = 16  # epochs without progress before stopping
    patience_growth: float = 0.0  # further epochs of patience for each that made progress
    tolerance: float = 0.0  # the relative fall in validation loss that counts as progress
    averaging: bool = False
    calibrate: bool = False

    def rate(self, step: int) -> float:
        """Section 4.2's exponential decay, taken smoothly and not in steps."""
        warmup = min(1.0, (step + 1) / (self.warmup_steps + 1))
        return self.learning_rate * warmup * self.decay_rate ** (step / self.decay_steps)

    def full_batch(self, rows: int, steps: int) -> "Schedule":
        return replace(self, batch_size=rows, epochs=min(self.epochs, steps))


@dataclass(frozen=True)
class Rows:
    """Encoded training rows, on the device that trains. Class targets are integers."""

    numbers: Tensor
    codes: Tensor
    targets: Tensor
    weights: Tensor

    def inputs(self, index: Tensor) -> tuple[Tensor, Tensor]:
        return self.numbers[index], self.codes[index].long()


@dataclass
class Outcome:
    history: list[dict[str, float]] = field(default_factory=list)
    temperature: float = 1.0


def row_losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy or squared error. (M, B, heads, K) and (M, B) -> (M, B), averaging heads."""
    if targets.is_floating_point():
        return (outputs[..., 0] - targets[..., None]).square().mean(-1)
    chosen = targets[..., None, None].expand(*outputs.shape[:-1], 1)
    return (outputs.logsumexp(-1) - outputs.gather(-1, chosen)[..., 0]).mean(-1)


def run(network: nn.Module, numbers: Tensor, codes: Tensor) -> Tensor:
    """(M, B, heads, K). Only networks with several heads to a member give that axis themselves."""
    outputs = network(numbers, codes).float()
    return outputs if outputs.ndim == 4 else outputs[:, :, None]


def split_members(targets: Tensor, members: int, held_out: int) -> tuple[Tensor, Tensor]:
    """Each member's training and validation rows: consecutive folds of a stratified order."""
    rows = len(targets)
    order = torch.randperm(rows)
    if not targets.is_floating_point():
        # Spread each class evenly along the order, so that every stretch holds its share.
        labels = targets.cpu()
        order = order[labels[order].argsort(stable=True)]
        counts = labels.bincount()
        within = torch.arange(rows) - (counts.cumsum(0) - counts)[labels[order]]
        order = order[((within + 0.5) / counts[labels[order]]).argsort(stable=True)]
    turned = torch.stack([order.roll(-member * held_out) for member in range(members)])
    return turned[:, held_out:].to(targets.device), turned[:, :held_out].to(targets.device)


def _validate(
    network: nn.Module, rows: Rows, index: Tensor, schedule: Schedule
) -> tuple[float, float]:
    """The loss over all members' validation rows, and the temperature that it was taken at."""
    targets, weights = rows.targets[index], rows.weights[index]
    regression = targets.is_floating_point()

    def heads_averaged(batch: Tensor) -> Tensor:
        heads = run(network, *rows.inputs(batch))
        if regression:
            return heads.mean(2, keepdim=True)
        return heads.log_softmax(-1).logsumexp(2, keepdim=True)

    network.eval()
    with torch.no_grad():
        batches = index.split(max(schedule.batch_size, 128), 1)
        outputs = torch.cat([heads_averaged(batch) for batch in batches], 1)

    def loss_at(temperature: float) -> float:
        return float((row_losses(outputs / temperature, targets) * weights).sum() / weights.sum())

    calibrating = schedule.calibrate and not regression
    return min((loss_at(t), t) for t in (_TEMPERATURES.tolist() if calibrating else [1.0]))


def _epoch(
    network: nn.Module,
    rows: Rows,
    training: Tensor,
    schedule: Schedule,
    optimizer: FlatOptimizer,
    average: Tensor,
    precision: str,
) -> float:
    """One pass over each member's rows; the mean loss. Only its end waits for the device."""
    network.train()
    total = rows.weights.new_zeros(())
    order = torch.stack([own[torch.randperm(len(own), device=own.device)] for own in training])
    batches = list(order.split(schedule.batch_size, 1))
    normalises = any(isinstance(module, nn.BatchNorm1d) for module in network.modules())
    if normalises and batches[-1].shape[1] == 1:  # batch norm needs two rows
        batches[-2:] = [torch.cat(batches[-2:], 1)]
    for batch in batches:
        with torch.autocast(order.device.type, torch.bfloat16, enabled=precision == "bfloat16"):
            outputs = run(network, *rows.inputs(batch))
        loss = (row_losses(outputs, rows.targets[batch]) * rows.weights[batch]).mean(1).sum()
        optimizer.step(loss, schedule.rate(optimizer.steps))
        total += loss.detach() * batch.shape[1]
        if schedule.averaging:  # over about the last fifth of the steps so far
            average.lerp_(optimizer.weights, min(1.0, 5 / optimizer.steps))
    return float(total) / training.numel()


def train(
    network: nn.Module,
    rows: Rows,
    parts: tuple[Tensor, Tensor],
    schedule: Schedule,
    treatment: Callable[[str], Treatment],
    precision: str = "float32",
    verbose: bool = False,
) -> Outcome:
    """Train all members together, and leave the network at its best validation epoch.

    ``treatment`` says how to train a parameter, given its name.
    """
    training, validation = parts
    names, parameters = zip(*network.named_parameters(), strict=True)
    treatments = [treatment(name) for name in names]
    optimizer = FlatOptimizer(parameters, treatments, schedule.beta2, schedule.epsilon)
    average = optimizer.weights.clone()
    outcome, best_loss, progress, best_state = Outcome(), math.inf, 0, _snapshot(network)
    with tqdm(total=schedule.epochs, unit="epoch") if verbose else nullcontext() as bar:
        for epoch in range(1, schedule.epochs + 1):
            entry = {
                "train_loss": _epoch(
                    network, rows, training, schedule, optimizer, average, precision
                )
            }
            current, temperature = optimizer.weights.clone(), 1.0
            if schedule.averaging:
                optimizer.weights.copy_(average)
            if validation.numel():
                entry["validation_loss"], temperature = _validate(
                    network, rows, validation, schedule
                )
            if not (math.isfinite(sum(entry.values())) and current.isfinite().all()):
                raise DivergenceError(
                    f"The loss diverged in epoch {epoch}. Lower learning_rate, or scale the "
                    "columns and the target."
                )
            loss = entry.get("validation_loss", -epoch)  # without validation, the last is best
            if loss < best_loss * (1 - schedule.tolerance):
                progress = epoch
            if loss < best_loss:
                best_loss, best_state, outcome.temperature = loss, _snapshot(network), temperature
            optimizer.weights.copy_(current)
            outcome.history.append({"epoch": epoch, **entry})
            if bar is not None:
                bar.set_postfix(entry, refresh=False)
                bar.update()
            if epoch - progress >= schedule.patience + schedule.patience_growth * progress:
                break
    network.load_state_dict(best_state)
    network.eval()
    return outcome


def _snapshot(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
