"""Every way in which rows are divided.

An outer split sets a trial's test rows aside: ``hold_out`` and ``cross_validation_fold``. Inner
folds divide its training rows again, to stop early, calibrate or tune: ``Validation``. Both follow
the groups or the times of the ``Rows``, so that held-out rows are as new to a model as later rows
will be. Without groups or times they divide the distinct rows, and each copy follows its original.

The seed alone decides, so every model of a trial gets the same rows. All draws use ``RandomState``,
whose stream is the same in every version of NumPy.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from .copies import distinct_rows
from .errors import InputError, warn
from .parameters import whole
from .rows import Rows
from .table.ordering import as_column, sortable_times

MAX_FOLDS = 100


class Fold(NamedTuple):
    """The positions of the rows to train on, and of those that are held out."""

    train: np.ndarray
    held_out: np.ndarray

    @classmethod
    def from_mask(cls, is_held_out: np.ndarray) -> "Fold":
        return cls(train=np.flatnonzero(~is_held_out), held_out=np.flatnonzero(is_held_out))

    def with_copies(self, labels: np.ndarray) -> "Fold":
        """Turn a fold of the distinct rows into one of all rows, by each row's distinct row."""
        return Fold.from_mask(np.isin(labels, self.held_out))

    def digest(self) -> str:
        """A short fingerprint, to tell whether two runs divided the rows alike."""
        positions = np.concatenate([self.train, [-1], self.held_out]).astype("<i8")
        return hashlib.sha256(positions.tobytes()).hexdigest()[:12]


# Outer splits. Records are checked against them, so a seed must give the same rows for good.


def hold_out(rows: Rows, *, test_size: float, seed: int, stratify: bool = False) -> Fold:
    """Hold out about ``test_size`` of the rows: the latest, whole groups, or a random sample."""
    test_count = math.ceil(round(len(rows) * test_size, 6))
    if rows.times is not None:
        return _from_moment(_ranks(rows.times), test_count)

    generator = np.random.RandomState(seed)
    order = generator.permutation(len(rows))
    if rows.groups is not None:
        return Fold.from_mask(_sample_of_groups(_ranks(rows.groups), test_count, generator))
    if rows.copies is not None:
        originals, labels = _originals(rows.target, rows.copies)
        fold = hold_out(originals, test_size=test_size, seed=seed, stratify=stratify)
        return fold.with_copies(labels)

    if stratify:  # take even steps through the rows, sorted by their target
        steps = (np.arange(test_count) + generator.rand()) * len(rows) / test_count
        test = _sorted_by_target(order, rows.target)[steps.astype(int)]
    else:
        test = order[:test_count]
    return Fold.from_mask(np.isin(np.arange(len(rows)), test))


def cross_validation_fold(
    rows: Rows, *, fold_count: int, seed: int, stratify: bool = False
) -> Fold:
    """Fold ``seed % fold_count`` of repeat ``seed // fold_count``.

    Rows with times are backtested: they are cut into ``fold_count + 1`` periods, and each period
    but the first is tested after training on all before it.
    """
    repeat, fold = divmod(seed, fold_count)
    if rows.times is not None:
        periods = _periods(_ranks(rows.times), fold_count + 1)
        return Fold(np.flatnonzero(periods <= fold), np.flatnonzero(periods == fold + 1))

    generator = np.random.RandomState(repeat)
    if rows.groups is not None:
        return Fold.from_mask(_deal_groups(_ranks(rows.groups), fold_count, generator) == fold)
    if rows.copies is not None:
        originals, labels = _originals(rows.target, rows.copies)
        split = cross_validation_fold(
            originals, fold_count=fold_count, seed=seed, stratify=stratify
        )
        return split.with_copies(labels)

    order = generator.permutation(len(rows))
    if stratify:
        order = _sorted_by_target(order, rows.target)
    # Deal the rows like cards: each round gives one row to every fold, in a random order.
    round_count = math.ceil(len(rows) / fold_count)
    dealt_folds = generator.rand(round_count, fold_count).argsort(axis=1).ravel()
    return Fold.from_mask(dealt_folds[np.argsort(order)] == fold)


def _originals(target: np.ndarray, copies: np.ndarray) -> tuple[Rows, np.ndarray]:
    """The targets of the rows without their copies, and each row's position among those."""
    firsts, labels = distinct_rows(copies)
    return Rows(features=None, target=target[firsts]), labels


def _ranks(values: np.ndarray) -> np.ndarray:
    """Number the distinct groups or times from 0 up, in sorted order."""
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def _sorted_by_target(order: np.ndarray, target: np.ndarray) -> np.ndarray:
    return order[np.argsort(target[order], kind="stable")]


