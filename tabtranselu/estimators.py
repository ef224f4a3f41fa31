"""TabTranSELU as scikit-learn estimators.

Their parameters are declared in ``options.py`` and ``recipes.py``.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from . import hardware, metrics
from .blending import MAIN, Blend, NamedNetwork, features_read_by
from .copies import count_copies, describe_copies, distinct_rows, find_copies
from .deadline import Deadline, preparing
from .engine import library, portable
from .errors import InputError, TableWarning, unknown, warn
from .inference import answers, member_values
from .inspect import internals
from .losses import USUAL
from .manual import REFERENCE
from .nn.network import TabTranSELU
from .options import EstimatorParameters, FitOptions
from .parameters import check, draw_seed, rules_of
from .recipes import RECIPES, Recipe, Scaling
from .rows import Rows, without_unit
from .splits import Validation
from .table import target
from .table.encoding import Encoding
from .table.frames import as_frame
from .table.gated import Gated, all_or_nothing
from .training import repeats
from .training.members import Trained, fit_members
from .training.repeats import Sample
from .training.rows import EncodedArrays
from .training.scouting import scouted_encoding
from .training.seen import SeenRows
from .training.stopping import StopMetric
from .training.training_set import TrainingSet

_VALIDATION_ROWS_MISUSED = "Give X_val and y_val together, and without cv or groups."
_COPIES_WORTH_TELLING = 0.02  # as a share of the rows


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
        rows = _checked_rows(X, y, weights=sample_weight, groups=groups)
        validation_rows = _checked_validation_rows(X_val, y_val, weights=sample_weight_val)
        seed = draw_seed(self.random_state)
        with preparing(deadline) as preparation:
            data = self._prepare(recipe, rows, validation_rows, seed=seed)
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
            self.feature_importances_ = self._importances(data.arrays)
        return self

    def _importances(self, arrays: EncodedArrays) -> np.ndarray:
        """Each input column's share of the influence in all networks of the blend."""
        influence = pd.Series(0.0, index=self.encoding_.names)
        for part in self.blended_networks():
            inputs = part.inputs(self.encoding_, arrays.numbers, arrays.codes)
            of_tokens = internals.token_influence(part.network, *inputs)
            names = features_read_by(part.name, self.encoding_).names
            influence[names] += self.blend_.shares[part.name] * of_tokens
        return internals.column_shares(influence, self.encoding_, self.schema_)

    def _prepare(
        self, recipe: Recipe, rows: Rows, validation_rows: Rows | None, *, seed: int
    ) -> TrainingSet:
        """Learn the schema, the classes or scale, and the encoding; and encode all the rows."""
        has_folds = self.cv is not None or rows.groups is not None
        if has_folds and validation_rows is not None:
            raise InputError(_VALIDATION_ROWS_MISUSED)
        sample = self._fit_sample(rows, recipe)
        rule = self._validation_rule(rows, sample)
        has_validation = recipe.validation_fraction > 0 or len(rule.given) > 0
        holds_out = has_validation and validation_rows is None
        chose_loss = recipe.loss != self.loss
        if self.stop_on and not (chose_loss or has_validation or validation_rows is not None):
            warn("stop_on has no effect, since no rows are held out. Set validation_fraction.")

        if holds_out and rule.keys is None and not rule.given:
            sample = repeats.divided_if_aggregated(sample)
        self._fit_encoding(sample, recipe, rule, seed=seed)
        if holds_out:
            sample = repeats.merged_if_tiny(sample)
        if sample.is_tiny and has_folds:
            warn(
                "The table has too few distinct rows to hold any out, so cv and groups have no "
                "effect. Collect more rows to get early stopping and out-of-fold predictions."
            )
        if holds_out and not sample.is_tiny and not isinstance(self.cv, Validation):
            _tell_of_copies(rule)
        class_weights = self._class_weights(sample)
        arrays = self._encode_sample(sample, recipe, class_weights)

        validation = None
        if not sample.is_tiny:
            validation = rule.take(sample.origins)
        data = TrainingSet(
            arrays=arrays,
            encoding=self.encoding_,
            outputs=self.n_outputs_,
            validation=validation,
            stop_metric=self._stop_metric(sample.target),
            origins=sample.origins,
            origin_count=len(rows),
            validates_on_weighted_rows=holds_out and bool(np.ptp(sample.weights) > 0),
        )
        if validation_rows is None:
            self._seen_rows_ = SeenRows.of(sample, rule)
            return data
        held_out = self._read_validation_sample(validation_rows)
        recipe.training_loss.check_targets(held_out.target)
        self._seen_rows_ = SeenRows.of(sample, rule, held_out)
        return replace(
            data,
            arrays=arrays.followed_by(self._encode_sample(held_out, recipe, class_weights)),
            validation=_hold_out_last(len(held_out), after=len(sample)),
            stop_metric=self._stop_metric(np.concatenate([sample.target, held_out.target])),
            origins=np.concatenate([sample.origins, held_out.origins]),
            origin_count=len(validation_rows),
        )

    def _fit_sample(self, rows: Rows, recipe: Recipe) -> Sample:
        """Learn the schema, and the classes or scale, from the rows of data that have weight."""
        is_data = self._is_data(rows.features, rows.target)
        weights = target.check_weights(rows.weights, len(rows))
        weights = without_unit(target.check_weights(weights * is_data, len(rows)))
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

    def _validation_rule(self, rows: Rows, sample: Sample) -> Validation:
        """The rule for the caller's rows. Unless they have chosen it, it keeps copies together."""
        copies = None
        leaves_rows_open = self.cv is None or isinstance(self.cv, Integral)
        if leaves_rows_open and rows.groups is None:
            among_sample = find_copies(sample.features, sample.target)
            if among_sample is not None:
                copies = np.arange(len(rows))
                copies[sample.origins] = sample.origins[among_sample]
        return Validation.of(
            self.cv,
            as_frame(rows.features),
            rows.target,
            groups=rows.groups,
            classifier=is_classifier(self),
            copies=copies,
        )

    def _read_validation_sample(self, rows: Rows) -> Sample:
        """The rows of ``X_val`` that have weight, as the fitted schema and classes read them."""
        weights = without_unit(target.check_weights(rows.weights, len(rows)))
        origins = np.flatnonzero(weights)
        return Sample(
            features=self._read(rows.features).iloc[origins],
            target=self._read_targets(rows.target[origins]),
            weights=weights[origins],
            origins=origins,
        )

    def _fit_encoding(self, sample: Sample, recipe: Recipe, rule: Validation, *, seed: int) -> None:
        rows = sample
        # A value is trusted by the number of its rows, and copies are no further evidence.
        if rule.copies is not None and recipe.tokens == "views":
            originals, _ = distinct_rows(rule.copies[sample.origins])
            rows = sample.reweighted(originals, sample.weights[originals])
        targets = self._loss_targets(rows.target)
        scouted = Rows(features=rows.features, target=targets, weights=rows.weights)
        if rule.given and not rule.is_by_time:  # the caller may keep some rows out of training
            trained_on = np.concatenate([fold.train for fold in rule.given])
            scouted = scouted.take(np.flatnonzero(np.isin(rows.origins, trained_on)))
        self.encoding_ = scouted_encoding(
            Encoding.fit(rows.features, targets, rows.weights),
            scouted,
            schema=self.schema_,
            recipe=recipe,
            outputs=self.n_outputs_,
            seed=seed,
        )

    def _class_weights(self, sample: Sample) -> np.ndarray | None:
        if self.class_weight is None:
            return None
        return target.class_weights(self.class_weight, self.classes_, sample.target, sample.weights)

    def _encode_sample(
        self, sample: Sample, recipe: Recipe, class_weights: np.ndarray | None
    ) -> EncodedArrays:
        numbers, codes = self.encoding_.apply(sample.features, recipe.scalings)
        weights = sample.weights / sample.weights.mean()
        if class_weights is not None:
            weights = weights * class_weights[sample.target]
        return EncodedArrays(
            numbers=numbers,
            codes=codes,
            targets=self._loss_targets(sample.target),
            weights=weights.astype(np.float32),
        )

    def _stop_metric(self, targets: np.ndarray) -> StopMetric | None:
        if self.stop_on is None:
            return None
        return StopMetric(metric=metrics.get(self.stop_on), targets=targets, decode=self._decode)

    def _keep(self, trained: Trained) -> None:
        self.recipe_ = trained.recipe
        self.network_ = trained.network
        self.companions_ = trained.companions
        self.blend_ = trained.blend
        self.runtime_ = trained.runtime
        self.history_ = trained.outcome.history
        self.temperature_ = trained.outcome.temperature
        self.timed_out_ = trained.outcome.timed_out
        self.oof_predictions_ = self._decode(trained.out_of_fold)

    def _fit_targets(self, sample: Sample, recipe: Recipe) -> np.ndarray:
        """Learn the classes or the scale, set ``n_outputs_``, and return the targets as read."""
        raise NotImplementedError

    def _read_targets(self, y: np.ndarray) -> np.ndarray:
        """The targets as metrics take them: positions among the classes, or numbers."""
        raise NotImplementedError

    def _loss_targets(self, targets: np.ndarray) -> np.ndarray:
        """Turn the targets that metrics take into those that the network is trained on."""
        return targets

    def _decode(self, predictions: np.ndarray) -> np.ndarray:
        """Turn the members' held-out predictions (rows, K) into the target's own units."""
        return predictions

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


