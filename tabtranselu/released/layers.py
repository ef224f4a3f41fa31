"""``tabtranselu.layers``, as pickles from 0.2 name it."""

from tabtranselu.nn.layers import CrossAttention, FeedForward, Residual, SelfAttention
from tabtranselu.nn.parts import Dense, Dropout, LayerNorm

__all__ = [
    "CrossAttention",
    "Dense",
    "Dropout",
    "FeedForward",
    "LayerNorm",
    "Residual",
    "SelfAttention",
]
