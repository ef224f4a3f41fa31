"""What ``fit`` says of the predictor that it has trained."""

from typing import TYPE_CHECKING, Any

from sklearn.metrics import precision_recall_fscore_support

from ...deploy.entities import KnownEntities
from ...deploy.expectation import Basis
from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...deploy.thresholds import Goal
from ...errors import shown
from ...predicted import PredictedRows
from ...rows import Rows
from ..reporting.tables import number
from .workspace import AnyPath

if TYPE_CHECKING:
    from .keeping import Kept

_SCORES_SHOWN = 3
_FEATURES_SHOWN = 3


def lines(kept: "Kept", rows: Rows, *, saved_as: AnyPath | None) -> list[str]:
    predictor = kept.predictor
    summary = [_training_line(predictor, saved_as), *_feature_lines(predictor)]
    summary += privacy_lines(predictor)
    if predictor.entities is None:
        summary.append(_expectation_line(predictor.expected, predictor.basis, "on new rows"))
    else:
        summary += _entity_lines(predictor, predictor.entities)
    if predictor.threshold:
        summary.append(_threshold_line(kept, rows))
    return summary


def privacy_lines(predictor: Predictor) -> list[str]:
    """A warning, if a file of this model holds training rows."""
    if predictor.rows_held == 0:
        return []
    return [
        f"The file holds {predictor.rows_held:,} training rows, so keep it as private as the "
        "table itself. The default recipe holds none."
    ]


def _training_line(predictor: Predictor, saved_as: AnyPath | None) -> str:
    model: Any = predictor.model
    line = f"Trained {predictor.name}"
    if hasattr(model, "runtime_"):
        line += f" for {len(model.history_)} epochs on {model.runtime_['device']}"
    if saved_as is None:
        return f"{line}."
    return f"{line}, and saved it as {saved_as}"


def _feature_lines(predictor: Predictor) -> list[str]:
    model = predictor.model
    if not isinstance(model, Model):
        return []
    feature_lines = []
    if model.screened_out_:
        columns = ", ".join(shown(column) for column in model.screened_out_)
        feature_lines.append(
            f"The model does not use {columns}, which showed no link to the target. The parameter "
            "screening=false keeps every column."
        )
    generated = model.generated_features_
    if generated:
        names = ", ".join(shown(name) for name in generated[:_FEATURES_SHOWN])
        if len(generated) > _FEATURES_SHOWN:
            names += f" and {len(generated) - _FEATURES_SHOWN} more"
        feature_lines.append(
            f"The model also uses features that it made from the columns: {names}."
        )
    return feature_lines


def _entity_lines(predictor: Predictor, entities: KnownEntities) -> list[str]:
    plural = entities.plural
    known_basis = None
    if entities.basis is not None:
        known_basis = Basis(**entities.basis)
    summary = [
        _expectation_line(entities.expected_known, known_basis, f"for known {plural}"),
        _expectation_line(predictor.expected, predictor.basis, f"for new {plural}"),
    ]
    if predictor.intervals:
        summary.append(
            f"Its intervals hold for new {plural}, and may be wider than known ones need."
        )
    if predictor.threshold:
        summary.append(f"Its threshold is checked on new {plural}.")
    return summary


def _expectation_line(expected: dict[str, float], basis: Basis | None, rows: str) -> str:
    if not expected or basis is None:
        return (
            f"There is no expected score {rows}: too few rows, or no time, were left to test the "
            "model."
        )
    first_scores = list(expected.items())[:_SCORES_SHOWN]
    scores = ", ".join(f"{name} {number(score)}" for name, score in first_scores)
    return f"Expected {rows}: {scores} ({basis.source})."


def _threshold_line(kept: "Kept", rows: Rows) -> str:
    threshold = kept.predictor.threshold
    assert threshold and kept.predictor.classes is not None
    label = str(kept.predictor.classes[threshold.positive])
    sentences = [
        f"It predicts {label!r} when that class's probability is {threshold.probability:.4g} or "
        "more."
    ]
    goal = Goal.parse(threshold.goal)
    if threshold.promised is not None:
        (name,) = goal.values
        sentences.append(
            f"With 90% confidence, its {name} on new rows is {threshold.promised:g} or more."
        )
    elif "miss" in goal.values and threshold.probability == goal.implied:
        sentences.append("That is the threshold which the costs imply.")
    elif "miss" in goal.values:
        sentences.append(
            f"On held-out rows, that costs clearly less than the threshold of {goal.implied:.4g} "
            "which the costs imply."
        )

    if kept.out_of_fold is None:
        return " ".join(sentences)
    held_out = PredictedRows.among(rows, kept.out_of_fold)
    if len(held_out) > 0:
        precision, recall, _, _ = precision_recall_fscore_support(
            held_out.rows.target,
            threshold.decide(held_out.predictions),
            pos_label=threshold.positive,
            average="binary",
            sample_weight=held_out.weights,
            zero_division=0,
        )
        sentences.append(
            f"On out-of-fold rows, it has precision {precision:.3f} and recall {recall:.3f}."
        )
    return " ".join(sentences)
