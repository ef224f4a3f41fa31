"""The predictor that `predict`, `evaluate`, `explain` and serving use: raw rows in, answers out."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, Protocol

import numpy as np
import pandas as pd

from .. import metrics, migrations, parameters
from ..errors import InputError
from ..predicted import PredictedRows
from ..rows import Rows
from ..table import asides
from ..table.frames import as_frame, has_names
from ..table.reading import Reading
from ..table.schema import Schema
from . import archive, ensemble, expectation, predictor_file, saving
from .ensemble import Ensemble
from .entities import KnownEntities
from .expectation import Basis
from .held_rows import rows_held
from .intervals import Intervals
from .profile import Profile
from .reasons import reason_columns
from .thresholds import Goal, Threshold

LEFT_EMPTY = "Its answer is left empty."
_HOW_TO_FIT = "Fit it with `tabtranselu fit` or `compare(...).fit()`"


class Fitted(Protocol):
    """What a predictor needs of its model: a TabTranSELU estimator, or an ``Ensemble``."""

    @property
    def schema_(self) -> Schema: ...

    def answer(self, features: pd.DataFrame) -> np.ndarray:
        """Return probabilities, or a column of values, for rows that have passed ``schema_``."""


@dataclass(frozen=True)
class Predictor(migrations.Migrated):
    """A fitted model or a blend, with how it reads a table and how its answers are used.

    ``tabtranselu.fit`` and ``Predictor.load`` return one. ``Predictor.of`` wraps an estimator.

    Attributes
    ----------
    model : TabTranSELU estimator or Ensemble
        The fitted model, bag or blend.
    classes : ndarray or None
        The labels, in the order of the probabilities. It is None for regression.
    target : str
        The name of the column that it predicts.
    columns : tuple of str
        All of the training table's columns, in order.
    name : str
        The model's name in reports.
    positive : int
        Of two classes, the position in ``classes`` of the one that is looked for.
    threshold : Threshold or None
        The probability from which that class is predicted. With None, the likelier class is.
        For a required precision or recall, its ``promised`` is what new rows reach.
    intervals : Intervals or None
        What a regressor needs for prediction intervals.
    profile : Profile or None
        A summary of the training rows, for reasons and for drift.
    expected : dict
        The scores to expect on new rows, by metric, from rows that it was not trained on.
        If it has ``entities``, these are the scores for new ones.
    basis : Basis or None
        How those scores were got, and from how many rows.
    weight_column : str or None
        The column that weighted the training rows.
    group_column : str, tuple of str or None
        The column, or the columns, by whose groups the training rows were split.
    entities : KnownEntities or None
        The patients, customers or the like that ``fit`` found in the training rows: their
        ``columns``, their ``count``, and the scores to expect for them, as ``expected_known``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tabtranselu import Predictor, TabTranSELUClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> predictor = Predictor.of(TabTranSELUClassifier(epochs=2).fit(X, y))
    >>> predictor.save("iris.tts")
    >>> list(Predictor.load("iris.tts").predict(X))
    ['prediction', 'probability_0', 'probability_1', 'probability_2']
    """

    model: Fitted = field(repr=False)
    classes: np.ndarray | None = None
    target: str = "target"
    columns: tuple[str, ...] = field(default=(), repr=False)
    name: str = "TabTranSELU"
    positive: int = field(default=1, repr=False)
    threshold: Threshold | None = None
    intervals: Intervals | None = field(default=None, repr=False)
    profile: Profile | None = field(default=None, repr=False)
    expected: dict[str, float] = field(default_factory=dict)
    basis: Basis | None = field(default=None, repr=False)
    weight_column: str | None = field(default=None, repr=False)
    group_column: str | tuple[str, ...] | None = field(default=None, repr=False)
    entities: KnownEntities | None = None

    @classmethod
    def of(cls, model: Any) -> "Predictor":
        """Wrap a fitted TabTranSELU estimator. A predictor is returned as it is."""
        if isinstance(model, cls):
            return model
        saving.require_saveable(model)
        expectation.summarise(model)
        # An estimator that was fitted from a table, or loaded from a file, says so here.
        metadata = getattr(model, "metadata_", {})
        table = metadata.get("reading", {})
        target = table.get("target", "target")
        columns = table.get("columns", [*model.schema_.columns, target])
        classes = getattr(model, "classes_", None)
        predictor = cls(model=model, classes=classes, target=target, columns=tuple(columns))
        predictor = replace(predictor, **predictor_file.with_objects(metadata.get("training", {})))
        if "threshold" not in metadata:
            return predictor
        threshold = Threshold(**metadata["threshold"])
        return replace(predictor, positive=threshold.positive, threshold=threshold)

    def with_calibration(
        self,
        rows: Rows,
        out_of_fold: np.ndarray | None,
        goal: Goal | None = None,
        *,
        by_members: bool = True,
    ) -> "Predictor":
        """Return a copy with a profile, a threshold and intervals, learned from training rows.

        ``rows.features`` have passed the schema. ``out_of_fold`` has a prediction for each row,
        which is NaN if no member held the row out. All three follow ``rows.weights``, and the
        threshold and the intervals allow for the rows' groups or times. ``by_members`` says that
        each prediction is by one member of a bag, and not by a whole bag that was trained again.
        """
        class_count = 0
        if self.classes is not None:
            class_count = len(self.classes)
        profile = Profile.of(rows, self.schema, class_count=class_count)
        if out_of_fold is None:
            out_of_fold = np.full((len(rows), 2), np.nan)
        held_out = PredictedRows.among(rows, out_of_fold)

        threshold = self.threshold
        if goal is not None:
            if len(held_out) == 0 and goal.needs_rows:
                raise _too_few_predictions("a threshold")
            threshold = Threshold.choose(goal, held_out, positive=self.positive)
        intervals = self.intervals
        if self.classes is None and len(held_out) > 0:
            regressor: Any = self.model
            disagreement = None
            if by_members:
                disagreement = regressor.disagreement
            intervals = Intervals.fit(held_out, disagreement=disagreement)
        return replace(self, profile=profile, threshold=threshold, intervals=intervals)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the predictor to one file, atomically. The file holds no pickle.

        If the file cannot hold one of its models, such as an estimator of your own class, this
        raises ``InputError``. Keep such a predictor with ``joblib.dump``.

        Parameters
        ----------
        path : str or path
            By convention it ends in ``.tts``. An existing file is replaced only if it is a saved
            model.
        """
        predictor_file.packed(self).write(path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Predictor":
        """Read any ``.tts`` file that this or an earlier release wrote. It runs no code from it.

        Parameters
        ----------
        path : str or path
            A file that ``Predictor.save``, ``save_model`` or ``tabtranselu fit`` wrote.
        """
        with archive.opened(path) as saved:
            if "parts" in saved.description:
                classes = saved.description["classes"]
                if classes is not None:
                    classes = np.array(classes, dtype=object)
                predictor = cls(model=ensemble.unpacked(saved), classes=classes)
            else:
                predictor = cls.of(saving.unpacked(saved))
            if "predictor" not in saved.description:  # `save_model` wrote it
                return predictor
            return replace(predictor, **predictor_file.stored_fields(cls, saved))

    @property
    def schema(self) -> Schema:
        return self.model.schema_

    @property
    def group_columns(self) -> tuple[str, ...]:
        if isinstance(self.group_column, str):
            return (self.group_column,)
        return self.group_column or ()

    @property
    def loss_metric(self) -> metrics.Metric:
        """The metric that measures the loss on which its model was trained."""
        if isinstance(self.model, saving.Model):
            return self.model.loss_metric
        if self.classes is not None:
            return metrics.usual_loss("classification")
        chosen_by = metrics.find(next(iter(self.expected), None))
        if chosen_by is None:
            return metrics.usual_loss("regression")
        return metrics.of_loss(chosen_by.loss, "regression")

    @property
    def rows_held(self) -> int:
        """How many training rows its models hold between them, at most."""
        if not isinstance(self.model, Ensemble):
            return rows_held(self.model)
        members = [member for part in self.model.parts for member in part.members]
        counts = [rows_held(member.estimator) for member in members]
        if self.profile is None:
            return max(counts)
        return min(sum(counts), max(self.profile.row_count, *counts))  # a bag's members overlap

    @property
    def outputs(self) -> list[str]:
        """The columns that ``predict`` always returns."""
        if self.classes is None:
            return ["prediction"]
        return ["prediction", *(f"probability_{label}" for label in self.classes)]

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's predicted class, as its position in ``classes``."""
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        return self.threshold.decide(probabilities)

    def check(self, interval: float | None, reasons: int) -> None:
        """Raise ``InputError`` if it cannot give this interval, or so many reasons."""
        parameters.check({"reasons": reasons}, {"reasons": parameters.whole(0)})
        if reasons and self.profile is None:
            raise InputError(
                "This model cannot give reasons, since it holds no profile of its training rows. "
                f"{_HOW_TO_FIT}."
            )
        if interval is None:
            return
        if self.classes is not None:
            raise InputError(
                "Intervals are for regression. For a classifier, use the predicted probabilities."
            )
        if self.intervals is None:
            raise _too_few_predictions("intervals")
        self.intervals.ends(interval)

    def predict(
        self,
        rows: Any,
        reading: Reading | None = None,
        *,
        interval: float | None = None,
        reasons: int = 0,
    ) -> pd.DataFrame:
        """Return a frame with ``prediction`` and ``probability_<class>`` for each row.

        A row that is no data, such as a subtotal or an empty row, gets an empty answer.

        Parameters
        ----------
        rows : dataframe or array
            Raw rows with the columns of training. Other columns are ignored.
        reading : Reading, optional
            Collects the warnings about the rows. By default each is issued as a ``TableWarning``.
        interval : float, optional
            For regression, a level such as 0.9. It adds the columns ``lower`` and ``upper``.
        reasons : int
            Adds this many of the columns that moved each answer most, up or down, with their
            values and their contributions.
        """
        self.check(interval, reasons)
        issues_warnings = reading is None
        if reading is None:
            reading = Reading()
        frame = self._with_column_names(rows)
        data_rows = asides.without_asides(frame, reading, LEFT_EMPTY, self.schema.categories)
        result = self._answer(data_rows, reading, interval=interval, reasons=reasons)
        if reading.kept_rows is not None:
            # This goes by position, since the frame's index may repeat a label.
            result = self._with_gaps(result.set_axis(reading.kept_rows), pd.RangeIndex(len(frame)))
            result = result.set_axis(frame.index)
        if issues_warnings:
            reading.warn()
        return result

    def predict_chunk(
        self,
        chunk: pd.DataFrame,
        skipped: pd.Index,
        reading: Reading,
        *,
        interval: float | None = None,
        reasons: int = 0,
    ) -> pd.DataFrame:
        """Predict for a part of a file. The ``skipped`` rows are no data, and get empty answers."""
        data_rows = chunk.drop(index=skipped)
        result = self._answer(data_rows, reading, interval=interval, reasons=reasons)
        return self._with_gaps(result, chunk.index)

    def blank(self, *, interval: float | None = None, reasons: int = 0) -> pd.DataFrame:
        """Return the answer for one row in which every value is missing."""
        row = pd.DataFrame({name: [None] for name in self.schema.used}, index=[-1])
        return self._answer(row, Reading(), interval=interval, reasons=reasons)

    def encode(self, rows: Any) -> dict[str, np.ndarray]:
        """Return the inputs of the predictor's ONNX graph, by name.

        Parameters
        ----------
        rows : dataframe or array
            Raw rows, as ``predict`` takes them.
        """
        model: Any = self.model
        if not isinstance(model, Ensemble):
            numbers, codes = model.encode(rows)
            return {"numbers": numbers, "codes": codes}
        features = self.schema.apply(rows)
        inputs: dict[str, np.ndarray] = {}
        for number, part in enumerate(model.parts):
            inputs |= part.encode(features, number)
        return inputs

    def _with_column_names(self, rows: Any) -> pd.DataFrame:
        if has_names(rows):
            return as_frame(rows)
        return self.schema.select(rows)

    def _with_gaps(self, result: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
        """Add an empty answer for each label in ``index`` that has none."""
        if self.classes is not None:
            result["prediction"] = result["prediction"].convert_dtypes()  # it can hold a gap
        return result.reindex(index)

    def _answer(
        self, rows: pd.DataFrame, reading: Reading, *, interval: float | None, reasons: int
    ) -> pd.DataFrame:
        if len(rows) == 0:  # there are still columns, with their types
            return self.blank(interval=interval, reasons=reasons).iloc[:0]
        features = self.schema.features(self.schema.read(rows, reading))
        answers = self.model.answer(features)
        columns = self._output_columns(answers)
        if interval and self.intervals is not None:
            ends = self.intervals.around(features, answers[:, 0], level=interval)
            columns["lower"] = ends[:, 0]
            columns["upper"] = ends[:, 1]
        if reasons:
            columns |= reason_columns(self, features, answers, raw_rows=rows, count=reasons)
        return pd.DataFrame(columns, index=features.index)

    def _output_columns(self, answers: np.ndarray) -> dict[str, Any]:
        if self.classes is None:
            return {"prediction": answers[:, 0]}
        labels = pd.Index(self.classes.tolist()).array
        predictions = labels.take(self.decide(answers))
        return dict(zip(self.outputs, [predictions, *answers.T], strict=True))


def _too_few_predictions(purpose: str) -> InputError:
    return InputError(
        f"This model has too few out-of-fold predictions for {purpose}. {_HOW_TO_FIT}, as a bag, "
        "on 40 rows or more."
    )
