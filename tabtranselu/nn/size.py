"""Refuse a network that no machine at hand could train, before any of it is allocated."""

from itertools import pairwise

from ..errors import InputError
from ..recipes import Recipe
from ..table.encoding import Encoding

# Training keeps about seven floats for each weight, so this is some 14 GB.
MOST_WEIGHTS = 500_000_000
MOST_MEMBERS = 1_000


def weight_count(recipe: Recipe, encoding: Encoding, outputs: int) -> int:
    """Near enough to judge the size: it leaves out biases and gates."""
    width = recipe.width
    columns = len(encoding.columns)
    embeddings = sum(len(column.counts) for column in encoding.columns)
    if recipe.tokens == "views":
        embeddings += len(encoding.numbers) * sum(recipe.bins)
    inner = width * recipe.heads if recipe.full_heads else width
    attention = 4 * width * inner * (recipe.encoder + 2 * recipe.decoder)
    feed_forward = 2 * width * recipe.feed_forward * (recipe.encoder + recipe.decoder)
    tokens = min(columns, recipe.most_tokens or columns)
    pooled = width * tokens if recipe.pooling == "flatten" else width
    head = sum(a * b for a, b in pairwise([pooled, *recipe.head_layers, outputs]))
    member = embeddings * width + attention + feed_forward + recipe.head_copies * head
    return recipe.members * member


def check_size(recipe: Recipe, encoding: Encoding, outputs: int) -> None:
    if recipe.members > MOST_MEMBERS:
        raise InputError(f"members can be {MOST_MEMBERS:,} at most; got {recipe.members:,}.")
    weights = weight_count(recipe, encoding, outputs)
    if weights > MOST_WEIGHTS:
        raise InputError(
            f"This network would have about {weights:,} weights; the limit is {MOST_WEIGHTS:,}. "
            "Lower width, feed_forward, head_layers, head_copies, bins or members."
        )
