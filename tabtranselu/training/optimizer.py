"""AdamW and Muon over one flat buffer: few operations a step, however many tensors there are."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..engine.trainer import Adam, Treatment


def flatten_parameters(parameters: Sequence[Tensor]) -> Tensor:
    """Move the parameters into one flat buffer, of which they become views, and return it."""
    buffer = torch.cat([parameter.detach().flatten() for parameter in parameters])
    for parameter, view in views_of(buffer, parameters).items():
        parameter.data = view
    return buffer


def views_of(buffer: Tensor, parameters: Sequence[Tensor]) -> dict[Tensor, Tensor]:
    """For each parameter, its part of a buffer that is laid out as ``flatten_parameters`` does."""
    pieces = buffer.split([parameter.numel() for parameter in parameters])
    return {
        parameter: piece.view_as(parameter)
        for parameter, piece in zip(parameters, pieces, strict=True)
    }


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


class _MuonMatrices(NamedTuple):
    weights: Tensor
    mean: Tensor
    size: float  # of a step, as a multiple of the learning rate


class FlatOptimizer:
    """``torch.optim.AdamW``'s update, or Muon's. The parameters become views of ``weights``.

    Muon steps along the orthogonalised running mean of a matrix's gradient, so that weak
    directions learn as fast as strong ones. Unlike ``torch.optim``, this does not import the
    compiler stack, which takes seconds.
    """

    def __init__(self, treatments: Mapping[Tensor, Treatment], adam: Adam) -> None:
        adam_parameters = [parameter for parameter in treatments if not treatments[parameter].muon]
        muon_parameters = [parameter for parameter in treatments if treatments[parameter].muon]
        self.adam = adam
        self.steps = 0
        self.parameters = adam_parameters + muon_parameters
        self.weights = flatten_parameters(self.parameters)
        self.gradient = torch.zeros_like(self.weights)
        self.mean = torch.zeros_like(self.weights)
        self.adam_part = slice(sum(parameter.numel() for parameter in adam_parameters))
        self.square = torch.zeros_like(self.weights[self.adam_part])

        # For each weight: its multiple of the learning rate, and its decay at that multiple.
        self.rates = torch.empty_like(self.weights)
        self.decays = torch.empty_like(self.weights)
        for parameter, rates in views_of(self.rates, self.parameters).items():
            rates.fill_(treatments[parameter].rate)
        for parameter, decays in views_of(self.decays, self.parameters).items():
            decays.fill_(treatments[parameter].rate * treatments[parameter].decay)

        means = views_of(self.mean, self.parameters)
        self.muon_matrices = []
        for parameter in muon_parameters:
            treatment = treatments[parameter]
            # The square root gives each element a step of about 1, like Adam's.
            size = treatment.rate * treatment.muon * math.sqrt(max(parameter.shape[1:]))
            self.muon_matrices.append(_MuonMatrices(parameter.data, means[parameter], size))

    def step(self, loss: Tensor, learning_rate: float) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        # Detached, since in an older torch the zeros of an unused parameter require gradients.
        torch.cat([piece.detach().reshape(-1) for piece in gradients], out=self.gradient)
        self.steps += 1
        self.mean.lerp_(self.gradient, 1 - self.adam.beta1)
        self.weights.addcmul_(self.weights, self.decays, value=-learning_rate)
        for matrices in self.muon_matrices:
            step = orthogonalise(matrices.mean)
            matrices.weights.sub_(step, alpha=learning_rate * matrices.size)
        self._adam_step(learning_rate)

    def _adam_step(self, learning_rate: float) -> None:
        part = self.adam_part
        self.square.lerp_(self.gradient[part].square(), 1 - self.adam.beta2)
        correction = math.sqrt(1 - self.adam.beta2**self.steps)
        divisor = self.square.sqrt().add_(self.adam.epsilon * correction).div_(self.rates[part])
        size = learning_rate * correction / (1 - self.adam.beta1**self.steps)
        self.weights[part].addcdiv_(self.mean[part], divisor, value=-size)
