"""Recipes: all that decides how a model is built and trained, as one frozen value.

A released recipe keeps its name and its values for good. ``help(TabTranSELUClassifier)`` explains
the fields.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from . import parameters as rules
from .errors import InputError

Activation = Literal["selu", "relu"]
Norm = Literal["selu", "layer_norm"]
Pooling = Literal["flatten", "mean"]
Scaling = Literal["none", "standard", "quantile", "normal"]
Waves = Literal["sine", "sine_cosine"]

VERSION = 4
# For each version, the fields that it added, at the values that earlier models were built with.
_ADDED: dict[int, dict[str, Any]] = {
    2: {"periodic_scale": 0.0, "head_copies": 1, "muon_rate": 0.0, "member_average": "logits"},
    3: {"encoder": True, "full_heads": False, "embedding_gain": 1.0, "layer_dropout": 0.0},
    4: {"neighbours": 0, "most_tokens": 0},
}
_RULES = rules.TRAINING | {
    "tokens": rules.one_of("views", "sinusoid"),
    "activation": rules.one_of("selu", "relu"),
    "norm": rules.one_of("selu", "layer_norm"),
    "pooling": rules.one_of("flatten", "mean"),
    "scaling": rules.one_of("none", "standard", "quantile", "normal"),
    "waves": rules.one_of("sine", "sine_cosine"),
    "member_average": rules.one_of("probabilities", "logits"),
    "precision": rules.one_of("float32", "bfloat16"),
    "head_layers": rules.list_of(rules.whole(1)),
    "bins": rules.list_of(rules.whole(1), least=1),
    "epochs": rules.or_auto(rules.whole(0)),
    "batch_size": rules.or_auto(rules.whole(1)),
    "decay_rate": rules.real("a number above 0 and at most 1", lambda v: 0 < v <= 1),
    **dict.fromkeys(["warmup_steps", "neighbours", "most_tokens"], rules.whole(0)),
    **dict.fromkeys(["beta2", "layer_dropout"], rules.SHARE),
    **dict.fromkeys(["width", "heads", "feed_forward", "head_copies"], rules.whole(1)),
    **dict.fromkeys(["members", "decay_steps"], rules.whole(1)),
    **dict.fromkeys(["base", "epsilon", "residual_gain", "embedding_gain"], rules.POSITIVE),
    **dict.fromkeys(["noise", "shrinkage", "embedding_decay"], rules.NOT_NEGATIVE),
    **dict.fromkeys(["periodic_scale", "muon_rate"], rules.NOT_NEGATIVE),
    **dict.fromkeys(["column_embeddings", "decoder", "exact_values"], rules.FLAG),
    **dict.fromkeys(
        ["averaging", "calibrate", "scale_target", "encoder", "full_heads"], rules.FLAG
    ),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What ``fit`` made of its parameters. Predicting, saving and loading read only this."""

    tokens: Literal["views", "sinusoid"]
    width: int
    heads: int
    feed_forward: int
    activation: Activation
    norm: Norm
    column_embeddings: bool
    decoder: bool
    pooling: Pooling
    head_layers: tuple[int, ...]
    head_copies: int
    dropout: float
    residual_gain: float
    noise: float
    scaling: Scaling
    waves: Waves
    base: float
    bins: tuple[int, ...]
    exact_values: bool
    shrinkage: float
    periodic_scale: float
    members: int
    member_average: Literal["probabilities", "logits"]
    validation_fraction: float
    patience: int
    epochs: int | Literal["auto"]
    batch_size: int | Literal["auto"]
    learning_rate: float
    muon_rate: float
    decay_rate: float
    decay_steps: int
    warmup_steps: int
    beta2: float
    epsilon: float
    weight_decay: float
    embedding_decay: float
    averaging: bool
    calibrate: bool
    scale_target: bool
    encoder: bool = True
    full_heads: bool = False
    embedding_gain: float = 1.0
    layer_dropout: float = 0.0
    neighbours: int = 0
    most_tokens: int = 0
    precision: Literal["float32", "bfloat16"] = "float32"
    random_state: int | None = None
    version: int = VERSION

    @classmethod
    def of(cls, params: Mapping[str, Any], version: int = VERSION) -> "Recipe":
        """Check and freeze an estimator's parameters, or those stored at an earlier version."""
        values = {**added_since(version), **params}
        rules.check(values, _RULES)
        if isinstance(values["random_state"], np.random.RandomState):
            values["random_state"] = None
        names = [field.name for field in fields(cls) if field.name != "version"]
        recipe = cls(**{name: _frozen(values[name]) for name in names})
        if recipe.width % recipe.heads and not recipe.full_heads:
            raise InputError(f"heads must divide width {recipe.width}; got {recipe.heads}.")
        for name in ("neighbours", "most_tokens"):
            if getattr(recipe, name) == 1:
                raise InputError(f"{name} must be 0, or a whole number from 2 up; got 1.")
        if recipe.waves == "sine_cosine" and recipe.width % 2:
            raise InputError(f"waves='sine_cosine' needs an even width; got {recipe.width}.")
        return recipe

    def params(self) -> dict[str, Any]:
        """As an estimator takes them."""
        return {name: value for name, value in asdict(self).items() if name != "version"}

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        """The forms in which the network reads each number."""
        return ("standard", "quantile") if self.tokens == "views" else (self.scaling,)


