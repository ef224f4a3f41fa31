"""What pytabkit's training loop lacks: a deadline, row weights, and metrics of ours.

Its estimators take no callback, so each context manager here replaces a method of the package for
the length of one fit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from pytabkit.models.training.lightning_modules import TabNNModule
from pytabkit.models.training.metrics import Metrics
from torch import Tensor

from ..deadline import Deadline
from ..metrics import Metric
from ..rows import Rows

OUR_METRIC = "tabtranselu"  # as val_metric_name, it selects the metric of ``validating_with``


@dataclass
class Clock:
    """Says, after a fit, whether the deadline ended it."""

    timed_out: bool = False


@contextmanager
def stopping_at(deadline: Deadline) -> Iterator[Clock]:
    """End the fit after the first batch past the deadline.

    pytabkit's own time limit would not do: it reads the wall clock, and a deadline may count the
    processor's time.
    """
    clock = Clock()

    def after_batch(module: TabNNModule, *batch_details: Any) -> None:
        if deadline.passed:
            clock.timed_out = True
            module.trainer.should_stop = True

    with patch.object(TabNNModule, "on_train_batch_end", after_batch):
        yield clock


@contextmanager
def weighting_the_loss(weights: np.ndarray) -> Iterator[None]:
    """Multiply the loss of each training row by its weight."""
    stock_compile_model = TabNNModule.compile_model
    stock_training_step = TabNNModule.training_step

    def compile_model(module: TabNNModule, *arguments: Any, **options: Any) -> None:
        """Add the weights to the dataset, so that they are shuffled and batched with their rows."""
        stock_compile_model(module, *arguments, **options)
        dataset = module.train_dl.ds
        # The validation rows follow the training rows. Only a refit trains on those too.
        column = torch.ones(dataset.n_samples, 1)
        column[: len(weights), 0] = torch.from_numpy(weights)
        dataset.tensors["weights"] = column.to(dataset.device)

    def training_step(module: TabNNModule, batch: dict[str, Tensor], batch_index: int) -> Tensor:
        batch_weights = batch.pop("weights")[..., 0]  # (members, rows)
        stock_criterion = module.criterion

        def weighted_criterion(outputs: Tensor, targets: Tensor) -> Tensor:
            losses = stock_criterion(outputs, targets, reduction=None)  # (members, rows)
            return (losses * batch_weights).mean(dim=-1)

        with patch.object(module, "criterion", weighted_criterion):
            return stock_training_step(module, batch, batch_index)

    with patch.multiple(TabNNModule, compile_model=compile_model, training_step=training_step):
        yield


@contextmanager
def validating_with(metric: Metric, held_out: Rows) -> Iterator[None]:
    """Teach pytabkit the name ``OUR_METRIC``: this metric's error on the weighted held-out rows."""
    stock_apply = Metrics.apply

    def apply(outputs: Tensor, targets: Tensor, metric_name: str) -> Tensor:
        if metric_name != OUR_METRIC:
            return stock_apply(outputs, targets, metric_name)
        # The outputs are logits (rows, classes), or numbers (rows, 1) in the target's own units.
        predictions = outputs.double().cpu()
        if not predictions.isfinite().all():
            return torch.tensor(torch.inf)  # an epoch that diverged is never the best
        if metric.task == "classification":
            predictions = predictions.softmax(dim=-1)
        error = metric.error(held_out.target, predictions.numpy(), weights=held_out.weights)
        return torch.tensor(error)

    with patch.object(Metrics, "apply", staticmethod(apply)):
        yield
