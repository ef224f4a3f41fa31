"""TabArena's splits, which are OpenML's repeated 3-fold cross-validation, made without OpenML."""

import warnings

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from ...splits import Fold
from .tabarena import FOLDS

_BAG_FOLDS = 8
_BAG_SEED = 1  # AutoGluon adds the level of its stack, which is 1, to its own seed of 0


class _JavaRandom:
    """``java.util.Random``, as Java's documentation specifies it. OpenML shuffles rows with it."""

    _MULTIPLIER = 0x5DEECE66D
    _INCREMENT = 0xB
    _MODULUS = 2**48

    def __init__(self, seed: int) -> None:
        self._state = (seed ^ self._MULTIPLIER) % self._MODULUS

    def next_int(self, bound: int) -> int:
        """Return a whole number from 0 to ``bound - 1``."""
        if bound.bit_count() == 1:  # for a power of two, Java takes the high bits
            return (bound * self._next_31_bits()) >> 31
        unbiased_limit = 2**31 - 2**31 % bound
        bits = self._next_31_bits()
        while bits >= unbiased_limit:
            bits = self._next_31_bits()
        return bits % bound

    def _next_31_bits(self) -> int:
        self._state = (self._state * self._MULTIPLIER + self._INCREMENT) % self._MODULUS
        return self._state >> 17


def openml_splits(target: np.ndarray, *, stratify: bool, repeats: int) -> list[Fold]:
    """Return the splits, of which number s is fold s % 3 of repeat s // 3.

    Their rows are in OpenML's order, on which the folds of TabArena's bags depend.
    """
    random = _JavaRandom(0)
    labels = target.tolist()
    order = list(range(len(target)))
    splits = []
    for _ in range(repeats):  # each repeat goes on from the order that the last one left
        _shuffle(order, random)
        if stratify:
            _gather_classes(order, labels)
            order = _dealt_to_folds(order)
        parts = np.array_split(np.array(order), FOLDS)
        for fold, held_out in enumerate(parts):
            train = np.concatenate(parts[:fold] + parts[fold + 1 :])
            splits.append(Fold(train=train, held_out=held_out))
    return splits


def bag_folds(target: np.ndarray, *, stratify: bool) -> list[Fold]:
    """Return the folds of TabArena's bags, for a split's training rows in OpenML's order."""
    splitter = KFold(_BAG_FOLDS, shuffle=True, random_state=_BAG_SEED)
    if stratify:
        splitter = StratifiedKFold(_BAG_FOLDS, shuffle=True, random_state=_BAG_SEED)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return [Fold(train, held_out) for train, held_out in splitter.split(target, target)]


def _shuffle(order: list[int], random: _JavaRandom) -> None:
    for position in range(len(order) - 1, 0, -1):
        _swap(order, position, random.next_int(position + 1))


def _gather_classes(order: list[int], labels: list[int]) -> None:
    """Bring each class's rows together. A stable sort would leave them in another order."""
    placed_count = 0
    while placed_count < len(order):
        label = labels[order[placed_count]]
        for position in range(placed_count, len(order)):
            if labels[order[position]] == label:
                _swap(order, placed_count, position)
                placed_count += 1


def _dealt_to_folds(order: list[int]) -> list[int]:
    dealt = []
    for fold in range(FOLDS):
        dealt += order[fold::FOLDS]
    return dealt


def _swap(order: list[int], first: int, second: int) -> None:
    order[first], order[second] = order[second], order[first]
