"""Attention across rows: a new row reads the training rows that lie nearest to it.

Shapes: M members, B rows, N stored rows, J neighbours, F features, E key width, K outputs.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .kernels.nearest import nearest

FAR = 1e12  # the bias of a stored row that must not be found
_LEAST_LEFT = 0.05  # of a probability, after a correction


class Neighbours(NamedTuple):
    distances: Tensor  # (M, B, J)
    weights: Tensor  # (M, B, J)
    targets: Tensor  # (M, B, J, K)
    residuals: Tensor  # (M, B, J, K)

    def attention(self, sharpness: Tensor | float, sink: Tensor | float) -> Tensor:
        """(M, B, 1, J). What goes to the sink leaves the answer as it was.

        The farthest neighbour gets nothing, so a tie for that place cannot change the answer.
        """
        reach = self.distances.amax(-1, keepdim=True)
        scale = sharpness / (reach + 1e-3).sqrt()
        shares = ((-self.distances * scale).exp() - (-reach * scale).exp()) * self.weights
        return (shares / (sink + shares.sum(-1, keepdim=True)))[:, :, None]

    def move(self, head: int, attention: Tensor, answers: Tensor) -> Tensor:
        """Head 0 repeats the network's errors on its neighbours; head 1 goes to their targets."""
        if head == 0:
            return (attention @ self.residuals)[:, :, 0]
        return (attention @ self.targets)[:, :, 0] - attention.sum(-1) * answers


def averaged(outputs: Tensor, temperature: Tensor | float) -> Tensor:
    """(M, B, heads, K) -> (M, B, K): calibrated probabilities, or the value."""
    if outputs.shape[-1] == 1:
        return outputs.mean(2)
    return (outputs.log_softmax(-1).logsumexp(2) / temperature).softmax(-1)


def moved(answers: Tensor, move: Tensor) -> Tensor:
    if answers.shape[-1] == 1:
        return answers + move
    shares = torch.maximum(answers + move, _LEAST_LEFT * answers)
    return shares / shares.sum(-1, keepdim=True)


class Memory(nn.Module):
    """Two heads of attention over stored rows, which correct each member's answer."""

    centre: Tensor  # (M, 1, F)
    projection: Tensor  # (M, F, E)
    keys: Tensor  # (M, N, E)
    bias: Tensor  # (M, 1, N): half of each key's squared length
    weights: Tensor  # (N,), 0 for padding
    targets: Tensor  # (N, K): one-hot classes, or the value
    residuals: Tensor  # (M, N, K)
    heads: Tensor  # (2, 3): each one's sharpness, sink and share
    temperature: Tensor

    def __init__(self, neighbours: int, **tensors: Tensor) -> None:
        super().__init__()
        self.neighbours = neighbours
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor.contiguous())

    def near(self, features: Tensor, bias: Tensor) -> Neighbours:
        queries = (features - self.centre) @ self.projection
        index, distances = nearest(queries, self.keys, bias, self.neighbours)
        member = torch.arange(len(index), device=index.device)[:, None, None]
        weights = self.weights[index] * (bias[:, 0][member, index] < FAR)
        return Neighbours(distances, weights, self.targets[index], self.residuals[member, index])

    def corrected(self, answers: Tensor, near: Neighbours) -> Tensor:
        for head, (sharpness, sink, share) in enumerate(self.heads):
            attention = near.attention(sharpness, sink)
            answers = moved(answers, share * near.move(head, attention, answers))
        return answers

    def forward(self, features: Tensor, outputs: Tensor) -> Tensor:
        """(M, B, F) and the head's (M, B, heads, K) -> (M, B, 1, K): logits, or the value."""
        answers = averaged(outputs, self.temperature)
        answers = self.corrected(answers, self.near(features, self.bias))[:, :, None]
        return answers if answers.shape[-1] == 1 else answers.clamp(min=1e-30).log()
