"""Simulated comparisons of fitted models whose true gaps are known, for ``marks.py``.

Each table has ``EQUAL_MODELS`` models that are equal by symmetry: they are one learner, and each
has its own columns, drawn alike. One more model has noisier columns, and so is truly worse.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from tabtranselu import splits
from tabtranselu.rows import Rows
from tabtranselu.runners.data.specs import SplitSpec

EQUAL_MODELS = 8
MODELS = EQUAL_MODELS + 1
_FIRST_SEED = 100
_TREE_DEPTH = 4
_TREE_BINS = 8
_LEAST_LEAF = 3


@dataclass(frozen=True, kw_only=True)
class Design:
    """A table's size and structure, and how it is split."""

    rows: int
    split: SplitSpec
    seeds: int
    groups: int = 0
    memory: float = 0  # the correlation of one moment with the next
    handicap: float  # the noise that is added to the worse model's columns

    @property
    def title(self) -> str:
        """Such as "5 folds × 3, 200 rows"."""
        folds = self.split.folds
        if not folds:
            splits = f"{self.seeds} hold-outs"
        elif self.split.kind == "time":
            splits = f"{folds} backtests"
        elif self.seeds > folds:
            splits = f"{folds} folds × {self.seeds // folds}"
        else:
            splits = f"{folds} folds"
        if self.groups:
            return f"{splits}, {self.groups} groups"
        return f"{splits}, {self.rows:,} rows"


_FOLDS = SplitSpec(folds=5)
_HOLD_OUTS = SplitSpec()
_GROUP_FOLDS = SplitSpec(kind="group", column="group", folds=5)
_BACKTESTS = SplitSpec(kind="time", column="time", folds=5)
DESIGNS = [
    Design(rows=200, split=_FOLDS, seeds=15, handicap=0.9),
    Design(rows=2000, split=_FOLDS, seeds=5, handicap=0.45),
    Design(rows=600, split=_HOLD_OUTS, seeds=3, handicap=0.9),
    Design(rows=3000, split=_HOLD_OUTS, seeds=3, handicap=0.9),
    Design(rows=300, split=_HOLD_OUTS, seeds=10, handicap=0.9),
    Design(rows=240, split=_GROUP_FOLDS, seeds=15, groups=12, handicap=2),
    Design(rows=900, split=_GROUP_FOLDS, seeds=5, groups=60, handicap=1.1),
    Design(rows=360, split=_BACKTESTS, seeds=5, memory=0.8, handicap=2),
    Design(rows=1200, split=_BACKTESTS, seeds=5, memory=0.98, handicap=2),
    Design(rows=4000, split=_BACKTESTS, seeds=5, memory=0.8, handicap=1),
]


class Table:
    """One draw of a design's rows. The target is a signal plus noise, which no column shows."""

    def __init__(self, design: Design, generator: np.random.Generator, *, has_classes: bool):
        self.design = design
        self.generator = generator
        self.groups = None
        self.times = None
        if design.groups:  # of unequal sizes: the largest has about five times the smallest's rows
            edges = np.linspace(1, 5, design.groups).cumsum()
            self.groups = np.searchsorted(edges / edges[-1], np.arange(design.rows) / design.rows)
        if design.memory:
            self.times = np.arange(design.rows)

        self.signal = self.noise()
        self.target = self.signal + 0.7 * self.noise()
        if design.memory:  # the level drifts, and the swings grow
            drift = generator.normal(size=design.rows).cumsum() / np.sqrt(design.rows)
            self.target = (self.target + drift / 2) * np.linspace(1, 2, design.rows)
        if has_classes:
            self.target = (self.target > np.quantile(self.target, 0.7)).astype(np.int64)

        rows = Rows(features=self.signal, target=self.target, groups=self.groups, times=self.times)
        self.seeds = range(_FIRST_SEED, _FIRST_SEED + design.seeds)
        self.folds = [self._fold(rows, seed, stratify=has_classes) for seed in self.seeds]

    def _fold(self, rows: Rows, seed: int, *, stratify: bool) -> splits.Fold:
        split = self.design.split
        if split.folds:
            return splits.cross_validation_fold(
                rows, fold_count=split.folds, seed=seed, stratify=stratify
            )
        return splits.hold_out(rows, test_size=split.test_size, seed=seed, stratify=stratify)

    def noise(self, *shape: int) -> np.ndarray:
        """Noise of variance 1, (*shape, rows). Half of it is the group's, or lasts over time."""
        design = self.design
        noise = self.generator.normal(size=(*shape, design.rows))
        if design.groups:
            shared = self.generator.normal(size=(*shape, design.groups))[..., self.groups]
        elif design.memory:
            shocks = self.generator.normal(size=(*shape, design.rows))
            shocks[..., 1:] *= np.sqrt(1 - design.memory**2)
            shared = lfilter([1], [1, -design.memory], shocks)
        else:
            return noise
        return (noise + shared) / np.sqrt(2)

    def readings(self, count: int, *, blur: float) -> np.ndarray:
        """Each model's own noisy readings of the signal, (models, count, rows)."""
        columns = self.signal + blur * self.noise(MODELS, count)
        columns[-1] += self.design.handicap * self.noise()
        return columns

    def training_masks(self) -> np.ndarray:
        masks = np.zeros((len(self.folds), self.design.rows))
        for mask, fold in zip(masks, self.folds, strict=True):
            mask[fold.train] = 1
        return masks