def added_since(version: int) -> dict[str, Any]:
    return {k: v for later, added in _ADDED.items() if later > version for k, v in added.items()}


def _frozen(value: Any) -> Any:
    if rules.is_sequence(value):
        return tuple(map(_frozen, value))
    return value.item() if isinstance(value, np.generic) else value


PLUS = Recipe(
    tokens="views",
    width=8,
    heads=1,
    feed_forward=16,
    activation="selu",
    norm="selu",
    column_embeddings=True,
    decoder=True,
    pooling="flatten",
    head_layers=(96, 48),
    head_copies=4,
    dropout=0.05,
    residual_gain=0.3,
    noise=0.0,
    scaling="standard",
    waves="sine",
    base=1000.0,
    bins=(4, 16, 64),
    exact_values=True,
    shrinkage=20.0,
    periodic_scale=2.0,
    members=8,
    member_average="probabilities",
    validation_fraction=0.125,
    patience=2,
    epochs="auto",
    batch_size="auto",
    learning_rate=0.016,
    muon_rate=0.04,
    decay_rate=1.0,
    decay_steps=20,
    warmup_steps=20,
    beta2=0.95,
    epsilon=1e-8,
    weight_decay=0.05,
    embedding_decay=0.1,
    averaging=True,
    calibrate=True,
    scale_target=True,
)
PAPER = replace(
    PLUS,
    # Specified by the paper
    tokens="sinusoid",
    width=64,
    noise=0.2,
    base=1000.0,
    waves="sine",
    activation="selu",
    norm="selu",
    column_embeddings=True,
    decoder=True,
    head_layers=(),
    epochs=3,
    batch_size=64,
    learning_rate=0.005,
    decay_rate=0.9,
    decay_steps=20,
    # Left open by it: see docs/paper.md
    heads=4,
    feed_forward=128,
    pooling="flatten",
    scaling="none",
    scale_target=False,
    dropout=0.0,
    beta2=0.999,
    epsilon=1e-7,
    # The recipe's additions, switched off
    members=1,
    validation_fraction=0.0,
    residual_gain=1.0,
    warmup_steps=0,
    weight_decay=0.0,
    embedding_decay=0.0,
    averaging=False,
    calibrate=False,
    periodic_scale=0.0,
    head_copies=1,
    muon_rate=0.0,
    member_average="logits",
)
MEMORY = replace(PLUS, decoder=False, neighbours=32, most_tokens=64)
COMPACT = replace(MEMORY, neighbours=0)  # it stores no training rows
RECIPES = {"paper": PAPER, "plus": PLUS, "memory": MEMORY, "compact": COMPACT}
DEFAULT_NAME = "compact"
DEFAULT = RECIPES[DEFAULT_NAME]
