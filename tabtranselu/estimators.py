"""TabTranSELU as scikit-learn estimators."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from . import hardware, metrics
from .deadline import Deadline
from .errors import InputError, unknown, warn
from .inference import answers
from .inspect import internals
from .manual import REFERENCE
from .nn.network import TabTranSELU
from .parameters import draw_seed
from .recipes import (
    DEFAULT,
    RECIPES,
    Activation,
    Norm,
    Pooling,
    Recipe,
    Scaling,
    Waves,
    added_since,
)
from .splits import Validation
from .table import target
from .table.encoding import Encoding
from .table.frames import as_frame
from .table.gated import Gated, all_or_nothing
from .training import repeats
from .training.members import fit_members


class _TabTranSELUEstimator(Gated):
    network_: TabTranSELU
    classes_: np.ndarray

    def __init__(
        self,
        *,
        tokens: Literal["views", "sinusoid"] = DEFAULT.tokens,
        width: int = DEFAULT.width,
        heads: int = DEFAULT.heads,
        feed_forward: int = DEFAULT.feed_forward,
        activation: Activation = DEFAULT.activation,
        norm: Norm = DEFAULT.norm,
        column_embeddings: bool = DEFAULT.column_embeddings,
        decoder: bool = DEFAULT.decoder,
        pooling: Pooling = DEFAULT.pooling,
        head_layers: Sequence[int] = DEFAULT.head_layers,
        head_copies: int = DEFAULT.head_copies,
        dropout: float = DEFAULT.dropout,
        residual_gain: float = DEFAULT.residual_gain,
        noise: float = DEFAULT.noise,
        scaling: Scaling = DEFAULT.scaling,
        waves: Waves = DEFAULT.waves,
        base: float = DEFAULT.base,
        bins: Sequence[int] = DEFAULT.bins,
        exact_values: bool = DEFAULT.exact_values,
        shrinkage: float = DEFAULT.shrinkage,
        periodic_scale: float = DEFAULT.periodic_scale,
        members: int = DEFAULT.members,
        member_average: Literal["probabilities", "logits"] = DEFAULT.member_average,
        validation_fraction: float = DEFAULT.validation_fraction,
        patience: int = DEFAULT.patience,
        epochs: int | Literal["auto"] = DEFAULT.epochs,
        batch_size: int | Literal["auto"] = DEFAULT.batch_size,
        learning_rate: float = DEFAULT.learning_rate,
        muon_rate: float = DEFAULT.muon_rate,
        decay_rate: float = DEFAULT.decay_rate,
        decay_steps: int = DEFAULT.decay_steps,
        warmup_steps: int = DEFAULT.warmup_steps,
        beta2: float = DEFAULT.beta2,
        epsilon: float = DEFAULT.epsilon,
        weight_decay: float = DEFAULT.weight_decay,
        embedding_decay: float = DEFAULT.embedding_decay,
        averaging: bool = DEFAULT.averaging,
        calibrate: bool = DEFAULT.calibrate,
        scale_target: bool = DEFAULT.scale_target,
        encoder: bool = DEFAULT.encoder,
        full_heads: bool = DEFAULT.full_heads,
        embedding_gain: float = DEFAULT.embedding_gain,
        layer_dropout: float = DEFAULT.layer_dropout,
        neighbours: int = DEFAULT.neighbours,
        most_tokens: int = DEFAULT.most_tokens,
        column_types: Any = None,
        categorical_features: Any = None,
        keep_case: bool = False,
        class_weight: Any = None,
        stop_on: str | None = None,
        cv: Any = None,
        time_limit: float | None = None,
        device: str = "auto",
        precision: Literal["float32", "bfloat16"] = DEFAULT.precision,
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
        self.encoder = encoder
        self.full_heads = full_heads
        self.embedding_gain = embedding_gain
        self.layer_dropout = layer_dropout
        self.neighbours = neighbours
        self.most_tokens = most_tokens
        self.column_types = column_types
        self.categorical_features = categorical_features
        self.keep_case = keep_case
        self.class_weight = class_weight
        self.stop_on = stop_on
        self.cv = cv
        self.time_limit = time_limit
        self.device = device
        self.precision = precision
        self.verbose = verbose
        self.random_state = random_state

    @classmethod
    def from_recipe(cls, recipe: str | Recipe, **changes: Any) -> Self:
        """An estimator from a fitted model's ``recipe_``, or from a recipe's name.

        The names are "compact", "memory", "plus" and "paper".
        A name means the same values in every release, whatever the defaults have become.
        """
        if not isinstance(recipe, Recipe) and recipe not in RECIPES:
            raise unknown("recipe", recipe, RECIPES)
        chosen = recipe if isinstance(recipe, Recipe) else RECIPES[recipe]
        return cls(**(chosen.params() | changes))

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The model exactly as published, with any parameters changed."""
        return cls.from_recipe("paper", **changes)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out ``oof_predictions_``, which come close to each row's target."""
        state = dict(super().__getstate__())
        state.pop("oof_predictions_", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from 0.2 or before lacks the later parameters, and a recipe."""
        later = dict.fromkeys(["column_types", "categorical_features", "cv", "time_limit"])
        later |= dict.fromkeys(["class_weight", "stop_on"])
        super().__setstate__(added_since(1) | later | {"keep_case": False} | state)
        if "network_" in state and "recipe_" not in state:
            self.recipe_ = Recipe.of(self.get_params() | {"members": self.network_.members})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def check_params(self) -> None:
        """Raise ``InputError`` for an impossible parameter. ``fit`` starts with this."""
        Recipe.of(self.get_params(deep=False))
        hardware.check_device(str(self.device))
        metrics.check_stop_on(self.stop_on, metrics.task_of(self))
        if self.class_weight is not None and not is_classifier(self):
            raise InputError("class_weight is for a classifier. Give fit a sample_weight.")

    @all_or_nothing
    @hardware.torch_defaults()
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train on a dataframe or an array.

        Parameters
        ----------
        X, y
            The rows, and their classes or numbers.
        sample_weight
            Each row's weight in the loss; 0 leaves it out. In an aggregated table, whole numbers
            count as that many rows.
        groups
            Each row's group, such as its customer: no member is validated on a group that it
            trains on. They are also passed to a splitter in ``cv``.
        X_val, y_val
            Rows to stop and calibrate on. Every member then trains on all of ``X``.
        """
        self.check_params()
        deadline = Deadline(self.time_limit)
        recipe, frame = Recipe.of(self.get_params(deep=False)), as_frame(X)
        y, size = target.check_targets(y, len(frame)), len(frame)
        weights = target.check_weights(sample_weight, size)
        chosen = self.cv is not None or groups is not None
        if (X_val is None) != (y_val is None) or (X_val is not None and chosen):
            raise InputError("Give X_val and y_val together, and without cv or groups.")
        rule = Validation.of(self.cv, frame, y, groups, is_classifier(self))
        holds_out = X_val is None and bool(recipe.validation_fraction or rule.given)

        counted = repeats.are_counts(frame, y, weights)
        is_data = self._is_data(X, y)
        weights = weights * is_data
        rows, spread = repeats.expanded(weights, counted)
        table = self._fit_schema(X, None if sample_weight is None and is_data.all() else rows)
        if counted and not holds_out:  # copies matter only to folds
            kept = np.unique(rows, return_index=True)[1]
            table, rows, spread = table.iloc[kept], rows[kept], weights[rows[kept]]
        tiny = repeats.merged_if_tiny(table, y[rows], spread) if holds_out else None
        if tiny:
            table, rows, spread = table.iloc[tiny[0]], rows[tiny[0]], tiny[1]
            if chosen:
                warn("With so few distinct rows, none is held out.")
        targets = self._fit_targets(y[rows], recipe)
        seen = repeats.unmerged(spread) if tiny else slice(None)
        self.encoding_ = Encoding.fit(table.iloc[seen], targets[seen])
        arrays = [*self.encoding_.apply(table, recipe.scalings), targets, spread / spread.mean()]
        validation = None if tiny else rule.take(rows)
        del table

        if X_val is not None:
            more = list(self.encoding_.apply(self._read(X_val), recipe.scalings))
            size = len(more[0])
            more += [self._encode_targets(target.check_targets(y_val, size)), np.ones(size)]
            arrays = [np.concatenate(pair) for pair in zip(arrays, more, strict=True)]
            validation = Validation.explicit(
                [(range(len(rows)), range(len(rows), len(rows) + size))]
            )
            rows = np.concatenate([rows, np.arange(size)])
        if self.class_weight is not None:
            shares = target.class_weights(self.class_weight, self.classes_, targets, spread)
            arrays[3] = arrays[3] * shares[arrays[2]]
        arrays[3] = arrays[3].astype(np.float32)
        trained = fit_members(
            recipe,
            self.encoding_,
            arrays,
            self.n_outputs_,
            validation,
            draw_seed(self.random_state),
            str(self.device),
            bool(self.verbose),
            deadline,
            self.stop_on,
        )
        self.recipe_, self.runtime_ = trained.recipe, trained.runtime
        self.history_, self.temperature_ = trained.outcome.history, trained.outcome.temperature
        self.oof_predictions_ = self._decoded(trained.out_of_fold(rows, size, self.n_outputs_))
        self.timed_out_, self.network_ = trained.outcome.timed_out, trained.network
        with hardware.threads_for_kernels(self.runtime_["kernels"] == "compiled"):
            self.feature_importances_ = self._importances(*arrays[:2])
        return self

    def _importances(self, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
        most = min(256, max(16, 2**17 // codes.shape[1] ** 2))  # attention grows with the square
        rows = np.random.RandomState(0).permutation(len(codes))[:most]
        inputs = torch.from_numpy(numbers[rows]), torch.from_numpy(codes[rows])
        tokens = pd.Series(internals.token_influence(self.network_, *inputs), self.encoding_.names)
        groups = self.schema_.groups(tokens.index)
        sums = np.array([tokens[groups.get(name, [])].sum() for name in self.schema_.columns])
        return sums / (sums.sum() or 1)

    def _fit_targets(self, y: np.ndarray, recipe: Recipe) -> np.ndarray:
        """Learn the classes or the scale, set ``n_outputs_``, and encode these targets."""
        raise NotImplementedError

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        """The targets as the loss reads them."""
        raise NotImplementedError

    def _decoded(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def combine(self, outputs: Tensor) -> Tensor:
        """The members' outputs (M, B, heads, K) as one answer a row."""
        raise NotImplementedError

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return self.recipe_.scalings

    @property
    def n_members_(self) -> int:
        return self.recipe_.members

    @property
    def n_rows_held_(self) -> int:
        return self.network_.rows_held

    @hardware.torch_defaults()
    def answer(self, features: pd.DataFrame) -> np.ndarray:
        """Probabilities, or a column of values, for rows that have passed ``schema_``."""
        inputs = self.encoding_.apply(features, self.scalings)
        device = hardware.predicting_device(str(self.device))
        return answers(self.network_, inputs, self.combine, device)

    def _answers(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.answer(self._read(X))

    def all_embeddings(self) -> dict[str, pd.DataFrame]:
        """``"columns"`` for the column names, and ``"categories/<column>"`` for each column."""
        check_is_fitted(self)
        names = internals.column_embeddings(self.network_, self.encoding_)
        categories = internals.category_embeddings(self.network_, self.encoding_)
        found = {} if names is None else {"columns": names}
        return found | {f"categories/{name}": frame for name, frame in categories.items()}

    @hardware.torch_defaults()
    def unit_activity(self, X: Any) -> dict[str, float]:
        """On these rows: the share of ``dead_units``, and of ``flat_activations``."""
        numbers, codes = map(torch.from_numpy, self.encode(X))
        return internals.unit_activity(self.network_, numbers, codes)


class TabTranSELUClassifier(ClassifierMixin, _TabTranSELUEstimator):
    __doc__ = f"""Binary and multiclass classification.
    {REFERENCE}
    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> TabTranSELUClassifier(random_state=0).fit(X, y).predict_proba(X).shape
    (150, 3)
    """

    def _fit_targets(self, y: np.ndarray, recipe: Recipe) -> np.ndarray:
        self.classes_, codes = target.class_codes(y)
        self.n_outputs_ = len(self.classes_)
        return codes

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        return target.codes_among(self.classes_, y)

    def combine(self, outputs: Tensor) -> Tensor:
        members = outputs.softmax(-1).mean(2).clamp(min=1e-30).log()
        if self.recipe_.member_average == "logits":
            return (members.mean(0) / self.temperature_).softmax(-1)
        return (members / self.temperature_).softmax(-1).mean(0)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities, in the order of ``classes_``."""
        return self._answers(X)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row, unless it was loaded from a file with a threshold."""
        probabilities = self._answers(X)
        threshold = getattr(self, "metadata_", {}).get("threshold")
        if threshold is None:
            return self.classes_[probabilities.argmax(1)]
        positive = threshold["positive"]
        is_positive = probabilities[:, positive] >= threshold["probability"]
        return self.classes_[np.where(is_positive, positive, 1 - positive)]


class TabTranSELURegressor(RegressorMixin, _TabTranSELUEstimator):
    __doc__ = f"""Regression, by squared error.
    {REFERENCE}
    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> TabTranSELURegressor(random_state=0).fit(X, y).predict(X).shape
    (442,)
    """

    def _fit_targets(self, y: np.ndarray, recipe: Recipe) -> np.ndarray:
        y, self.n_outputs_ = target.as_numbers(y), 1
        self.target_mean_, self.target_scale_ = 0.0, 1.0
        if recipe.scale_target:
            self.target_mean_, self.target_scale_ = float(y.mean()), float(y.std())
        return self._encode_targets(y)

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        centred = target.as_numbers(y) - self.target_mean_
        return (centred / (self.target_scale_ or 1)).astype(np.float32)

    def _decoded(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0] * self.target_scale_ + self.target_mean_

    def combine(self, outputs: Tensor) -> Tensor:
        return outputs.mean((0, 2)) * self.target_scale_ + self.target_mean_

    @hardware.torch_defaults()
    def disagreement(self, features: pd.DataFrame) -> np.ndarray:
        """The variance among the members' answers, for rows that have passed ``schema_``."""
        inputs, cpu = self.encoding_.apply(features, self.scalings), torch.device("cpu")
        each = answers(self.network_, inputs, lambda own: own.mean(2)[..., 0].T, cpu, aided=False)
        return each.var(1) * self.target_scale_**2

    def predict(self, X: Any) -> np.ndarray:
        """The expected value of each row's target."""
        return self._answers(X)[:, 0]
