"""A predictor on new labelled rows: scores with intervals, scores by a column, and drift."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ... import metrics
from ...deploy import profile
from ...deploy.predictor import Predictor
from ...errors import InputError, shown, unknown
from ...table.cells import Cells
from ...table.kinds import Category
from ...table.reading import Reading
from ...table.schema import Schema, guess_kind
from ...table.target import read_known
from ..data.own import find_column
from .curves import Pooled

LEVEL = 0.9  # of the prediction intervals that are checked
_RESAMPLES, _MOST_RESAMPLED = 300, 5_000
_MOST_VALUES, _RANGES, _FEW = 20, 5, 30


@dataclass(frozen=True)
class Evaluation:
    predictor: Predictor
    pooled: Pooled
    metric: str
    scores: pd.DataFrame  # by metric: score, low, high, and that of a constant answer
    by: pd.DataFrame | None  # by the chosen column's values: rows, low, high, and each metric
    drift: pd.DataFrame | None
    warnings: list[str]


@dataclass(frozen=True)
class _Rows:
    predictor: Predictor
    y: np.ndarray
    answers: np.ndarray
    ends: np.ndarray | None

    def scores(self, rows: np.ndarray) -> dict[str, float]:
        y, answers, own = self.y[rows], self.answers[rows], self.predictor
        if own.classes is None:
            found = metrics.score_all(y, answers)
            if self.ends is not None:
                low, high = self.ends[rows].T
                found |= {
                    "coverage": ((low <= y) & (y <= high)).mean(),
                    "width": (high - low).mean(),
                }
            return found
        guesses = own.decide(answers)
        found = metrics.score_all(y, answers, decisions=guesses, positive=own.positive)
        if len(own.classes) == 2:
            alarm, case = guesses == own.positive, y == own.positive
            found |= {"precision": case[alarm].mean()} if alarm.any() else {}
            found |= {"recall": alarm[case].mean()} if case.any() else {}
        return found

    def estimates(self, rows: np.ndarray, resamples: int) -> pd.DataFrame:
        """Percentile intervals. Many rows are resampled in part, and the spread scaled to match."""
        whole, size = pd.Series(self.scores(rows)), min(len(rows), _MOST_RESAMPLED)
        draws = np.random.RandomState(0).choice(rows, (resamples, size))
        spread = (pd.DataFrame(map(self.scores, draws)) - whole) * np.sqrt(size / len(rows))
        low, high = (whole + spread.quantile(share) for share in (0.025, 0.975))
        return pd.DataFrame({"score": whole, "low": low, "high": high}).loc[whole.index]


def _segments(column: pd.Series, reading: Reading) -> pd.Series:
    """Its commonest values; or, of many numbers or dates, five ranges with as many rows."""
    kind = guess_kind(Cells(column, reading)).name
    options = (reading.decimal, reading.date_order, reading.missing, reading.keep_case)
    own = Reading({str(column.name): kind}, *options, reading.separator, reading.from_file)
    own.unreadable_as_missing = reading.unreadable_as_missing
    for (_, option), clues in reading.column_clues.items():
        own.clear[option] |= clues
    ranged = column.nunique() > _MOST_VALUES and kind in ("number", "date", "datetime")
    own.types = own.types if ranged else {str(column.name): Category.name}
    values = Schema.learn(column.to_frame(), own)[1].iloc[:, 0]
    if ranged:
        places = pd.qcut(values.rank(method="min"), _RANGES, labels=False, duplicates="drop")
        form = "%Y-%m-%d" if values.dtype.kind == "M" else ".6g"
        spans = values.groupby(places).agg(lambda v: f"{v.min():{form}} to {v.max():{form}}")
        labels, order = places.map(spans).astype(object), list(dict.fromkeys(spans))
    else:
        order = sorted(
            values.value_counts().index[:_MOST_VALUES], key=lambda v: (len(v) * v.isdigit(), v)
        )
        labels = values.astype(object).where(values.isin(order) | values.isna(), "(others)")
    order = list(dict.fromkeys([*order, "(others)", "(missing)"]))
    return labels.fillna("(missing)").astype(pd.CategoricalDtype(order))


def _column(name: str, raw: pd.DataFrame, role: str) -> pd.Series:
    return raw[find_column(name, list(raw.columns), role)]


def evaluate(
    predictor: Predictor,
    raw: pd.DataFrame,
    reading: Reading,
    target: str | None = None,
    by: str | None = None,
    metric: str | None = None,
) -> Evaluation:
    classes = predictor.classes
    offered = metrics.names("regression" if classes is None else "classification")
    if metric and metric not in offered:
        raise unknown("metric for this model", metric, offered)
    labels = _column(target or predictor.target, raw, "target column")
    by_column = _column(by, raw, "column to score by") if by else None
    with reading.collecting_faults():
        # All rows are read, so that one without a target can still show the file's conventions.
        values = predictor.schema.read(raw, reading)
        y = read_known(Cells(labels, reading), classes)
    segments = None if by_column is None else _segments(by_column, reading)
    warnings = []
    if not (kept := ~np.isnan(y)).any():
        known = (
            "" if classes is None else f" The classes are {', '.join(map(shown, classes[:10]))}."
        )
        raise InputError(f"No row has a known value in {shown(labels.name)}.{known}")
    if not kept.all():
        warnings.append(f"{(~kept).sum():,} rows are left out: their target is missing or unknown.")
    if kept.sum() < _FEW:
        warnings.append(f"With {kept.sum()} rows, the intervals and the drift say next to nothing.")
    features = predictor.schema.features(values[kept])
    answers, ends = predictor.model.answer(features), None
    y, answers = (y[kept], answers[:, 0]) if classes is None else (y[kept].astype(int), answers)
    if predictor.intervals:
        ends = predictor.intervals.around(features, answers, LEVEL)
    rows, everything = _Rows(predictor, y, answers, ends), np.arange(len(y))
    scores = rows.estimates(everything, _RESAMPLES)
    usual = [y.mean()] if classes is None else [np.bincount(y, minlength=len(classes)) / len(y)]
    constant = _Rows(predictor, y, np.repeat(usual, len(y), 0), None)
    scores["constant"] = pd.Series(constant.scores(everything))
    wanted = [metric, *predictor.expected, "log_loss", "rmse"]
    metric = next(name for name in wanted if name and name in scores.index)
    table = None
    if segments is not None:
        found = {}
        for name, own in pd.Series(everything).groupby(segments[kept].array, observed=True):
            part = rows.estimates(own.to_numpy(), _RESAMPLES // 3)
            ends_of = part.reindex([metric]).iloc[0][["low", "high"]]
            found[name] = {"rows": len(own), **ends_of, **part["score"]}
        columns = ["rows", "low", "high", *scores.index]
        table = pd.DataFrame(found).T.reindex(columns=columns).rename_axis(by)
    drift = predictor.profile.drift(features, predictor.schema) if predictor.profile else None
    if predictor.profile and predictor.profile.digest == profile.digest(features):
        warnings.append("These are the rows that it was trained on, so the scores flatter it.")
    guesses = None if classes is None else predictor.decide(answers)
    pooled = Pooled(y, answers, guesses, predictor.positive)
    return Evaluation(
        predictor, pooled, metric, scores, table, drift, warnings + reading.warnings()
    )
