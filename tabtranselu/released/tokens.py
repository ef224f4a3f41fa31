"""``tabtranselu.tokens``, as pickles from 0.2 name it."""

from tabtranselu.nn.parts import embedding, first_rows
from tabtranselu.nn.tokens import SinusoidTokens, ViewTokens

__all__ = ["SinusoidTokens", "ViewTokens", "embedding", "first_rows"]
