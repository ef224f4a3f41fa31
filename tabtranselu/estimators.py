"""TabTranSELU as scikit-learn estimators. docs/estimators.md describes every parameter."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted

from . import parameters as rules
from .base import NeuralClassifier, NeuralEstimator, NeuralRegressor
from .errors import InputError
from .inspect import internals as inspection
from .nn.layers import Activation, Norm
from .nn.network import Pooling, TabTranSELU
from .nn.tokens import SinusoidTokens, ViewTokens, Waves
from .table.encoding import Scaling
from .training.loop import Schedule
from .training.optimizer import Treatment

# The parameters that format 1 lacks, at the values that its models were built with.
ADDED_IN_FORMAT_2: dict[str, Any] = {
    "periodic_scale": 0.0,
    "head_copies": 1,
    "muon_rate": 0.0,
    "member_average": "logits",
}
PAPER: dict[str, Any] = {
    # Specified by the paper
    "tokens": "sinusoid",
    "width": 64,
    "noise": 0.2,
    "base": 1000.0,
    "waves": "sine",
    "activation": "selu",
    "norm": "selu",
    "column_embeddings": True,
    "decoder": True,
    "head_layers": (),
    "epochs": 3,
    "batch_size": 64,
    "learning_rate": 0.005,
    "decay_rate": 0.9,
    "decay_steps": 20,
    # Left open by it: see docs/paper.md
    "heads": 4,
    "feed_forward": 128,
    "pooling": "flatten",
    "scaling": "none",
    "scale_target": False,
    "dropout": 0.0,
    "beta2": 0.999,
    "epsilon": 1e-7,
    # The recipe's additions, switched off
    "members": 1,
    "validation_fraction": 0.0,
    "residual_gain": 1.0,
    "warmup_steps": 0,
    "weight_decay": 0.0,
    "embedding_decay": 0.0,
    "averaging": False,
    "calibrate": False,
    **ADDED_IN_FORMAT_2,
}


class _TabTranSELUEstimator(NeuralEstimator):
    RULES: ClassVar = NeuralEstimator.RULES | {
        "tokens": rules.one_of("views", "sinusoid"),
        "activation": rules.one_of("selu", "relu"),
        "norm": rules.one_of("selu", "layer_norm"),
        "pooling": rules.one_of("flatten", "mean"),
        "scaling": rules.one_of("none", "standard", "quantile", "normal"),
        "waves": rules.one_of("sine", "sine_cosine"),
        "member_average": rules.one_of("probabilities", "logits"),
        "head_layers": rules.list_of(rules.whole(1)),
        "bins": rules.list_of(rules.whole(1), least=1),
        "epochs": rules.or_auto(rules.whole(0)),
        "decay_rate": rules.real("a number above 0 and at most 1", lambda v: 0 < v <= 1),
        "warmup_steps": rules.whole(0),
        "beta2": rules.SHARE,
        **dict.fromkeys(
            ["width", "heads", "feed_forward", "head_copies", "members", "decay_steps"],
            rules.whole(1),
        ),
        **dict.fromkeys(["base", "epsilon", "residual_gain"], rules.POSITIVE),
        **dict.fromkeys(["noise", "shrinkage", "embedding_decay"], rules.NOT_NEGATIVE),
        **dict.fromkeys(["periodic_scale", "muon_rate"], rules.NOT_NEGATIVE),
        **dict.fromkeys(["column_embeddings", "decoder", "exact_values"], rules.FLAG),
        **dict.fromkeys(["averaging", "calibrate", "scale_target"], rules.FLAG),
    }

    def __init__(
        self,
        *,
        tokens: Literal["views", "sinusoid"] = "views",
        width: int = 8,
        heads: int = 1,
        feed_forward: int = 16,
        activation: Activation = "selu",
        norm: Norm = "selu",
        column_embeddings: bool = True,
        decoder: bool = True,
        pooling: Pooling = "flatten",
        head_layers: Sequence[int] = (96, 48),
        head_copies: int = 4,
        dropout: float = 0.05,
        residual_gain: float = 0.3,
        noise: float = 0.0,
        scaling: Scaling = "standard",
        waves: Waves = "sine",
        base: float = 1000.0,
        bins: Sequence[int] = (4, 16, 64),
        exact_values: bool = True,
        shrinkage: float = 20.0,
        periodic_scale: float = 2.0,
        members: int = 8,
        member_average: Literal["probabilities", "logits"] = "probabilities",
        validation_fraction: float = 0.125,
        patience: int = 2,
        epochs: int | Literal["auto"] = "auto",
        batch_size: int | Literal["auto"] = "auto",
        learning_rate: float = 0.016,
        muon_rate: float = 0.04,
        decay_rate: float = 1.0,
        decay_steps: int = 20,
        warmup_steps: int = 20,
        beta2: float = 0.95,
        epsilon: float = 1e-08,
        weight_decay: float = 0.05,
        embedding_decay: float = 0.1,
        averaging: bool = True,
        calibrate: bool = True,
        scale_target: bool = True,
        device: str = "auto",
        precision: Literal["float32", "bfloat16"] = "float32",
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.tokens = tokens
        self.width = width
        self.heads = heads
        self.feed_forward = feed_forward
        self.activation = activation
        self.norm = norm
        self.column_embeddings = column_embeddings
        self.decoder = decoder
        self.pooling = pooling
        self.head_layers = head_layers
        self.head_copies = head_copies
        self.dropout = dropout
        self.residual_gain = residual_gain
        self.noise = noise
        self.scaling = scaling
        self.waves = waves
        self.base = base
        self.bins = bins
        self.exact_values = exact_values
        self.shrinkage = shrinkage
        self.periodic_scale = periodic_scale
        self.members = members
        self.member_average = member_average
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.muon_rate = muon_rate
        self.decay_rate = decay_rate
        self.decay_steps = decay_steps
        self.warmup_steps = warmup_steps
        self.beta2 = beta2
        self.epsilon = epsilon
        self.weight_decay = weight_decay
        self.embedding_decay = embedding_decay
        self.averaging = averaging
        self.calibrate = calibrate
        self.scale_target = scale_target
        self.device = device
        self.precision = precision
        self.verbose = verbose
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(ADDED_IN_FORMAT_2 | state)

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The model exactly as published, with any parameters changed."""
        return cls(**(PAPER | changes))

    def check_params(self) -> None:
        super().check_params()
        if self.width % self.heads:
            raise InputError(f"heads must divide width {self.width}; got {self.heads}.")
        if self.waves == "sine_cosine" and self.width % 2:
            raise InputError(f"waves='sine_cosine' needs an even width; got {self.width}.")

    def _scalings(self) -> tuple[Scaling, ...]:
        return ("standard", "quantile") if self.tokens == "views" else (self.scaling,)

    def _build(self, outputs: int) -> TabTranSELU:
        shared = (self.encoding_, self.members, self.width, self.noise)
        return TabTranSELU(
            ViewTokens(*shared, self.bins, self.exact_values, self.shrinkage, self.periodic_scale)
            if self.tokens == "views"
            else SinusoidTokens(*shared, self.base, self.waves),
            members=self.members,
            columns=len(self.encoding_.columns),
            outputs=outputs,
            width=self.width,
            heads=self.heads,
            feed_forward=self.feed_forward,
            activation=self.activation,
            norm=self.norm,
            column_embeddings=self.column_embeddings,
            decoder=self.decoder,
            pooling=self.pooling,
            head_layers=self.head_layers,
            head_copies=self.head_copies,
            dropout=self.dropout,
            residual_gain=self.residual_gain,
        )

    def _schedule(self, rows: int) -> Schedule:
        automatic = min(max(rows // 24 // 8 * 8, 32), 256)
        batch_size = automatic if self.batch_size == "auto" else self.batch_size
        steps = math.ceil(rows * (1 - self.validation_fraction) / batch_size)  # in an epoch
        # A small table's epochs are short, so it gets more of them, and more patience.
        stretch = math.ceil(16 / steps)
        epochs = (50 if self.validation_fraction else 15) * stretch
        return Schedule(
            epochs=epochs if self.epochs == "auto" else self.epochs,
            batch_size=batch_size,
            learning_rate=self.learning_rate,
            decay_rate=self.decay_rate,
            decay_steps=self.decay_steps,
            warmup_steps=self.warmup_steps,
            beta2=self.beta2,
            epsilon=self.epsilon,
            patience=self.patience * stretch * (2 if steps < 64 else 1),
            patience_growth=0.25,
            tolerance=0.001,
            averaging=self.averaging,
            calibrate=self.calibrate,
        )

    def _treatment(self, parameter: str) -> Treatment:
        if parameter == "values.gate":  # learns fast, to mute useless columns early
            return Treatment(rate=5.0)
        if parameter in ("values.table", "values.curves"):
            return Treatment(decay=self.embedding_decay)
        if parameter in (f"head.layers.{i}.weight" for i in range(len(self.head_layers))):
            return Treatment(decay=self.weight_decay, muon=self.muon_rate)
        return Treatment(decay=self.weight_decay if parameter.endswith("weight") else 0.0)

    def _fitted_network(self) -> Any:
        check_is_fitted(self)
        return self.network_

    def all_embeddings(self) -> dict[str, pd.DataFrame]:
        """``"columns"`` for the column names, and ``"categories/<column>"`` for each column."""
        network = self._fitted_network()
        names = inspection.column_embeddings(network, self.encoding_)
        categories = inspection.category_embeddings(network, self.encoding_)
        found = {} if names is None else {"columns": names}
        return found | {f"categories/{name}": frame for name, frame in categories.items()}

    def unit_activity(self, X: Any) -> dict[str, float]:
        """On these rows: the share of ``dead_units``, and of ``flat_activations``."""
        numbers, codes = map(torch.from_numpy, self.encode(X))
        return inspection.unit_activity(self._fitted_network(), numbers, codes)


class TabTranSELUClassifier(NeuralClassifier, _TabTranSELUEstimator):
    """Binary and multiclass classification. The defaults are the recipe ``tabtranselu_plus``.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> TabTranSELUClassifier(random_state=0).fit(X, y).predict_proba(X).shape
    (150, 3)
    """


class TabTranSELURegressor(NeuralRegressor, _TabTranSELUEstimator):
    """Regression. The defaults are the recipe ``tabtranselu_plus``.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> TabTranSELURegressor(random_state=0).fit(X, y).predict(X).shape
    (442,)
    """
