"""Take training steps: through torch's autograd, or in the compiled network on a CPU.

Both take each member's rows in order (M, B), a batch a step, and give the summed loss.
"""

import math
import sys
from types import ModuleType

import torch
from torch import Tensor

from .. import hardware
from ..nn.compiled import admission, definitions
from ..nn.compiled.program import Compiled
from ..nn.compiled.structures import Structure, Table, fields
from ..nn.kernels import native
from ..nn.network import TabTranSELU
from ..nn.randomness import generator
from . import optimizer as optimizers
from .optimizer import BETA1, FlatOptimizer
from .rows import Rows, row_losses
from .schedule import Schedule

_AVERAGED = 5.0  # the weights are averaged over about the last fifth of the steps so far


class TorchSteps:
    run = 1  # how many to ask for at a time

    def __init__(
        self, network: TabTranSELU, rows: Rows, schedule: Schedule, precision: str = "float32"
    ) -> None:
        self.network, self.rows, self.schedule, self.precision = network, rows, schedule, precision
        trained = (pair for pair in network.named_parameters() if pair[1].requires_grad)
        names, parameters = zip(*trained, strict=True)
        self.treatments = dict(zip(parameters, map(schedule.treatment, names), strict=True))
        recipe, treatments = schedule.recipe, list(self.treatments.values())
        self.optimizer = FlatOptimizer(parameters, treatments, recipe.beta2, recipe.epsilon)
        self.average = self.optimizer.weights.clone() if recipe.averaging else None

    def __call__(self, order: Tensor) -> Tensor:
        rows, optimizer, total = self.rows, self.optimizer, self.rows.weights.new_zeros(())
        self.network.train()
        for batch in order.split(self.schedule.batch_size, 1):
            with torch.autocast(order.device.type, torch.bfloat16, self.precision == "bfloat16"):
                outputs = self.network(*rows.inputs(batch)).float()
            loss = (row_losses(outputs, rows.targets[batch]) * rows.weights[batch]).mean(1).sum()
            optimizer.step(loss, self.schedule.rate(optimizer.steps))
            total += loss.detach() * batch.shape[1]
            if self.average is not None:
                self.average.lerp_(optimizer.weights, min(1.0, _AVERAGED / optimizer.steps))
        return total


def known_helpers() -> list[tuple[ModuleType, str]]:
    """What the compiled steps repeat besides the network, and where each is looked up."""
    here = sys.modules[__name__]
    names = ("TorchSteps", "FlatOptimizer", "row_losses")
    return [*((here, name) for name in names), (optimizers, "orthogonalise")]


def can_be_compiled(network: TabTranSELU, rows: Rows, precision: str) -> bool:
    """Whether ``CompiledSteps`` would do what ``TorchSteps`` does. If not, the user is told why."""
    if precision != "float32" or not admission.admits(network, rows.numbers, rows.codes):
        return False
    objection = definitions.objection(getattr(*helper) for helper in known_helpers())
    for name, parameter in network.named_parameters():
        if parameter._backward_hooks or not parameter.requires_grad:
            objection = f"{name} is frozen, or has a hook"
    if objection:
        admission.tell(objection)
    return objection is None


class _Training(Structure):
    """``training.h``. ``steps`` have been taken, and ``rates`` has one for each that is to come."""

    _fields_ = fields(
        "net data treatments weights mean square average rates losses batch steps seed",
        "beta1 beta2 epsilon averaged",
    )


class CompiledSteps(TorchSteps):
    """The same steps on the same buffers, but for the draws of noise and dropout."""

    def __init__(self, network: TabTranSELU, rows: Rows, schedule: Schedule) -> None:
        super().__init__(network, rows, schedule)
        self.compiled = Compiled(network)  # now that the parameters lie in the optimiser's buffer
        self.seed = int(torch.randint(2**62, (), generator=generator()))
        treatments = [self.treatments[whole] for whole, _ in self.compiled.parameters]
        self.each_treatment = torch.tensor(treatments, dtype=torch.float64)

    def __call__(self, order: Tensor) -> Tensor:
        rows, optimizer, batch = self.rows, self.optimizer, self.schedule.batch_size
        steps = range(optimizer.steps, optimizer.steps + math.ceil(order.shape[1] / batch))
        targets = {"values": rows.targets.float()}
        if not rows.targets.is_floating_point():
            targets = {"classes": rows.targets.long()}
        training = _Training(
            net=self.compiled.program,
            data=Table.of(rows.numbers, rows.codes, order, weights=rows.weights.float(), **targets),
            treatments=self.each_treatment,
            weights=optimizer.weights,
            mean=optimizer.mean,
            square=optimizer.square,
            average=self.average,
            rates=torch.tensor([self.schedule.rate(step) for step in steps], dtype=torch.float64),
            losses=(losses := torch.zeros(len(order), dtype=torch.float64)),
            batch=batch,
            steps=steps.start,
            seed=self.seed,
            beta1=BETA1,
            beta2=optimizer.beta2,
            epsilon=optimizer.epsilon,
            averaged=_AVERAGED,
        )
        native.call("train_rows", training, hardware.threads())
        optimizer.steps = steps.stop
        return losses.sum()
