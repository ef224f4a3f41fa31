"""Each row's loss, in torch. The engine's ``train.c`` does the same.

Shapes: M members, B rows, K outputs.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from ..losses import Loss
from ..nn.rates import log_rates_of, rates_of

_LEAST_LOGGED = 1e-15  # stands in for 0 under a logarithm


def row_losses(outputs: Tensor, targets: Tensor, loss: Loss) -> Tensor:
    """What training lowers, averaged over the heads. (M, B, heads, K) and (M, B) -> (M, B)"""
    if not targets.is_floating_point():
        return _cross_entropy(outputs, targets).mean(-1)
    values = outputs[..., 0]
    targets = targets[..., None]
    if loss.name == "poisson":
        log_ratios = _log(targets) - log_rates_of(values)
        return _deviance(rates_of(values), targets, log_ratios).mean(-1)
    return _of_errors(values - targets, loss).mean(-1)


def _log(values: Tensor) -> Tensor:
    return values.clamp(min=_LEAST_LOGGED).log()


def answer_losses(
    answers: Tensor, targets: Tensor, loss: Loss, *, log: Callable[[Tensor], Tensor] = _log
) -> Tensor:
    """The same for answers: probabilities, or values on the scale of ``targets``.

    (M, B, K) and (M, B) -> (M, B). ``log`` may be another form of the logarithm.
    """
    if not targets.is_floating_point():
        return -log(answers.gather(-1, targets[..., None])[..., 0])
    values = answers[..., 0]
    if loss.name == "poisson":
        log_ratios = log(targets.to(values.dtype)) - log(values)
        return _deviance(values, targets, log_ratios)
    return _of_errors(values - targets, loss)


def _cross_entropy(logits: Tensor, classes: Tensor) -> Tensor:
    true_classes = classes[..., None, None].expand(*logits.shape[:-1], 1)
    return logits.logsumexp(-1) - logits.gather(-1, true_classes)[..., 0]


def _of_errors(errors: Tensor, loss: Loss) -> Tensor:
    """The squared error; or twice the pinball loss, which for the median is the absolute error."""
    if loss.quantile is None:
        return errors.square()
    return 2 * torch.where(errors > 0, (1 - loss.quantile) * errors, -loss.quantile * errors)


def _deviance(rates: Tensor, targets: Tensor, log_ratios: Tensor) -> Tensor:
    """The Poisson deviance. ``log_ratios`` is the logarithm of each target over its rate."""
    return 2 * (targets * log_ratios + rates - targets)
