"""Which rows a model holds out, to stop early, calibrate or tune on."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from .errors import InputError
from .parameters import whole
from .table.cells import Cells
from .table.kinds import Category
from .table.reading import Reading
from .table.schema import Schema, guess_kind
from .table.text import Text

MAX_FOLDS = 100


class Fold(NamedTuple):
    train: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True, eq=False)
class Validation:
    """A rule for inner folds. Give it to an estimator as ``cv``.

    The model says how many folds it wants and how large; with a ``seed``, models that ask alike
    get the same rows. It is also a scikit-learn splitter, of ``n_splits`` folds.

    >>> Validation.forward([2023, 2021, 2024, 2022]).folds([0, 1, 0, 1], count=1, fraction=0.5)
    [Fold(train=array([1, 3]), held_out=array([0, 2]))]
    """

    kind: Literal["random", "stratified", "group", "time", "explicit"]
    keys: np.ndarray | None = None  # each row's group, or the rank of its time
    given: tuple[Fold, ...] = ()
    seed: int | None = None  # None: the model's own
    n_splits: int = 5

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
        return cls("group", pd.factorize(_column(groups), use_na_sentinel=False)[0], seed=seed)

    @classmethod
    def forward(cls, times: Any) -> "Validation":
        """Each fold trains on the rows before a cut, and holds out all the rows after it."""
        column = _column(times).infer_objects()
        if column.dtype.kind in "OU" and not _are_dates(column):
            column = _read_times(column)
        if column.isna().any() or not (column.dtype.kind in "iufMm" or _are_dates(column)):
            raise InputError("To validate forward in time, each row needs a date or a number.")
        return cls("time", pd.factorize(column, sort=True)[0])

    @classmethod
    def explicit(cls, folds: Iterable[tuple[Any, Any]]) -> "Validation":
        """Pairs of row positions, or of masks: to train on, and to hold out."""
        given: list[Fold] = []
        for pair in folds:
            given.append(fold := Fold(*map(_positions, pair)))
            if len(given) > MAX_FOLDS:
                raise InputError(f"cv gives over {MAX_FOLDS} folds, each a network. Use fewer.")
            if np.isin(*fold).any():
                raise InputError(f"Fold {len(given)} of cv trains on rows that it holds out.")
        if not given:
            raise InputError("cv gives no folds. If it is a used-up generator, pass a list.")
        return cls("explicit", given=tuple(given))

    @classmethod
    def of(cls, cv: Any, X: Any, y: np.ndarray, groups: Any, classifier: bool) -> "Validation":
        """What an estimator's ``cv`` and ``groups`` ask for, checked against these rows."""
        if groups is not None and len(groups) != len(y):
            raise InputError(f"groups needs one value for each of {len(y)} rows.")
        if isinstance(cv, Validation):
            if groups is not None:
                raise InputError("Give either groups or a Validation as cv, not both.")
            found = cv
        elif cv is None or whole(2).accepts(cv):
            found = cls.stratified() if groups is None else cls.by_group(groups)
            if cv is not None:
                labels = pd.factorize(y)[0] if classifier else np.zeros(len(y))
                found = cls.explicit(replace(found, seed=0).folds(labels, cv, 1 / cv))
        else:
            try:
                found = cls.explicit(check_cv(cv, y, classifier=classifier).split(X, y, groups))
            except (TypeError, ValueError) as error:
                raise InputError(f"cv cannot split these rows: {error}") from None
        beyond = any(max(part) >= len(y) for fold in found.given for part in fold)
        if beyond or (found.keys is not None and len(found.keys) != len(y)):
            raise InputError(f"cv was made for other rows than these {len(y)}. Make it again.")
        return found

    def take(self, rows: np.ndarray) -> "Validation":
        """The same rule, for a table made of these rows. A row may be taken several times."""
        moved = (Fold(*(np.flatnonzero(np.isin(rows, part)) for part in f)) for f in self.given)
        given = tuple(fold for fold in moved if len(fold.train) and len(fold.held_out))
        if self.given and not given:
            raise InputError("No fold of cv has rows with weight on both of its sides.")
        return replace(self, keys=None if self.keys is None else self.keys[rows], given=given)

    def folds(
        self, y: Any, count: int, fraction: float, shuffled: np.ndarray | None = None
    ) -> list[Fold]:
        """Up to ``count`` folds that each hold out about ``fraction``; or the explicit ones.

        ``y`` holds class numbers, or floats for regression. ``shuffled`` is the model's own
        permutation of the rows, used without a ``seed`` or with nothing to hold out.
        """
        if self.given:
            return list(self.given)
        y = np.asarray(y)
        fraction *= len(y) * fraction >= 1
        if shuffled is None or (fraction and self.seed is not None):
            shuffled = np.random.RandomState(self.seed).permutation(len(y))
        if fraction and self.keys is not None:
            if np.ptp(self.keys):
                draw = _forward if self.kind == "time" else _by_group
                return draw(self.keys, shuffled, count, fraction)
            warnings.warn(f"All rows share one {self.kind}, so validation is random.", stacklevel=2)
        if y.dtype.kind != "f" and not (fraction and self.kind == "random"):
            shuffled = _classes_spread(shuffled, y)
        edges = (np.arange(count + 1) * fraction * len(y)).round().astype(int)
        turned = (np.roll(shuffled, -edge) for edge in edges)
        return [Fold(o[size:], o[:size]) for o, size in zip(turned, np.diff(edges), strict=False)]

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        y = np.zeros(np.shape(X)[0]) if y is None else np.asarray(y)
        labels = y if y.dtype.kind == "f" else pd.factorize(y)[0]
        fixed = replace(self, seed=self.seed or 0)  # every call must give the same folds
        yield from fixed.folds(labels, self.n_splits, max(1 / self.n_splits, 1 / len(y)))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if self.keys is None:
            return len(self.given) or self.n_splits
        return len(list(self.split(self.keys)))

    def __repr__(self) -> str:
        return f"Validation({self.kind!r}, seed={self.seed})"


