"""Recipes: all that decides how a model is built and trained, as one frozen value.

To add a setting, add a field to ``RecipeFields``. It is then a parameter of both estimators, is
checked, explained in ``help()`` and saved, and ``nn.network.build`` can read it from the recipe.
Give it the default that leaves the model as it was: named recipes and saved models take that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import FrozenInstanceError, dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from .companions import COMPANIONS
from .errors import InputError
from .losses import Loss, LossName
from .parameters import (
    FLAG,
    NOT_NEGATIVE,
    POSITIVE,
    RANDOM_STATE,
    SHARE,
    UP_TO_HALF,
    Rule,
    check,
    choices_of,
    is_sequence,
    list_of,
    one_of,
    or_auto,
    or_none,
    parameter,
    real,
    rules_of,
    whole,
)

Activation = Literal["selu", "relu"]
MemberAverage = Literal["probabilities", "logits"]
Norm = Literal["selu", "layer_norm"]
Pooling = Literal["flatten", "mean"]
Precision = Literal["float32", "bfloat16"]
Scaling = Literal["none", "standard", "quantile", "normal"]
Tokens = Literal["views", "sinusoid"]
Waves = Literal["sine", "sine_cosine"]

# The groups in which ``help()`` lists the fields.
RUNNING = "Running a fit"
LOSS = "What a regressor predicts"
TUNING = "Worth tuning first"
FEATURES = "Choosing features"
STOPPING = "Early stopping and calibration"
TOKENS = "Tokens"
TRANSFORMER = "The Transformer"
OUTPUT = "The head and the prediction"
OPTIMISER = "The optimiser"

_DECAY = real("a number above 0 and at most 1", lambda value: 0 < value <= 1)
_LEVEL = real("a number above 0 and below 1", lambda value: 0 < value < 1)
_NONE_OR_SEVERAL = Rule(
    "0, or a whole number from 2 up", lambda value: whole(0).accepts(value) and value != 1
)

VERSION = 5  # raise it when a release adds a field


@dataclass(kw_only=True, eq=False, repr=False)
class RecipeFields:
    """The fields of a ``Recipe``, which the estimators inherit as their parameters."""

    random_state: int | np.random.RandomState | None = parameter(
        default=None,
        rule=RANDOM_STATE,
        group=RUNNING,
        help="The seed. A fit draws from its own generators, never from the global ones.",
    )
    precision: Precision = parameter(
        default="float32",
        rule=choices_of(Precision),
        group=RUNNING,
        help="The precision in training. Hardware without bfloat16 gets float32 and a warning.",
    )

    loss: LossName | Literal["auto"] = parameter(
        default="auto",
        rule=or_auto(choices_of(LossName)),
        group=LOSS,
        help="'squared_error' predicts the mean, 'absolute_error' the median, 'quantile' any "
        "quantile, and 'poisson' the mean of a count or a rate. 'auto' is the loss that "
        "``stop_on`` measures, or else the squared error. A classifier takes only 'auto'.",
    )
    quantile: float | None = parameter(
        default=None,
        rule=or_none(_LEVEL),
        group=LOSS,
        help="The share of targets that should lie below their predictions. It turns the loss "
        "'auto' into 'quantile'; other losses ignore it.",
    )

    members: int = parameter(
        default=8,
        rule=whole(1),
        group=TUNING,
        help="The copies of each network, each trained on its own fold. Time grows with them.",
    )
    companions: Sequence[str] = parameter(
        default=("plain", "smooth", "linear"),
        rule=list_of(one_of(*COMPANIONS)),
        group=TUNING,
        help="Further networks to train and blend with the main one. Each has its own values for "
        "some of these parameters. With none, a fit is about three times as fast.",
    )
    learning_rate: float = parameter(
        default=0.03,
        rule=POSITIVE,
        group=TUNING,
        help="AdamW's learning rate, before warm-up and decay.",
    )
    width: int = parameter(default=8, rule=whole(1), group=TUNING, help="The size of a token.")
    head_layers: Sequence[int] = parameter(
        default=(96, 48),
        rule=list_of(whole(1)),
        group=TUNING,
        help="The sizes of the head's hidden layers. Empty for the paper's single dense layer.",
    )
    dropout: float = parameter(
        default=0.03, rule=SHARE, group=TUNING, help="Dropout after each hidden layer of the head."
    )
    weight_decay: float = parameter(
        default=0.05,
        rule=NOT_NEGATIVE,
        group=TUNING,
        help="Decoupled decay of the layers' weights.",
    )

    generated_features: int = parameter(
        default=8,
        rule=whole(0),
        group=FEATURES,
        help="The most sums, differences, products and ratios of two numbers to add as features. "
        "The limit on pairs of categories grows with it. 0 for none of either.",
    )
    screening: bool = parameter(
        default=True,
        rule=FLAG,
        group=FEATURES,
        help="Leave out a column of free text, ids or names unless a test shows that it says "
        "something about the target.",
    )

    epochs: int | Literal["auto"] = parameter(
        default="auto",
        rule=or_auto(whole(0)),
        group=STOPPING,
        help="The most epochs to train before the cool-down. 'auto' is ``most_epochs``, or 15 "
        "without early stopping. Where an epoch has under 16 steps, 'auto' and ``patience`` are "
        "multiplied by the number of epochs that make up 16 steps.",
    )
    most_epochs: int = parameter(
        default=50,
        rule=whole(1),
        group=STOPPING,
        help="What ``epochs='auto'`` means with early stopping.",
    )
    cooldown: float = parameter(
        default=1.0,
        rule=NOT_NEGATIVE,
        group=STOPPING,
        help="After early stopping, train on all rows for up to this many times as long again, "
        "while the learning rate falls to 0.",
    )
    validation_fraction: float = parameter(
        default=0.125,
        rule=UP_TO_HALF,
        group=STOPPING,
        help="The share of rows that each member holds out. 0 for no early stopping.",
    )
    patience: int = parameter(
        default=3,
        rule=whole(1),
        group=STOPPING,
        help="Epochs without progress before stopping. It grows by a quarter of the epochs that "
        "made progress, and doubles where an epoch has under 64 steps.",
    )
    calibrate: bool = parameter(
        default=True,
        rule=FLAG,
        group=STOPPING,
        help="On the held-out rows, fit a temperature for the probabilities, or a factor for the "
        "rates of the Poisson loss.",
    )

    tokens: Tokens = parameter(
        default="views",
        rule=choices_of(Tokens),
        group=TOKENS,
        help="How a value becomes a token: several summed views of it, or the paper's Equation 1.",
    )
    most_tokens: int = parameter(
        default=64,
        rule=_NONE_OR_SEVERAL,
        group=TOKENS,
        help="With more columns than this, the weaker ones share an eighth of the tokens. 0 for no "
        "limit.",
    )
    column_embeddings: bool = parameter(
        default=True,
        rule=FLAG,
        group=TOKENS,
        help="Add a learned embedding of its column to each token.",
    )
    embedding_gain: float = parameter(
        default=1.0,
        rule=POSITIVE,
        group=TOKENS,
        help="Multiplies the embeddings of categories and columns.",
    )
    noise: float = parameter(
        default=0.0,
        rule=NOT_NEGATIVE,
        group=TOKENS,
        help="The standard deviation of noise on numbers in training; for 'views', on their "
        "quantiles.",
    )
    bins: Sequence[int] = parameter(
        default=(4, 16, 64),
        rule=list_of(whole(1), may_be_empty=False),
        group=TOKENS,
        help="For 'views': the quantile bins of each piecewise-linear curve.",
    )
    exact_values: bool = parameter(
        default=True,
        rule=FLAG,
        group=TOKENS,
        help="For 'views': embed a number's frequent values, where the target jumps between them.",
    )
    shrinkage: float = parameter(
        default=5.0,
        rule=NOT_NEGATIVE,
        group=TOKENS,
        help="For 'views': a category or exact value seen n times counts for n / (n + shrinkage).",
    )
    initial_scale: float = parameter(
        default=1.0,
        rule=POSITIVE,
        group=TOKENS,
        help="For 'views': multiplies the random first values of the embeddings and the slopes.",
    )
    periodic_scale: float = parameter(
        default=5.0,
        rule=NOT_NEGATIVE,
        group=TOKENS,
        help="For 'views': the spread of the cosines' first frequencies, in half-turns over a "
        "column's range. 0 for no cosines.",
    )
    scaling: Scaling = parameter(
        default="standard",
        rule=choices_of(Scaling),
        group=TOKENS,
        help="For 'sinusoid': how numbers are scaled first.",
    )
    waves: Waves = parameter(
        default="sine",
        rule=choices_of(Waves),
        group=TOKENS,
        help="For 'sinusoid': sines alone, as the paper prints them, or alternating with cosines.",
    )
    base: float = parameter(
        default=1000.0,
        rule=POSITIVE,
        group=TOKENS,
        help="For 'sinusoid': the base of the wavelengths.",
    )

    encoder: bool = parameter(
        default=False,
        rule=FLAG,
        group=TRANSFORMER,
        help="Pass the tokens through an encoder layer. Without it and the decoder, they go "
        "straight into the head.",
    )
    decoder: bool = parameter(
        default=False,
        rule=FLAG,
        group=TRANSFORMER,
        help="Follow the encoder layer with a decoder layer.",
    )
    heads: int = parameter(
        default=1,
        rule=whole(1),
        group=TRANSFORMER,
        help="Attention heads. They share ``width`` between them, so they must divide it.",
    )
    full_heads: bool = parameter(
        default=False,
        rule=FLAG,
        group=TRANSFORMER,
        help="Give every head the full ``width`` instead, as TensorFlow's Transformer tutorial "
        "does.",
    )
    feed_forward: int = parameter(
        default=16,
        rule=whole(1),
        group=TRANSFORMER,
        help="Hidden units of each feed-forward layer.",
    )
    activation: Activation = parameter(
        default="selu",
        rule=choices_of(Activation),
        group=TRANSFORMER,
        help="The activation in the feed-forward layers.",
    )
    norm: Norm = parameter(
        default="selu",
        rule=choices_of(Norm),
        group=TRANSFORMER,
        help="What follows each residual sum.",
    )
    residual_gain: float = parameter(
        default=0.3,
        rule=POSITIVE,
        group=TRANSFORMER,
        help="The initial scale of each residual branch.",
    )
    layer_dropout: float = parameter(
        default=0.0,
        rule=SHARE,
        group=TRANSFORMER,
        help="Dropout on the tokens, the attention's weights and the feed-forwards' outputs.",
    )

    pooling: Pooling = parameter(
        default="flatten",
        rule=choices_of(Pooling),
        group=OUTPUT,
        help="How the tokens enter the head.",
    )
    head_copies: int = parameter(
        default=2,
        rule=whole(1),
        group=OUTPUT,
        help="Heads on each member's Transformer, each trained on its own loss.",
    )
    neighbours: int = parameter(
        default=0,
        rule=_NONE_OR_SEVERAL,
        group=OUTPUT,
        help="The number of similar training rows that correct each prediction, by attention "
        "across rows. If that helps on held-out rows, the model stores its training rows. 0 for "
        "none.",
    )
    member_average: MemberAverage = parameter(
        default="probabilities",
        rule=choices_of(MemberAverage),
        group=OUTPUT,
        help="What a classifier averages over its members.",
    )
    scale_target: bool = parameter(
        default=True,
        rule=FLAG,
        group=OUTPUT,
        help="Centre and scale a regression target, as its loss needs.",
    )

    batch_size: int | Literal["auto"] = parameter(
        default="auto",
        rule=or_auto(whole(1)),
        group=OPTIMISER,
        help="The rows in a step. 'auto' is the rows divided by ``batches``, from 32 to 256.",
    )
    batches: int = parameter(
        default=6,
        rule=whole(1),
        group=OPTIMISER,
        help="The number of batches into which ``batch_size='auto'`` divides a small table.",
    )
    gate_rate: float = parameter(
        default=5.0,
        rule=POSITIVE,
        group=OPTIMISER,
        help="For 'views': the learning rate of the gate that scales each token, as a multiple.",
    )
    head_rate: float = parameter(
        default=0.1,
        rule=POSITIVE,
        group=OPTIMISER,
        help="The learning rate of the biases and the last layer of a head with hidden layers, as "
        "a multiple. At the full rate, many hidden units die.",
    )
    muon_rate: float = parameter(
        default=0.05,
        rule=NOT_NEGATIVE,
        group=OPTIMISER,
        help="The head's hidden matrices take Muon's steps, at this multiple of the learning rate. "
        "0 for AdamW's steps.",
    )
    warmup_steps: int = parameter(
        default=20,
        rule=whole(0),
        group=OPTIMISER,
        help="The steps over which the learning rate first rises.",
    )
    decay_rate: float = parameter(
        default=1.0,
        rule=_DECAY,
        group=OPTIMISER,
        help="The learning rate is multiplied by this over every ``decay_steps`` steps.",
    )
    decay_steps: int = parameter(
        default=20,
        rule=whole(1),
        group=OPTIMISER,
        help="The steps over which the learning rate falls by ``decay_rate``.",
    )
    beta2: float = parameter(
        default=0.95, rule=SHARE, group=OPTIMISER, help="AdamW's decay of the squared gradients."
    )
    epsilon: float = parameter(
        default=1e-8, rule=POSITIVE, group=OPTIMISER, help="AdamW's guard against dividing by zero."
    )
    embedding_decay: float = parameter(
        default=0.1,
        rule=NOT_NEGATIVE,
        group=OPTIMISER,
        help="Decoupled decay of the embeddings and curves.",
    )
    averaging: bool = parameter(
        default=True,
        rule=FLAG,
        group=OPTIMISER,
        help="Predict with a running average of the weights.",
    )


@dataclass(kw_only=True, unsafe_hash=True)
class Recipe(RecipeFields):
    """What ``fit`` made of its parameters. Predicting, saving and loading read only this.

    It cannot be changed. ``dataclasses.replace`` makes a copy with other values.
    """

    version: int = VERSION

    # A dataclass cannot be `frozen` unless its base is, and estimators must be able to change.
    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            raise FrozenInstanceError(f"cannot assign to field {name!r}")
        super().__setattr__(name, value)

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> "Recipe":
        """Check and freeze the recipe's fields among an estimator's parameters."""
        rules = rules_of(RecipeFields)
        check(params, rules)
        values = {name: _plain(params[name]) for name in rules if name in params}
        recipe = cls(**values)
        if recipe.width % recipe.heads != 0 and not recipe.full_heads:
            raise InputError(f"heads must divide width {recipe.width}; got {recipe.heads}.")
        if recipe.waves == "sine_cosine" and recipe.width % 2 != 0:
            raise InputError(f"waves='sine_cosine' needs an even width; got {recipe.width}.")
        if len(set(recipe.companions)) < len(recipe.companions):
            raise InputError(f"companions must all differ; got {list(recipe.companions)}.")
        if recipe.loss == "quantile" and recipe.quantile is None:
            raise InputError("loss='quantile' needs a level, such as quantile=0.9.")
        return recipe

    def params(self) -> dict[str, Any]:
        """The fields as keyword arguments for an estimator."""
        return {field.name: getattr(self, field.name) for field in fields(RecipeFields)}

    def of_companion(self, name: str) -> "Recipe":
        """The recipe by which this companion is built and trained."""
        return replace(self, companions=(), neighbours=0, **COMPANIONS[name].settings)

    @property
    def training_loss(self) -> Loss:
        return Loss.named(self.loss, self.quantile)

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        """The forms in which the network reads each number."""
        if self.tokens == "views":
            return ("standard", "quantile")
        return (self.scaling,)


def _plain(value: Any) -> Any:
    """A parameter's value in a form that cannot change later, and that JSON can hold."""
    if is_sequence(value):
        return tuple(_plain(item) for item in value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.random.RandomState):
        return None
    return value


# A released recipe keeps its values for good, and tests/tabtranselu/test_recipes.py holds it to
# them. So if you change a default above, give its old value to QUARTET here.
QUARTET = Recipe()
COMPACT = replace(
    QUARTET,
    companions=(),
    generated_features=0,
    screening=False,
    cooldown=0.0,
    encoder=True,
    head_copies=4,
    learning_rate=0.016,
    muon_rate=0.04,
    head_rate=1.0,
    batches=24,
    patience=2,
    dropout=0.05,
    shrinkage=20.0,
    periodic_scale=2.0,
)
MEMORY = replace(COMPACT, neighbours=32)
PLUS = replace(COMPACT, decoder=True, most_tokens=0)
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
RECIPES = {"paper": PAPER, "plus": PLUS, "memory": MEMORY, "compact": COMPACT, "quartet": QUARTET}
DEFAULT_NAME = "quartet"
