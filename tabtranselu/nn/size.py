"""Refuse a network that no machine at hand could train, before any of it is allocated."""

from itertools import pairwise

from ..errors import InputError
from ..recipes import Recipe
from ..table.encoding import Encoding
from .layers import attention_width

# Training keeps about seven floats for each weight, so this is some 14 GB.
MOST_WEIGHTS = 500_000_000
MOST_MEMBERS = 1_000


def weight_count(recipe: Recipe, encoding: Encoding, outputs: int) -> int:
    """The number of weights, near enough to judge the size: biases and gates are left out."""
    width = recipe.width
    columns = len(encoding.columns)
    embeddings = sum(len(column.counts) for column in encoding.columns)
    if recipe.tokens == "views":
        embeddings += len(encoding.numbers) * sum(recipe.bins)
    attention = 4 * width * attention_width(recipe)
    feed_forward = 2 * width * recipe.feed_forward
    member = embeddings * width
    if recipe.encoder:
        member += attention + feed_forward
    if recipe.decoder:
        member += 2 * attention + feed_forward
    features = width
    if recipe.pooling == "flatten":
        features *= min(columns, recipe.most_tokens or columns)
    sizes = [features, *recipe.head_layers, outputs]
    member += recipe.head_copies * sum(before * after for before, after in pairwise(sizes))
    return recipe.members * member


def check_size(recipe: Recipe, encoding: Encoding, outputs: int) -> None:
    if recipe.members > MOST_MEMBERS:
        raise InputError(f"members can be {MOST_MEMBERS:,} at most; got {recipe.members:,}.")
    recipes = [recipe, *(recipe.of_companion(name) for name in recipe.companions)]
    weights = sum(weight_count(of_network, encoding, outputs) for of_network in recipes)
    if weights > MOST_WEIGHTS:
        raise InputError(
            f"This model would have about {weights:,} weights; the limit is {MOST_WEIGHTS:,}. "
            "Lower width, feed_forward, head_layers, head_copies, bins or members."
        )
