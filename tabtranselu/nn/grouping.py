"""Keep a wide table's cost linear in its columns, by letting the weaker ones share tokens."""

import math

import torch
from torch import Tensor, nn


class Grouping(nn.Module):
    """(M, B, T, D) -> (M, B, ``tokens``, D)

    In each member's ``order``, the first columns keep their own tokens. The others are dealt into
    the last eighth of the tokens, and summed there.
    """

    order: Tensor  # (M, T)

    def __init__(self, members: int, columns: int, tokens: int) -> None:
        super().__init__()
        self.shared = max(tokens // 8, 1)
        self.own = tokens - self.shared
        self.register_buffer("order", torch.arange(columns).repeat(members, 1))

    def places(self) -> Tensor:
        """(M, T): the token that each column is in."""
        rank = self.order.argsort(1)
        return rank.where(rank < self.own, self.own + (rank - self.own) % self.shared)

    @property
    def gain(self) -> float:
        """Of a shared token's sum."""
        return 0.5 / math.ceil((self.order.shape[1] - self.own) / self.shared) ** 0.5

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.gather(2, self.order[:, None, :, None].expand_as(tokens))
        own, rest = tokens.split([self.own, tokens.shape[2] - self.own], 2)
        rest = nn.functional.pad(rest, (0, 0, 0, -rest.shape[2] % self.shared))
        rest = rest.unflatten(2, (-1, self.shared))
        return torch.cat([own, rest.sum(2) * self.gain], 2)
