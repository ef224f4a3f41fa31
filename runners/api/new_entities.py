"""Test a kept model on entities that it has not seen, and calibrate it for such entities.

The model itself stays as it was trained, since it serves the known entities best. But it cannot be
told which kind its later rows will be, so all that it promises must hold for new ones.
"""

import math
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from ...deadline import Deadline
from ...deploy.entities import KnownEntities
from ...deploy.expectation import ENOUGH_ROWS, HeldOut, from_more_fits
from ...deploy.sketch import Sketch
from ...errors import InputError, warn
from ...predicted import PredictedRows
from ...rows import Rows
from ...splits import Fold, inner_folds
from ...table.private import RARE, Private
from ..data.entity_keys import entity_keys
from ..data.labelled import Entities, OwnTable
from ..trials.final import FinalFit, check_time_limit
from ..trials.limits import SharedDeadline
from .caller import option
from .keeping import Kept, without_changed_decisions

_FOLDS = 5
# No further fold is fitted once so many entities, and enough rows, have been tested.
_ENOUGH_ENTITIES = 500


class _RefusedRowsError(Exception):
    """A fitted model raised an error on rows of new entities."""


def kept_models_time(time_limit: float | None, table: OwnTable) -> float | None:
    """With entities, the kept model gets one half of a time limit, and their test the other."""
    check_time_limit(time_limit)
    if time_limit is None or table.entities is None:
        return time_limit
    return time_limit / 2


def with_both_answers(kept: Kept, final: FinalFit) -> Kept:
    """If the table has entities, score and calibrate the predictor for new ones.

    Its scores for known ones move to ``Predictor.entities``.
    """
    entities = final.table.entities
    if entities is None:
        return kept
    rows = replace(final.rows, groups=entities.groups)
    plural = entities.summary.plural
    try:
        held_out = _tested_on_new_entities(kept, final, rows)
    except _RefusedRowsError as error:
        warn(
            f"{kept.predictor.name} cannot predict for new {plural}: {error}. Its expected scores, "
            f"intervals and threshold hold only for known {plural}."
        )
        predictor = kept.predictor.with_calibration(final.rows, kept.out_of_fold, final.goal)
        return replace(kept, predictor=predictor)
    if held_out is None and final.goal and final.goal.needs_rows:
        raise InputError(
            f"The model could not be tested on new {plural}, so no threshold can be chosen for "
            f"them. Allow more time, or say with {option('split')} how later rows will differ."
        )

    predictor = replace(
        kept.predictor,
        entities=_known_entities(kept, final, entities),
        group_column=entities.summary.split.column,
        expected={},
        basis=None,
        threshold=None,
        intervals=None,
    )
    predictions = None
    if held_out is not None:
        predictions = held_out.predictions
        expected = without_changed_decisions(final, _scores(held_out, kept))
        predictor = replace(predictor, expected=expected, basis=held_out.basis())
    predictor = predictor.with_calibration(rows, predictions, final.goal, by_members=False)
    return replace(kept, predictor=predictor, out_of_fold=predictions)


def _scores(held_out: HeldOut, kept: Kept) -> dict[str, float]:
    scores = held_out.scores(first=kept.first_metric, positive=kept.predictor.positive)
    if kept.scorer is None or not scores:
        return scores
    predicted = PredictedRows.among(held_out.rows, held_out.predictions)
    rows = predicted.rows
    score = kept.scorer.score(rows.target, predicted.predictions, weights=rows.weights)
    return {kept.scorer.name: score} | scores


def _known_entities(kept: Kept, final: FinalFit, entities: Entities) -> KnownEntities:
    basis = None
    if kept.predictor.basis is not None:
        basis = asdict(kept.predictor.basis)
    keys = entity_keys(entities.cells, final.table.dataset.table, final.schema)
    return KnownEntities(
        columns=list(entities.summary.columns),
        count=entities.summary.count,
        plural=entities.summary.plural,
        expected_known=kept.predictor.expected,
        basis=basis,
        sketch=asdict(Sketch.of(keys.drop_duplicates())),
    )


def _tested_on_new_entities(kept: Kept, final: FinalFit, rows: Rows) -> HeldOut | None:
    """Train just as the kept model was trained, but without a fifth of the entities each time."""
    assert rows.groups is not None and final.table.entities is not None
    share_needed = max(_ENOUGH_ENTITIES / (rows.groups.max() + 1), ENOUGH_ROWS / len(rows))
    fold_count = min(math.ceil(share_needed * _FOLDS), _FOLDS)
    folds = inner_folds(rows, final.seed).folds(rows.target, count=fold_count, fraction=1 / _FOLDS)

    deadline = SharedDeadline(final.time_limit)
    predictions = None
    fit_count = 0
    refusal = None
    for number, fold in enumerate(folds):
        if deadline.passed:
            break
        try:
            values = _predictions(kept, final, fold, deadline, share=1 / (len(folds) - number))
        except InputError:  # this part of the rows, or of the time, is too little for the model
            continue
        except _RefusedRowsError as error:
            refusal = error
            continue
        if predictions is None:
            predictions = np.full((len(rows), *values.shape[1:]), np.nan)
        predictions[fold.held_out] = values
        fit_count += 1
    if predictions is None and refusal is not None:
        raise refusal
    if predictions is None:
        return None

    plural = final.table.entities.summary.plural
    source = from_more_fits(fit_count, f"a fifth of the {plural}")
    return HeldOut(rows=rows, predictions=predictions, source=source)


def _predictions(
    kept: Kept, final: FinalFit, fold: Fold, deadline: Deadline, *, share: float
) -> np.ndarray:
    """Train the kept model or blend without the fold's held-out rows, and predict those."""
    assert final.table.entities is not None
    features = final.rows.take(fold.held_out).features
    name, *other_names = final.table.entities.summary.columns
    if not other_names and isinstance(final.schema.columns[name], Private):
        features = features.copy()
        features[name] = pd.Categorical([RARE] * len(features))  # as the schema reads a new id

    parts = []
    for candidate in kept.candidates:
        fitted = final.fit_part(candidate, fold.train, deadline, share=share / len(kept.candidates))
        try:
            parts.append(candidate.weight * fitted.predict(features))
        except Exception as error:  # whatever the model's library raises
            raise _RefusedRowsError(" ".join(str(error).split())[:300]) from error
    return np.sum(parts, axis=0)
