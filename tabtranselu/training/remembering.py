"""Give a trained network its memory, if held-out rows show that it helps.

Shapes are those of ``nn/memory.py``.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..deadline import Deadline
from ..engine.neighbours import KEYS_AT_ONCE, nearest
from ..engine.program import Outputs
from ..inference import passes
from ..losses import Loss
from ..nn.memory import FAR, Memory, Neighbours, apply_correction, mean_answers
from ..nn.network import TabTranSELU
from ..nn.randomness import permutation
from ..splits import Fold
from .loop import Outcome
from .losses import answer_losses
from .rows import EncodedRows

# What a member may store.
_MOST_ROWS = 2**15
_MOST_VALUES = 2**21
_KEY_WIDTH = 32
# The rows of each member that the projection is learned from, and that the heads are chosen on.
_PROJECTION_ROWS = 256
_JUDGING_ROWS = 1_024
# The settings that are tried.
_SHARPNESSES = (2.0, 5.0, 10.0, 20.0)
_SINKS = (0.03, 0.3, 3.0)
_SHARES_BY_HEAD = ((0.25, 0.5, 0.75, 1.0), (0.1, 0.2, 0.35, 0.5))
# A memory slows every prediction, so a head must clearly lower the held-out loss.
_LEAST_GAIN = 0.002  # as a share of the loss
_LEAST_STANDARD_ERRORS = 1.5


@dataclass(frozen=True)
class _Reader:
    """Runs the network over training rows, until the time is up."""

    network: TabTranSELU
    rows: EncodedRows
    deadline: Deadline

    def batches(self, index: Tensor) -> Iterator[Outputs]:
        """The features and outputs of each member's rows at ``index`` (M, B)."""
        rows = self.rows
        for batch in passes(self.network, rows.numbers, rows.codes, index, features=True):
            if self.deadline.passed:
                raise TimeoutError
            yield batch

    def neighbours(self, index: Tensor, memory: Memory, hidden: Tensor) -> Iterator[Neighbours]:
        """The neighbours of those rows, among the stored rows that are not ``hidden`` (M, 1, N)."""
        bias = memory.bias.masked_fill(hidden, FAR)
        for batch in self.batches(index):
            yield memory.neighbours_of(batch.features, bias, nearest)


@torch.no_grad()
def remember(
    network: TabTranSELU,
    rows: EncodedRows,
    folds: Sequence[Fold],
    outcome: Outcome,
    *,
    neighbours: int,
    loss: Loss,
    deadline: Deadline,
) -> None:
    """Add the memory to ``network``, and its corrections to ``outcome``.

    A held-out row reads only the rows that its member trained on. Raises ``TimeoutError``, having
    changed nothing, when the time is up.
    """
    assert outcome.held_out is not None
    reader = _Reader(network, rows, deadline)
    stored = _rows_to_store(rows, folds, outputs=outcome.held_out.shape[-1])
    memory = _idle_memory(
        reader,
        rows.padded([stored])[0],
        temperature=outcome.temperature,
        neighbours=neighbours,
        loss=loss,
    )
    not_trained_on = np.stack([~np.isin(stored, fold.train) for fold in folds])
    hidden = torch.from_numpy(not_trained_on)[:, None].to(memory.bias.device)
    held_out = rows.padded([fold.held_out for fold in folds])

    sample = permutation(held_out.shape[1], held_out.device)[:_JUDGING_ROWS]
    judged = held_out[:, sample]
    joined = _rescale_distances(memory, _joined(reader.neighbours(judged, memory, hidden)))
    judge = _Judge(rows.targets[judged], rows.weights[judged], loss)
    _choose_heads(memory, joined, outcome.held_out[:, sample], judge)
    _, _, head_shares = memory.heads.T
    if not head_shares.any():
        return

    corrected = []
    start = 0
    for batch in reader.neighbours(held_out, memory, hidden):
        end = start + batch.weights.shape[1]
        corrected.append(memory.corrected(outcome.held_out[:, start:end], batch))
        start = end
    outcome.held_out = torch.cat(corrected, 1)
    outcome.temperature = 1.0  # the memory applies it
    network.memory = memory


@torch.no_grad()
def remember_as(
    validated: Memory,
    network: TabTranSELU,
    rows: EncodedRows,
    folds: Sequence[Fold],
    *,
    deadline: Deadline,
) -> None:
    """Give a network that has no held-out rows a memory with the ``validated`` one's settings."""
    reader = _Reader(network, rows, deadline)
    positions = _rows_to_store(rows, folds, outputs=validated.targets.shape[-1])
    stored = rows.padded([positions])[0]
    memory = _idle_memory(
        reader,
        stored,
        temperature=float(validated.temperature),
        neighbours=validated.neighbours,
        loss=validated.loss,
    )
    sample = stored[:_JUDGING_ROWS].expand(network.members, -1)
    none_hidden = torch.zeros_like(memory.bias, dtype=torch.bool)
    batches = reader.neighbours(sample, memory, none_hidden)
    _rescale_distances(memory, _joined(batches))
    memory.heads.copy_(validated.heads)
    network.memory = memory


def _joined(batches: Iterator[Neighbours]) -> Neighbours:
    return Neighbours(*(torch.cat(parts, 1) for parts in zip(*batches, strict=True)))


