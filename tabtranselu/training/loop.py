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
from ..errors import DivergenceError, TooLittleTimeError
from ..nn.network import TabTranSELU
from ..nn.randomness import permutation
from ..splits import Fold
from .rows import EncodedRows
from .schedule import Schedule
from .steps import CompiledSteps, Steps, TorchSteps
from .stopping import Progress, StopMetric, Validated, validate

_RUN_SECONDS = 0.5  # the longest that steps run between two looks at the clock
_FEWEST_STEPS = 20  # a network that is stopped sooner has learned next to nothing
_COST_OF_VALIDATING = 0.35  # a row, as a share of the cost of training on it


@dataclass
class Outcome:
    """What training found, besides the network's weights.

    Attributes
    ----------
    history : list of dict
        Each epoch's losses.
    best_epoch : int
    temperature : float
        The calibration at the best epoch.
    timed_out : bool
    held_out : Tensor or None
        The best epoch's probabilities or standardised values: (M, held-out rows, K).
    """

    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    temperature: float = 1.0
    timed_out: bool = False
    held_out: Tensor | None = None


@dataclass
class _Reserve:
    """The time to keep for an epoch's validation: a guess, until one has been measured.

    The guess follows the fastest run of steps. It waits for the second run, since the first also
    warms up the device, and so can be far slower than the others.
    """

    held_out_rows: int
    training_seconds_per_row: list[float] = field(default_factory=list)  # of each run so far
    measured: float | None = None

    @property
    def seconds(self) -> float:
        if self.measured is not None:
            return self.measured
        if len(self.training_seconds_per_row) < 2:
            return 0.0
        return _COST_OF_VALIDATING * min(self.training_seconds_per_row) * self.held_out_rows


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
    be validated, which is expected to take as long as it did the last time. If the limit leaves
    too few steps for a useful model, it raises ``TooLittleTimeError``.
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
    best_state = snapshot(network)
    reserve = _Reserve(held_out_rows=held_out_index.shape[1])
    with _progress_bar(schedule.epochs, verbose=verbose) as show:
        for epoch in range(1, schedule.epochs + 1):
            summed_loss = _train_epoch(steps, training_index, reserve=reserve)
            seconds_left = schedule.deadline.left
            outcome.timed_out = seconds_left <= reserve.seconds
            if outcome.timed_out:
                _check_enough_steps(steps, rows_in_epoch=training_index.shape[1])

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
                    best_state = snapshot(network)
            if progress.best_epoch == epoch and validated is not None:
                outcome.temperature = validated.temperature
                outcome.held_out = validated.predictions

            losses = _losses(summed_loss / training_row_count, validated)
            _check_finite(losses, steps.weights, epoch=epoch)
            outcome.history.append({"epoch": epoch, **losses})
            show(losses)

            if outcome.timed_out or schedule.gives_up(epoch, progress.last_progress):
                break
            if math.isfinite(seconds_left):
                reserve.measured = seconds_left - schedule.deadline.left
    # In training, all parameters are views of one buffer. A pickle would store that whole buffer
    # for each of them, so they are replaced by tensors of their own.
    network.load_state_dict(best_state, assign=True)
    network.eval()
    outcome.best_epoch = progress.best_epoch
    return outcome


def _train_epoch(steps: Steps, index: Tensor, *, reserve: _Reserve) -> float:
    """Pass once over each member's rows, or until only the ``reserve`` of time is left.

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
        seconds_before = schedule.deadline.left
        summed_loss += steps(next_rows)  # one step for each batch of them
        rows_done += next_rows.shape[1]
        seconds_left = schedule.deadline.left
        if math.isfinite(seconds_left):
            seconds_per_row = (seconds_before - seconds_left) / next_rows.shape[1]
            reserve.training_seconds_per_row.append(seconds_per_row)
        spare_seconds = seconds_left - reserve.seconds
        if spare_seconds <= 0:
            break
        step_count = math.ceil(next_rows.shape[1] / schedule.batch_size)
        seconds_per_step = max((time.monotonic() - start) / step_count, 1e-6)
        # A limit on processor time is used up by all threads at once.
        run_seconds = min(_RUN_SECONDS, spare_seconds / 2 / hardware.threads())
        steps.at_a_time = max(int(run_seconds / seconds_per_step), 1)
    return summed_loss * (row_count / rows_done)


def _check_enough_steps(steps: Steps, *, rows_in_epoch: int) -> None:
    schedule = steps.schedule
    planned = schedule.epochs * math.ceil(rows_in_epoch / schedule.batch_size)
    needed = min(planned, _FEWEST_STEPS)
    if steps.taken < needed:
        raise TooLittleTimeError(
            f"The time limit allowed only {steps.taken} of the {needed} training steps that a "
            "useful model needs. Raise the limit, or use fewer members, rows or "
            "columns."
        )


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


def snapshot(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
