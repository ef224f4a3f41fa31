"""What ``fit`` says of the predictor that it has trained."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from ...deploy.predictor import Predictor
from ...rows import Rows
from .workspace import AnyPath

if TYPE_CHECKING:
    from .keeping import Kept

_SCORES_SHOWN = 3


def lines(kept: "Kept", rows: Rows, *, saved_as: AnyPath | None) -> list[str]:
    predictor = kept.predictor
    summary = [_training_line(predictor, saved_as), *privacy_lines(predictor)]
    summary.append(_expectation_line(predictor))
    if predictor.threshold:
        summary.append(_threshold_line(kept, rows))
    return summary


def privacy_lines(predictor: Predictor) -> list[str]:
    """A warning, if a file of this model holds training rows."""
    if predictor.rows_held == 0:
        return []
    return [
        f"The file holds {predictor.rows_held:,} training rows, so guard it as you do the table. "
        "The default recipe holds none."
    ]


def _training_line(predictor: Predictor, saved_as: AnyPath | None) -> str:
    model: Any = predictor.model
    line = f"Trained {predictor.name}"
    if hasattr(model, "runtime_"):
        line += f" for {len(model.history_)} epochs on {model.runtime_['device']}"
    if saved_as is None:
        return f"{line}."
    return f"{line}, and saved it as {saved_as}"


def _expectation_line(predictor: Predictor) -> str:
    if not predictor.expected or predictor.basis is None:
        return (
            "No score can be expected on new rows: too few rows, or no time, were left to test it."
        )
    shown = list(predictor.expected.items())[:_SCORES_SHOWN]
    scores = ", ".join(f"{name} {score:.4g}" for name, score in shown)
    return f"Expected on new rows: {scores} ({predictor.basis.source})."


def _threshold_line(kept: "Kept", rows: Rows) -> str:
    threshold = kept.predictor.threshold
    assert threshold and kept.predictor.classes is not None
    label = str(kept.predictor.classes[threshold.positive])
    line = f"It predicts {label!r} from a probability of {threshold.probability:.4g} up."
    if kept.out_of_fold is None:
        return line
    positions = np.flatnonzero(~np.isnan(kept.out_of_fold[:, 0]))
    if len(positions) == 0:
        return line
    held_out = rows.take(positions)
    precision, recall, _, _ = precision_recall_fscore_support(
        held_out.target,
        threshold.decide(kept.out_of_fold[positions]),
        pos_label=threshold.positive,
        average="binary",
        sample_weight=held_out.weights,
        zero_division=0,
    )
    return (
        f"{line} On out-of-fold rows, that has precision {precision:.3f} and recall "
        f"{recall:.3f}; `evaluate` tests it on new ones."
    )