def _from_moment(moments: np.ndarray, count: int) -> Fold:
    """Hold out the latest ``count`` rows, and all others of their moments but the very first."""
    cut = np.sort(moments)[-count]
    return Fold.from_mask(moments >= max(cut, 1))


def _sample_of_groups(
    groups: np.ndarray, row_count: int, generator: np.random.RandomState
) -> np.ndarray:
    """Mark random groups, of about ``row_count`` rows in all. One group is always left."""
    shuffled_groups = generator.permutation(groups.max() + 1)
    running_sizes = np.bincount(groups)[shuffled_groups].cumsum()[:-1]
    if len(running_sizes) == 0:
        return np.zeros(len(groups), dtype=bool)
    group_count = np.abs(running_sizes - row_count).argmin() + 1
    return np.isin(groups, shuffled_groups[:group_count])


def _deal_groups(
    groups: np.ndarray, fold_count: int, generator: np.random.RandomState
) -> np.ndarray:
    """Each row's fold. In a random order, each group joins the fold that is smallest so far."""
    group_sizes = np.bincount(groups)
    fold_sizes = np.zeros(fold_count)
    fold_of_group = np.empty(len(group_sizes), dtype=int)
    for group in generator.permutation(len(group_sizes)):
        smallest_fold = fold_sizes.argmin()
        fold_of_group[group] = smallest_fold
        fold_sizes[smallest_fold] += group_sizes[group]
    return fold_of_group[groups]


