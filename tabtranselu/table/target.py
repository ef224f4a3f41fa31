"""The target and the weights that come with a table."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from ..errors import InputError, TableWarning, shown, unknown, warn
from ..parameters import POSITIVE, check
from ..quoting import shell_flag
from . import spellings
from .cells import Cells
from .kinds import Boolean, Category, Kind, Number, twins
from .values import GAPS, matches

MAX_CLASSES = 1_000
_MOST_NUMBERED_CLASSES = 10


def check_targets(y: Any, rows: int) -> np.ndarray:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(np.asarray(y), warn=True)
    if len(y) != rows:
        raise InputError(f"X has {rows} rows but y has {len(y)}: inconsistent numbers of samples.")
    if (bad := pd.isna(y) | pd.Series(y).isin([np.inf, -np.inf]).to_numpy()).any():
        raise InputError(
            f"y is NaN or infinite in {bad.sum()} rows, first in row {bad.argmax() + 1}. "
            "Leave those rows out."
        )
    return y


def check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    weights = np.ones(rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs one number for each of {rows} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("Each sample weight must be finite and not negative, and not all zero.")
    return weights


def class_codes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    if y.dtype == object and not all(isinstance(label, str) for label in set(y)):
        y = pd.Series(y).infer_objects().to_numpy()  # nullable booleans and integers
    if y.dtype == object and len({type(label) for label in set(y)}) > 1:
        raise InputError("Unknown label type: y mixes text and numbers. Use y.astype(str).")
    if y.dtype.kind == "f" and type_of_target(y) == "continuous":
        raise InputError("Unknown label type: continuous. Use a regressor for this target.")
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) == 1:
        only = classes.tolist()[0]
        raise InputError(f"y has only one class, {only!r}; classification needs two or more.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "Merge rare classes, or use a regressor."
        )
    if gaps := [c for c in classes.tolist() if str(c).strip().lower() in GAPS]:
        message = f"y has the class {gaps[0]!r}. If that means no label, leave those rows out."
        warn(message, TableWarning)
    return classes, codes.astype(np.int64)


def check_weighted_classes(named: Collection[Any], classes: Collection[Any]) -> None:
    """A fold may lack a class. As in scikit-learn, that is a typo only if another goes unnamed."""
    absent = [label for label in named if label not in classes]
    if absent and any(label not in named for label in classes):
        raise unknown("class in class_weight", absent[0], map(str, classes))


def class_weights(given: Any, classes: np.ndarray, codes: np.ndarray, weights: Any) -> np.ndarray:
    """Each class's weight, scaled so that the rows' mean weight stays what it was."""
    sizes = np.bincount(codes, weights, len(classes))
    if isinstance(given, Mapping):
        check_weighted_classes(given, classes.tolist())
        for weight in given.values():
            check({"A class's weight": weight}, {"A class's weight": POSITIVE})
        shares = np.array([given.get(label, 1) for label in classes.tolist()], float)
    elif isinstance(given, str) and given == "balanced":
        shares = 1 / sizes
    else:
        raise InputError(f"class_weight must be None, 'balanced' or a dict; got {given!r}.")
    return shares * sizes.sum() / (shares @ sizes)


def codes_among(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    codes = pd.Index(classes).get_indexer(pd.Series(y).infer_objects())
    if (codes < 0).any():
        label = y[codes < 0].tolist()[0]
        raise InputError(f"The model has no class {label!r}. Leave those rows out.")
    return codes.astype(np.int64)


def as_numbers(y: np.ndarray) -> np.ndarray:
    try:
        return y.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers ({error}). Use a classifier.") from None


def _refuse_unclear_case(cells: Cells) -> None:
    """Classes that are merged wrongly, or kept apart wrongly, make it another task."""
    if cells.reading.keep_case or cells.declared:
        return
    unclear = spellings.unclear_classes(cells.rows_by_text)
    if unclear:
        keep = "add --keep-case" if cells.reading.from_file else "pass keep_case=True"
        raise InputError(
            f"The target {shown(cells.name)} has {', '.join(map(shown, unclear[:6]))}, which "
            f"differ only in letter case. If they are different classes, {keep}. If they are one "
            "class, spell them alike."
        )


def read_target(cells: Cells, classify: bool | None) -> tuple[pd.Series, Kind]:
    """A file's target: categories or numbers, with gaps. Unless told, the values decide which."""
    kind: Kind | None = None
    numeric = not (cells.declared or Boolean.recognises(cells)) and Number.recognises(cells)
    if cells.loses_digits and (classify or len(cells.texts) <= _MOST_NUMBERED_CLASSES):
        numeric = False  # as floats, these labels would be fewer classes
    if numeric or classify is False:
        y = (kind := Number.learn(cells)).read(cells)[""]
        if len(kind.units) > 1:
            raise InputError(f"The target {shown(cells.name)} mixes units. Convert them to one.")
        whole, distinct = (y.dropna() % 1 == 0).all(), y.nunique()
        if classify is None:  # 2.1 beside 2.10 are names
            spelled = len(cells.candidates) if distinct <= _MOST_NUMBERED_CLASSES else 0
            names = 0 < spelled - distinct == len(twins(cells))
            few = spelled > 0 and (whole or (names and spelled <= _MOST_NUMBERED_CLASSES))
            classify = bool(few or distinct == 2)
            problem = "has …?, read as the same number as without its last 0."
            fix = "If they are names, set the task to classification."
            cells.doubt(f"{problem} {fix}", twins(cells)[: 0 if classify else None])
        if classify:
            plain = cells.numeric or (whole and matches(cells.candidates, r"-?[\d., ]+").all())
            exact = not y.abs().max() >= 2**53  # beyond that, a float changes the digits
            labels = y if plain and exact else cells.spread(cells.candidates)
            cells = Cells(labels.rename(cells.name), cells.reading)
    if kind is None or classify:
        _refuse_unclear_case(cells)
        y = (kind := Category.learn(cells)).read(cells)[""]
        gaps = cells.texts.drop(cells.candidates.index)
        if len(gaps):
            fix = "leave those rows out."
            if cells.reading.from_file:
                fix = f"use {shell_flag('--missing', gaps.iloc[0])}"
            cells.doubt(f"is …?, taken as a class. If that means no label, {fix}", gaps)
    distinct, rows = y.nunique(), y.count()
    if distinct < 2:
        found = f"has only one class or value, {shown(y.dropna().iloc[0])}" if rows else "is empty"
        raise InputError(f"The target {shown(cells.name)} {found}. There must be two or more.")
    if isinstance(kind, Category) and (distinct > MAX_CLASSES or distinct > rows / 2 >= 10):
        raise InputError(
            f"The target {shown(cells.name)} has {distinct:,} classes in {rows:,} rows; the limit "
            f"is {MAX_CLASSES:,}, and half the rows. Check --target, or use --task regression."
        )
    return y, kind


def read_known(cells: Cells, classes: np.ndarray | None) -> np.ndarray:
    """A fitted model's target: numbers, or positions in ``classes``. NaN where there is neither."""
    if classes is None:
        return Number.learn(cells).read(cells)[""].to_numpy()
    places = {str(label): place for place, label in enumerate(classes)}
    labels = Category(known=tuple(places)).read(cells)[""]
    return labels.astype(object).map(places).to_numpy(float)
