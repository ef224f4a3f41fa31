"""The training loop: epochs, validation, early stopping and the time limit.

The steps themselves (forward, backward, update) are in ``steps.py``.
Shapes: M members, B rows, K outputs.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from tqdm import tqdm

from .. import hardware
from ..errors import DivergenceError
from ..nn.network import TabTranSELU
from ..nn.randomness import permutation
from ..splits import Fold
from .rows import EncodedRows
from .schedule import Schedule
from .steps import CompiledSteps, Steps, TorchSteps
from .stopping import Progress, StopMetric, Validated, validate

_RUN_SECONDS = 0.5  # the longest that steps run between two looks at the clock


@dataclass
class Outcome:
    """What training found, besides the network's weights.

    Attributes
    ----------
    history : list of dict
        Each epoch's losses.
    temperature : float
        The calibration at the best epoch.
    timed_out : bool
    held_out : Tensor or None
        The best epoch's probabilities or standardised values: (M, held-out rows, K).
    """

    history: list[dict[str, float]] = field(default_factory=list)
    temperature: float = 1.0
    timed_out: bool = False
    held_out: Tensor | None = None


def train(
    network: TabTranSELU,
    rows: EncodedRows,
    folds: Sequence[Fold],
    schedule: Schedule,
    *,
    precision: str = "float32",
    compiled: bool = False,
    stop_metric: StopMetric | None = None,
    verbose: bool = False,
) -> Outcome:
    """Train each member on its fold, all together, and leave them at their best epoch.

    ``compiled`` takes the steps in the C engine. Under a time limit, an epoch ends early enough to
    be validated, which is expected to take as long as it did the last time.
    """
    training_index = rows.padded([fold.train for fold in folds])
    held_out_index = rows.padded([fold.held_out for fold in folds])
    training_row_count = sum(len(fold.train) for fold in folds)
    steps: Steps
    if compiled:
        steps = CompiledSteps(network, rows, schedule)
    else:
        steps = TorchSteps(network, rows, schedule, precision=precision)

    outcome = Outcome()
    progress = Progress()
    best_state = _snapshot(network)
    validating_seconds = 0.0
    with _progress_bar(schedule.epochs, verbose=verbose) as show:
        for epoch in range(1, schedule.epochs + 1):
            summed_loss = _train_epoch(steps, training_index, reserve=validating_seconds)
            seconds_left = schedule.deadline.left

            with _averaged_weights(steps):
                validated = None
                if held_out_index.numel() > 0:
                    validated = validate(
                        network,
                        rows,
                        held_out_index,
                        loss=schedule.recipe.training_loss,
                        calibrate=schedule.recipe.calibrate,
                        stop_metric=stop_metric,
                    )
                progress.record(epoch, validated)
                if progress.best_epoch == epoch:
                    best_state = _snapshot(network)
            if progress.best_epoch == epoch and validated is not None:
                outcome.temperature = validated.temperature
                outcome.held_out = validated.predictions

            losses = _losses(summed_loss / training_row_count, validated)
            _check_finite(losses, steps.weights, epoch=epoch)
            outcome.history.append({"epoch": epoch, **losses})
            show(losses)

            outcome.timed_out = seconds_left <= validating_seconds
            if outcome.timed_out or schedule.gives_up(epoch, progress.last_progress):
                break
            if math.isfinite(seconds_left):
                validating_seconds = seconds_left - schedule.deadline.left
    # In training, all parameters are views of one buffer. A pickle would store that whole buffer
    # for each of them, so they are replaced by tensors of their own.
    network.load_state_dict(best_state, assign=True)
    network.eval()
    return outcome


def _train_epoch(steps: Steps, index: Tensor, *, reserve: float) -> float:
    """Pass once over each member's rows, or until only ``reserve`` seconds are left.

    Returns the summed loss, scaled to a whole pass. Steps are taken in runs, which are kept short
    enough for the deadline and for Ctrl-C. The runs' lengths do not change the result.
    """
    schedule = steps.schedule
    order = torch.stack([rows[permutation(len(rows), rows.device)] for rows in index])
    row_count = order.shape[1]
    summed_loss = 0.0
    rows_done = 0
    while rows_done < row_count:
        next_rows = order[:, rows_done : rows_done + steps.at_a_time * schedule.batch_size]
        start = time.monotonic()
        summed_loss += steps(next_rows)  # one step for each batch of them
        rows_done += next_rows.shape[1]
        spare_seconds = schedule.deadline.left - reserve
        if spare_seconds <= 0:
            break
        step_count = math.ceil(next_rows.shape[1] / schedule.batch_size)
        seconds_per_step = max((time.monotonic() - start) / step_count, 1e-6)
        # A limit on processor time is used up by all threads at once.
        run_seconds = min(_RUN_SECONDS, spare_seconds / 2 / hardware.threads())
        steps.at_a_time = max(int(run_seconds / seconds_per_step), 1)
    return summed_loss * (row_count / rows_done)


@contextmanager
def _averaged_weights(steps: Steps) -> Iterator[None]:
    """Within this block the network has the running average of its weights, if one is kept."""
    if steps.average is None:
        yield
        return
    weights = steps.weights
    latest = weights.clone()
    weights.copy_(steps.average)
    yield
    weights.copy_(latest)


@contextmanager
def _progress_bar(epochs: int, *, verbose: bool) -> Iterator[Callable[[dict[str, float]], None]]:
    """Gives a function to call with each epoch's losses."""
    if not verbose:  # even a disabled tqdm starts a thread
        yield lambda losses: None
        return
    with tqdm(total=epochs, unit="epoch") as bar:

        def show(losses: dict[str, float]) -> None:
            bar.set_postfix(losses, refresh=False)
            bar.update()

        yield show


def _losses(train_loss: float, validated: Validated | None) -> dict[str, float]:
    """An epoch's figures, as ``history_`` names them."""
    losses = {"train_loss": train_loss}
    if validated is not None:
        losses["validation_loss"] = validated.loss
        if validated.error is not None:
            losses["validation_error"] = validated.error
    return losses


def _check_finite(losses: dict[str, float], weights: Tensor, *, epoch: int) -> None:
    if not math.isfinite(sum(losses.values())) or not weights.isfinite().all():
        raise DivergenceError(
            f"The loss diverged in epoch {epoch}. Lower learning_rate, or scale the "
            "columns and the target."
        )


def _snapshot(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
