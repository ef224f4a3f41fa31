"""Decide which features the networks read, from the residuals of a quick additive model.

The additive model, or scout, sees each feature alone, and no free text or ids. What it gets wrong
shows which of those columns matter, and which features act together. It is then thrown away.
Residuals have the shape (outputs, rows).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..deadline import Deadline, current_preparation
from ..engine import portable
from ..errors import TooLittleTimeError
from ..inference import answers
from ..recipes import QUARTET, Recipe
from ..rows import Rows
from ..splits import Validation
from ..table.encoding import FIRST_VALUE, MISSING, CategoryColumn, Encoding
from ..table.formulas import Formula
from ..table.private import FEWEST_ROWS, Private
from ..table.schema import Schema
from ..table.text import Text
from . import generating
from .evidence import evidence, linear_evidence
from .members import fit_members
from .rows import EncodedArrays
from .training_set import TrainingSet

_SCOUT = replace(
    QUARTET,
    members=2,
    validation_fraction=0.25,
    companions=(),
    cooldown=0.0,
    head_layers=(),
    head_copies=1,
    width=2,
    most_tokens=0,
    most_epochs=30,
    patience=2,
    learning_rate=0.02,
    periodic_scale=2.0,
    shrinkage=20.0,
)
_FEWEST_ROWS = 100  # with fewer, a test would miss even a column that matters much
_MOST_ROWS = 20_000  # that the scout trains on, and that formulas are tested on
_MOST_SCREENING_ROWS = 200_000  # an id says little until it recurs, so this test takes more rows
_FEW_CATEGORIES = 10
_LARGE_PAIRS_PER_FEATURE = 3  # each such pair says little, so more of them are allowed
_MOST_OUTPUTS = 8  # of many classes, only the commonest are looked at
_EXTREME_SHARE = 0.005  # of a regression's residuals, at each end, which are pulled in
_LEAST_EVIDENCE = 2.33  # a useless column passes once in a hundred times
_SHARE_OF_TIME = 0.25  # of the time that is left


def scouted_encoding(
    encoding: Encoding, rows: Rows, *, schema: Schema, recipe: Recipe, outputs: int, seed: int
) -> Encoding:
    """Leave out the text and ids that say nothing, and add the generated features that do.

    ``rows`` has the schema's features, the targets as the loss reads them, and weights. If time is
    short, the encoding stays as it is.
    """
    can_be_tested = len(rows) >= _FEWEST_ROWS and np.ptp(rows.target) > 0
    if not can_be_tested or not (recipe.screening or recipe.generated_features):
        return encoding
    preparation = current_preparation()
    deadline = preparation.deadline.scaled(_SHARE_OF_TIME)
    shuffled = np.random.RandomState(seed).permutation(len(rows))
    sample = rows.take(shuffled[:_MOST_SCREENING_ROWS])
    doubtful = _doubtful_columns(encoding, schema)
    trusted = encoding.without([name for features in doubtful.values() for name in features])
    try:
        residuals = _residuals(trusted, sample, outputs=outputs, seed=seed, deadline=deadline)
    except TooLittleTimeError:
        preparation.was_hurried = True
        return encoding

    if recipe.screening and trusted.columns:
        for features in doubtful.values():
            if not _has_evidence(features, encoding, sample.features, residuals):
                encoding = encoding.without(features)
    formulas = []
    if recipe.generated_features:
        most = recipe.generated_features
        large_pairs = _LARGE_PAIRS_PER_FEATURE * most
        formulas = generating.large_category_formulas(encoding, rows.features, most=large_pairs)
        tested = _tested_formulas(
            trusted,
            sample.take(np.arange(min(len(sample), _MOST_ROWS))),
            residuals[:, :_MOST_ROWS],
            outputs=outputs,
            most=most,
            deadline=deadline,
        )
        formulas += [formula for formula in tested if not _is_among(formula, formulas)]
    preparation.was_hurried |= deadline.passed
    return encoding.with_generated(formulas, rows.features, rows.target, rows.weights)


def _doubtful_columns(encoding: Encoding, schema: Schema) -> dict[str, list[str]]:
    """The features of each column of text or ids. A network would learn its noise by heart."""
    mostly_rare = {column.name for column in encoding.categories if _is_mostly_rare(column)}
    return {
        column: features
        for column, features in schema.groups(encoding.names).items()
        if isinstance(schema.columns[column], Text | Private) or column in mostly_rare
    }


def _is_mostly_rare(column: CategoryColumn) -> bool:
    counts = np.array(column.counts[FIRST_VALUE:])
    rows_with_a_value = sum(column.counts) - column.counts[MISSING]
    rows_with_a_common_value = int(counts[counts >= FEWEST_ROWS].sum())
    return len(counts) > _FEW_CATEGORIES and rows_with_a_common_value < rows_with_a_value / 2


def _has_evidence(
    features: Sequence[str], encoding: Encoding, table: pd.DataFrame, residuals: np.ndarray
) -> bool:
    """Whether a column's numeric features together, or its categories, explain some residuals."""
    numbers = [
        table[column.name].to_numpy() for column in encoding.numbers if column.name in features
    ]
    scores = [linear_evidence(numbers, residuals)]
    for column in encoding.categories:
        if column.name in features:
            scores.append(evidence(column.codes(table[column.name]), residuals))
    return max(scores) >= _LEAST_EVIDENCE