def _periods(moments: np.ndarray, count: int) -> np.ndarray:
    """Each row's period, of ``count`` with about as many rows. A moment's rows stay together."""
    sizes = np.bincount(moments)
    middles = sizes.cumsum() - sizes / 2
    period_of_moment = (middles * count // len(moments)).astype(int)
    return period_of_moment[moments]


# Inner folds. A model chooses their number and their size separately, so they may overlap.


def inner_folds(rows: Rows, seed: int | None) -> "Validation":
    """The rule for these rows: forward in time, by group, or else stratified."""
    if rows.times is not None:
        return Validation("time", keys=_ranks(rows.times))
    if rows.groups is not None:
        return Validation("group", keys=_ranks(rows.groups), seed=seed)
    return Validation("stratified", seed=seed, copies=rows.copies)


@dataclass(frozen=True, eq=False)
class Validation:
    """A rule for inner folds. Give it to an estimator as ``cv``.

    The model says how many folds it wants and how large. With a ``seed``, models that ask alike
    get the same rows. It is also a scikit-learn splitter, of ``n_splits`` folds.

    >>> Validation.forward([2023, 2021, 2024, 2022]).folds([0, 1, 0, 1], count=1, fraction=0.5)
    [Fold(train=array([1, 3]), held_out=array([0, 2]))]
    """

    kind: Literal["random", "stratified", "group", "time", "explicit"]
    keys: np.ndarray | None = None  # each row's group, or the rank of its time
    given: tuple[Fold, ...] = ()  # the folds of an explicit rule
    seed: int | None = None  # None leaves the shuffling to the model
    n_splits: int = 5
    copies: np.ndarray | None = None  # as in ``Rows``

    @classmethod
    def random(cls, seed: int | None = None) -> "Validation":
        """Each fold holds out other rows, whatever their classes."""
        return cls("random", seed=seed)

    @classmethod
    def stratified(cls, seed: int | None = None) -> "Validation":
        """Each fold holds its share of each class. For regression this is ``random``."""
        return cls("stratified", seed=seed)

    @classmethod
    def by_group(cls, groups: Any, seed: int | None = None) -> "Validation":
        """No group is both trained on and held out. Rows without a group form one."""
        codes, _ = pd.factorize(as_column(groups), use_na_sentinel=False)
        return cls("group", keys=codes, seed=seed)

    @classmethod
    def forward(cls, times: Any) -> "Validation":
        """Each fold trains on the rows before a cut, and holds out all the rows after it.

        Our estimators then train again on all the rows, for as many epochs as did well.
        """
        ranks, _ = pd.factorize(sortable_times(times), sort=True)
        return cls("time", keys=ranks)

    @classmethod
    def explicit(cls, folds: Iterable[tuple[Any, Any]]) -> "Validation":
        """These very folds: pairs of row positions or of masks, to train on and to hold out."""
        checked: list[Fold] = []
        for train, held_out in folds:
            fold = Fold(_positions(train), _positions(held_out))
            checked.append(fold)
            if len(checked) > MAX_FOLDS:
                raise InputError(
                    f"cv gives over {MAX_FOLDS} folds, and each fold trains a network. Use fewer "
                    "folds."
                )
            if np.isin(fold.train, fold.held_out).any():
                raise InputError(f"Fold {len(checked)} of cv trains on rows that it holds out.")
        if not checked:
            raise InputError("cv gives no folds. If it is a used-up generator, pass a list.")
        return cls("explicit", given=tuple(checked))

    @classmethod
    def of(
        cls,
        cv: Any,
        X: Any,
        y: np.ndarray,
        *,
        groups: Any,
        classifier: bool,
        copies: np.ndarray | None = None,
    ) -> "Validation":
        """What an estimator's ``cv`` and ``groups`` ask for, checked against these rows.

        The ``copies`` are kept together if ``cv`` is None or a number of folds.
        """
        has_group_for_each_row = isinstance(groups, Sized) and len(groups) == len(y)
        if groups is not None and not has_group_for_each_row:
            raise InputError(f"groups needs one value for each of {len(y)} rows.")
        if isinstance(cv, Validation):
            if groups is not None:
                raise InputError("Give either groups or a Validation as cv, not both.")
            cv._check_row_count(len(y))
            return cv

        rule = cls("stratified", copies=copies)
        if groups is not None:
            rule = cls.by_group(groups)
        if cv is None:
            return rule
        if whole(2).accepts(cv):
            if cv > len(y):
                raise InputError(f"cv asks for {cv} folds of only {len(y)} rows. Use fewer.")
            classes = pd.factorize(y)[0] if classifier else np.zeros(len(y))
            return rule.fixed_to(replace(rule, seed=0).folds(classes, count=cv, fraction=1 / cv))
        try:
            rule = cls.explicit(check_cv(cv, y, classifier=classifier).split(X, y, groups))
        except (TypeError, ValueError) as error:
            raise InputError(f"cv cannot split these rows: {error}") from None
        rule._check_row_count(len(y))
        if _move_forward(rule.given):
            return replace(rule, kind="time")
        return rule

    @property
    def is_by_time(self) -> bool:
        """Whether every fold holds out later rows than it trains on, so none learns the latest."""
        return self.kind == "time" and (self.keys is None or bool(np.ptp(self.keys) > 0))

    def fixed_to(self, folds: Iterable[Fold]) -> "Validation":
        """An explicit rule of folds that this one has drawn. It still knows the copies."""
        fixed = replace(Validation.explicit(folds), copies=self.copies)
        if self.is_by_time:
            return replace(fixed, kind="time")
        return fixed

    def _check_row_count(self, row_count: int) -> None:
        by_row = [values for values in (self.keys, self.copies) if values is not None]
        has_other_keys = any(len(values) != row_count for values in by_row)
        names_later_rows = any(np.concatenate(fold).max() >= row_count for fold in self.given)
        if has_other_keys or names_later_rows:
            raise InputError(
                f"cv was made for other rows than these {row_count}. Build it from the rows that "
                "you pass to fit."
            )

    def take(self, rows: np.ndarray) -> "Validation":
        """The same rule, for a table of the rows at these positions, which may be repeated."""
        if self.keys is not None:
            return replace(self, keys=self.keys[rows])
        folds = []
        for fold in self.given:
            train = np.flatnonzero(np.isin(rows, fold.train))
            held_out = np.flatnonzero(np.isin(rows, fold.held_out))
            if len(train) and len(held_out):
                folds.append(Fold(train, held_out))
        if self.given and not folds:
            raise InputError(
                "No fold of cv has both training and validation rows with a weight above 0. Check "
                "cv and sample_weight."
            )
        if self.copies is not None:
            return replace(self, given=tuple(folds), copies=self.copies[rows])
        return replace(self, given=tuple(folds))

    def folds(
        self, y: Any, count: int, fraction: float, shuffled: np.ndarray | None = None
    ) -> list[Fold]:
        """Up to ``count`` folds that each hold out about ``fraction``; or the explicit ones.

        ``y`` holds class numbers, or floats for regression. ``shuffled`` is the model's own
        permutation of the rows. It is used without a ``seed``, or with nothing to hold out.
        """
        if self.given:
            return list(self.given)
        y = np.asarray(y)
        if len(y) * fraction < 1:
            fraction = 0
        holds_out = fraction > 0
        if shuffled is None or (holds_out and self.seed is not None):
            shuffled = np.random.RandomState(self.seed).permutation(len(y))

        if holds_out and self.keys is not None:
            if np.ptp(self.keys) == 0:
                warn(
                    f"All rows share one {self.kind}, so the validation rows are chosen at random."
                )
            elif self.kind == "time":
                return _forward_folds(_ranks(self.keys), count, fraction)
            else:
                return _group_folds(_ranks(self.keys), shuffled, count, fraction)

        if holds_out and self.copies is not None and np.ptp(self.copies) > 0:
            originals, labels = _originals(y, self.copies)
            folds = replace(self, copies=None).folds(
                originals.target,
                count=count,
                fraction=max(fraction, 1.01 / len(originals)),  # at least one row, after rounding
                shuffled=shuffled[shuffled < len(originals)],
            )
            return [fold.with_copies(labels) for fold in folds]

        has_classes = y.dtype.kind != "f"
        ignores_classes = holds_out and self.kind == "random"
        if has_classes and not ignores_classes:
            shuffled = _spread_classes(shuffled, y)
        return _consecutive_folds(shuffled, count, fraction)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """The folds, as a scikit-learn splitter gives them. Every call gives the same ones."""
        if y is None:
            y = np.zeros(np.shape(X)[0])
        y = np.asarray(y)
        if y.dtype.kind != "f":
            y, _ = pd.factorize(y)
        seeded = replace(self, seed=self.seed or 0)
        fraction = max(1 / self.n_splits, 1 / len(y))
        yield from seeded.folds(y, count=self.n_splits, fraction=fraction)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if self.given:
            return len(self.given)
        if self.keys is not None:  # few groups or moments give fewer folds
            return len(list(self.split(self.keys)))
        return self.n_splits

    def __repr__(self) -> str:
        return f"Validation({self.kind!r}, seed={self.seed})"


def _positions(rows: Any) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.dtype == bool:
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu" or rows.min() < 0:
        raise InputError(
            "Each fold of cv must be two arrays of row positions: whole numbers from 0 up."
        )
    return rows.astype(np.int64)


def _move_forward(folds: tuple[Fold, ...]) -> bool:
    """Whether they are like a ``TimeSeriesSplit``'s, in whatever order the rows stand.

    One fold then trains on rows that another holds out, and no fold on the rows of the last.
    """
    trained = np.concatenate([fold.train for fold in folds])
    are_learned = [np.isin(fold.held_out, trained).any() for fold in folds]
    return any(are_learned) and not all(are_learned)


def _spread_classes(order: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Spread each class evenly along the order, so that every stretch holds its share."""
    order = _sorted_by_target(order, classes)
    class_of_row = classes[order]
    class_sizes = np.bincount(classes)
    class_starts = class_sizes.cumsum() - class_sizes
    place_in_class = np.arange(len(order)) - class_starts[class_of_row]
    relative_places = ((place_in_class + 0.5) / class_sizes[class_of_row]).astype(np.float32)
    return order[relative_places.argsort(kind="stable")]


def _consecutive_folds(order: np.ndarray, count: int, fraction: float) -> list[Fold]:
    """Each fold holds out the next stretch of the order, which starts again after its end."""
    edges = (np.arange(count + 1) * fraction * len(order)).round().astype(int)
    folds = []
    for start, size in zip(edges[:-1], np.diff(edges), strict=True):
        rotated = np.roll(order, -start)
        folds.append(Fold(train=rotated[size:], held_out=rotated[:size]))
    return folds


def _group_folds(
    groups: np.ndarray, shuffled: np.ndarray, count: int, fraction: float
) -> list[Fold]:
    """Lay the groups along a line by their sizes. A fold takes those whose middles it covers."""
    sizes = np.bincount(groups)
    order = shuffled[shuffled < len(sizes)]
    middles = np.empty(len(sizes))
    # The small shift settles a middle that lies exactly on the edge between two folds.
    middles[order] = (sizes[order].cumsum() - sizes[order] / 2) / len(groups) + 1e-12
    folds = []
    for number in range(count):
        is_covered = (middles - number * fraction) % 1 < fraction
        if is_covered.any() and not is_covered.all():
            folds.append(Fold.from_mask(is_covered[groups]))
    if not folds:
        folds.append(Fold.from_mask(groups == sizes.argmin()))
    return folds


def _forward_folds(moments: np.ndarray, count: int, fraction: float) -> list[Fold]:
    """The cuts lie evenly about ``1 - fraction``, so that some folds train on recent rows."""
    held_out_shares = 2 * fraction * np.arange(count, 0, -1) / (count + 1)
    folds: list[Fold] = []
    for share in held_out_shares:
        fold = _from_moment(moments, math.ceil(share * len(moments)))
        if not folds or len(fold.train) > len(folds[-1].train):  # two cuts may meet
            folds.append(fold)
    return folds
