"""The target and the weights that come with a table.

An estimator's ``y`` is only checked, and its labels are never changed. A target that is a column of
a user's table is read as the other columns are, by ``read_target``.
"""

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
from .values import EXACT_INTEGER_LIMIT, GAPS, matches

MAX_CLASSES = 1_000
_MOST_NUMBERED_CLASSES = 10  # with more distinct numbers, the task is taken to be regression
_FEW_ROWS = 20  # in a smaller table, every row may have a class of its own


def check_targets(y: Any, rows: int) -> np.ndarray:
    """Give ``y`` as a flat array, which must have a finite value for each of the rows."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    y = column_or_1d(np.asarray(y), warn=True)
    if len(y) != rows:
        raise InputError(f"X has {rows} rows but y has {len(y)}: inconsistent numbers of samples.")
    _require_finite(y)
    return y


def _require_finite(y: np.ndarray) -> None:
    is_infinite = pd.Series(y).isin([np.inf, -np.inf]).to_numpy()
    is_bad = pd.isna(y) | is_infinite
    if is_bad.any():
        raise InputError(
            f"y is NaN or infinite in {is_bad.sum()} rows, first in row {is_bad.argmax() + 1}. "
            "Leave those rows out."
        )


def check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Give each row's weight as a float. Without ``sample_weight``, they are all 1."""
    if sample_weight is None:
        sample_weight = np.ones(rows)
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers, one for each row.") from None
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
    gaps = [label for label in classes.tolist() if str(label).strip().lower() in GAPS]
    if gaps:
        message = f"y has the class {gaps[0]!r}. If that means no label, leave those rows out."
        warn(message, TableWarning)
    return classes, codes.astype(np.int64)


def check_weighted_classes(named: Collection[Any], classes: Collection[Any]) -> None:
    """Refuse a mistyped class in ``class_weight``.

    A fold may lack a class. So, as in scikit-learn, a name that is no class is a mistake only if
    some class is not named.
    """
    absent = [label for label in named if label not in classes]
    if absent and any(label not in named for label in classes):
        raise unknown("class in class_weight", absent[0], map(str, classes))


def class_weights(given: Any, classes: np.ndarray, codes: np.ndarray, weights: Any) -> np.ndarray:
    """Each class's weight, scaled so that the rows' mean weight stays what it was.

    ``given`` is the estimator's ``class_weight``: "balanced", or a weight by label.
    """
    class_sizes = np.bincount(codes, weights=weights, minlength=len(classes))
    if isinstance(given, Mapping):
        check_weighted_classes(given, classes.tolist())
        for weight in given.values():
            check({"A class's weight": weight}, {"A class's weight": POSITIVE})
        unscaled = np.array([given.get(label, 1) for label in classes.tolist()], float)
    elif isinstance(given, str) and given == "balanced":
        unscaled = 1 / class_sizes
    else:
        raise InputError(f"class_weight must be None, 'balanced' or a dict; got {given!r}.")
    return unscaled * class_sizes.sum() / (unscaled @ class_sizes)


