"""The Transformer's sub-layers (the paper's Section 3.2). Each maps (M, B, T, D) to the same."""

from torch import Tensor, nn
from torch.nn import functional

from ..recipes import Recipe
from .parts import Dense, Dropout, LayerNorm, attend, attention_weights


def attention_width(recipe: Recipe) -> int:
    """The width of all heads together. With ``full_heads``, each is as wide as a token."""
    if recipe.full_heads:
        return recipe.width * recipe.heads
    return recipe.width


class Residual(nn.Module):
    """The end of a sub-layer: project its update, add its input, and normalise."""

    def __init__(self, recipe: Recipe, inputs: int, *, dropout: float = 0.0) -> None:
        super().__init__()
        self.project = Dense(recipe.members, inputs, recipe.width)
        self.dropout = Dropout(dropout)
        self.norm: LayerNorm | None = None
        if recipe.norm == "layer_norm":
            self.norm = LayerNorm(recipe.members, recipe.width)

    def forward(self, update: Tensor, x: Tensor) -> Tensor:
        x = x + self.dropout(self.project(update))
        if self.norm is None:
            return functional.selu(x)  # Section 3.2.2: SELU in place of layer norm
        return self.norm(x)  # Table 3's ablation


class SelfAttention(nn.Module):
    """Each token reads all tokens of its row."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        inner = attention_width(recipe)
        self.heads = recipe.heads
        self.query_key_value = Dense(recipe.members, recipe.width, inner, parts=3)
        self.out = Residual(recipe, inner)
        self.dropout = Dropout(recipe.layer_dropout)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.query_key_value(x).chunk(3, -1)
        update = attend(query, key, value, heads=self.heads, dropout=self.dropout)  # Equation 2
        return self.out(update, x)

    def weights(self, x: Tensor) -> Tensor:
        """How much each token reads each other: (M, B, heads, T, T)."""
        query, key, _ = self.query_key_value(x).chunk(3, -1)
        return attention_weights(query, key, heads=self.heads)


class CrossAttention(nn.Module):
    """Each of the decoder's tokens reads all of the encoder's."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        inner = attention_width(recipe)
        self.heads = recipe.heads
        self.query = Dense(recipe.members, recipe.width, inner)
        self.key_value = Dense(recipe.members, recipe.width, inner, parts=2)
        self.out = Residual(recipe, inner)
        self.dropout = Dropout(recipe.layer_dropout)

    def forward(self, x: Tensor, encoded: Tensor) -> Tensor:
        query = self.query(x)
        key, value = self.key_value(encoded).chunk(2, -1)
        update = attend(query, key, value, heads=self.heads, dropout=self.dropout)  # Equation 2
        return self.out(update, x)


class FeedForward(nn.Module):
    """Two dense layers, on each token by itself."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.expand = Dense(recipe.members, recipe.width, recipe.feed_forward)
        self.relu: nn.ReLU | None = None
        if recipe.activation == "relu":
            self.relu = nn.ReLU()
        self.out = Residual(recipe, recipe.feed_forward, dropout=recipe.layer_dropout)

    def hidden(self, x: Tensor) -> Tensor:
        """(M, B, T, D) -> (M, B, T, hidden units)"""
        if self.relu is None:
            return functional.selu(self.expand(x))  # Section 3.2.2: SELU in place of ReLU
        return self.relu(self.expand(x))  # Table 3's ablation

    def forward(self, x: Tensor) -> Tensor:
        return self.out(self.hidden(x), x)
