"""Choose each network's share of the blend, on the rows that its members held out.

Shapes: M members, B rows, K outputs.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from torch import Tensor

from ..blending import Blend
from ..engine import portable
from ..losses import Loss
from .losses import answer_losses

_ROUNDS = 16  # so a share is a whole number of sixteenths
_MOST_ROWS = 10_000  # of each member
_TEMPERATURES = [round(0.6 + 0.05 * step, 2) for step in range(13)]


def choose_blend(
    predictions: Mapping[str, Tensor],
    *,
    targets: Tensor,
    weights: Tensor,
    loss: Loss,
    calibrate: bool,
) -> Blend:
    """Add the network that helps most, again and again (Caruana et al. 2004), and then calibrate.

    ``predictions`` (M, B, K) are by name. ``targets`` and ``weights`` are (M, B).
    """
    judged = slice(None, None, targets.shape[1] // _MOST_ROWS + 1)
    predictions = {name: values[:, judged] for name, values in predictions.items()}
    targets = targets[:, judged]
    weights = weights[:, judged]

    def loss_of(blend: Blend) -> float:
        losses = answer_losses(blend.of(predictions), targets, loss, log=portable.log)
        return portable.total(losses * weights)

    def blend_of(picks: list[str]) -> Blend:
        counts = Counter(picks)
        return Blend({name: counts[name] / len(picks) for name in predictions if counts[name]})

    picks: list[str] = []
    for _ in range(_ROUNDS):
        picks.append(min(predictions, key=lambda name: loss_of(blend_of([*picks, name]))))
    blend = blend_of(picks)
    if not calibrate or targets.is_floating_point():
        return blend
    candidates = [replace(blend, temperature=temperature) for temperature in _TEMPERATURES]
    return min(candidates, key=loss_of)