def codes_among(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each label's position among a fitted model's classes."""
    codes = pd.Index(classes).get_indexer(pd.Series(y).infer_objects())
    if (codes < 0).any():
        label = y[codes < 0].tolist()[0]
        raise InputError(f"The model has no class {label!r}. Leave those rows out.")
    return codes.astype(np.int64)


def as_numbers(y: np.ndarray) -> np.ndarray:
    """A regressor's target as floats."""
    try:
        numbers = y.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers ({error}). Use a classifier.") from None
    _require_finite(numbers)  # the text "nan" has only now become a NaN
    return numbers


def read_target(cells: Cells, *, classify: bool | None) -> tuple[pd.Series, Kind]:
    """Read a table's target as classes or as numbers, with a gap where a row has none.

    If ``classify`` is None, the values decide. The kind that is returned is a ``Category`` for
    classification, and a ``Number`` for regression.
    """
    if classify is False or _holds_numbers(cells, classify=classify):
        y, kind = _read_numbers_or_classes(cells, classify=classify)
    else:
        y, kind = _read_classes(cells)
    _check_value_count(cells.name, y, kind)
    return y, kind


def _holds_numbers(cells: Cells, *, classify: bool | None) -> bool:
    if cells.declared or Boolean.recognises(cells) or not Number.recognises(cells):
        return False
    if cells.loses_digits:  # as floats, different labels would become one class
        return not classify and len(cells.texts) > _MOST_NUMBERED_CLASSES
    return True


def _read_numbers_or_classes(cells: Cells, *, classify: bool | None) -> tuple[pd.Series, Kind]:
    kind = Number.learn(cells)
    numbers = kind.read(cells)[""]
    if len(kind.units) > 1:
        raise InputError(f"The target {shown(cells.name)} mixes units. Convert them to one.")
    if classify is None:
        classify = _numbers_are_classes(cells, numbers)
        if not classify:
            problem = "has <text>, whose last 0 is lost when it is read as a number."
            fix = "If the values are class labels, set the task to classification."
            cells.doubt(f"{problem} {fix}", twins(cells))
    if classify:
        labels = _labels_of_numbers(cells, numbers).rename(cells.name)
        return _read_classes(Cells(labels, cells.reading))
    return numbers, kind


def _are_whole(numbers: pd.Series) -> bool:
    return bool((numbers.dropna() % 1 == 0).all())


def _numbers_are_classes(cells: Cells, numbers: pd.Series) -> bool:
    """Whether it has two numbers, a few whole ones, or a few names such as 2.1 beside 2.10."""
    number_count = numbers.nunique()
    if number_count == 2:
        return True
    if number_count > _MOST_NUMBERED_CLASSES or not len(cells.candidates):
        return False
    if _are_whole(numbers):
        return True
    spelling_count = len(cells.candidates)
    extra_spellings = spelling_count - number_count
    are_names = extra_spellings > 0 and extra_spellings == len(twins(cells))
    return are_names and spelling_count <= _MOST_NUMBERED_CLASSES


def _labels_of_numbers(cells: Cells, numbers: pd.Series) -> pd.Series:
    """Whole numbers go by their value, so 1 and 1.0 are one class. Others keep their spelling."""
    are_plain = cells.numeric or (
        _are_whole(numbers) and matches(cells.candidates, r"-?[\d., ]+").all()
    )
    may_lose_digits = numbers.abs().max() >= EXACT_INTEGER_LIMIT
    if are_plain and not may_lose_digits:
        return numbers
    return cells.spread(cells.candidates)


def _read_classes(cells: Cells) -> tuple[pd.Series, Kind]:
    _refuse_unclear_case(cells)
    kind = Category.learn(cells)
    labels = kind.read(cells)[""]
    words_for_gaps = cells.texts.drop(cells.candidates.index)
    if len(words_for_gaps):
        fix = "leave those rows out."
        if cells.reading.from_file:
            fix = f"use {shell_flag('--missing', words_for_gaps.iloc[0])}"
        cells.doubt(f"is <text>, taken as a class. If that means no label, {fix}", words_for_gaps)
    return labels, kind


def _refuse_unclear_case(cells: Cells) -> None:
    """Refuse labels such as AA and aa, since wrongly merging them would change the task."""
    if cells.reading.keep_case or cells.declared:
        return
    unclear = spellings.unclear_classes(cells.rows_by_text)
    if not unclear:
        return
    keep = "pass keep_case=True"
    if cells.reading.from_file:
        keep = "add --keep-case"
    raise InputError(
        f"The target {shown(cells.name)} has {', '.join(map(shown, unclear[:6]))}, which "
        f"differ only in letter case. If they are different classes, {keep}. If they are one "
        "class, spell them alike."
    )


def _check_value_count(name: str, y: pd.Series, kind: Kind) -> None:
    value_count = y.nunique()
    rows = y.count()
    if value_count < 2:
        problem = "is empty"
        if rows:
            problem = f"has only one class or value, {shown(y.dropna().iloc[0])}"
        raise InputError(f"The target {shown(name)} {problem}. There must be two or more.")
    is_mostly_distinct = rows >= _FEW_ROWS and value_count > rows / 2
    if isinstance(kind, Category) and (value_count > MAX_CLASSES or is_mostly_distinct):
        raise InputError(
            f"The target {shown(name)} has {value_count:,} classes in {rows:,} rows; the limit is "
            f"{MAX_CLASSES:,} classes, or half the number of rows if that is less. Check --target, "
            "or use --task regression."
        )


def read_known(cells: Cells, classes: np.ndarray | None) -> np.ndarray:
    """Read the target of a fitted model: as numbers, or as positions among its ``classes``.

    A row gets NaN if it has no target, or a class that the model does not know.
    """
    if classes is None:
        return Number.learn(cells).read(cells)[""].to_numpy()
    positions = {str(label): position for position, label in enumerate(classes)}
    labels = Category(known=tuple(positions)).read(cells)[""]
    return labels.astype(object).map(positions).to_numpy(float)
