"""Train a program: by cross-entropy or a regressor's loss, with AdamW or Muon.

Shapes: M members, B rows, N rows of the table.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from .. import hardware
from ..losses import USUAL, Loss
from . import library, structures
from .program import Program, listed_rows


@dataclass(frozen=True)
class Treatment:
    """How one parameter is trained."""

    rate: float = 1.0  # its multiple of the learning rate
    decay: float = 0.0
    muon: float = 0.0  # above 0: take Muon's step, at this multiple of the rate, and not Adam's


@dataclass(frozen=True, kw_only=True)
class Adam:
    beta1: float
    beta2: float
    epsilon: float


@dataclass(frozen=True, kw_only=True)
class Averaging:
    """Running averages of the weights. Step n moves each by ``speed / n`` of the way."""

    averages: Mapping[Tensor, Tensor]  # by parameter
    speed: float


class TrainingRows(Protocol):
    """An encoded table with its targets, which are integers for classes."""

    @property
    def numbers(self) -> Tensor: ...

    @property
    def codes(self) -> Tensor: ...

    @property
    def targets(self) -> Tensor: ...

    @property
    def weights(self) -> Tensor: ...


class Trainer:
    """Takes steps on the program's parameters, in place, and holds the optimiser's state.

    Attributes
    ----------
    means : dict
        For each parameter, the running mean of its gradient.
    steps_taken : int
    """

    def __init__(
        self,
        program: Program,
        treatments: Mapping[Tensor, Treatment],
        *,
        adam: Adam,
        seed: int,
        averaging: Averaging | None = None,
        loss: Loss = USUAL,
    ) -> None:
        self.program = program
        self.adam = adam
        self.seed = seed
        self.loss = loss
        self.averaging = averaging or Averaging(averages={}, speed=0.0)
        self.steps_taken = 0
        self.means = {parameter: torch.zeros_like(parameter) for parameter in treatments}
        self._squares = {parameter: torch.zeros_like(parameter) for parameter in treatments}
        states = []
        for weights in program.graph.weights:
            parameter = weights.parameter
            average = None
            if averaging is not None:
                average = weights.address_in(averaging.averages[parameter])
            state = structures.State(
                mean=weights.address_in(self.means[parameter]),
                square=weights.address_in(self._squares[parameter]),
                average=average,
                rate=treatments[parameter].rate,
                decay=treatments[parameter].decay,
                muon=treatments[parameter].muon,
            )
            states.append(state)
        self._states = structures.array_of(structures.State, states)

    def train(
        self, rows: TrainingRows, order: Tensor, *, batch_size: int, rates: Sequence[float]
    ) -> float:
        """Take a step for each batch of ``order`` (M, B), each at its own learning rate.

        Returns the rows' weighted losses, summed over all members.
        """
        if len(rates) != math.ceil(order.shape[1] / batch_size):
            raise ValueError("Each batch needs one learning rate.")
        if rows.targets.is_floating_point():
            targets = {"values": rows.targets.float().contiguous()}
        else:
            targets = {"classes": rows.targets.long().contiguous()}
        losses = torch.zeros(len(order), dtype=torch.float64)
        training = structures.Training(
            program=self.program.structure,
            data=listed_rows(rows.numbers, rows.codes, order),
            **targets,
            weights=rows.weights.float().contiguous(),
            states=self._states,
            # Rounded, in case the system's pow gave a schedule's last bit otherwise.
            rates=torch.tensor(rates, dtype=torch.float32).double(),
            losses=losses,
            batch_size=batch_size,
            steps_taken=self.steps_taken,
            seed=self.seed,
            beta1=self.adam.beta1,
            beta2=self.adam.beta2,
            epsilon=self.adam.epsilon,
            averaging=self.averaging.speed,
            loss=structures.LOSSES[self.loss.name],
            quantile=self.loss.quantile or 0.0,
        )
        library.call("train", training, hardware.threads())
        self.steps_taken += len(rates)
        return float(losses.numpy().sum())