# A learner fits every model on every split, and predicts all rows: (models, splits, rows).


def linear(table: Table) -> np.ndarray:
    """A stable learner. Its models differ by the test rows that suit them."""
    return _least_squares(table, table.readings(2, blur=0.7))


def overfitted(table: Table) -> np.ndarray:
    """The models share the signal, and differ only in the useless columns that they overfit."""
    columns = np.concatenate([table.readings(1, blur=0), table.noise(MODELS, 6)], axis=1)
    return _least_squares(table, columns)


def erratic(table: Table) -> np.ndarray:
    """Each fit stops at a random point on its way from the mean, as a network's may."""
    predictions = linear(table)
    masks = table.training_masks()
    means = (masks @ table.target / masks.sum(axis=1))[:, None]
    progress = table.generator.uniform(0.5, 1, size=(MODELS, len(masks), 1))
    return means + progress * (predictions - means)


def _least_squares(table: Table, columns: np.ndarray) -> np.ndarray:
    columns = np.concatenate([columns, np.ones_like(columns[:, :1])], axis=1)
    trained_on = columns[:, None] * table.training_masks()[:, None]
    products = trained_on @ columns[:, None].mT
    coefficients = np.linalg.solve(products, (trained_on @ table.target)[..., None])
    return coefficients[..., 0] @ columns


def tree(table: Table) -> np.ndarray:
    """An unstable learner: a greedy regression tree on binned columns, grown level by level."""
    columns = table.readings(2, blur=0.4)
    bins = columns.argsort().argsort() * _TREE_BINS // table.design.rows
    masks = table.training_masks()
    bins = np.repeat(bins, len(masks), axis=0)  # (trees, columns, rows)
    weights = np.tile(masks, (MODELS, 1))  # (trees, rows)
    targets = weights * table.target

    nodes = np.broadcast_to(np.arange(len(weights))[:, None], weights.shape)
    node_count = len(weights)
    for _ in range(_TREE_DEPTH):
        gains = [
            _gains(nodes * _TREE_BINS + column, weights, targets, node_count)
            for column in bins.swapaxes(0, 1)
        ]
        best_column, best_bin = np.divmod(np.hstack(gains).argmax(axis=1), _TREE_BINS)
        values = np.where(best_column[nodes] == 0, bins[:, 0], bins[:, 1])
        nodes = 2 * nodes + (values > best_bin[nodes])
        node_count *= 2

    # Each leaf also gets one row of the tree's mean, so that no probability is 0.
    means = targets.sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    sums = np.bincount(nodes.ravel(), targets.ravel())[nodes] + means
    counts = np.bincount(nodes.ravel(), weights.ravel())[nodes] + 1
    return (sums / counts).reshape(MODELS, len(masks), -1)


def _gains(
    cells: np.ndarray, weights: np.ndarray, targets: np.ndarray, node_count: int
) -> np.ndarray:
    """The fall in squared error from cutting each node after each bin: (nodes, bins)."""

    def running_total(values: np.ndarray) -> np.ndarray:
        totals = np.bincount(cells.ravel(), values.ravel(), minlength=node_count * _TREE_BINS)
        return totals.reshape(node_count, _TREE_BINS).cumsum(axis=1)

    left_counts = running_total(weights)
    left_sums = running_total(targets)
    right_counts = left_counts[:, -1:] - left_counts
    right_sums = left_sums[:, -1:] - left_sums
    gains = left_sums**2 / left_counts.clip(min=1) + right_sums**2 / right_counts.clip(min=1)
    gains[np.minimum(left_counts, right_counts) < _LEAST_LEAF] = -2
    gains[:, -1] = -1  # where no cut is allowed, all rows go left
    return gains


LEARNERS: list[Callable[[Table], np.ndarray]] = [linear, overfitted, erratic, tree]
