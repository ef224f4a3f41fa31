"""The TabTranSELU network (the paper's Figure 1). Shapes: M members, B rows, T tokens, D width."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from ..recipes import Activation, Norm, Pooling, Recipe
from ..table.encoding import Encoding
from .grouping import Grouping
from .layers import CrossAttention, Dropping, FeedForward, SelfAttention
from .memory import Memory
from .parts import Dense, Dropout, embedding
from .tokens import SinusoidTokens, ViewTokens


class Decoder(nn.Module):
    """One decoder layer, without a mask (Section 3.2.1)."""

    def __init__(
        self,
        members: int,
        width: int,
        heads: int,
        hidden: int,
        activation: Activation,
        norm: Norm,
        inner: int = 0,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.self_attention = SelfAttention(members, width, heads, norm, inner, dropout)
        self.cross_attention = CrossAttention(members, width, heads, norm, inner, dropout)
        self.feed_forward = FeedForward(members, width, hidden, activation, norm, dropout)

    def forward(self, tokens: Tensor, memory: Tensor) -> Tensor:
        return self.feed_forward(self.cross_attention(self.self_attention(tokens), memory))


class Head(nn.Module):
    """Section 3.3's dense layer. The recipe puts hidden layers before it; the paper has none.

    Each member's ``copies`` read the same tokens and train on their own losses: an ensemble for
    the price of one Transformer. (M, B, inputs) -> (M, B, copies, outputs)
    """

    def __init__(self, members: int, copies: int, sizes: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Dense(members * copies, *pair) for pair in pairwise(sizes))
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        members = x.shape[0]
        copies = last.get_parameter("bias").shape[0] // members
        x = x[:, None].expand(-1, copies, -1, -1).flatten(0, 1)
        for layer in hidden:  # ReLU: SELU scored worse in this place
            x = self.dropout(layer(x).relu())
        return last(x).unflatten(0, (members, copies)).transpose(1, 2)


class TabTranSELU(Dropping):
    """``members`` independent networks: numbers and codes in, (M, B, copies, outputs) out."""

    encoder, embedding_gain = True, 1.0  # in a pickle from 0.2
    grouping: Grouping  # only for a wide table
    memory: Memory  # absent unless training found that it helps

    def __init__(
        self,
        values: SinusoidTokens | ViewTokens,
        *,
        members: int,
        columns: int,
        outputs: int,
        width: int,
        heads: int,
        feed_forward: int,
        activation: Activation,
        norm: Norm,
        column_embeddings: bool,
        decoder: bool,
        pooling: Pooling,
        head_layers: Sequence[int],
        head_copies: int,
        dropout: float,
        residual_gain: float,
        encoder: bool = True,
        full_heads: bool = False,
        embedding_gain: float = 1.0,
        layer_dropout: float = 0.0,
        most_tokens: int = 0,
    ) -> None:
        super().__init__()
        self.members, self.values, self.pooling = members, values, pooling
        self.column_names = embedding(members, columns, width) if column_embeddings else None
        if 0 < most_tokens < columns:
            self.grouping, columns = Grouping(members, columns, most_tokens), most_tokens
        self.encoder, self.embedding_gain = encoder, embedding_gain
        self._add_dropout(layer_dropout)
        inner, sizes = width * heads if full_heads else width, (feed_forward, activation, norm)
        if encoder:
            self.self_attention = SelfAttention(members, width, heads, norm, inner, layer_dropout)
            self.feed_forward = FeedForward(members, width, *sizes, layer_dropout)
        self.decoder = (
            Decoder(members, width, heads, *sizes, inner, layer_dropout) if decoder else None
        )
        pooled = width * columns if pooling == "flatten" else width
        self.head = Head(members, head_copies, [pooled, *head_layers, outputs], dropout)
        with torch.no_grad():
            for name, parameter in self.named_parameters():
                if name.endswith("project.weight"):  # the last layer of each residual branch
                    parameter.mul_(residual_gain)
                elif head_layers and name == f"head.layers.{len(head_layers)}.weight":
                    parameter.mul_(0.1)

    def tokens(self, numbers: Tensor, codes: Tensor) -> Tensor:
        tokens = self.values(numbers, codes)  # (M, B, T, D)
        if self.embedding_gain != 1:  # of the categories, which follow the numbers
            numeric, categorical = tokens.tensor_split([self.values.numeric], 2)
            tokens = torch.cat([numeric, categorical * self.embedding_gain], 2)
        if self.column_names is not None:
            tokens = tokens.add(self.column_names[:, None], alpha=self.embedding_gain)
        tokens = self.grouping(tokens) if hasattr(self, "grouping") else tokens
        return self._dropout(tokens) if self._dropout else tokens

    def features(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """(M, B, inputs of the head)"""
        tokens = self.tokens(numbers, codes)
        x = self.feed_forward(self.self_attention(tokens)) if self.encoder else tokens
        if self.decoder is not None:
            x = self.decoder(tokens, x)
        return x.flatten(2) if self.pooling == "flatten" else x.mean(2)

    def unaided(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """The outputs without the memory, in which a training row would find itself."""
        return self.head(self.features(numbers, codes))

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        outputs = self.head(features := self.features(numbers, codes))
        return self.memory(features, outputs) if hasattr(self, "memory") else outputs

    @property
    def rows_held(self) -> int:
        return int(self.memory.weights.count_nonzero()) if hasattr(self, "memory") else 0

    def load(self, tensors: dict[str, Tensor], neighbours: int) -> None:
        """From a ``state_dict``, which may hold a memory."""
        own = {k.removeprefix("memory."): v for k, v in tensors.items() if k.startswith("memory.")}
        if own:
            self.memory = Memory(neighbours, **own)
        self.load_state_dict(tensors)


def build(recipe: Recipe, encoding: Encoding, outputs: int) -> TabTranSELU:
    shared = (encoding, recipe.members, recipe.width, recipe.noise)
    views = (recipe.bins, recipe.exact_values, recipe.shrinkage, recipe.periodic_scale)
    return TabTranSELU(
        ViewTokens(*shared, *views)
        if recipe.tokens == "views"
        else SinusoidTokens(*shared, recipe.base, recipe.waves),
        members=recipe.members,
        columns=len(encoding.columns),
        outputs=outputs,
        width=recipe.width,
        heads=recipe.heads,
        feed_forward=recipe.feed_forward,
        activation=recipe.activation,
        norm=recipe.norm,
        column_embeddings=recipe.column_embeddings,
        decoder=recipe.decoder,
        pooling=recipe.pooling,
        head_layers=recipe.head_layers,
        head_copies=recipe.head_copies,
        dropout=recipe.dropout,
        residual_gain=recipe.residual_gain,
        encoder=recipe.encoder,
        full_heads=recipe.full_heads,
        embedding_gain=recipe.embedding_gain,
        layer_dropout=recipe.layer_dropout,
        most_tokens=recipe.most_tokens,
    )
