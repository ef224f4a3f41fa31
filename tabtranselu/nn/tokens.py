"""A token for each feature (the paper's Section 3.1).

Both kinds map numbers (M, B, numeric columns, scalings) and codes (M, B, T) to (M, B, T, D).
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..recipes import Waves
from ..table.encoding import FIRST_VALUE, Encoding
from .kernels import lookup
from .parts import embedding, first_rows
from .randomness import normal, uniform

_ROUGH = 3.0  # exact values count only in columns that are rougher than this


def _noise(like: Tensor) -> Tensor:
    return normal(*like.shape, device=like.device)


class SinusoidTokens(nn.Module):
    """The published tokens: an embedding for a category, Equation 1 for a number."""

    divisors: Tensor
    first: Tensor

    def __init__(
        self, encoding: Encoding, members: int, width: int, noise: float, base: float, waves: Waves
    ) -> None:
        super().__init__()
        self.noise, self.waves, self.numeric = noise, waves, len(encoding.numbers)
        sizes = [len(column.counts) for column in encoding.categories]
        self.table = embedding(members, max(sum(sizes), 1), width)
        self.register_buffer("first", first_rows(sizes), persistent=False)
        j = torch.arange(width, dtype=torch.float64)
        exponents = (j if waves == "sine" else j - j % 2) / width
        self.register_buffer("divisors", (base**exponents).float(), persistent=False)

    def sinusoids(self, values: Tensor) -> Tensor:
        """Equation 1: component j of a value v is sin(v / base^(j / D))."""
        angles = values / self.divisors
        if self.waves == "sine":
            return angles.sin()
        return torch.stack([angles[..., 0::2].sin(), angles[..., 1::2].cos()], -1).flatten(-2)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        tokens = []
        if self.numeric:
            if self.training and self.noise:
                numbers = numbers + self.noise * _noise(numbers)  # Section 3.1.2
            tokens.append(self.sinusoids(numbers))
        if len(self.first):
            index = (codes[..., self.numeric :] + self.first)[..., None]  # Section 3.1.1
            tokens.append(lookup(self.table, index, torch.ones_like(index, dtype=numbers.dtype)))
        return torch.cat(tokens, 2)

    def category_embeddings(self) -> Tensor:
        """(M, codes of all categorical columns, D)"""
        return self.table


class ViewTokens(nn.Module):
    """The recipe's tokens: a number is seen in several ways at once, and the views are summed.

    The views are a line through the standardised value, piecewise-linear curves over its
    quantile at several resolutions, cosines of the quantile with learned frequencies, and an
    embedding of the exact value. Exact values and categories are shrunk by
    count / (count + shrinkage), so a rare one says little and an unseen one nothing. A learned
    gate then scales each column's token.
    """

    first: Tensor
    trust: Tensor
    bins: Tensor
    curve_first: Tensor
    curve_gain: Tensor
    periodic = False

    def __init__(
        self,
        encoding: Encoding,
        members: int,
        width: int,
        noise: float,
        bins: Sequence[int],
        exact_values: bool,
        shrinkage: float,
        periodic_scale: float,
    ) -> None:
        super().__init__()
        self.noise, self.numeric = noise, len(encoding.numbers)
        counts = [torch.tensor(column.counts).float() for column in encoding.columns]
        trust = [count / (count + shrinkage).clamp(min=1e-9) for count in counts]
        for shares, column in zip(trust, encoding.numbers, strict=False):
            rough = exact_values and column.roughness > _ROUGH
            shares[FIRST_VALUE:] *= 1 - _ROUGH / column.roughness if rough else 0
        sizes = [len(column) for column in trust]
        self.register_buffer("first", first_rows(sizes), persistent=False)
        self.register_buffer("trust", torch.cat(trust), persistent=False)
        table = 0.3 * normal(members, sum(sizes), width)
        table[:, : sum(sizes[: self.numeric])] = 0
        self.table = nn.Parameter(table)

        knots = [count + 1 for count in bins] * self.numeric
        curve_first = first_rows(knots).view(self.numeric, len(bins))
        self.register_buffer("curve_first", curve_first, persistent=False)
        self.register_buffer("bins", torch.tensor(bins).float(), persistent=False)
        # A finer curve moves more slowly, so it fits only what the coarser ones cannot.
        self.register_buffer("curve_gain", (self.bins / self.bins.min()) ** -1.25, persistent=False)
        self.curves = nn.Parameter(torch.zeros(members, max(sum(knots), 1), width))
        self.slopes = nn.Parameter(normal(members, 1, self.numeric, width))
        self.gate = nn.Parameter(torch.ones(members, 1, len(sizes), 1))
        if periodic_scale:
            self.periodic = True
            self.frequencies = nn.Parameter(periodic_scale * normal(*self.slopes.shape))
            self.phases = nn.Parameter(2 * torch.pi * uniform(0, 1, *self.slopes.shape))
            self.amplitudes = nn.Parameter(torch.full_like(self.slopes, 0.3))

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        index = (codes + self.first)[..., None]
        tokens = lookup(self.table, index, self.trust[index])
        if self.numeric:
            standard, quantile = numbers[..., :1], numbers[..., 1:]
            if self.training and self.noise:
                quantile = (quantile + self.noise * _noise(quantile)).clamp(0, 1)
            position = quantile * self.bins  # (M, B, numeric columns, resolutions)
            below = torch.minimum(position.floor(), self.bins - 1)
            upper = (position - below) * self.curve_gain
            index = below.long() + self.curve_first
            shares = torch.cat([self.curve_gain - upper, upper], -1)
            curves = lookup(self.curves, torch.cat([index, index + 1], -1), shares)
            line = standard * (1 + (standard / 3) ** 2).rsqrt()  # outliers level off at 3
            views = torch.addcmul(curves, line, self.slopes)
            if self.periodic:
                angles = torch.addcmul(self.phases, torch.pi * quantile, self.frequencies)
                views = torch.addcmul(views, angles.cos(), self.amplitudes)
            tokens = tokens + nn.functional.pad(views, (0, 0, 0, codes.shape[-1] - self.numeric))
        return tokens * self.gate

    def category_embeddings(self) -> Tensor:
        """(M, codes of all categorical columns, D)"""
        start = int(self.first[self.numeric])
        return (self.table * self.trust[:, None])[:, start:]
