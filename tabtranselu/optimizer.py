"""AdamW over one flat buffer: a step is a few vector operations, however many tensors there are."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class FlatAdam:
    """``torch.optim.AdamW``'s update. The parameters become views of ``weights``.

    ``rates`` and ``decays`` give each parameter its multiple of the learning rate and its weight
    decay. Unlike ``torch.optim``, this does not import the compiler stack, which takes seconds.
    """

    def __init__(
        self,
        parameters: Sequence[nn.Parameter],
        rates: Sequence[float],
        decays: Sequence[float],
        beta2: float,
        epsilon: float,
    ) -> None:
        self.parameters, self.beta2, self.epsilon = parameters, beta2, epsilon
        self.weights = torch.cat([parameter.detach().flatten() for parameter in parameters])
        sizes = [parameter.numel() for parameter in parameters]
        for parameter, piece in zip(parameters, self.weights.split(sizes), strict=True):
            parameter.data = piece.view_as(parameter)

        def spread(values: Sequence[float]) -> Tensor:
            return torch.tensor(values).repeat_interleave(torch.tensor(sizes)).to(self.weights)

        self.rates = spread(rates) if set(rates) != {1} else None
        self.decays = spread(decays) * spread(rates) if any(decays) else None
        self.gradient, self.mean, self.square = torch.zeros(3, sum(sizes)).to(self.weights)
        self.steps = 0

    def step(self, loss: Tensor, learning_rate: float) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradient = torch.cat([piece.reshape(-1) for piece in gradients], out=self.gradient)
        self.steps += 1
        self.mean.lerp_(gradient, 1 - 0.9)
        self.square.lerp_(gradient.mul_(gradient), 1 - self.beta2)
        correction = (1 - self.beta2**self.steps) ** 0.5
        divisor = torch.sqrt(self.square, out=gradient).add_(self.epsilon * correction)
        if self.rates is not None:
            divisor.div_(self.rates)
        if self.decays is not None:
            self.weights.addcmul_(self.weights, self.decays, value=-learning_rate)
        size = learning_rate * correction / (1 - 0.9**self.steps)
        self.weights.addcdiv_(self.mean, divisor, value=-size)
