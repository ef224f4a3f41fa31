"""Keep a wide table's cost linear in its columns, by letting the weaker ones share tokens."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Grouping(nn.Module):
    """(M, B, columns, D) -> (M, B, tokens, D)

    In each member's ``order``, the first columns keep a token each. The others are dealt into the
    last eighth of the tokens, and summed there.
    """

    order: Tensor  # (M, columns)

    def __init__(self, members: int, columns: int, tokens: int) -> None:
        super().__init__()
        self.shared = max(tokens // 8, 1)
        self.unshared = tokens - self.shared
        self.register_buffer("order", torch.arange(columns).repeat(members, 1))

    def places(self) -> Tensor:
        """(M, columns): the token that each column is in."""
        rank = self.order.argsort(1)
        shared_place = self.unshared + (rank - self.unshared) % self.shared
        return torch.where(rank < self.unshared, rank, shared_place)

    @property
    def gain(self) -> float:
        """The factor that keeps a shared token's sum at half the size of one column's token."""
        columns_per_token = math.ceil((self.order.shape[1] - self.unshared) / self.shared)
        return 0.5 / math.sqrt(columns_per_token)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.gather(2, self.order[:, None, :, None].expand_as(tokens))
        strong, weak = tokens.tensor_split([self.unshared], 2)
        weak = functional.pad(weak, (0, 0, 0, -weak.shape[2] % self.shared))
        weak = weak.unflatten(2, (-1, self.shared))  # (M, B, columns per token, shared, D)
        return torch.cat([strong, weak.sum(2) * self.gain], 2)