def _rows_to_store(rows: EncodedRows, folds: Sequence[Fold], *, outputs: int) -> np.ndarray:
    """Rows that some member trained on, in a random order, padded as the engine's search needs."""
    trained = np.unique(np.concatenate([fold.train for fold in folds]))
    most = min(_MOST_ROWS, _MOST_VALUES // (_KEY_WIDTH + outputs))
    stored = trained[permutation(len(trained))[:most].numpy()]
    padding_row = len(rows.weights) - 1
    return np.pad(stored, (0, -len(stored) % KEYS_AT_ONCE), constant_values=padding_row)


def _idle_memory(
    reader: _Reader, stored: Tensor, *, temperature: float, neighbours: int, loss: Loss
) -> Memory:
    """A memory of the rows at ``stored`` (N,), with heads that do nothing yet."""
    index = stored.expand(reader.network.members, -1)
    first_batches = reader.batches(index[:, :_PROJECTION_ROWS])
    sample = torch.cat([batch.features for batch in first_batches], 1)
    centre = sample.mean(1, keepdim=True)
    projection = _projection(reader.network, sample)
    key_batches = []
    answer_batches = []
    for batch in reader.batches(index):
        key_batches.append((batch.features - centre) @ projection)
        answer_batches.append(mean_answers(batch.heads, temperature, loss))
    keys = torch.cat(key_batches, 1)
    answers = torch.cat(answer_batches, 1)

    weights = reader.rows.weights[stored]
    targets = reader.rows.targets[stored]
    if not targets.is_floating_point():
        targets = functional.one_hot(targets, answers.shape[-1])
    targets = targets.float().view(len(stored), -1)
    return Memory(
        neighbours,
        loss,
        centre=centre,
        projection=projection,
        keys=keys,
        bias=(keys.square().sum(-1) / 2).where(weights > 0, FAR)[:, None],
        weights=weights,
        targets=targets,
        residuals=targets - answers,
        heads=centre.new_tensor([[1.0, 1.0, 0.0]] * 2),
        temperature=centre.new_tensor(temperature),
    )


def _projection(network: TabTranSELU, features: Tensor) -> Tensor:
    """(M, F, E): the directions that move the head's answer, each by the root of how much."""
    with torch.enable_grad():
        features = features.clone().requires_grad_()
        answers = network.head(features).mean(2)
        if answers.shape[-1] > 1:  # the lead of each row's likeliest class
            answers = answers.amax(-1) - answers.mean(-1)
        (slopes,) = torch.autograd.grad(answers.sum(), features)
    _, sizes, directions = torch.linalg.svd(slopes, full_matrices=False)
    return (directions.mT * sizes.sqrt()[:, None])[..., :_KEY_WIDTH]


def _rescale_distances(memory: Memory, neighbours: Neighbours) -> Neighbours:
    """Make 1 the median distance from a row to its farthest neighbour, in the memory and here."""
    unit = neighbours.distances.amax(-1).median(1).values.clamp(min=1e-3)[:, None, None]
    memory.projection /= unit
    memory.keys /= unit
    memory.bias = (memory.bias / unit**2).where(memory.weights > 0, FAR)
    return neighbours._replace(distances=neighbours.distances / unit)


@dataclass(frozen=True)
class _Judge:
    """The targets and weights (M, B) of the held-out rows that the heads are chosen on."""

    targets: Tensor
    weights: Tensor
    loss: Loss

    def losses(self, answers: Tensor) -> Tensor:
        """The weighted loss of each row but the padding."""
        losses = answer_losses(answers, self.targets, self.loss)
        return (losses * self.weights)[self.weights > 0]


def _choose_heads(memory: Memory, neighbours: Neighbours, answers: Tensor, judge: _Judge) -> None:
    """Give each head in turn its best setting, if that clearly lowers the loss."""
    for head in range(len(memory.heads)):
        losses_before = judge.losses(answers)
        lowest_loss = losses_before.mean() * (1 - _LEAST_GAIN)
        best_setting = None
        best_answers = answers
        for setting, corrected in _candidates(head, neighbours, answers, judge.loss):
            loss = judge.losses(corrected).mean()
            if loss < lowest_loss:
                lowest_loss = loss
                best_setting = setting
                best_answers = corrected
        if best_setting is None:
            continue
        gains = losses_before - judge.losses(best_answers)
        if gains.mean() * math.sqrt(len(gains)) > _LEAST_STANDARD_ERRORS * gains.std():
            memory.heads[head] = answers.new_tensor(best_setting)
            answers = best_answers


def _candidates(
    head: int, neighbours: Neighbours, answers: Tensor, loss: Loss
) -> Iterator[tuple[list[float], Tensor]]:
    """Each setting of a head, as its sharpness, sink and share, with the answers that it gives."""
    for sharpness, relative_sink in product(_SHARPNESSES, _SINKS):
        sink = relative_sink * math.exp(-sharpness / 2)  # the weight of a row at distance 1/2
        attention = neighbours.attention(sharpness, sink)
        correction = neighbours.correction(head, attention, answers, loss)
        for share in _SHARES_BY_HEAD[head]:
            yield [sharpness, sink, share], apply_correction(answers, share * correction, loss)
