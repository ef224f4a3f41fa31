"""Attention across rows: a new row reads the training rows that lie nearest to it.

This is not in the paper. More shapes: N stored rows, J neighbours, E width of a key.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..losses import USUAL, Loss
from .rates import outputs_for, rates_of

FAR = 1e12  # the bias of a stored row that must not be found
_LEAST_LEFT = 0.05  # of a probability or a rate, after a correction

Search = Callable[[Tensor, Tensor, Tensor, int], tuple[Tensor, Tensor]]


def nearest(queries: Tensor, keys: Tensor, bias: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The positions of the keys with the lowest ``bias - query · key``, and their distances.

    (M, B, E), (M, N, E) and (M, 1, N) -> two of (M, B, J), in no order.
    """
    count = min(count, keys.shape[1])
    positions_by_member = []
    for member in range(len(keys)):  # so that only one member's scores are held at a time
        scores = torch.addmm(bias[member], queries[member], keys[member].T, alpha=-1)
        positions_by_member.append(scores.topk(count, largest=False).indices)
    positions = torch.stack(positions_by_member)
    # Measured again: the product that ranked the keys is too coarse for a row's own copy.
    members = torch.arange(len(keys), device=keys.device)[:, None, None]
    gaps = keys[members, positions] - queries[:, :, None]
    return positions, gaps.square().sum(-1).sqrt()


class Neighbours(NamedTuple):
    distances: Tensor  # (M, B, J)
    weights: Tensor  # (M, B, J)
    targets: Tensor  # (M, B, J, K)
    residuals: Tensor  # (M, B, J, K)

    def attention(self, sharpness: Tensor | float, sink: Tensor | float) -> Tensor:
        """The neighbours' shares, (M, B, 1, J).

        ``sink`` is added to their sum, so if no neighbour is close, the shares are all small and
        the answer stays as it was. The farthest neighbour gets nothing, so a tie for that place
        cannot change the answer.
        """
        reach = self.distances.amax(-1, keepdim=True)
        scale = sharpness / (reach + 1e-3).sqrt()
        closeness = (-self.distances * scale).exp() - (-reach * scale).exp()
        shares = closeness * self.weights
        return (shares / (sink + shares.sum(-1, keepdim=True)))[:, :, None]

    def correction(self, head: int, attention: Tensor, answers: Tensor, loss: Loss) -> Tensor:
        """Head 0 adds the network's errors on the neighbours; head 1 moves to their targets."""
        if loss.quantile is not None:  # their mean would pull the answer away from the quantile
            errors = self.residuals
            if head == 1:
                errors = self.targets - answers[:, :, None]
            return _quantile_of(errors[..., 0], attention[:, :, 0], loss.quantile)
        if head == 0:
            return (attention @ self.residuals)[:, :, 0]
        return (attention @ self.targets)[:, :, 0] - attention.sum(-1) * answers


def _quantile_of(values: Tensor, shares: Tensor, level: float) -> Tensor:
    """The values' weighted quantile, times the sum of their shares. Two of (M, B, J) -> (M, B, 1)

    It is the mean over a band of levels, so that it does not jump from one value to the next.
    """
    half_band = min(level, 1 - level) / 2
    values, order = values.sort(-1)
    shares = shares.gather(-1, order)
    total = shares.sum(-1, keepdim=True)
    ends = shares.cumsum(-1)
    ends_in_band = torch.minimum(ends, (level + half_band) * total)
    starts_in_band = torch.maximum(ends - shares, (level - half_band) * total)
    shares_in_band = (ends_in_band - starts_in_band).clamp(min=0)
    return (shares_in_band * values).sum(-1, keepdim=True) / (2 * half_band)


def mean_answers(outputs: Tensor, temperature: Tensor | float, loss: Loss) -> Tensor:
    """(M, B, head copies, K) -> (M, B, K): calibrated probabilities, or the value."""
    if loss.name == "poisson":
        return rates_of(outputs).mean(2)
    if outputs.shape[-1] == 1:
        return outputs.mean(2)
    return (outputs.log_softmax(-1).logsumexp(2) / temperature).softmax(-1)


def apply_correction(answers: Tensor, correction: Tensor, loss: Loss) -> Tensor:
    """Add a correction (M, B, K). Rates and probabilities stay positive; the latter sum to 1."""
    if loss.name == "poisson":
        return torch.maximum(answers + correction, _LEAST_LEFT * answers)
    if answers.shape[-1] == 1:
        return answers + correction
    shares = torch.maximum(answers + correction, _LEAST_LEFT * answers)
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

    def __init__(self, neighbours: int, loss: Loss = USUAL, **tensors: Tensor) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.loss = loss
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor.contiguous())

    def neighbours_of(self, features: Tensor, bias: Tensor, search: Search) -> Neighbours:
        """The stored rows nearest to ``features`` (M, B, F), but for those whose bias is FAR."""
        queries = (features - self.centre) @ self.projection
        positions, distances = search(queries, self.keys, bias, self.neighbours)
        members = torch.arange(len(positions), device=positions.device)[:, None, None]
        is_allowed = bias[:, 0][members, positions] < FAR
        return Neighbours(
            distances=distances,
            weights=self.weights[positions] * is_allowed,
            targets=self.targets[positions],
            residuals=self.residuals[members, positions],
        )

    def corrected(self, answers: Tensor, neighbours: Neighbours) -> Tensor:
        """Apply each head's correction in turn to the answers (M, B, K)."""
        for head, (sharpness, sink, share) in enumerate(self.heads):
            attention = neighbours.attention(sharpness, sink)
            correction = neighbours.correction(head, attention, answers, self.loss)
            answers = apply_correction(answers, share * correction, self.loss)
        return answers

    def forward(self, features: Tensor, outputs: Tensor, search: Search | None = None) -> Tensor:
        """(M, B, F) and the head's (M, B, copies, K) -> (M, B, 1, K): corrected outputs.

        ``search`` may be a faster form of ``nearest``.
        """
        neighbours = self.neighbours_of(features, self.bias, search or nearest)
        answers = mean_answers(outputs, self.temperature, self.loss)
        answers = self.corrected(answers, neighbours)[:, :, None]
        if self.loss.name == "poisson":
            return outputs_for(answers)
        if answers.shape[-1] == 1:
            return answers
        return answers.clamp(min=1e-30).log()
