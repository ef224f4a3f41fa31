"""Fit a recipe's members to encoded rows: a fold each, and their out-of-fold predictions."""

from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np
import torch
from scipy.stats import entropy

from .. import hardware
from ..deadline import Deadline
from ..engine import library, portable
from ..errors import warn
from ..losses import Loss
from ..nn import randomness
from ..nn.network import TabTranSELU, build
from ..nn.size import check_size
from ..recipes import Recipe
from ..splits import Fold, Validation
from ..table.encoding import Encoding
from .loop import Outcome, train
from .losses import answer_losses
from .ranking import column_orders
from .remembering import remember, remember_as
from .rows import EncodedArrays, EncodedRows
from .schedule import Schedule
from .steps import can_be_compiled
from .stopping import StopMetric

_FITTING_SHARE = 0.95  # of a time limit; the rest is for out-of-fold predictions and importances
_TRAINING_SHARE = 0.925  # of that; the rest is for the memory
_VALIDATING_SHARE = 0.45  # of a time limit, if the members will be trained again on all rows
_NEAR_THE_BEST = 0.05  # as a share of the best epoch's error
_CLEARLY_BETTER = 0.98  # a useful model's loss is below this share of a constant's


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    """What the members learn from.

    Attributes
    ----------
    arrays : EncodedArrays
        All rows, both to train on and to hold out.
    encoding : Encoding
        How they were encoded, which sets the size of the network's inputs.
    outputs : int
        The number of classes, or 1 for regression.
    validation : Validation or None
        Which rows each member holds out. None for a table that is too small to hold any out.
    stop_metric : StopMetric or None
        What picks the best epoch, if not the loss.
    origins : ndarray
        Each row's position in the table that out-of-fold predictions are given for.
    origin_count : int
        The number of rows in that table.
    validates_on_weighted_rows : bool
        Whether rows of unequal ``sample_weight`` are split into folds.
    """

    arrays: EncodedArrays
    encoding: Encoding
    outputs: int
    validation: Validation | None
    stop_metric: StopMetric | None
    origins: np.ndarray
    origin_count: int
    validates_on_weighted_rows: bool


@dataclass(frozen=True, kw_only=True)
class Trained:
    """The trained members, and how their training went."""

    recipe: Recipe  # with at least a member for each fold
    network: TabTranSELU
    outcome: Outcome
    out_of_fold: np.ndarray
    rate_factor: float  # calibrates a Poisson model; 1 for all others
    runtime: dict[str, str]


def fit_members(
    recipe: Recipe,
    data: TrainingSet,
    *,
    seed: int,
    device_name: str,
    deadline: Deadline,
    verbose: bool,
) -> Trained:
    """Build the network, draw its members' folds, train it, and give it its memory.

    Folds by time teach no member the latest rows. They then only find the number of epochs, the
    calibration and the out-of-fold predictions, and a new network is trained on all the rows.
    """
    deadline = deadline.scaled(_FITTING_SHARE)
    device = hardware.choose_device(device_name)
    precision = hardware.choose_precision(recipe.precision, device)
    if data.validation is not None:
        recipe = replace(recipe, members=max(recipe.members, len(data.validation.given)))
    check_size(recipe, data.encoding, data.outputs)
    rows = EncodedRows.of(data.arrays, device)

    with randomness.seeded(seed, device), hardware.flushing_denormals():
        with hardware.threads_for_engine(when=device.type == "cpu"):
            network = build(recipe, data.encoding, data.outputs).to(device)
            compiled = can_be_compiled(network, rows, precision)
        with hardware.threads_for_engine(when=compiled):
            folds = _draw_folds(recipe, data)
            training = _Training(
                recipe=recipe,
                data=data,
                rows=rows,
                precision=precision,
                compiled=compiled,
                verbose=verbose,
            )
            is_by_time = data.validation is not None and data.validation.is_by_time
            if is_by_time and len(folds[0].held_out) > 0:
                outcome = training.validated(network, folds, deadline.scaled(_VALIDATING_SHARE))
                network = training.repeated_on_all_rows(network, outcome, deadline)
                rate_factor = 1.0  # it has learned the rows that would correct it
            else:
                outcome = training.validated(network, folds, deadline)
                rate_factor = _rate_factor(recipe, outcome, rows, folds)

    if data.validates_on_weighted_rows:
        _warn_if_weights_defeat_validation(outcome, data.arrays, recipe.training_loss)
    runtime = {"device": hardware.device_name(device), "precision": precision}
    # The memory is fitted and read through torch's matrix products.
    runtime |= library.runtime(compiled=compiled, all_in_engine=not recipe.neighbours)
    return Trained(
        recipe=recipe,
        network=network.cpu(),  # so that a pickle opens anywhere
        outcome=outcome,
        out_of_fold=_out_of_fold(outcome, folds, data),
        rate_factor=rate_factor,
        runtime=runtime,
    )