def _column(values: Any) -> pd.Series:
    if np.ndim(values) != 1:
        raise InputError("Groups and times need one value for each row, not a name or a table.")
    return values if isinstance(values, pd.Series) else pd.Series(np.asarray(values))


def _read_times(texts: pd.Series) -> pd.Series:
    """Dates or numbers that are given as text, as the gate reads them. Other text stays."""
    name = "times" if texts.name is None else str(texts.name)
    texts = texts.astype(object).rename(name)
    kind = guess_kind(Cells(texts, Reading()))
    if kind in (Category, Text):
        return texts
    return Schema.learn(texts.to_frame(), Reading({name: kind.name}))[1][name]


def _are_dates(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("date", "datetime", "period")


def _positions(rows: Any) -> np.ndarray:
    rows = np.asarray(rows)
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows
    if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu" or rows.min() < 0:
        raise InputError("Each side of a fold needs row positions: whole numbers from 0 up.")
    return rows.astype(np.int64)


def _classes_spread(order: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Spread each class evenly along the order, so that every stretch holds its share."""
    order = order[y[order].argsort(kind="stable")]
    counts, labels = np.bincount(y), y[order]
    within = np.arange(len(y)) - (counts.cumsum() - counts)[labels]
    places = ((within + 0.5) / counts[labels]).astype(np.float32)
    return order[places.argsort(kind="stable")]


def _fold(held_out: np.ndarray) -> Fold:
    return Fold(np.flatnonzero(~held_out), np.flatnonzero(held_out))


def _by_group(groups: np.ndarray, shuffled: np.ndarray, count: int, fraction: float) -> list[Fold]:
    """Lay the groups along a line by their sizes; a fold takes those whose middles it covers."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = shuffled[shuffled < len(sizes)]
    middles = np.empty(len(sizes))
    middles[order] = (sizes[order].cumsum() - sizes[order] / 2) / len(groups) + 1e-12
    chosen = [(middles - number * fraction) % 1 < fraction for number in range(count)]
    usable = [one for one in chosen if one.any() and not one.all()]
    return [_fold(one[groups]) for one in usable or [np.arange(len(sizes)) == sizes.argmin()]]


def _forward(times: np.ndarray, shuffled: np.ndarray, count: int, fraction: float) -> list[Fold]:
    """The cuts lie evenly about ``1 - fraction``, so that some folds train on recent rows."""
    ordered = np.sort(times)
    shares = 2 * fraction * np.arange(1, count + 1) / (count + 1)
    cuts = ordered[-np.ceil(shares * len(times)).astype(int)].clip(min=np.unique(times)[1])
    return [_fold(times >= cut) for cut in np.unique(cuts)]
