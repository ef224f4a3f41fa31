"""How long and how fast a recipe trains, and how each of its parameters is treated."""

import math

from ..deadline import Deadline
from ..engine.trainer import Treatment
from ..recipes import Recipe

_EPOCHS_WITHOUT_VALIDATION = 15
_FULL_BATCH_STEPS = 40
# A small table's epochs are short, so it gets more of them, and more patience.
_STEPS_OF_A_FULL_EPOCH = 16
_STEPS_OF_A_STEADY_EPOCH = 64
_PATIENCE_PER_EPOCH_OF_PROGRESS = 0.25
# A cool-down starts at this share of the learning rate, after a short warm-up of its new optimiser.
_COOLDOWN_RATE = 0.7
_COOLDOWN_WARMUP_STEPS = 5
# It is shortened by this much, since a network that overfits within a few steps is best left alone.
_COOLDOWN_STEPS_OFF = 110


class Schedule:
    """The recipe's "auto" values, worked out for a table.

    Parameters
    ----------
    recipe : Recipe
    rows : int
        The number of rows in the table.
    trained : int
        The number of rows that one member trains on.
    validated : bool
        Whether early stopping is asked for.
    full_batch : bool
        Take a fixed number of steps on all rows, in place of early stopping.
    deadline : Deadline or None
    """

    def __init__(
        self,
        recipe: Recipe,
        rows: int,
        trained: int,
        *,
        validated: bool,
        full_batch: bool = False,
        deadline: Deadline | None = None,
    ) -> None:
        self.recipe = recipe
        self.deadline = deadline or Deadline(None)
        self.batch_size = _batch_size(recipe, rows)
        steps_per_epoch = math.ceil(trained / self.batch_size)
        stretch = math.ceil(_STEPS_OF_A_FULL_EPOCH / steps_per_epoch)

        if recipe.epochs != "auto":
            self.epochs = recipe.epochs
        elif validated:
            self.epochs = recipe.most_epochs * stretch
        else:
            self.epochs = _EPOCHS_WITHOUT_VALIDATION * stretch

        self.patience = recipe.patience * stretch
        if steps_per_epoch < _STEPS_OF_A_STEADY_EPOCH:
            self.patience *= 2

        self.head_rate = recipe.head_rate
        if full_batch:
            self.head_rate = 1.0  # so few steps kill no units, and the head must learn in them
            self.batch_size = rows
            self.epochs = min(self.epochs, _FULL_BATCH_STEPS)

    def rate(self, step: int) -> float:
        """The learning rate: a warm-up, then Section 4.2's exponential decay, taken smoothly."""
        recipe = self.recipe
        warmup = min(1.0, (step + 1) / (recipe.warmup_steps + 1))
        decay = recipe.decay_rate ** (step / recipe.decay_steps)
        return recipe.learning_rate * warmup * decay

    def gives_up(self, epoch: int, last_progress: int) -> bool:
        """Whether to stop after this epoch. Patience grows with the last epoch of progress."""
        patience = self.patience + _PATIENCE_PER_EPOCH_OF_PROGRESS * last_progress
        return epoch - last_progress >= patience

    def treatment(self, parameter: str) -> Treatment:
        """How the optimiser trains the network's parameter of this name."""
        recipe = self.recipe
        hidden_matrices = [
            f"head.layers.{layer}.weight" for layer in range(len(recipe.head_layers))
        ]
        if parameter == "values.gate":
            return Treatment(rate=recipe.gate_rate)
        if parameter in ("values.table", "values.curves"):
            return Treatment(decay=recipe.embedding_decay)
        if parameter in hidden_matrices:
            return Treatment(decay=recipe.weight_decay, muon=recipe.muon_rate)
        rate = 1.0
        if parameter.startswith("head.") and recipe.head_layers:
            rate = self.head_rate
        if parameter.endswith("weight"):
            return Treatment(rate=rate, decay=recipe.weight_decay)
        return Treatment(rate=rate)


class Cooldown(Schedule):
    """Further epochs after the best one, over which the learning rate falls to 0.

    Parameters
    ----------
    best_epoch : int
        The epoch at which early stopping left the network. The others are as in ``Schedule``.
    """

    def __init__(
        self, recipe: Recipe, rows: int, trained: int, *, best_epoch: int, deadline: Deadline
    ) -> None:
        super().__init__(recipe, rows, trained, validated=False, deadline=deadline)
        steps_per_epoch = math.ceil(trained / self.batch_size)
        epochs = recipe.cooldown * best_epoch - _COOLDOWN_STEPS_OFF / steps_per_epoch
        self.epochs = max(round(epochs), 0)
        self._steps_before = best_epoch * steps_per_epoch
        self._steps = self.epochs * steps_per_epoch

    def rate(self, step: int) -> float:
        warmup = min(1.0, (step + 1) / _COOLDOWN_WARMUP_STEPS)
        fall = 1 - step / self._steps
        return _COOLDOWN_RATE * super().rate(self._steps_before) * warmup * fall


def _batch_size(recipe: Recipe, rows: int) -> int:
    """For "auto": the rows over ``batches``, rounded down to a multiple of 8, from 32 to 256."""
    if recipe.batch_size != "auto":
        return recipe.batch_size
    rounded = rows // recipe.batches // 8 * 8
    return min(max(rounded, 32), 256)