@dataclass(frozen=True, kw_only=True)
class _Training:
    """The rows, and the way in which a network is trained on them."""

    recipe: Recipe
    data: TrainingSet
    rows: EncodedRows
    precision: str
    compiled: bool
    verbose: bool

    def validated(self, network: TabTranSELU, folds: list[Fold], deadline: Deadline) -> Outcome:
        """Train each member on its fold, and stop on the rows that the folds hold out."""
        outcome = self._train(network, folds, _schedule(self.recipe, self.data, folds, deadline))
        if self.recipe.neighbours and outcome.held_out is not None:
            try:
                remember(
                    network,
                    self.rows,
                    folds,
                    outcome,
                    neighbours=self.recipe.neighbours,
                    loss=self.recipe.training_loss,
                    deadline=deadline,
                )
            except TimeoutError:
                outcome.timed_out = True
        return outcome

    def repeated_on_all_rows(
        self, validated: TabTranSELU, outcome: Outcome, deadline: Deadline
    ) -> TabTranSELU:
        """A new network, trained for as long as the ``validated`` one showed to be safe."""
        recipe = self.recipe
        network = build(recipe, self.data.encoding, self.data.outputs).to(self.rows.weights.device)
        none_held_out = np.zeros(len(self.data.arrays.targets), dtype=bool)
        folds = [Fold.from_mask(none_held_out)] * recipe.members
        schedule = _schedule(recipe, self.data, folds, deadline)
        schedule.epochs = min(schedule.epochs, _epochs_to_repeat(outcome.history))
        outcome.timed_out |= self._train(network, folds, schedule).timed_out
        if validated.memory is not None:
            try:
                remember_as(validated.memory, network, self.rows, folds, deadline=deadline)
            except TimeoutError:
                outcome.timed_out = True
                outcome.temperature = float(validated.memory.temperature)
        return network

    def _train(self, network: TabTranSELU, folds: list[Fold], schedule: Schedule) -> Outcome:
        if network.grouping is not None:
            network.grouping.order.copy_(torch.from_numpy(column_orders(self.data.arrays, folds)))
        return train(
            network,
            self.rows,
            folds,
            schedule,
            precision=self.precision,
            compiled=self.compiled,
            stop_metric=self.data.stop_metric,
            verbose=self.verbose,
        )


def _epochs_to_repeat(history: list[dict[str, float]]) -> int:
    """Up to the last one whose held-out error was near the lowest; twice as many if that is all.

    What is new in the latest rows, such as a shop that has just opened, costs the same in every
    epoch, and leaves the very best one to chance. It is learned only by training on it for long.
    """
    name = "validation_loss"
    if any("validation_error" in entry for entry in history):
        name = "validation_error"
    errors = {int(entry["epoch"]): entry[name] for entry in history if name in entry}
    lowest = min(errors.values(), default=0)
    highest_allowed = lowest + _NEAR_THE_BEST * abs(lowest)
    good_epochs = [epoch for epoch, error in errors.items() if error <= highest_allowed]
    last_good_epoch = max(good_epochs, default=0)
    if last_good_epoch == len(history):  # it was stopped for lack of progress, not for overfitting
        return 2 * last_good_epoch
    return last_good_epoch