def _checked_rows(X: Any, y: Any, *, weights: Any, groups: Any = None) -> Rows:
    row_count = len(as_frame(X))
    return Rows(
        features=X,
        target=target.check_targets(y, row_count),
        weights=target.check_weights(weights, row_count),
        groups=groups,
    )


def _checked_validation_rows(X: Any, y: Any, *, weights: Any) -> Rows | None:
    if X is None and y is None:
        if weights is not None:
            raise InputError("sample_weight_val weights the rows of X_val. Give X_val and y_val.")
        return None
    if X is None or y is None:
        raise InputError(_VALIDATION_ROWS_MISUSED)
    try:
        return _checked_rows(X, y, weights=weights)
    except InputError as error:
        raise InputError(f"In the validation rows: {error}") from None


def _tell_of_copies(rule: Validation) -> None:
    copies = rule.copies
    if copies is not None and count_copies(copies) >= _COPIES_WORTH_TELLING * len(copies):
        warn(describe_copies(copies), TableWarning)


def _hold_out_last(count: int, *, after: int) -> Validation:
    """One fold, which trains on the first ``after`` rows and holds out the next ``count``."""
    return Validation.explicit([(np.arange(after), np.arange(after, after + count))])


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

    def _read_targets(self, y: np.ndarray) -> np.ndarray:
        return target.codes_among(self.classes_, y)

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
        targets = self._read_targets(sample.target)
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

    def _read_targets(self, y: np.ndarray) -> np.ndarray:
        return target.as_numbers(y)

    def _loss_targets(self, targets: np.ndarray) -> np.ndarray:
        standardised = targets - self.target_mean_
        if self.target_scale_ != 0:
            standardised /= self.target_scale_
        return standardised.astype(np.float32)

    def _decode(self, predictions: np.ndarray) -> np.ndarray:
        return predictions[:, 0] * self.target_scale_ + self.target_mean_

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
