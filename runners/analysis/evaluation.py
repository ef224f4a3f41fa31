"""A predictor on new labelled rows: a verdict, scores with intervals, segments and drift."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ... import metrics
from ...deploy.predictor import Predictor
from ...deploy.sketch import Overlap
from ...errors import InputError, shown, unknown
from ...metrics import Metric, Predictions, Task
from ...predicted import PredictedRows
from ...rows import Rows
from ...scorers import Scorer, as_metric
from ...table.frames import matching
from ...table.kinds import Category
from ...table.private import Private
from ...table.reading import Reading
from ..data.own import find_column
from .bootstrap import ScoredRows, scores_with_intervals
from .expectations import Expectation, expectation_for
from .labelled_rows import LabelledRows, read_labelled_rows
from .promises import PROMISED_SCORES, Promise, checked_promise
from .segments import column_with_weakest_value, segments_of
from .target_shift import TargetShift, target_shift
from .verdicts import FEWEST_ROWS, Judgement, judge

LEVEL = 0.9  # of the prediction intervals whose coverage is checked
_RESAMPLES = 300  # for all rows; a segment gets a third as many
_FEWEST_USEFUL_ROWS = 30


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """What ``evaluate`` computed.

    Attributes
    ----------
    predictor : Predictor
    judgement : Judgement
    predictions : Predictions
        For the rows that were scored.
    metric : Metric
        The one that the headline quotes, and that has intervals in ``by``.
    scores : DataFrame
        A row for each metric: its ``score``, the ``low`` and ``high`` ends of its 95% interval,
        and the score of a ``constant`` prediction. Training rows get only the last.
    promise : Promise or None
        What became of the recall or the precision that the threshold promised, if it did.
    requested_score : str or None
        "precision" or "recall", if that was asked for as the metric.
    by : DataFrame or None
        For each segment: its ``rows``, the ``low`` and ``high`` of ``metric``, and each score.
    drift : DataFrame or None
        A row for each column, if the predictor holds a profile of its training rows.
    target_shift : TargetShift or None
    expectation : Expectation
        The scores that the predictor expected of such rows.
    weight_column : str or None
        The column that weighted the scores.
    group_columns : tuple of str
        Those whose groups were resampled.
    units : int
        The number of those groups, or else of rows.
    warnings, notes : list of str
    """

    predictor: Predictor
    judgement: Judgement
    predictions: Predictions
    metric: Metric
    scores: pd.DataFrame
    promise: Promise | None
    requested_score: str | None
    by: pd.DataFrame | None
    drift: pd.DataFrame | None
    target_shift: TargetShift | None
    expectation: Expectation
    weight_column: str | None
    group_columns: tuple[str, ...]
    units: int
    warnings: list[str]
    notes: list[str]

    @property
    def expected(self) -> dict[str, float]:
        return self.expectation.scores


def evaluate(
    predictor: Predictor,
    raw: pd.DataFrame,
    reading: Reading,
    *,
    target: str | None = None,
    by: str | None = None,
    metric: str | Metric | Scorer | None = None,
    weight_column: str | None = None,
    group_column: str | None = None,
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
        A column whose segments are scored apart. By default, if the model is worse or broken, it
        is the column with the clearly weakest category.
    metric : str, Metric or scikit-learn scorer, optional
        The metric to lead with. By default it is the one that the model was chosen by.
        "precision" and "recall" are quoted beside that one, which still decides the verdict.
    weight_column : str, optional
        The column of row weights. By default it is the one that the model was trained with,
        if these rows have it.
    group_column : str, optional
        The column whose groups are resampled. By default it is the one that training was split
        by, or else a column of ids that many rows share.
    """
    requested_score = None
    if isinstance(metric, str) and metric in _threshold_scores(predictor):
        requested_score = metric
        metric = None
    _check_metric(metric, predictor)
    if by:
        by = find_column(by, list(raw.columns), "column to score by")
    labelled = read_labelled_rows(
        predictor,
        raw,
        reading,
        target=target,
        weight_column=weight_column,
        group_column=group_column,
    )
    drift = None
    overlap = None
    if predictor.profile:
        drift = predictor.profile.drift(
            labelled.rows, predictor.schema, id_column=_id_column(predictor, labelled)
        )
        overlap = predictor.profile.overlap(labelled.rows.features)
    are_training_rows = overlap is not None and np.sum(~overlap.is_suspect) < FEWEST_ROWS
    warnings = []
    if overlap is not None and not are_training_rows:
        labelled = _without_suspects(labelled, overlap)
        warnings.append(_overlap_warning(overlap))
    rows = labelled.rows

    predicted = _predict(predictor, rows)
    requested_metric = _requested_metric(metric, predictor, rows)
    all_metrics = _metrics_to_compute(predictor, requested_metric)
    scores = scores_with_intervals(predicted, all_metrics, resamples=_RESAMPLES)
    scores["constant"] = pd.Series(_constant_scores(predictor, rows, all_metrics))
    defined_metrics = [candidate for candidate in all_metrics if candidate.name in scores.index]
    main_metric = _main_metric(defined_metrics, requested_metric, predictor)
    if requested_metric is not None and requested_metric not in defined_metrics:
        warnings.append(
            f"These rows do not define {requested_metric.title}, so the verdict is by "
            f"{main_metric.title}."
        )
    constant = _constant_baseline(predictor, rows, main_metric)

    expectation = expectation_for(predictor, labelled, raw)
    shift = target_shift(predicted, predictor.profile)
    judgement = Judgement(verdict="cannot tell", cause="training rows")
    promise = None
    if not are_training_rows:
        values = predicted.predictions.values
        promise = checked_promise(predictor.threshold, PredictedRows.among(rows, values))
        judgement = judge(
            predicted,
            constant,
            main_metric,
            expected=expectation.of(main_metric.name, predictor),
            target_has_shifted=shift is not None,
            resamples=_RESAMPLES,
        )

    if not by and judgement.verdict in ("worse", "broken"):
        by = _column_to_blame(predictor, raw, rows, predicted)
    by_segment = None
    if by:
        segments = _segments(predictor, raw[by], reading, labelled=labelled, predicted=predicted)
        by_segment = _scores_by_segment(predicted, segments, all_metrics, main_metric)
        by_segment = by_segment.reindex(columns=["rows", "low", "high", *scores.index])
        by_segment = by_segment.rename_axis(by)

    evaluation = Evaluation(
        predictor=predictor,
        judgement=judgement,
        predictions=predicted.predictions,
        metric=main_metric,
        scores=scores,
        promise=promise,
        requested_score=requested_score,
        by=by_segment,
        drift=drift,
        target_shift=shift,
        expectation=expectation,
        weight_column=labelled.weight_column,
        group_columns=labelled.group_columns,
        units=predicted.units,
        warnings=[*warnings, *_warnings(predictor, labelled), *reading.warnings()],
        notes=_notes(predictor, labelled.weight_column),
    )
    if are_training_rows:
        return _without_scores(evaluation)
    return evaluation


