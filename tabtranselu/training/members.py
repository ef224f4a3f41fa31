"""Fit a recipe's networks to encoded rows: a fold for each member, and a blend of the networks."""

from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np
import torch
from scipy.stats import entropy
from torch import Tensor

from .. import hardware
from ..blending import MAIN, Blend, NamedNetwork
from ..companions import COMPANIONS
from ..deadline import Deadline
from ..engine import library, portable
from ..errors import TooLittleTimeError, warn
from ..losses import Loss
from ..nn import randomness
from ..nn.network import TabTranSELU
from ..nn.size import check_size
from ..recipes import Recipe
from ..splits import Fold, Validation
from .loop import Outcome
from .losses import answer_losses
from .rows import EncodedArrays, EncodedRows
from .shares import choose_blend
from .stages import NetworkFit
from .training_set import TrainingSet

_FITTING_SHARE = 0.95  # of a time limit; the rest is for out-of-fold predictions and importances
_VALIDATING_SHARE = 0.45  # of a time limit, if the members will be trained again on all rows
_CLEARLY_BETTER = 0.98  # a useful model's loss is below this share of a constant's


@dataclass(frozen=True, kw_only=True)
class Trained:
    """The trained networks, and how their training went."""

    recipe: Recipe  # with at least a member for each fold
    network: TabTranSELU  # the main one
    outcome: Outcome  # of the main network, but timed out if any was
    companions: list[NamedNetwork]  # those with a share of the blend
    blend: Blend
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
    """Train the main network and its companions on the same folds, and blend them.

    The main network is trained first, so a short time limit leaves out companions.

    With folds by time, no member trains on the latest rows. The folds then only give the number of
    epochs, the blend, the calibration and the out-of-fold predictions, and new networks are trained
    on all the rows.
    """
    deadline = deadline.scaled(_FITTING_SHARE)
    device = hardware.choose_device(device_name)
    precision = hardware.choose_precision(recipe.precision, device)
    if data.validation is not None:
        recipe = replace(recipe, members=max(recipe.members, len(data.validation.given)))
    check_size(recipe, data.encoding, data.outputs)
    rows = EncodedRows.of(data.arrays, device)

    with randomness.seeded(seed, device), hardware.flushing_denormals():
        main = NetworkFit(recipe, data, rows, precision=precision, verbose=verbose)
        with hardware.threads_for_engine(when=main.compiled):
            folds = _draw_folds(recipe, data)
            has_time_rule = data.validation is not None and data.validation.is_by_time
            is_by_time = has_time_rule and len(folds[0].held_out) > 0
            validating = deadline
            if is_by_time:
                validating = deadline.scaled(_VALIDATING_SHARE)
            main.validate(folds, validating)
            tried = {MAIN: main} | _validated_companions(main, folds, validating)
            blend, held_out = _blended(tried, folds)
            fits = {name: fit for name, fit in tried.items() if name in blend.shares}
            if MAIN not in fits:
                main.network.memory = None  # it would store rows that no prediction reads
            if is_by_time:
                _repeat_on_all_rows(list(fits.values()), deadline)
            else:
                for fit in fits.values():
                    fit.cool_down(folds, deadline)
            held_out_factor = _rate_factor(recipe, held_out, rows, folds)
            rate_factor = 1 + _share_to_correct(fits, blend) * (held_out_factor - 1)

    if data.validates_on_weighted_rows:
        _warn_if_weights_defeat_validation(main.outcome, data.arrays, recipe.training_loss)
    lacks_companions = held_out is not None and len(tried) <= len(recipe.companions)
    timed_out = lacks_companions or any(fit.outcome.timed_out for fit in tried.values())
    runtime = {"device": hardware.device_name(device), "precision": precision}
    compiled = main.compiled and all(fit.compiled for fit in fits.values())
    # The memory is fitted and read through torch's matrix products.
    runtime |= library.runtime(compiled=compiled, all_in_engine=not recipe.neighbours)
    # The networks go to the CPU, so that a pickle opens anywhere.
    companions = [
        NamedNetwork(name=name, network=fit.network.cpu(), temperature=fit.outcome.temperature)
        for name, fit in fits.items()
        if name != MAIN
    ]
    return Trained(
        recipe=recipe,
        network=main.network.cpu(),
        outcome=replace(main.outcome, timed_out=timed_out),
        companions=companions,
        blend=blend,
        out_of_fold=_out_of_fold(held_out, folds, data),
        rate_factor=rate_factor,
        runtime=runtime,
    )


