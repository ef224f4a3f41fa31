"""What `predict`, `evaluate`, `explain` and a served model hold: raw rows in, answers out."""

from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..errors import InputError
from ..inspect import reasons as explaining
from ..migrations import Migrated, upgraded
from ..parameters import check, whole
from ..rows import Rows
from ..table import asides
from ..table.frames import as_frame, has_names
from ..table.reading import Reading
from ..table.schema import Schema
from . import archive, ensemble, saving
from .held_rows import rows_held
from .intervals import Intervals
from .profile import Profile
from .thresholds import Goal, Threshold

LEFT_EMPTY = "Its answer is left empty."
_FOREST = "intervals.skops"
_REFIT = "Fit it with `tabtranselu fit` or `compare(...).fit()`"
_NO_FOLDS = f"This model has too few out-of-fold predictions for %s. {_REFIT}, as a bag, "
_NO_FOLDS += "on 40 rows or more."


class Fitted(Protocol):
    @property
    def schema_(self) -> Schema: ...

    def answer(self, features: pd.DataFrame) -> np.ndarray:
        """Probabilities, or a column of values, for rows that have passed ``schema_``."""


@dataclass(frozen=True)
class Predictor(Migrated):
    """A fitted model or a blend, with how it reads a table and how its answers are used."""

    model: Fitted = field(repr=False)
    classes: np.ndarray | None = None
    # If it was fitted from a table: its target, and all of its columns in order.
    target: str = "target"
    columns: tuple[str, ...] = field(default=(), repr=False)
    name: str = "TabTranSELU"
    positive: int = field(default=1, repr=False)  # of two classes, the one that is looked for
    threshold: Threshold | None = None
    intervals: Intervals | None = field(default=None, repr=False)
    profile: Profile | None = field(default=None, repr=False)
    expected: dict[str, float] = field(default_factory=dict)  # scores, on rows that chose nothing
    weight_column: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, model: Any) -> "Predictor":
        if isinstance(model, cls):
            return model
        saving.require_saveable(model)
        metadata = getattr(model, "metadata_", {})
        file = metadata.get("reading", {})
        target = file.get("target", "target")
        columns = file.get("columns", [*model.schema_.columns, target])
        predictor = cls(model, getattr(model, "classes_", None), target, tuple(columns))
        if "threshold" not in metadata:
            return predictor
        threshold = Threshold(**metadata["threshold"])
        return replace(predictor, positive=threshold.positive, threshold=threshold)

    def calibrated(
        self,
        features: pd.DataFrame,
        y: np.ndarray,
        out_of_fold: np.ndarray | None,
        goal: Goal | None = None,
    ) -> "Predictor":
        return self.with_calibration(Rows(features=features, target=y), out_of_fold, goal)

    def with_calibration(
        self, rows: Rows, out_of_fold: np.ndarray | None, goal: Goal | None = None
    ) -> "Predictor":
        """Return a copy with its profile, threshold and intervals, learned from training rows."""
        profile = Profile.of(rows.features, self.schema, rows.weights)
        if out_of_fold is None:
            out_of_fold = np.full((len(rows), 2), np.nan)
        is_usable = ~np.isnan(out_of_fold.reshape(len(rows), -1)).any(axis=1)
        if rows.weights is not None:
            is_usable &= rows.weights > 0
        held_out = rows.take(np.flatnonzero(is_usable))
        predictions = out_of_fold[is_usable]

        threshold = self.threshold
        if goal:
            if len(held_out) == 0 and not goal.is_fixed:
                raise InputError(_NO_FOLDS % "a threshold")
            threshold = Threshold.choose(
                goal, held_out.target, predictions, positive=self.positive, weights=held_out.weights
            )
        intervals = self.intervals
        if self.classes is None and len(held_out) > 0:
            model: Any = self.model
            intervals = Intervals.fit(held_out, predictions, model.disagreement)
        return replace(self, profile=profile, threshold=threshold, intervals=intervals)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, atomically. Loading it runs no code."""
        model: Any = self.model
        if isinstance(model, ensemble.Ensemble):
            description, files = ensemble.packed(model)
            description |= {"classes": self.classes, "training_rows_held": self.rows_held}
        else:
            description, files = saving.describe(model), {saving.WEIGHTS: saving.weights(model)}
        own = {name: getattr(self, name) for name in ("target", "columns", "name", "positive")}
        own |= {"expected": self.expected, "weight_column": self.weight_column}
        for name in ("threshold", "profile", "intervals"):
            own[name] = getattr(self, name) and asdict(getattr(self, name))
        if self.intervals:
            files[_FOREST] = own["intervals"].pop("forest")
        archive.write(path, description | {"predictor": own}, files)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Predictor":
        """Read any `.tts` file."""

        def restore(description: dict[str, Any], files: archive.Files) -> "Predictor":
            if "parts" in description:
                classes = description["classes"] and np.array(description["classes"], object)
                bare = cls(ensemble.unpacked(description, files), classes)
            else:
                bare = cls.of(saving.restore(description, files[saving.WEIGHTS]))
            stored = description.get("predictor")
            if not stored:
                return bare
            stored["columns"] = tuple(stored["columns"])
            if stored["threshold"]:
                stored["threshold"] = Threshold(**stored["threshold"])
            if stored["profile"]:
                stored["profile"] = Profile(**stored["profile"])
            if stored["intervals"]:
                stored["intervals"]["forest"] = files[_FOREST]
                stored["intervals"] = Intervals(**upgraded(Intervals, stored["intervals"]))
            return replace(bare, **stored)

        return archive.read(path, restore)

    @property
    def schema(self) -> Schema:
        return self.model.schema_

    @property
    def rows_held(self) -> int:
        """The most training rows that any of its models holds."""
        members = [member for part in getattr(self.model, "parts", ()) for member in part.members]
        return max(map(rows_held, [own.estimator for own in members] or [self.model]))

    @property
    def outputs(self) -> list[str]:
        labels = () if self.classes is None else self.classes
        return ["prediction", *(f"probability_{label}" for label in labels)]

    def decide(self, shares: np.ndarray) -> np.ndarray:
        """Each row's position in ``classes``."""
        return self.threshold.decide(shares) if self.threshold else shares.argmax(1)

    def check(self, interval: float | None, reasons: int) -> None:
        """Raise ``InputError`` if it cannot give these."""
        check({"reasons": reasons}, {"reasons": whole(0)})
        if reasons and not self.profile:
            raise InputError(f"This model holds no typical row to explain against. {_REFIT}.")
        if interval is not None:
            if self.classes is not None:
                raise InputError("Intervals are for regression. Use the probabilities.")
            if not self.intervals:
                raise InputError(_NO_FOLDS % "intervals")
            self.intervals.ends(interval)

    def predict(
        self,
        rows: Any,
        reading: Reading | None = None,
        *,
        interval: float | None = None,
        reasons: int = 0,
    ) -> pd.DataFrame:
        """A row for each row. What the gate doubts is a warning, or else goes to ``reading``.

        ``interval=0.9`` adds ``lower`` and ``upper``; ``reasons=3`` adds the strongest columns.
        A row that is no data, such as a subtotal or an empty row, gets an empty answer.
        """
        self.check(interval, reasons)
        warns = reading is None
        reading = reading or Reading()
        frame = as_frame(rows) if has_names(rows) else self.schema.select(rows)
        data = asides.without_asides(frame, reading, LEFT_EMPTY, self.schema.categories)
        result = self._answers(data, reading, interval=interval, reasons=reasons)
        if reading.kept_rows is not None:
            result = self._with_gaps(result.set_axis(reading.kept_rows), pd.RangeIndex(len(frame)))
            result = result.set_axis(frame.index)
        if warns:
            reading.warn()
        return result

    def predict_chunk(
        self, chunk: pd.DataFrame, skipped: pd.Index, reading: Reading, **asked: Any
    ) -> pd.DataFrame:
        """As ``predict``, for part of a file whose reader knows the rows that are no data."""
        result = self._answers(chunk.drop(index=skipped), reading, **asked)
        return self._with_gaps(result, chunk.index)

    def _with_gaps(self, result: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
        if self.classes is not None:  # a type that can hold a gap
            result["prediction"] = result["prediction"].convert_dtypes()
        return result.reindex(index)

    def _answers(
        self, rows: pd.DataFrame, reading: Reading, interval: float | None = None, reasons: int = 0
    ) -> pd.DataFrame:
        if not len(rows):  # only for the columns and their types
            return self.blank(interval=interval, reasons=reasons).iloc[:0]
        features = self.schema.features(self.schema.read(rows, reading))
        answers = self.model.answer(features)
        columns: dict[str, Any] = {"prediction": answers[:, 0]}
        if self.classes is not None:
            labels = pd.Index(self.classes.tolist()).array.take(self.decide(answers))
            columns = dict(zip(self.outputs, [labels, *answers.T], strict=True))
        if interval and self.intervals:
            columns["lower"], columns["upper"] = self.intervals.around(
                features, answers[:, 0], interval
            ).T
        result = pd.DataFrame(columns, features.index)
        return result.assign(**self._reasons(features, answers, reasons)) if reasons else result

    def _reasons(self, features: pd.DataFrame, answers: np.ndarray, count: int) -> dict[str, Any]:
        """For the value; the positive class's probability; or, of more classes, the likeliest's."""
        assert self.profile
        which = np.full(len(answers), self.positive) if answers.shape[1] == 2 else answers.argmax(1)
        groups = self.schema.groups(features)
        shares, base = explaining.contributions(
            self.model.answer, features, typical=self.profile.typical, groups=groups, outputs=which
        )
        explained = np.array(self.outputs[-answers.shape[1] :])[which]
        top = explaining.strongest(shares, count)
        return {"explained": explained, "base_value": base} | {
            name: top[name].array for name in top
        }

    def encode(self, rows: Any) -> dict[str, np.ndarray]:
        """The inputs of its ONNX graph, by name."""
        model: Any = self.model
        if not isinstance(model, ensemble.Ensemble):
            return dict(zip(["numbers", "codes"], model.encode(rows), strict=True))
        features = self.schema.apply(rows)
        each = (part.encode(features, number) for number, part in enumerate(model.parts))
        return {name: array for own in each for name, array in own.items()}

    def blank(self, **asked: Any) -> pd.DataFrame:
        """The answer for a row that has nothing in it."""
        row = pd.DataFrame(dict.fromkeys(self.schema.used, [None]), [-1])
        return self._answers(row, Reading(), **asked)
