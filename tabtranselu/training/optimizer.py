"""AdamW and Muon over one flat buffer: few operations a step, however many tensors there are."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

BETA1 = 0.9


class Treatment(NamedTuple):
    """How one parameter is trained."""

    rate: float = 1.0  # its multiple of the learning rate
    decay: float = 0.0
    muon: float = 0.0  # above 0: take Muon's step, at this multiple of the rate, and not Adam's


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of each matrix in a batch near 1 (Jordan et al. 2024)."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT  # the Gram matrix of the short side is smaller
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(4):  # Newton-Schulz: s -> 3.4445 s - 4.775 s^3 + 2.0315 s^5
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x


class FlatOptimizer:
    """``torch.optim.AdamW``'s update, or Muon's. The parameters become views of ``weights``.

    Muon steps along the orthogonalised running mean of a matrix's gradient, so that weak
    directions learn as fast as strong ones. Unlike ``torch.optim``, this does not import the
    compiler stack, which takes seconds.
    """

    def __init__(
        self,
        parameters: Sequence[nn.Parameter],
        treatments: Sequence[Treatment],
        beta2: float,
        epsilon: float,
    ) -> None:
        pairs = sorted(zip(parameters, treatments, strict=True), key=lambda pair: pair[1].muon > 0)
        self.parameters = [parameter for parameter, _ in pairs]
        self.beta2, self.epsilon, self.steps = beta2, epsilon, 0
        self.weights = torch.cat([parameter.detach().flatten() for parameter in self.parameters])
        self.gradient, self.mean = self.weights.new_zeros(2, len(self.weights))
        sizes = [parameter.numel() for parameter in self.parameters]
        self.matrices = []
        pieces = zip(pairs, self.weights.split(sizes), self.mean.split(sizes), strict=True)
        for (parameter, treatment), piece, mean in pieces:
            parameter.data = piece.view_as(parameter)
            if treatment.muon:  # the square root gives each element a step of about 1, like Adam's
                size = treatment.rate * treatment.muon * max(parameter.shape[1:]) ** 0.5
                self.matrices.append((parameter.data, mean.view_as(parameter), size))
        adam = slice(sum(parameter.numel() for parameter, own in pairs if not own.muon))
        self.adam = self.weights[adam], self.gradient[adam], self.mean[adam]
        self.square = torch.zeros_like(self.weights[adam])

        def spread(values: Sequence[float]) -> Tensor:
            return torch.tensor(values).repeat_interleave(torch.tensor(sizes)).to(self.weights)

        rates, decays, _ = zip(*(treatment for _, treatment in pairs), strict=True)
        self.rates = spread(rates)[adam] if set(rates) != {1} else None
        self.decays = spread(decays) * spread(rates) if any(decays) else None

    def step(self, loss: Tensor, learning_rate: float) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        # Detached, since in an older torch the zeros of an unused parameter require gradients.
        torch.cat([piece.detach().reshape(-1) for piece in gradients], out=self.gradient)
        self.steps += 1
        self.mean.lerp_(self.gradient, 1 - BETA1)
        if self.decays is not None:
            self.weights.addcmul_(self.weights, self.decays, value=-learning_rate)
        for matrices, mean, size in self.matrices:
            matrices.sub_(orthogonalise(mean), alpha=learning_rate * size)

        weights, gradient, mean = self.adam
        self.square.lerp_(gradient.mul_(gradient), 1 - self.beta2)
        correction = (1 - self.beta2**self.steps) ** 0.5
        divisor = torch.sqrt(self.square, out=gradient).add_(self.epsilon * correction)
        if self.rates is not None:
            divisor.div_(self.rates)
        size = learning_rate * correction / (1 - BETA1**self.steps)
        weights.addcdiv_(mean, divisor, value=-size)
