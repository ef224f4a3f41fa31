"""Give a trained network its memory, if held-out rows show that it helps.

Shapes are those of ``nn/memory.py``.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from ..deadline import Deadline
from ..inference import passes
from ..nn.kernels.nearest import STRIDE
from ..nn.memory import FAR, Memory, Neighbours, averaged, moved
from ..nn.network import TabTranSELU
from ..nn.randomness import permutation
from ..splits import Fold
from .loop import Outcome
from .rows import Rows

_MOST_ROWS, _MOST_VALUES = 2**15, 2**21  # that a member stores
_KEY_WIDTH = 32
_SLOPE_ROWS, _JUDGING_ROWS = 256, 1_024  # of each member
_SHARPNESS, _SINKS = (2.0, 5.0, 10.0, 20.0), (0.03, 0.3, 3.0)
_SHARES = (0.25, 0.5, 0.75, 1.0), (0.1, 0.2, 0.35, 0.5)  # for each head
# A memory slows every prediction, so a head must clearly lower the held-out loss:
_EVIDENCE, _LEAST_GAIN = 1.5, 0.002  # in standard errors, and as a share


def _batches(
    network: TabTranSELU, rows: Rows, index: Tensor, deadline: Deadline
) -> Iterator[tuple[Tensor, Tensor]]:
    """The head's inputs (M, B, F) and outputs for each member's own rows."""
    for batch in passes(network, rows.numbers, rows.codes, index, features=True):
        if deadline.passed:
            raise TimeoutError
        yield batch


def _projection(network: TabTranSELU, features: Tensor) -> Tensor:
    """(M, F, E): the directions that move the head's answer, each by the root of how much."""
    with torch.enable_grad():
        outputs = network.head(features := features.clone().requires_grad_()).mean(2)
        lead = outputs.amax(-1) - outputs.mean(-1) if outputs.shape[-1] > 1 else outputs
        (slopes,) = torch.autograd.grad(lead.sum(), features)
    _, sizes, directions = torch.linalg.svd(slopes, full_matrices=False)
    return (directions.mT * sizes.sqrt()[:, None])[..., :_KEY_WIDTH]


def _stored(
    network: TabTranSELU,
    rows: Rows,
    index: Tensor,
    outcome: Outcome,
    neighbours: int,
    deadline: Deadline,
) -> Memory:
    """With heads that do nothing yet. ``index`` is (N,), in a random order."""
    shared, keys, answers = index.expand(network.members, -1), [], []
    some = _batches(network, rows, shared[:, :_SLOPE_ROWS], deadline)
    sample = torch.cat([features for features, _ in some], 1)
    centre, projection = sample.mean(1, keepdim=True), _projection(network, sample)
    for features, outputs in _batches(network, rows, shared, deadline):
        keys.append((features - centre) @ projection)
        answers.append(averaged(outputs, outcome.temperature))
    targets, weights = rows.targets[index], rows.weights[index]
    if not targets.is_floating_point():
        targets = nn.functional.one_hot(targets, answers[0].shape[-1])
    targets = targets.float().view(len(index), -1)
    return Memory(
        neighbours,
        centre=centre,
        projection=projection,
        keys=(joined := torch.cat(keys, 1)),
        bias=(joined.square().sum(-1) / 2).where(weights > 0, FAR)[:, None],
        weights=weights,
        targets=targets,
        residuals=targets - torch.cat(answers, 1),
        heads=centre.new_tensor([[1.0, 1.0, 0.0]] * 2),
        temperature=centre.new_tensor(outcome.temperature),
    )


def _choose_heads(
    memory: Memory, near: Neighbours, answers: Tensor, targets: Tensor, weights: Tensor
) -> None:
    """Set each head in turn, by the loss of all members' held-out rows."""

    def losses(answers: Tensor) -> Tensor:
        if targets.is_floating_point():
            return ((answers[..., 0] - targets).square() * weights)[weights > 0]
        right = answers.gather(-1, targets[..., None])[..., 0].clamp(min=1e-15)
        return (-right.log() * weights)[weights > 0]

    for head, shares in enumerate(_SHARES):
        before = losses(answers)
        least, best = before.mean() * (1 - _LEAST_GAIN), None
        for sharpness, sink in product(_SHARPNESS, _SINKS):
            sink *= math.exp(-sharpness / 2)  # the weight of a row at half the usual reach
            move = near.move(head, near.attention(sharpness, sink), answers)
            for share in shares:
                if (loss := losses(after := moved(answers, share * move)).mean()) < least:
                    least, best = loss, (after, [sharpness, sink, share])
        if best:
            gains = before - losses(best[0])
            if gains.mean() * len(gains) ** 0.5 > _EVIDENCE * gains.std():
                answers, memory.heads[head] = best[0], answers.new_tensor(best[1])


@torch.no_grad()
def remember(
    network: TabTranSELU,
    rows: Rows,
    folds: Sequence[Fold],
    outcome: Outcome,
    neighbours: int,
    deadline: Deadline,
) -> None:
    """Add the memory to ``network``, and its corrections to ``outcome``.

    A held-out row reads only the rows that its member trained on. Raises ``TimeoutError``, having
    changed nothing, when the time is up.
    """
    assert outcome.held_out is not None
    trained = np.unique(np.concatenate([fold.train for fold in folds]))
    most = min(_MOST_ROWS, _MOST_VALUES // (_KEY_WIDTH + outcome.held_out.shape[-1]))
    kept = trained[permutation(len(trained))[:most].numpy()]
    kept = np.pad(kept, (0, -len(kept) % STRIDE), constant_values=len(rows.weights) - 1)
    memory = _stored(network, rows, rows.padded([kept])[0], outcome, neighbours, deadline)
    unseen = torch.from_numpy(np.stack([~np.isin(kept, fold.train) for fold in folds]))[:, None]
    unseen, held_out = unseen.to(memory.bias.device), rows.padded([f.held_out for f in folds])

    def near(index: Tensor) -> Iterator[Neighbours]:
        bias = memory.bias.masked_fill(unseen, FAR)
        return (memory.near(own, bias) for own, _ in _batches(network, rows, index, deadline))

    places = permutation(held_out.shape[1], held_out.device)[:_JUDGING_ROWS]
    judging = held_out[:, places]
    found = Neighbours(*(torch.cat(parts, 1) for parts in zip(*near(judging), strict=True)))
    unit = found.distances.amax(-1).median(1).values.clamp(min=1e-3)[:, None, None]
    memory.projection /= unit  # distances count in the usual reach of a row's neighbours
    memory.keys /= unit
    memory.bias = (memory.bias / unit**2).where(memory.weights > 0, FAR)
    found = found._replace(distances=found.distances / unit)
    answers = outcome.held_out[:, places]
    _choose_heads(memory, found, answers, rows.targets[judging], rows.weights[judging])
    if memory.heads[:, 2].any():
        corrected, done = [], 0
        for own in near(held_out):
            answers = outcome.held_out[:, done : (done := done + own.weights.shape[1])]
            corrected.append(memory.corrected(answers, own))
        outcome.held_out = torch.cat(corrected, 1)
        network.memory, outcome.temperature = memory, 1.0