def _id_column(predictor: Predictor, labelled: LabelledRows) -> str | None:
    """The model's column that makes the groups by itself, if there is one."""
    if len(labelled.group_columns) != 1:
        return None
    return matching(labelled.group_columns[0], list(predictor.schema.used))


def _without_suspects(labelled: LabelledRows, overlap: Overlap) -> LabelledRows:
    """Drop the rows that may be training rows.

    Some new rows are dropped with them, but at random, so the scores of the rest are unbiased.
    """
    kept = np.flatnonzero(~overlap.is_suspect)
    return replace(labelled, rows=labelled.rows.take(kept), positions=labelled.positions[kept])


def _overlap_warning(overlap: Overlap) -> str:
    return (
        f"About {overlap.share:.0%} of these are rows that the model was trained on, which would "
        f"inflate its scores. The {overlap.is_suspect.sum():,} rows that may be among them are "
        "left out."
    )


def _without_scores(evaluation: Evaluation) -> Evaluation:
    scores = evaluation.scores.assign(score=np.nan, low=np.nan, high=np.nan)
    by_segment = evaluation.by
    if by_segment is not None:
        by_segment = by_segment[["rows"]].reindex(columns=by_segment.columns)
    return replace(evaluation, scores=scores, by=by_segment)


def _task_of(predictor: Predictor) -> Task:
    if predictor.classes is None:
        return "regression"
    return "classification"


def _is_category(predictor: Predictor, column: str) -> bool:
    kinds = predictor.schema.used
    return isinstance(kinds.get(matching(column, list(kinds)) or ""), Category | Private)


def _column_to_blame(
    predictor: Predictor, raw: pd.DataFrame, rows: Rows, predicted: ScoredRows
) -> str | None:
    """The model's column of categories in which one value is clearly weak, as ``raw`` spells it."""
    columns = [name for name in predictor.schema.used if _is_category(predictor, name)]
    column = column_with_weakest_value(rows.features[columns], predicted.losses())
    if column is None:
        return None
    return matching(column, list(raw.columns))


def _predict(predictor: Predictor, rows: Rows) -> ScoredRows:
    values = predictor.model.answer(rows.features)
    if predictor.classes is None:
        values = values[:, 0]
    intervals = None
    if predictor.intervals and predictor.intervals.reaches(LEVEL):
        intervals = predictor.intervals.around(rows.features, values, LEVEL)
    return ScoredRows(
        _as_predictions(values, predictor, rows), intervals=intervals, groups=rows.groups
    )


