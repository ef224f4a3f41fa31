"""A token for each column (the paper's Section 3.1).

Both kinds map numbers (M, B, numeric columns, scalings) and codes (M, B, T) to (M, B, T, D). The
numeric columns come first.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..recipes import Recipe
from ..table.encoding import FIRST_VALUE, Encoding
from .parts import embedding, first_rows, lookup
from .randomness import noise_like, normal, uniform

_ROUGH = 3.0  # exact values count only in columns that are rougher than this


class SinusoidTokens(nn.Module):
    """The published tokens: an embedding for a category, and Equation 1 for a number."""

    divisors: Tensor  # (D,)
    first: Tensor  # each categorical column's first entry in the table

    def __init__(self, recipe: Recipe, encoding: Encoding) -> None:
        super().__init__()
        self.noise = recipe.noise
        self.waves = recipe.waves
        self.numeric = len(encoding.numbers)
        sizes = [len(column.counts) for column in encoding.categories]
        self.table = embedding(recipe.members, max(sum(sizes), 1), recipe.width)
        self.register_buffer("first", first_rows(sizes), persistent=False)
        components = list(range(recipe.width))
        if recipe.waves == "sine_cosine":  # a sine and the next cosine share their frequency
            components = [j - j % 2 for j in components]
        divisors = [float(recipe.base) ** (j / recipe.width) for j in components]
        self.register_buffer("divisors", torch.tensor(divisors), persistent=False)

    def sinusoids(self, values: Tensor) -> Tensor:
        """Equation 1: component j of a value v is sin(v / base^(j / D)). (..., 1) -> (..., D)"""
        angles = values / self.divisors
        if self.waves == "sine":
            return angles.sin()
        # Not in the paper, which prints a sine for the odd components too.
        return torch.stack([angles[..., 0::2].sin(), angles[..., 1::2].cos()], -1).flatten(-2)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        tokens = []
        if self.numeric:
            if self.training and self.noise:
                numbers = numbers + self.noise * noise_like(numbers)  # Section 3.1.2
            tokens.append(self.sinusoids(numbers))
        if len(self.first):
            entries = codes[..., self.numeric :] + self.first
            tokens.append(lookup(self.table, entries))  # Section 3.1.1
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

    first: Tensor  # (T,): each column's first entry in the table
    trust: Tensor  # (entries,): what is left of each entry after shrinking
    bins: Tensor  # (resolutions,)
    curve_first: Tensor  # (numeric columns, resolutions): each curve's first knot
    curve_gain: Tensor  # (resolutions,)

    def __init__(self, recipe: Recipe, encoding: Encoding) -> None:
        super().__init__()
        self.noise = recipe.noise
        self.numeric = len(encoding.numbers)

        sizes = [len(column.counts) for column in encoding.columns]
        self.register_buffer("first", first_rows(sizes), persistent=False)
        self.register_buffer("trust", _trust(recipe, encoding), persistent=False)
        table = 0.3 * recipe.initial_scale * normal(recipe.members, sum(sizes), recipe.width)
        table[:, : sum(sizes[: self.numeric])] = 0  # exact values start without effect
        self.table = nn.Parameter(table)

        knots = [bins + 1 for bins in recipe.bins] * self.numeric
        curve_first = first_rows(knots).view(self.numeric, len(recipe.bins))
        # A finer curve moves more slowly, so it fits only what the coarser ones cannot.
        curve_gain = [(bins / min(recipe.bins)) ** -1.25 for bins in recipe.bins]
        self.register_buffer("curve_first", curve_first, persistent=False)
        self.register_buffer("bins", torch.tensor(recipe.bins).float(), persistent=False)
        self.register_buffer("curve_gain", torch.tensor(curve_gain), persistent=False)
        self.curves = nn.Parameter(torch.zeros(recipe.members, max(sum(knots), 1), recipe.width))

        shape = (recipe.members, 1, self.numeric, recipe.width)
        self.slopes = nn.Parameter(recipe.initial_scale * normal(*shape))
        self.gate = nn.Parameter(torch.ones(recipe.members, 1, len(sizes), 1))
        self.periodic = recipe.periodic_scale > 0
        if self.periodic:
            self.frequencies = nn.Parameter(recipe.periodic_scale * normal(*shape))
            self.phases = nn.Parameter(uniform(0, 2 * torch.pi, *shape))
            self.amplitudes = nn.Parameter(torch.full(shape, 0.3))

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        entries = codes + self.first
        tokens = lookup(self.table, entries) * self.trust[entries][..., None]
        if self.numeric:
            categorical = codes.shape[-1] - self.numeric
            tokens = tokens + functional.pad(self.views(numbers), (0, 0, 0, categorical))
        return tokens * self.gate

    def views(self, numbers: Tensor) -> Tensor:
        """The line, the curves and the cosines. (M, B, numeric columns, 2) -> (..., D)"""
        standard, quantile = numbers.split(1, -1)
        if self.training and self.noise:
            quantile = (quantile + self.noise * noise_like(quantile)).clamp(0, 1)
        line = standard * (1 + (standard / 3) ** 2).rsqrt()  # outliers level off at 3
        views = torch.addcmul(self.curves_at(quantile), line, self.slopes)
        if self.periodic:
            angles = torch.addcmul(self.phases, torch.pi * quantile, self.frequencies)
            views = torch.addcmul(views, angles.cos(), self.amplitudes)
        return views

    def curves_at(self, quantile: Tensor) -> Tensor:
        """Interpolate between each curve's knots, and sum the curves. (..., 1) -> (..., D)"""
        position = quantile * self.bins  # (M, B, numeric columns, resolutions)
        lower_knot = torch.minimum(position.floor(), self.bins - 1)
        upper_share = (position - lower_knot) * self.curve_gain
        lower_entry = lower_knot.long() + self.curve_first
        entries = torch.cat([lower_entry, lower_entry + 1], -1)
        shares = torch.cat([self.curve_gain - upper_share, upper_share], -1)
        return (lookup(self.curves, entries) * shares[..., None]).sum(-2)

    def category_embeddings(self) -> Tensor:
        """(M, codes of all categorical columns, D)"""
        start = int(self.first[self.numeric])
        return (self.table * self.trust[:, None])[:, start:]


def _trust(recipe: Recipe, encoding: Encoding) -> Tensor:
    """For each code of each column, the share of its embedding that is left after shrinking."""
    trust = []
    for column in encoding.columns:
        counts = torch.tensor(column.counts).float()
        trust.append(counts / (counts + recipe.shrinkage).clamp(min=1e-9))
    for shares, number in zip(trust, encoding.numbers, strict=False):
        if recipe.exact_values and number.roughness > _ROUGH:
            shares[FIRST_VALUE:] *= 1 - _ROUGH / number.roughness
        else:
            shares[FIRST_VALUE:] = 0
    return torch.cat(trust)