def _tested_formulas(
    encoding: Encoding,
    rows: Rows,
    residuals: np.ndarray,
    *,
    outputs: int,
    most: int,
    deadline: Deadline,
) -> list[Formula]:
    table = rows.features
    targets = _residuals_of_constant(rows, outputs)
    numbers: Mapping[str, np.ndarray] = {
        column.name: table[column.name].to_numpy() for column in encoding.numbers
    }
    codes: Mapping[str, np.ndarray] = {
        column.name: column.codes(table[column.name]) for column in encoding.categories
    }
    numbers = generating.numbers_to_combine(numbers, targets)
    codes = generating.categories_to_combine(codes, targets)
    arithmetic = generating.arithmetic_formulas(numbers, residuals, most=most, deadline=deadline)
    pairs = generating.pair_formulas(codes, residuals, most=most // 2, deadline=deadline)
    return arithmetic + pairs


def _is_among(formula: Formula, others: Sequence[Formula]) -> bool:
    """The order of a pair's two columns makes no difference."""
    same_operation = [other for other in others if other.operation == formula.operation]
    return any(set(other.features) == set(formula.features) for other in same_operation)


def _residuals(
    encoding: Encoding, rows: Rows, *, outputs: int, seed: int, deadline: Deadline
) -> np.ndarray:
    """Train the scout on the first rows, and return its weighted residuals on all of them."""
    if not encoding.columns:
        return _residuals_of_constant(rows, outputs)
    if rows.target.dtype.kind == "f":
        centred = rows.target - rows.target.mean(dtype=float)
        rows = replace(rows, target=(centred / (centred.std() or 1)).astype(np.float32))
    numbers, codes = encoding.apply(rows.features, _SCOUT.scalings)
    assert rows.weights is not None
    weights = (rows.weights / rows.weights.mean()).astype(np.float32)
    arrays = EncodedArrays(numbers=numbers, codes=codes, targets=rows.target, weights=weights)
    training_rows = np.arange(min(len(rows), _MOST_ROWS))
    data = TrainingSet(
        arrays=arrays.take(training_rows),
        encoding=encoding,
        outputs=outputs,
        validation=Validation.stratified(),
        stop_metric=None,
        origins=training_rows,
        origin_count=len(training_rows),
        validates_on_weighted_rows=False,
    )
    scout = fit_members(
        _SCOUT, data, seed=seed, device_name="cpu", deadline=deadline.scaled(0.5), verbose=False
    )
    current_preparation().was_hurried |= scout.outcome.timed_out

    def combine(head_outputs: Tensor) -> Tensor:
        mean = portable.mean(head_outputs[:, :, 0], 0)  # (M, B, 1, K) -> (B, K)
        if rows.target.dtype.kind == "f":
            return mean
        return portable.softmax(mean / scout.outcome.temperature)

    inputs = (numbers, codes)
    predictions = answers(scout.network, inputs, combine=combine, device=torch.device("cpu"))
    return _residuals_of(predictions, rows, outputs)


def _residuals_of_constant(rows: Rows, outputs: int) -> np.ndarray:
    return _residuals_of(np.zeros((len(rows), outputs)), rows, outputs)


def _residuals_of(predictions: np.ndarray, rows: Rows, outputs: int) -> np.ndarray:
    """The centred and weighted residuals of ``predictions`` (rows, outputs)."""
    if rows.target.dtype.kind == "f":
        errors = rows.target - predictions[:, 0]
        lowest, highest = np.quantile(errors, [_EXTREME_SHARE, 1 - _EXTREME_SHARE])
        residuals = errors.clip(lowest, highest)[None]
    else:
        # One class is left out, since its residuals follow from those of the others.
        commonest_first = np.argsort(-np.bincount(rows.target, minlength=outputs), kind="stable")
        classes = commonest_first[: np.clip(outputs - 1, 1, _MOST_OUTPUTS)]
        residuals = (rows.target == classes[:, None]) - predictions.T[classes]
    assert rows.weights is not None
    means = np.average(residuals, axis=1, weights=rows.weights, keepdims=True)
    return (residuals - means) * rows.weights
