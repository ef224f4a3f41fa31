"""A predictor on new labelled rows: scores with intervals, scores by a column, and drift."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ... import metrics
from ...deploy import profile
from ...deploy.predictor import Predictor
from ...errors import InputError, shown, unknown
from ...metrics import Metric, Predictions, Task
from ...rows import Rows
from ...scorers import Scorer, as_metric
from ...table.cells import Cells
from ...table.frames import matching
from ...table.reading import Reading
from ...table.target import read_known
from ..data.own import find_column
from ..data.weights import read_weights
from .bootstrap import ScoredRows, scores_with_intervals
from .segments import segments_of

LEVEL = 0.9  # of the prediction intervals whose coverage is checked
_RESAMPLES = 300  # for all rows; a segment gets a third as many
_FEWEST_USEFUL_ROWS = 30
_MOST_CLASSES_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """What ``evaluate`` computed.

    Attributes
    ----------
    predictor : Predictor
    predictions : Predictions
        For the rows that were scored.
    metric : Metric
        The one that the headline quotes, and that has intervals in ``by``.
    scores : DataFrame
        A row for each metric: its ``score``, the ``low`` and ``high`` ends of its 95% interval,
        and the score of a ``constant`` prediction.
    by : DataFrame or None
        For each segment: its ``rows``, the ``low`` and ``high`` of ``metric``, and each score.
    drift : DataFrame or None
        A row for each column, if the predictor holds a profile of its training rows.
    expected : dict
        The scores that the predictor expected, if they were weighted as these are.
    weight_column : str or None
        The column that weighted the scores.
    warnings, notes : list of str
    """

    predictor: Predictor
    predictions: Predictions
    metric: Metric
    scores: pd.DataFrame
    by: pd.DataFrame | None
    drift: pd.DataFrame | None
    expected: dict[str, float]
    weight_column: str | None
    warnings: list[str]
    notes: list[str]


def evaluate(
    predictor: Predictor,
    raw: pd.DataFrame,
    reading: Reading,
    *,
    target: str | None = None,
    by: str | None = None,
    metric: str | Metric | Scorer | None = None,
    weight_column: str | None = None,
) -> Evaluation:
    """Score a predictor on rows that hold the target.

    Parameters
    ----------
    predictor : Predictor
    raw : DataFrame
        The rows as they came, before the predictor's schema has read them.
    reading : Reading
        The options to read them with. Its warnings become the evaluation's.
    target : str, optional
        The target's column, if it is not named as it was in training.
    by : str, optional
        A column whose segments are scored apart.
    metric : str, Metric or scikit-learn scorer, optional
        The metric to lead with. By default it is the one that the model was chosen by.
    weight_column : str, optional
        The column of row weights. By default it is the one that the model was trained with,
        if these rows have it.
    """
    _check_metric(metric, _task_of(predictor))
    weight_column = _weight_column(predictor, raw, weight_column)
    rows = _read_labelled_rows(
        predictor, raw, reading, target=target, by=by, weight_column=weight_column
    )
    features = rows.features
    left_out = len(raw) - len(rows)
    if rows.weights is not None:
        rows = rows.take(np.flatnonzero(rows.weights > 0))

    predicted = _predict(predictor, rows)
    requested_metric = _requested_metric(metric, predictor, rows)
    all_metrics = _metrics_to_compute(_task_of(predictor), requested_metric)
    scores = scores_with_intervals(predicted, all_metrics, resamples=_RESAMPLES)
    scores["constant"] = pd.Series(_constant_baseline(predictor, rows).scores(all_metrics))
    defined_metrics = [candidate for candidate in all_metrics if candidate.name in scores.index]
    main_metric = _main_metric(defined_metrics, requested_metric, predictor)

    by_segment = None
    if rows.groups is not None:
        by_segment = _scores_by_segment(predicted, rows.groups, all_metrics, main_metric)
        by_segment = by_segment.reindex(columns=["rows", "low", "high", *scores.index])
        by_segment = by_segment.rename_axis(by)
    drift = None
    if predictor.profile:
        drift = predictor.profile.drift(features, predictor.schema)

    return Evaluation(
        predictor=predictor,
        predictions=predicted.predictions,
        metric=main_metric,
        scores=scores,
        by=by_segment,
        drift=drift,
        expected=_expected_scores(predictor, weight_column),
        weight_column=weight_column,
        warnings=[
            *_row_warnings(left_out=left_out, scored=len(rows)),
            *_model_warnings(predictor, features, weight_column),
            *reading.warnings(),
        ],
        notes=_notes(predictor, weight_column),
    )


def _task_of(predictor: Predictor) -> Task:
    if predictor.classes is None:
        return "regression"
    return "classification"


def _column(raw: pd.DataFrame, name: str, *, role: str) -> pd.Series:
    return raw[find_column(name, list(raw.columns), role)]


def _weight_column(predictor: Predictor, raw: pd.DataFrame, requested: str | None) -> str | None:
    """The column of weights as these rows spell it, or None if the scores are unweighted."""
    if requested is not None:
        return find_column(requested, list(raw.columns), "weight column")
    if predictor.weight_column is None:
        return None
    return matching(predictor.weight_column, list(raw.columns)) or None


def _read_labelled_rows(
    predictor: Predictor,
    raw: pd.DataFrame,
    reading: Reading,
    *,
    target: str | None,
    by: str | None,
    weight_column: str | None,
) -> Rows:
    """Read the rows whose target is known. Their groups are the segments of the column ``by``."""
    labels = _column(raw, target or predictor.target, role="target column")
    by_column = None
    if by:
        by_column = _column(raw, by, role="column to score by")

    # All rows are read, so that one without a target can still show the file's conventions.
    with reading.collecting_faults():
        values = predictor.schema.read(raw, reading)
        y = read_known(Cells(labels, reading), predictor.classes)
    has_target = ~np.isnan(y)
    if not has_target.any():
        raise _no_known_target(labels, predictor)
    y = y[has_target]
    if predictor.classes is not None:
        y = y.astype(int)

    weights = None
    if weight_column is not None:
        weights = read_weights(raw[weight_column][has_target], reading)
    segments: Any = None
    if by_column is not None:
        segments = segments_of(by_column, reading)[has_target].array
    features = predictor.schema.features(values[has_target])
    return Rows(features=features, target=y, weights=weights, groups=segments)


def _no_known_target(labels: pd.Series, predictor: Predictor) -> InputError:
    message = f"No row has a known value in {shown(labels.name)}."
    if predictor.classes is not None:
        classes = ", ".join(map(shown, predictor.classes[:_MOST_CLASSES_NAMED]))
        message += f" The classes are {classes}."
    return InputError(message)


def _predict(predictor: Predictor, rows: Rows) -> ScoredRows:
    values = predictor.model.answer(rows.features)
    if predictor.classes is None:
        values = values[:, 0]
    intervals = None
    if predictor.intervals:
        intervals = predictor.intervals.around(rows.features, values, LEVEL)
    return ScoredRows(_as_predictions(values, predictor, rows), intervals=intervals)


def _constant_baseline(predictor: Predictor, rows: Rows) -> ScoredRows:
    """Give every row the same prediction: the mean of the target, or the shares of the classes."""
    if predictor.classes is None:
        values = np.full(len(rows), np.average(rows.target, weights=rows.weights))
    else:
        totals = np.bincount(rows.target, weights=rows.weights, minlength=len(predictor.classes))
        values = np.tile(totals / totals.sum(), (len(rows), 1))
    return ScoredRows(_as_predictions(values, predictor, rows))


def _as_predictions(values: np.ndarray, predictor: Predictor, rows: Rows) -> Predictions:
    if predictor.classes is None:
        return Predictions(target=rows.target, values=values, weights=rows.weights)
    return Predictions(
        target=rows.target,
        values=values,
        weights=rows.weights,
        given_decisions=predictor.decide(values),
        given_positive=predictor.positive,
    )


def _scores_by_segment(
    predicted: ScoredRows, segments: Any, all_metrics: list[Metric], main_metric: Metric
) -> pd.DataFrame:
    positions = pd.Series(np.arange(len(predicted)))
    by_segment = {}
    for segment, segment_positions in positions.groupby(segments, observed=True):
        segment_rows = predicted.take(segment_positions.to_numpy())
        scores = scores_with_intervals(segment_rows, all_metrics, resamples=_RESAMPLES // 3)
        by_segment[segment] = {
            "rows": len(segment_rows),
            "low": scores["low"].get(main_metric.name, np.nan),
            "high": scores["high"].get(main_metric.name, np.nan),
            **scores["score"],
        }
    return pd.DataFrame(by_segment).T


def _check_metric(metric: str | Metric | Scorer | None, task: Task) -> None:
    if metric is None or callable(metric):
        return
    if isinstance(metric, Metric):
        if metric.task != task:
            raise InputError(f"{metric.name} is for {metric.task}, and this model is for {task}.")
    elif metric not in metrics.names(task):
        raise unknown("metric for this model", metric, metrics.names(task))


def _requested_metric(
    metric: str | Metric | Scorer | None, predictor: Predictor, rows: Rows
) -> Metric | None:
    if metric is None or isinstance(metric, Metric):
        return metric
    if isinstance(metric, str):
        return metrics.get(metric)
    labels = None
    if predictor.classes is not None:
        labels = np.array(predictor.classes.tolist())  # scorers refuse numbers of dtype object
    return as_metric(metric, labels=labels, target=rows.target, weights=rows.weights)


def _metrics_to_compute(task: Task, requested: Metric | None) -> list[Metric]:
    by_name = {name: metrics.get(name) for name in metrics.names(task)}
    if requested is not None:
        by_name[requested.name] = requested
    return list(by_name.values())


def _main_metric(defined: list[Metric], requested: Metric | None, predictor: Predictor) -> Metric:
    """The requested metric, or the one that chose the model, if these rows define it."""
    if requested is not None and requested in defined:
        return requested
    by_name = {metric.name: metric for metric in defined}
    for name in predictor.expected:  # the metric that chose the model comes first
        if name in by_name:
            return by_name[name]
    return metrics.usual_loss(_task_of(predictor))


def _expected_scores(predictor: Predictor, weight_column: str | None) -> dict[str, float]:
    """A weighted score and an unweighted one do not compare, so then nothing is expected."""
    was_weighted = predictor.weight_column is not None
    is_weighted = weight_column is not None
    if was_weighted != is_weighted:
        return {}
    return predictor.expected


def _row_warnings(*, left_out: int, scored: int) -> list[str]:
    warnings = []
    if left_out:
        warnings.append(f"{left_out:,} rows are left out: their target is missing or unknown.")
    if scored < _FEWEST_USEFUL_ROWS:
        warnings.append(f"With {scored} rows, the intervals and the drift say next to nothing.")
    return warnings


def _model_warnings(
    predictor: Predictor, features: pd.DataFrame, weight_column: str | None
) -> list[str]:
    warnings = []
    if predictor.profile and predictor.profile.digest == profile.digest(features):
        warnings.append("These are the rows that it was trained on, so the scores flatter it.")
    if predictor.weight_column is not None and weight_column is None:
        warnings.append(
            f"These scores are unweighted: the model was trained with the weights in "
            f"{shown(predictor.weight_column)}, and these rows lack that column."
        )
    return warnings


def _notes(predictor: Predictor, weight_column: str | None) -> list[str]:
    notes = []
    if weight_column is not None:
        note = f"Scores are weighted by {shown(weight_column)}"
        if weight_column == predictor.weight_column:
            note += ", as they were in training"
        notes.append(f"{note}. Drift and the counts of rows are not.")
    if not predictor.profile:
        notes.append("Drift is not checked: this model holds no profile of its training rows.")
    return notes