def _validated_companions(
    main: NetworkFit, folds: list[Fold], deadline: Deadline
) -> dict[str, NetworkFit]:
    """Train as many of the recipe's companions as there is time for.

    Without held-out rows nothing could tell their shares, so none is trained.
    """
    fits: dict[str, NetworkFit] = {}
    if main.outcome.held_out is None:
        return fits
    for name in main.recipe.companions:
        if main.outcome.timed_out or deadline.passed:
            break
        data = main.data
        rows = main.rows
        if data.encoding.formulas and not COMPANIONS[name].reads_generated:
            data = data.without_generated()
            rows = EncodedRows.of(data.arrays, rows.weights.device)
        recipe = main.recipe.of_companion(name)
        fit = NetworkFit(recipe, data, rows, precision=main.precision, verbose=main.verbose)
        try:
            fit.validate(folds, deadline)
        except TooLittleTimeError:
            break
        fits[name] = fit
    return fits


def _blended(fits: dict[str, NetworkFit], folds: list[Fold]) -> tuple[Blend, Tensor | None]:
    """The networks' shares, and the blend's predictions for the held-out rows."""
    main = fits[MAIN]
    if len(fits) == 1:
        return Blend(), main.outcome.held_out
    predictions = {}
    for name, fit in fits.items():
        assert fit.outcome.held_out is not None
        predictions[name] = fit.outcome.held_out.double()
    index = main.rows.padded([fold.held_out for fold in folds])
    blend = choose_blend(
        predictions,
        targets=main.rows.targets[index],
        weights=main.rows.weights[index],
        loss=main.recipe.training_loss,
        calibrate=main.recipe.calibrate,
    )
    return blend, blend.of(predictions)


def _repeat_on_all_rows(fits: list[NetworkFit], deadline: Deadline) -> None:
    """Train each network again, with an equal share of the time that is left when it starts."""
    for done, fit in enumerate(fits):
        share_of_time = 1 / (len(fits) - done)
        fit.repeat_on_all_rows(deadline.scaled(share_of_time))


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


def _rate_factor(
    recipe: Recipe, predictions: Tensor | None, rows: EncodedRows, folds: list[Fold]
) -> float:
    """The factor that makes a Poisson model's held-out predictions add up to their targets.

    Stopped early, it predicts a few per cent too little. If only some rows were held out, their
    total is less certain, and the correction is made in proportion.
    """
    if recipe.loss != "poisson" or not recipe.calibrate or predictions is None:
        return 1.0
    held_out = [fold.held_out for fold in folds]
    index = rows.padded(held_out)
    weights = rows.weights[index]
    observed = portable.total(weights * rows.targets[index])
    predicted = portable.total(weights * predictions[..., 0])
    share_held_out = len(np.unique(np.concatenate(held_out))) / len(rows.weights)
    return 1 + share_held_out * (observed / predicted - 1)


def _share_to_correct(fits: dict[str, NetworkFit], blend: Blend) -> float:
    """The share of the blend that the rate factor applies to.

    A network that was trained further has already learned the rows that the factor comes from.
    """
    uncorrected = [name for name, fit in fits.items() if not fit.has_learned_held_out_rows]
    return sum(blend.shares[name] for name in uncorrected)


def _out_of_fold(held_out: Tensor | None, folds: list[Fold], data: TrainingSet) -> np.ndarray:
    """Each of the caller's rows' mean prediction by the members that held it out, or NaN."""
    sums = np.zeros((data.origin_count, data.outputs))
    counts = np.zeros((data.origin_count, 1))
    if held_out is not None:
        for fold, predictions in zip(folds, held_out.cpu().numpy(), strict=True):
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
