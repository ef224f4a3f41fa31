"""TabTranSELU as scikit-learn estimators.

Their parameters are declared in ``options.py`` and ``recipes.py``. ``training/preparing.py``
encodes the rows of a fit, and ``training/members.py`` trains the networks.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from . import hardware, metrics
from .blending import MAIN, Blend, NamedNetwork
from .deadline import Deadline, preparing
from .engine import library, portable
from .errors import InputError, unknown
from .inference import answers, member_values
from .inspect import internals
from .losses import USUAL, Scale
from .manual import REFERENCE
from .nn.network import TabTranSELU
from .options import EstimatorParameters, FitOptions
from .parameters import check, draw_seed, rules_of
from .recipes import RECIPES, Recipe, Scaling
from .rows import Rows, without_unit
from .table import target
from .table.gated import Gated, all_or_nothing
from .training.members import Trained, fit_members
from .training.preparing import Preparer, checked_rows, checked_validation_rows
from .training.repeats import Sample
from .training.targets import ClassCoding, NumberCoding, TargetCoding


class _TabTranSELUEstimator(EstimatorParameters, Gated):
    """All that the classifier and the regressor share. They differ in how they treat the target."""

    network_: TabTranSELU
    companions_: list[NamedNetwork]
    blend_: Blend
    recipe_: Recipe
    classes_: np.ndarray
    n_outputs_: int

    @classmethod
    def from_recipe(cls, recipe: str | Recipe, **changes: Any) -> Self:
        """Make an estimator from a recipe.

        Parameters
        ----------
        recipe : str or Recipe
            A fitted model's ``recipe_``, or "quartet", "compact", "memory", "plus" or "paper".
            A name means the same values in every release, whatever the defaults have become.
        changes
            Any parameters to set otherwise.

        Examples
        --------
        >>> TabTranSELUClassifier.from_recipe("quartet", members=4)
        TabTranSELUClassifier(members=4)
        """
        if not isinstance(recipe, Recipe):
            if recipe not in RECIPES:
                raise unknown("recipe", recipe, RECIPES)
            recipe = RECIPES[recipe]
        return cls(**(recipe.params() | changes))

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """Make the model exactly as published.

        Parameters
        ----------
        changes
            Any parameters to set otherwise.

        Examples
        --------
        >>> TabTranSELUClassifier.paper(epochs=10).width
        64
        """
        return cls.from_recipe("paper", **changes)

    def check_params(self) -> None:
        """Raise ``InputError`` for an impossible parameter. ``fit`` starts with this."""
        check(self.get_params(deep=False), rules_of(FitOptions))
        hardware.check_device(str(self.device))
        metrics.check_stop_on(self.stop_on, metrics.task_of(self))
        if self.class_weight is not None and not is_classifier(self):
            raise InputError("class_weight is for a classifier. Give fit a sample_weight.")
        recipe = self._recipe()
        if is_classifier(self) and (recipe.loss != "auto" or recipe.quantile is not None):
            raise InputError(
                "loss and quantile are for a regressor. A classifier trains on the log loss."
            )

    def _recipe(self) -> Recipe:
        """The parameters as a recipe. If the loss was left open, ``stop_on`` may choose it."""
        recipe = Recipe.of(self.get_params(deep=False))
        if self.stop_on is None or recipe.loss != "auto" or recipe.quantile is not None:
            return recipe
        loss = metrics.get(self.stop_on).loss
        if loss == USUAL:
            return recipe
        if loss.name == "quantile":
            recipe = replace(recipe, quantile=loss.quantile)
        return replace(recipe, loss=loss.name)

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
        sample_weight_val: Any = None,
    ) -> Self:
        """Train on a dataframe or an array.

        Parameters
        ----------
        X, y
            The rows, and their classes or numbers.
        sample_weight
            Each row's weight in the loss; 0 leaves it out. Weights have no unit: multiplying them
            all by a constant changes nothing.
        groups
            Each row's group, such as its customer: no member is validated on a group that it
            trains on. They are also passed to a splitter in ``cv``.
        X_val, y_val
            Rows to stop and calibrate on. Every member then trains on all of ``X``.
        sample_weight_val
            The weight of each row of ``X_val`` in early stopping and calibration.

        Examples
        --------
        >>> X, y = [[1.5], [2.0], [7.5], [8.0]], ["low", "low", "high", "high"]
        >>> TabTranSELUClassifier(random_state=0).fit(X, y).predict([[7.7]]).tolist()
        ['high']
        """
        self.check_params()
        if self.time_limit is not None:
            library.available()  # a checkout compiles it once, which is not this fit's work
        deadline = Deadline(self.time_limit)
        recipe = self._recipe()
        rows = checked_rows(X, y, weights=sample_weight, groups=groups)
        has_folds = self.cv is not None or groups is not None
        validation_rows = checked_validation_rows(
            X_val, y_val, weights=sample_weight_val, has_folds=has_folds
        )
        seed = draw_seed(self.random_state)
        with preparing(deadline) as preparation:
            sample = self._fit_sample(rows, recipe)
            preparer = Preparer(
                parameters=self,
                recipe=recipe,
                schema=self.schema_,
                read_features=self._read,
                coding=self._target_coding(recipe),
                seed=seed,
            )
            data, self._seen_rows_ = preparer.prepare(rows, sample, validation_rows)
            self.encoding_ = data.encoding
            trained = fit_members(
                recipe,
                data,
                seed=seed,
                device_name=str(self.device),
                deadline=deadline,
                verbose=bool(self.verbose),
            )
        self._keep(trained)
        self.timed_out_ |= preparation.was_hurried
        with hardware.threads_for_engine(when=self.runtime_["kernels"] == "compiled"):
            self.feature_importances_ = internals.column_importances(
                self.blended_networks(),
                (data.arrays.numbers, data.arrays.codes),
                blend=self.blend_,
                encoding=self.encoding_,
                schema=self.schema_,
            )
        return self

    def _fit_sample(self, rows: Rows, recipe: Recipe) -> Sample:
        """Learn the schema, and the classes or scale, from the rows of data that have weight."""
        is_data = self._is_data(rows.features, rows.target)
        weights = target.check_weights(rows.weights, len(rows)) * is_data
        weights = without_unit(target.check_weights(weights, len(rows)))  # some must be left
        origins = np.flatnonzero(weights)
        if len(origins) == len(rows):
            features = self._fit_schema(rows.features)  # saves a copy of the table
        else:
            features = self._fit_schema(rows.features, origins)
        sample = Sample(
            features=features,
            target=rows.target[origins],
            weights=weights[origins],
            origins=origins,
        )
        return replace(sample, target=self._fit_targets(sample, recipe))

    def _keep(self, trained: Trained) -> None:
        self.recipe_ = trained.recipe
        self.network_ = trained.network
        self.companions_ = trained.companions
        self.blend_ = trained.blend
        self.runtime_ = trained.runtime
        self.history_ = trained.outcome.history
        self.temperature_ = trained.outcome.temperature
        self.timed_out_ = trained.outcome.timed_out
        self.oof_predictions_ = self._target_coding(trained.recipe).decode(trained.out_of_fold)

    def _fit_targets(self, sample: Sample, recipe: Recipe) -> np.ndarray:
        """Learn the classes or the scale, set ``n_outputs_``, and return the targets as read."""
        raise NotImplementedError

    def _target_coding(self, recipe: Recipe) -> TargetCoding:
        """The conversions of the target that follow from what ``_fit_targets`` has learned."""
        raise NotImplementedError

    def combine(self, outputs: Tensor, *, temperature: float) -> Tensor:
        """Combine one network's outputs (M, B, heads, K) into one answer a row, (B, K)."""
        raise NotImplementedError

    def all_networks(self) -> list[NamedNetwork]:
        """The main network, and the companions that were kept."""
        main = NamedNetwork(name=MAIN, network=self.network_, temperature=self.temperature_)
        return [main, *self.companions_]

    def blended_networks(self) -> list[NamedNetwork]:
        """The networks that have a share in the predictions. The main one may have none."""
        return [part for part in self.all_networks() if part.name in self.blend_.shares]

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return self.recipe_.scalings

    @property
    def loss_metric(self) -> metrics.Metric:
        """The metric that measures the loss on which the fitted model was trained."""
        return metrics.of_loss(self.recipe_.training_loss, metrics.task_of(self))

    @property
    def n_members_(self) -> int:
        return self.recipe_.members

    @property
    def generated_features_(self) -> list[str]:
        return list(self.encoding_.formulas)

    @property
    def screened_out_(self) -> list[str]:
        features_by_column = self.schema_.groups(self.encoding_.without_generated().names)
        return [column for column, features in features_by_column.items() if not features]

    @property
    def n_rows_held_(self) -> int:
        return self.network_.rows_held

    @hardware.torch_defaults()
    def answer(self, features: pd.DataFrame) -> np.ndarray:
        """Probabilities, or a column of values, for rows that ``schema_`` has already read."""
        device = hardware.predicting_device(str(self.device))
        return self._blended_answers(features, combine=self.combine, device=device)

    def _blended_answers(
        self,
        features: pd.DataFrame,
        *,
        combine: Callable[..., Tensor],
        device: torch.device,
        aided: bool = True,
    ) -> np.ndarray:
        """Run each network, reduce its outputs as ``combine`` does, and blend the results."""
        inputs = self.encoding_.apply(features, self.scalings)
        by_network = {}
        for part in self.blended_networks():
            predictions = answers(
                part.network,
                part.inputs(self.encoding_, *inputs),
                combine=partial(combine, temperature=part.temperature),
                device=device,
                aided=aided,
            )
            by_network[part.name] = torch.from_numpy(predictions)
        with hardware.threads_for_engine(when=True):
            return self.blend_.of(by_network).numpy()

    def _read_and_answer(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.answer(self._read(X))

    def all_embeddings(self) -> dict[str, pd.DataFrame]:
        """The embeddings of the column names, as "columns", and each "categories/<column>"."""
        check_is_fitted(self)
        return internals.embeddings(self.network_, self.encoding_)

    @hardware.torch_defaults()
    def unit_activity(self, X: Any) -> dict[str, float]:
        """The shares of ``dead_units`` and of ``flat_activations`` on these rows."""
        numbers, codes = self.encode(X)
        return internals.unit_activity(self.network_, numbers, codes)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the rows, and ``oof_predictions_``, which are near their targets."""
        state = dict(super().__getstate__())
        state.pop("oof_predictions_", None)
        state.pop("_seen_rows_", None)
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")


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

    def _fit_targets(self, sample: Sample, recipe: Recipe) -> np.ndarray:
        self.classes_, positions = target.class_codes(sample.target)
        self.n_outputs_ = len(self.classes_)
        return positions

    def _target_coding(self, recipe: Recipe) -> TargetCoding:
        return ClassCoding(self.classes_)

    def combine(self, outputs: Tensor, *, temperature: float) -> Tensor:
        probabilities = portable.mean(portable.softmax(outputs), 2)  # (M, B, K)
        logits = portable.log(probabilities)
        if self.recipe_.member_average == "logits":
            return portable.softmax(portable.mean(logits, 0) / temperature)
        return portable.mean(portable.softmax(logits / temperature), 0)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probabilities (rows, classes), in the order of ``classes_``."""
        return self._read_and_answer(X)

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's likeliest class.

        A model that was loaded from a file with a threshold decides by that threshold instead.
        """
        probabilities = self._read_and_answer(X)
        threshold = getattr(self, "metadata_", {}).get("threshold")
        if threshold is None:
            return self.classes_[probabilities.argmax(axis=1)]
        positive = threshold["positive"]
        is_positive = probabilities[:, positive] >= threshold["probability"]
        return self.classes_[np.where(is_positive, positive, 1 - positive)]


class TabTranSELURegressor(RegressorMixin, _TabTranSELUEstimator):
    __doc__ = f"""Regression: of the mean, the median, a quantile or a count, as ``loss`` says.
    {REFERENCE}
    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> TabTranSELURegressor(random_state=0).fit(X, y).predict(X).shape
    (442,)
    """

    def _fit_targets(self, sample: Sample, recipe: Recipe) -> np.ndarray:
        targets = target.as_numbers(sample.target)
        recipe.training_loss.check_targets(targets)
        self.n_outputs_ = 1
        self.target_mean_ = 0.0
        self.target_scale_ = 1.0
        if recipe.scale_target:
            scale = recipe.training_loss.scale_of(targets, sample.weights)
            self.target_mean_ = scale.centre
            self.target_scale_ = scale.unit
        return targets

    def _keep(self, trained: Trained) -> None:
        self.target_scale_ *= trained.rate_factor
        super()._keep(trained)

    def _target_coding(self, recipe: Recipe) -> TargetCoding:
        scale = Scale(centre=self.target_mean_, unit=self.target_scale_)
        return NumberCoding(scale=scale, loss=recipe.training_loss)

    def combine(self, outputs: Tensor, *, temperature: float) -> Tensor:
        by_member = member_values(outputs, self.recipe_.training_loss)  # (M, B, 1)
        return portable.mean(by_member, 0) * self.target_scale_ + self.target_mean_

    @hardware.torch_defaults()
    def disagreement(self, features: pd.DataFrame) -> np.ndarray:
        """The variance among the members' answers, for rows that ``schema_`` has already read."""

        def keep_members_apart(outputs: Tensor, *, temperature: float) -> Tensor:
            return member_values(outputs, self.recipe_.training_loss)[..., 0].T  # (B, M)

        by_member = self._blended_answers(
            features, combine=keep_members_apart, device=torch.device("cpu"), aided=False
        )
        return by_member.var(axis=1) * self.target_scale_**2

    def predict(self, X: Any) -> np.ndarray:
        """Predict the mean of each row's target, or the quantile that the loss asks for."""
        return self._read_and_answer(X)[:, 0]
