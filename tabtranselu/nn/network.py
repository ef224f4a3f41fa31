"""The TabTranSELU network: the paper's Figure 1.

To add a layer, create it in ``TabTranSELU.__init__`` and call it in ``TabTranSELU.features``.
The edited network runs in torch, and a warning says so. The published model and our own recipes are
all this network, with other values in the ``Recipe``.

Shapes: M members of the ensemble, B rows, T tokens, D the width of a token, F features, K outputs.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from ..recipes import Recipe
from ..table.encoding import Encoding
from .grouping import Grouping
from .layers import CrossAttention, FeedForward, Residual, SelfAttention
from .memory import Memory
from .parts import Dense, Dropout, embedding
from .tokens import SinusoidTokens, ViewTokens

_OUTPUT_GAIN = 0.1  # of the head's first weights in its last layer, if it has hidden ones


class TabTranSELU(nn.Module):
    """An ensemble of ``recipe.members`` independent networks.

    Its inputs are ``numbers``, each numeric column scaled in one or more ways (M, B, numeric
    columns, scalings), and ``codes``, each column's category or bin (M, B, columns). Its output is
    the logits or values from each copy of the head, (M, B, head copies, K).
    """

    def __init__(self, recipe: Recipe, encoding: Encoding, outputs: int) -> None:
        super().__init__()
        self.members = recipe.members
        token_count = len(encoding.columns)

        # Section 3.1: a token for each column, from its value and an embedding of its name.
        self.values: SinusoidTokens | ViewTokens
        if recipe.tokens == "sinusoid":
            self.values = SinusoidTokens(recipe, encoding)
        else:
            self.values = ViewTokens(recipe, encoding)
        self.column_names: nn.Parameter | None = None
        if recipe.column_embeddings:
            self.column_names = embedding(recipe.members, token_count, recipe.width)
        self.embedding_gain = recipe.embedding_gain
        self.grouping: Grouping | None = None
        if 0 < recipe.most_tokens < token_count:
            self.grouping = Grouping(recipe.members, token_count, recipe.most_tokens)
            token_count = recipe.most_tokens
        self.dropout = Dropout(recipe.layer_dropout)

        # Section 3.2: one encoder layer and one decoder layer.
        self.encoder = recipe.encoder  # whether it has the two sub-layers below
        if recipe.encoder:
            self.self_attention = SelfAttention(recipe)
            self.feed_forward = FeedForward(recipe)
        self.decoder: Decoder | None = None
        if recipe.decoder:
            self.decoder = Decoder(recipe)

        # Section 3.3: the head.
        self.pooling = recipe.pooling
        feature_count = recipe.width
        if recipe.pooling == "flatten":
            feature_count *= token_count
        sizes = [feature_count, *recipe.head_layers, outputs]
        self.head = Head(recipe.members, recipe.head_copies, sizes, recipe.dropout)
        self.memory: Memory | None = None  # training adds one if the recipe asks, and it helps

    def tokens(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """The Transformer's input: (M, B, T, D)."""
        tokens = self.values(numbers, codes)
        if self.embedding_gain != 1:  # not in the paper: TensorFlow's tutorial scales embeddings
            numeric, categorical = tokens.tensor_split([self.values.numeric], 2)
            tokens = torch.cat([numeric, categorical * self.embedding_gain], 2)
        if self.column_names is not None:  # Section 3.1: add the embedding of the column's name
            tokens = tokens.add(self.column_names[:, None], alpha=self.embedding_gain)
        if self.grouping is not None:  # not in the paper: it keeps a wide table affordable
            tokens = self.grouping(tokens)
        return self.dropout(tokens)

    def features(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """The head's input: (M, B, F)."""
        tokens = self.tokens(numbers, codes)  # (M, B, T, D)
        x = tokens
        if self.encoder:
            x = self.self_attention(x)
            x = self.feed_forward(x)
        if self.decoder is not None:
            x = self.decoder(tokens, x)
        if self.pooling == "flatten":
            return x.flatten(2)  # (M, B, T * D)
        return x.mean(2)  # (M, B, D)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        features = self.features(numbers, codes)
        outputs = self.head(features)
        if self.memory is None:
            return outputs
        return self.memory(features, outputs)

    def unaided(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """The outputs without the memory, which would give a training row its own target."""
        return self.head(self.features(numbers, codes))

    @property
    def rows_held(self) -> int:
        """The number of training rows in the memory."""
        if self.memory is None:
            return 0
        return int(self.memory.weights.count_nonzero())

    def load(self, tensors: dict[str, Tensor], recipe: Recipe) -> None:
        """Load a ``state_dict``, which may hold a memory."""
        remembered = {
            name.removeprefix("memory."): tensor
            for name, tensor in tensors.items()
            if name.startswith("memory.")
        }
        if remembered:
            self.memory = Memory(recipe.neighbours, recipe.training_loss, **remembered)
        self.load_state_dict(tensors)


class Decoder(nn.Module):
    """One decoder layer, without a mask (Section 3.2.1). Two of (M, B, T, D) -> (M, B, T, D)"""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.self_attention = SelfAttention(recipe)
        self.cross_attention = CrossAttention(recipe)
        self.feed_forward = FeedForward(recipe)

    def forward(self, tokens: Tensor, encoded: Tensor) -> Tensor:
        x = self.self_attention(tokens)
        x = self.cross_attention(x, encoded)
        return self.feed_forward(x)


class Head(nn.Module):
    """Section 3.3's dense layer. (M, B, F) -> (M, B, copies, K)

    The paper has no hidden layers and one copy. In our default, each member's copies read the
    same features and train on their own losses: an ensemble for the price of one Transformer.
    """

    def __init__(self, members: int, copies: int, sizes: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            Dense(members * copies, inputs, outputs) for inputs, outputs in pairwise(sizes)
        )
        self.dropout = Dropout(dropout)

    def forward(self, features: Tensor) -> Tensor:
        *hidden_layers, last = self.layers
        members = features.shape[0]
        copies = last.get_parameter("bias").shape[0] // members
        x = features[:, None].expand(-1, copies, -1, -1).flatten(0, 1)  # (M * copies, B, F)
        for layer in hidden_layers:
            x = self.dropout(layer(x).relu())  # SELU scored worse in this place
        return last(x).unflatten(0, (members, copies)).transpose(1, 2)


def build(recipe: Recipe, encoding: Encoding, outputs: int) -> TabTranSELU:
    """A network to train. Our default starts some layers small; the published model does not."""
    network = TabTranSELU(recipe, encoding, outputs)
    with torch.no_grad():
        for module in network.modules():
            if isinstance(module, Residual):
                module.project.get_parameter("weight").mul_(recipe.residual_gain)
        if recipe.head_layers:
            network.head.layers[-1].get_parameter("weight").mul_(_OUTPUT_GAIN)
    return network
