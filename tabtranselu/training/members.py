"""Fit a recipe's members to encoded rows: a fold each, and their out-of-fold predictions."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np
import torch
from scipy.stats import entropy

from .. import hardware
from ..deadline import Deadline
from ..errors import warn
from ..nn import randomness
from ..nn.network import TabTranSELU, build
from ..nn.size import check_size
from ..recipes import Recipe
from ..splits import Fold, Validation
from ..table.encoding import Encoding
from .loop import Outcome, train
from .ranking import column_orders
from .remembering import remember
from .rows import Rows
from .schedule import Schedule
from .steps import can_be_compiled

_TRAINING_SHARE = 0.925  # of a time limit; the rest is for the memory


@dataclass(frozen=True)
class Trained:
    recipe: Recipe  # with a member for each fold
    network: TabTranSELU
    outcome: Outcome
    folds: list[Fold]
    runtime: dict[str, str]

    def out_of_fold(self, origins: np.ndarray, size: int, outputs: int) -> np.ndarray:
        """For each of ``size`` rows, the mean over the members that held it out; else NaN.

        ``origins`` says which of them each encoded row is.
        """
        sums, counts = np.zeros((size, outputs)), np.zeros((size, 1))
        if self.outcome.held_out is not None:
            for fold, own in zip(self.folds, self.outcome.held_out.cpu().numpy(), strict=True):
                np.add.at(sums, origins[fold.held_out], own[: len(fold.held_out)])
                np.add.at(counts, origins[fold.held_out], 1)
        return sums / np.where(counts, counts, np.nan)


def fit_members(
    recipe: Recipe,
    encoding: Encoding,
    arrays: Sequence[np.ndarray],
    outputs: int,
    validation: Validation | None,
    seed: int,
    device_name: str,
    verbose: bool,
    deadline: Deadline,
    stop_on: str | None = None,
) -> Trained:
    """``arrays`` are numbers, codes, targets and weights. No ``validation``: a tiny table."""
    targets, weights = arrays[2:]
    device = hardware.choose_device(device_name)
    precision = hardware.choose_precision(recipe.precision, device)
    rule = validation or Validation.stratified()
    recipe = replace(recipe, members=max(recipe.members, len(rule.given)))
    check_size(recipe, encoding, outputs)
    rows = Rows.of(arrays, device)
    with randomness.seeded(seed, device), hardware.flushing_denormals(), ExitStack() as stack:
        with hardware.threads_for_kernels(device.type == "cpu"):
            network = build(recipe, encoding, outputs).to(device)
            compiled = can_be_compiled(network, rows, precision)
        stack.enter_context(hardware.threads_for_kernels(compiled))
        shuffled = randomness.permutation(len(targets)).numpy()
        fraction = recipe.validation_fraction if validation else 0
        drawn = rule.folds(targets, recipe.members, fraction, shuffled)
        folds = list(islice(cycle(drawn), recipe.members))
        if hasattr(network, "grouping"):
            network.grouping.order.copy_(torch.from_numpy(column_orders(arrays, folds)))
        schedule = Schedule(
            recipe,
            len(targets),
            max(len(fold.train) for fold in folds),
            validated=bool(recipe.validation_fraction or rule.given),
            full_batch=validation is None,
            deadline=_before_memory(deadline) if recipe.neighbours else deadline,
            stop_on=stop_on,
        )
        outcome = train(network, rows, folds, schedule, precision, verbose, compiled=compiled)
        if recipe.neighbours and outcome.held_out is not None:
            try:
                remember(network, rows, folds, outcome, recipe.neighbours, deadline)
            except TimeoutError:
                outcome.timed_out = True
    if np.ptp(weights) and _no_better_than_constant(outcome, targets, weights):
        warn(
            "The model is no better than a constant on its validation rows. If sample_weight "
            "counts repeated rows, repeat them or set validation_fraction=0."
        )
    runtime = {
        "device": hardware.device_name(device),
        "precision": precision,
        "kernels": "compiled" if compiled else "torch",
    }
    return Trained(recipe, network.cpu(), outcome, folds, runtime)  # so a pickle opens anywhere


def _before_memory(deadline: Deadline) -> Deadline:
    left = deadline.share()
    return Deadline(left and type(left)(_TRAINING_SHARE * left))  # on the same clock


def _no_better_than_constant(outcome: Outcome, targets: np.ndarray, weights: np.ndarray) -> bool:
    losses = [entry["validation_loss"] for entry in outcome.history if "validation_loss" in entry]
    if not losses:
        return False
    if targets.dtype.kind == "f":
        constant = np.cov(targets, aweights=weights, ddof=0)
    else:
        constant = entropy(np.bincount(targets, weights))
    return bool(min(losses) > 0.98 * constant)