def _draw_folds(recipe: Recipe, data: TrainingSet) -> list[Fold]:
    """A fold for each member. If the rule gives fewer, the members take them in turn."""
    targets = data.arrays.targets
    shuffled = randomness.permutation(len(targets)).numpy()
    rule = data.validation
    fraction = recipe.validation_fraction
    if rule is None:
        rule = Validation.stratified()
        fraction = 0
    folds = rule.folds(targets, count=recipe.members, fraction=fraction, shuffled=shuffled)
    return list(islice(cycle(folds), recipe.members))


def _schedule(recipe: Recipe, data: TrainingSet, folds: list[Fold], deadline: Deadline) -> Schedule:
    if recipe.neighbours:
        deadline = deadline.scaled(_TRAINING_SHARE)
    has_explicit_folds = data.validation is not None and len(data.validation.given) > 0
    return Schedule(
        recipe,
        rows=len(data.arrays.targets),
        trained=max(len(fold.train) for fold in folds),
        validated=recipe.validation_fraction > 0 or has_explicit_folds,
        full_batch=data.validation is None,
        deadline=deadline,
    )


def _rate_factor(recipe: Recipe, outcome: Outcome, rows: EncodedRows, folds: list[Fold]) -> float:
    """The factor that makes a Poisson model's held-out predictions add up to their targets.

    Stopped early, it predicts a few per cent too little. If only some rows were held out, their
    total is less certain, and the correction is made in proportion.
    """
    if recipe.loss != "poisson" or not recipe.calibrate or outcome.held_out is None:
        return 1.0
    held_out = [fold.held_out for fold in folds]
    index = rows.padded(held_out)
    weights = rows.weights[index]
    observed = portable.total(weights * rows.targets[index])
    predicted = portable.total(weights * outcome.held_out[..., 0])
    share_held_out = len(np.unique(np.concatenate(held_out))) / len(rows.weights)
    return 1 + share_held_out * (observed / predicted - 1)


def _out_of_fold(outcome: Outcome, folds: list[Fold], data: TrainingSet) -> np.ndarray:
    """Each of the caller's rows' mean prediction by the members that held it out, or NaN."""
    sums = np.zeros((data.origin_count, data.outputs))
    counts = np.zeros((data.origin_count, 1))
    if outcome.held_out is not None:
        for fold, predictions in zip(folds, outcome.held_out.cpu().numpy(), strict=True):
            origins = data.origins[fold.held_out]
            np.add.at(sums, origins, predictions[: len(origins)])  # the rest is padding
            np.add.at(counts, origins, 1)
    return sums / np.where(counts > 0, counts, np.nan)


def _warn_if_weights_defeat_validation(outcome: Outcome, arrays: EncodedArrays, loss: Loss) -> None:
    """Warn if a weighted fit learned nothing.

    That can happen when each row holds the mean target of a segment, and its weight is the
    segment's size: a held-out row is then a whole segment that its member has never seen.
    """
    losses = [entry["validation_loss"] for entry in outcome.history if "validation_loss" in entry]
    if not losses:
        return
    if arrays.targets.dtype.kind == "f":
        targets = torch.from_numpy(arrays.targets)
        constant = loss.best_constant(arrays.targets, arrays.weights)
        row_losses = answer_losses(torch.full((len(targets), 1), constant), targets, loss)
        constant_loss = np.average(row_losses.numpy(), weights=arrays.weights)
    else:
        constant_loss = entropy(np.bincount(arrays.targets, arrays.weights))
    if min(losses) > _CLEARLY_BETTER * constant_loss:
        warn(
            "The model is no better than a constant on its validation rows. If sample_weight "
            "counts repeated rows, as when each row holds a segment's mean, set "
            "validation_fraction=0."
        )
