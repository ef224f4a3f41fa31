"""How long and how fast a recipe trains, and how each of its parameters is treated."""

import math

from ..deadline import Deadline
from ..recipes import Recipe
from .optimizer import Treatment

_FULL_BATCH_STEPS = 40


class Schedule:
    """The recipe's ``auto`` values, worked out for a table.

    ``rows`` counts the table, and ``trained`` the rows that one member trains on. With
    ``full_batch``, a fixed number of steps on all rows takes the place of early stopping.
    """

    def __init__(
        self,
        recipe: Recipe,
        rows: int,
        trained: int,
        validated: bool,
        full_batch: bool = False,
        deadline: Deadline | None = None,
        stop_on: str | None = None,
    ) -> None:
        self.recipe, self.deadline = recipe, deadline or Deadline(None)
        self.stop_on = stop_on
        automatic = min(max(rows // 24 // 8 * 8, 32), 256)
        self.batch_size = automatic if recipe.batch_size == "auto" else recipe.batch_size
        steps = math.ceil(trained / self.batch_size)  # in an epoch
        # A small table's epochs are short, so it gets more of them, and more patience.
        stretch = math.ceil(16 / steps)
        most = (50 if validated else 15) * stretch
        self.epochs = most if recipe.epochs == "auto" else recipe.epochs
        self.patience = recipe.patience * stretch * (2 if steps < 64 else 1)
        if full_batch:
            self.batch_size, self.epochs = rows, min(self.epochs, _FULL_BATCH_STEPS)

    def rate(self, step: int) -> float:
        """Section 4.2's exponential decay, taken smoothly and not in steps."""
        recipe = self.recipe
        warmup = min(1.0, (step + 1) / (recipe.warmup_steps + 1))
        return recipe.learning_rate * warmup * recipe.decay_rate ** (step / recipe.decay_steps)

    def gives_up(self, epoch: int, progress: int) -> bool:
        """Patience grows with ``progress``, the last epoch that lowered the loss."""
        return epoch - progress >= self.patience + 0.25 * progress

    def treatment(self, parameter: str) -> Treatment:
        recipe = self.recipe
        if parameter == "values.gate":  # learns fast, to mute useless columns early
            return Treatment(rate=5.0)
        if parameter in ("values.table", "values.curves"):
            return Treatment(decay=recipe.embedding_decay)
        if parameter in (f"head.layers.{i}.weight" for i in range(len(recipe.head_layers))):
            return Treatment(decay=recipe.weight_decay, muon=recipe.muon_rate)
        return Treatment(decay=recipe.weight_decay if parameter.endswith("weight") else 0.0)
