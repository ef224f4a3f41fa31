"""Take training steps: through torch's autograd, which defines them, or in the engine.

Shapes: M members, B rows.
"""

import math
from typing import Any

import torch
from torch import Tensor

from ..engine import admission, definitions
from ..engine.lowering import TABTRANSELU
from ..engine.trainer import Adam, Averaging, Trainer, Treatment
from ..nn.network import TabTranSELU
from ..nn.randomness import new_seed
from .losses import row_losses
from .optimizer import FlatOptimizer, flatten_parameters, views_of
from .rows import EncodedRows
from .schedule import Schedule

_BETA1 = 0.9
_AVERAGING_SPEED = 5.0  # the weights are averaged over about the last fifth of the steps so far


class Steps:
    """Called with each member's rows in order (M, B), it takes a step for each batch of them.

    The call returns the rows' weighted losses, summed.

    Attributes
    ----------
    weights : Tensor
        One flat buffer, of which the network's parameters are views.
    average : Tensor or None
        The running average of ``weights``, if the recipe keeps one.
    at_a_time : int
        How many steps the loop asks for at a time.
    """

    weights: Tensor
    average: Tensor | None = None
    at_a_time = 1

    def __init__(self, network: TabTranSELU, rows: EncodedRows, schedule: Schedule) -> None:
        self.network = network
        self.rows = rows
        self.schedule = schedule
        self.loss = schedule.recipe.training_loss
        self.adam = Adam(beta1=_BETA1, beta2=schedule.recipe.beta2, epsilon=schedule.recipe.epsilon)
        self.treatments: dict[Tensor, Treatment] = {
            parameter: schedule.treatment(name)
            for name, parameter in network.named_parameters()
            if parameter.requires_grad
        }

    def __call__(self, order: Tensor) -> float:
        raise NotImplementedError

    @property
    def taken(self) -> int:
        """The number of steps so far."""
        raise NotImplementedError


class TorchSteps(Steps):
    def __init__(
        self,
        network: TabTranSELU,
        rows: EncodedRows,
        schedule: Schedule,
        *,
        precision: str = "float32",
    ) -> None:
        super().__init__(network, rows, schedule)
        self.uses_bfloat16 = precision == "bfloat16"
        self.optimizer = FlatOptimizer(self.treatments, self.adam)
        self.weights = self.optimizer.weights
        if schedule.recipe.averaging:
            self.average = self.weights.clone()

    def __call__(self, order: Tensor) -> float:
        rows = self.rows
        summed_loss = rows.weights.new_zeros(())
        self.network.train()
        for batch in order.split(self.schedule.batch_size, 1):
            with torch.autocast(order.device.type, torch.bfloat16, enabled=self.uses_bfloat16):
                outputs = self.network(*rows.inputs(batch)).float()
            losses = row_losses(outputs, rows.targets[batch], self.loss) * rows.weights[batch]
            loss = losses.mean(1).sum()  # the members share no weights, so each gets its own
            self.optimizer.step(loss, self.schedule.rate(self.optimizer.steps))
            summed_loss += loss.detach() * batch.shape[1]
            if self.average is not None:
                share = min(1.0, _AVERAGING_SPEED / self.optimizer.steps)
                self.average.lerp_(self.weights, share)
        return float(summed_loss)

    @property
    def taken(self) -> int:
        return self.optimizer.steps


class CompiledSteps(Steps):
    """The same steps in the engine, which draws its own noise and dropout."""

    def __init__(self, network: TabTranSELU, rows: EncodedRows, schedule: Schedule) -> None:
        super().__init__(network, rows, schedule)
        parameters = list(self.treatments)
        self.weights = flatten_parameters(parameters)
        averaging = None
        if schedule.recipe.averaging:
            self.average = self.weights.clone()
            averages = views_of(self.average, parameters)
            averaging = Averaging(averages=averages, speed=_AVERAGING_SPEED)
        # Lowered only now, since the program holds the parameters' addresses.
        program = TABTRANSELU.lower(network, rows.numbers, rows.codes)
        self.trainer = Trainer(
            program,
            self.treatments,
            adam=self.adam,
            seed=new_seed(),
            averaging=averaging,
            loss=self.loss,
        )

    def __call__(self, order: Tensor) -> float:
        batch_size = self.schedule.batch_size
        first_step = self.trainer.steps_taken
        step_count = math.ceil(order.shape[1] / batch_size)
        rates = [self.schedule.rate(first_step + step) for step in range(step_count)]
        return self.trainer.train(self.rows, order, batch_size=batch_size, rates=rates)

    @property
    def taken(self) -> int:
        return self.trainer.steps_taken


def torch_definition() -> dict[str, Any]:
    """The methods that ``CompiledSteps`` stands in for, by name."""
    return definitions.methods_of(TorchSteps, FlatOptimizer)


def can_be_compiled(network: TabTranSELU, rows: EncodedRows, precision: str) -> bool:
    """Whether ``CompiledSteps`` would do what ``TorchSteps`` does. If not, the user is told why."""
    if precision != "float32":
        return False
    if admission.admit(network, TABTRANSELU, rows.numbers, rows.codes) is None:
        return False
    return admission.admits_training(network, torch_definition())