def _constant_scores(predictor: Predictor, rows: Rows, scored: list[Metric]) -> dict[str, float]:
    scores: dict[str, float] = {}
    for metric in scored:
        scores |= _constant_baseline(predictor, rows, metric).scores([metric])
    return scores


def _constant_baseline(predictor: Predictor, rows: Rows, metric: Metric) -> ScoredRows:
    """Give every row the best constant: the target's mean or quantile, or the classes' shares."""
    if predictor.classes is None:
        values = np.full(len(rows), metric.loss.best_constant(rows.target, rows.weights))
    else:
        totals = np.bincount(rows.target, weights=rows.weights, minlength=len(predictor.classes))
        values = np.tile(totals / totals.sum(), (len(rows), 1))
    return ScoredRows(_as_predictions(values, predictor, rows), groups=rows.groups)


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


def _segments(
    predictor: Predictor,
    cells: pd.Series,
    reading: Reading,
    *,
    labelled: LabelledRows,
    predicted: ScoredRows,
) -> pd.Series:
    """Return the segment of each scored row. ``cells`` is a column of all of the raw rows."""
    losses = np.full(len(cells), np.nan)
    losses[labelled.positions] = predicted.losses()
    is_category = _is_category(predictor, str(cells.name))
    return segments_of(cells, reading, losses, is_category=is_category).iloc[labelled.positions]


def _scores_by_segment(
    predicted: ScoredRows, segments: pd.Series, all_metrics: list[Metric], main_metric: Metric
) -> pd.DataFrame:
    positions = pd.Series(np.arange(len(predicted)))
    by_segment = {}
    for segment, segment_positions in positions.groupby(segments.array, observed=True):
        segment_rows = predicted.take(segment_positions.to_numpy())
        scores = scores_with_intervals(segment_rows, [main_metric], resamples=_RESAMPLES // 3)
        by_segment[segment] = {
            "rows": len(segment_rows),
            "low": scores["low"].get(main_metric.name, np.nan),
            "high": scores["high"].get(main_metric.name, np.nan),
            **segment_rows.scores(all_metrics),
        }
    return pd.DataFrame(by_segment).T


def _threshold_scores(predictor: Predictor) -> tuple[str, ...]:
    """A model of two classes also has a precision and a recall."""
    if predictor.classes is not None and len(predictor.classes) == 2:
        return PROMISED_SCORES
    return ()


def _check_metric(metric: str | Metric | Scorer | None, predictor: Predictor) -> None:
    if metric is None or callable(metric):
        return
    task = _task_of(predictor)
    if isinstance(metric, Metric):
        if metric.task != task:
            raise InputError(f"{metric.name} is for {metric.task}, and this model is for {task}.")
    elif not metrics.find(metric, task):
        choices = [*metrics.choices(task), *_threshold_scores(predictor)]
        raise unknown("metric for this model", metric, choices)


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


def _metrics_to_compute(predictor: Predictor, requested: Metric | None) -> list[Metric]:
    by_name = {name: metrics.get(name) for name in metrics.names(_task_of(predictor))}
    for name in [*predictor.expected, predictor.loss_metric.name]:
        metric = metrics.find(name)
        if metric is not None:
            by_name[name] = metric
    if requested is not None:
        by_name[requested.name] = requested
    return list(by_name.values())


def _main_metric(defined: list[Metric], requested: Metric | None, predictor: Predictor) -> Metric:
    """The requested metric, or the one that chose the model, if these rows define it."""
    if requested is not None and requested in defined:
        return requested
    by_name = {metric.name: metric for metric in defined}
    # The metric that chose the model comes first.
    for name in [*predictor.expected, predictor.loss_metric.name]:
        if name in by_name:
            return by_name[name]
    return metrics.usual_loss(_task_of(predictor))


def _warnings(predictor: Predictor, labelled: LabelledRows) -> list[str]:
    warnings = []
    if labelled.without_target:
        count = labelled.without_target
        warnings.append(f"{count:,} rows are left out: their target is missing or unknown.")
    if len(labelled.rows) < _FEWEST_USEFUL_ROWS:
        count = len(labelled.rows)
        warnings.append(
            f"With {count} rows, the intervals and the drift check are unreliable. Evaluate on "
            "more rows."
        )
    if predictor.weight_column is not None and labelled.weight_column is None:
        warnings.append(
            f"These scores are unweighted: the model was trained with the weights in "
            f"{shown(predictor.weight_column)}, and these rows lack that column."
        )
    if predictor.group_columns and not labelled.group_columns:
        names = " or ".join(map(shown, predictor.group_columns))
        warnings.append(
            f"These rows lack {names}, by which the training rows were grouped. If some of them "
            "belong together, the intervals are too narrow and the verdict too sure. Add that "
            "column, or name another as the group column."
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
