"""The columns that ``Predictor.predict`` adds when it is asked for reasons."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..inspect.reasons import contributions, strongest

if TYPE_CHECKING:
    from .predictor import Predictor


def reason_columns(
    predictor: "Predictor",
    features: pd.DataFrame,
    answers: np.ndarray,
    *,
    raw_rows: pd.DataFrame,
    count: int,
) -> dict[str, Any]:
    """Explain the value, the positive class's probability, or that of the likeliest of many."""
    assert predictor.profile is not None
    output_count = answers.shape[1]
    explained = answers.argmax(axis=1)
    if output_count == 2:
        explained = np.full(len(answers), predictor.positive)
    shapley_values, base_values = contributions(
        predictor.model.answer,
        features,
        baseline=predictor.profile.baseline,
        groups=predictor.schema.groups(features),
        outputs=explained,
    )
    answer_names = np.array(predictor.outputs[-output_count:])
    columns = {"explained": answer_names[explained], "base_value": base_values}
    cells = predictor.schema.select(raw_rows)
    for name, column in strongest(shapley_values, cells, count).items():
        columns[name] = column.array
    return columns
