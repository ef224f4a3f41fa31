"""The stages of one network's training: early stopping, and then the rows that it held out."""

from dataclasses import replace

import numpy as np
import torch

from .. import hardware
from ..deadline import Deadline
from ..errors import TooLittleTimeError
from ..nn.network import build
from ..recipes import Recipe
from ..splits import Fold
from .loop import Outcome, snapshot, train
from .ranking import column_orders
from .remembering import remember, remember_as
from .rows import EncodedRows
from .schedule import Cooldown, Schedule
from .steps import can_be_compiled
from .training_set import TrainingSet

_TRAINING_SHARE = 0.925  # of a time limit; the rest is for the memory
_NEAR_THE_BEST = 0.05  # as a share of the best epoch's error


class NetworkFit:
    """A new network, and the rows that it will be trained on.

    Attributes
    ----------
    network : TabTranSELU
    compiled : bool
        Whether the engine trains it.
    outcome : Outcome
        What ``validate`` found.
    has_learned_held_out_rows : bool
        Whether it was trained further, so that ``outcome`` no longer describes it exactly.
    """

    def __init__(
        self, recipe: Recipe, data: TrainingSet, rows: EncodedRows, *, precision: str, verbose: bool
    ) -> None:
        self.recipe = recipe
        self.data = data
        self.rows = rows
        self.precision = precision
        self.verbose = verbose
        self.outcome = Outcome()
        self.has_learned_held_out_rows = False
        with hardware.threads_for_engine(when=rows.weights.is_cpu):
            self.network = build(recipe, data.encoding, data.outputs).to(rows.weights.device)
            self.compiled = can_be_compiled(self.network, rows, precision)

    def validate(self, folds: list[Fold], deadline: Deadline) -> None:
        """Train each member on its fold, and stop on the rows that the folds hold out."""
        self._rank_columns(folds)
        self.outcome = self._train(folds, self._schedule(folds, deadline))
        if self.recipe.neighbours and self.outcome.held_out is not None:
            try:
                remember(
                    self.network,
                    self.rows,
                    folds,
                    self.outcome,
                    neighbours=self.recipe.neighbours,
                    loss=self.recipe.training_loss,
                    deadline=deadline,
                )
            except TimeoutError:
                self.outcome.timed_out = True

    def repeat_on_all_rows(self, deadline: Deadline) -> None:
        """Replace the network by a new one, trained for as long as validation showed to be safe."""
        validated = self.network
        memory = validated.memory
        self.network = build(self.recipe, self.data.encoding, self.data.outputs)
        self.network.to(self.rows.weights.device)
        none_held_out = np.zeros(len(self.data.arrays.targets), dtype=bool)
        folds = [Fold.from_mask(none_held_out)] * self.recipe.members
        schedule = self._schedule(folds, deadline)
        schedule.epochs = min(schedule.epochs, _epochs_to_repeat(self.outcome.history))
        try:
            self._rank_columns(folds)
            self.outcome.timed_out |= self._train(folds, schedule).timed_out
        except TooLittleTimeError:
            self.network = validated
            self.outcome.timed_out = True
            return
        self.has_learned_held_out_rows = True
        if memory is not None:
            try:
                remember_as(memory, self.network, self.rows, folds, deadline=deadline)
            except TimeoutError:
                self.outcome.timed_out = True
                self.outcome.temperature = float(memory.temperature)

    def cool_down(self, folds: list[Fold], deadline: Deadline) -> None:
        """Train on from the best epoch while the learning rate falls to 0.

        Every member takes all the rows that any member has trained on. A cool-down that is cut
        short would leave noisy weights, so it is then undone.
        """
        if self.outcome.held_out is None or self.network.memory is not None:
            return  # a memory's keys belong to the weights as they are
        trained_on = np.unique(np.concatenate([fold.train for fold in folds]))
        schedule = Cooldown(
            replace(self.recipe, averaging=False),
            rows=len(self.data.arrays.targets),
            trained=len(trained_on),
            best_epoch=self.outcome.best_epoch,
            deadline=deadline,
        )
        if schedule.epochs == 0:
            return
        before = snapshot(self.network)
        all_rows = [Fold(train=trained_on, held_out=trained_on[:0])] * self.recipe.members
        try:
            timed_out = deadline.passed or self._train(all_rows, schedule).timed_out
        except TooLittleTimeError:
            timed_out = True
        if timed_out:
            self.network.load_state_dict(before, assign=True)
            self.network.eval()
            self.outcome.timed_out = True
        self.has_learned_held_out_rows = not timed_out

    def _rank_columns(self, folds: list[Fold]) -> None:
        if self.network.grouping is not None:
            orders = column_orders(self.data.arrays, folds)
            self.network.grouping.order.copy_(torch.from_numpy(orders))

    def _train(self, folds: list[Fold], schedule: Schedule) -> Outcome:
        return train(
            self.network,
            self.rows,
            folds,
            schedule,
            precision=self.precision,
            compiled=self.compiled,
            stop_metric=self.data.stop_metric,
            verbose=self.verbose,
        )

    def _schedule(self, folds: list[Fold], deadline: Deadline) -> Schedule:
        if self.recipe.neighbours:
            deadline = deadline.scaled(_TRAINING_SHARE)
        rule = self.data.validation
        has_explicit_folds = rule is not None and len(rule.given) > 0
        return Schedule(
            self.recipe,
            rows=len(self.data.arrays.targets),
            trained=max(len(fold.train) for fold in folds),
            validated=self.recipe.validation_fraction > 0 or has_explicit_folds,
            full_batch=rule is None,
            deadline=deadline,
        )


def _epochs_to_repeat(history: list[dict[str, float]]) -> int:
    """The number of epochs to train on all rows, from the history of a validation by time.

    It is the last epoch whose held-out error was near the lowest, or twice that if it was also the
    final epoch. The very best epoch would often be too early: something new in the latest rows,
    such as a shop that has just opened, adds the same error to every epoch of the validation, and
    the second training needs long enough to learn it.
    """
    name = "validation_loss"
    if any("validation_error" in entry for entry in history):
        name = "validation_error"
    errors = {int(entry["epoch"]): entry[name] for entry in history if name in entry}
    lowest = min(errors.values(), default=0)
    highest_allowed = lowest + _NEAR_THE_BEST * abs(lowest)
    good_epochs = [epoch for epoch, error in errors.items() if error <= highest_allowed]
    last_good_epoch = max(good_epochs, default=0)
    if last_good_epoch == len(history):  # it was stopped for lack of progress, not for overfitting
        return 2 * last_good_epoch
    return last_good_epoch
