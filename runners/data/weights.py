"""Read a table's column of weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...errors import InputError, shown
from ...table.kinds import Number
from ...table.reading import Reading
from ...table.schema import Schema


def read_weights(column: pd.Series, reading: Reading) -> np.ndarray:
    """The column as numbers with a mean of 1, so that their unit changes nothing.

    It is read as the table's other numbers are. Each row needs a number from 0 up.
    """
    name = str(column.name)
    as_number = replace(reading, types={name: Number.name})
    _, values = Schema.learn(column.to_frame(), as_number)
    if list(values) != [name]:
        raise InputError(f"The weight column {shown(name)} must hold plain numbers in one unit.")
    weights = values[name].to_numpy(np.float64)

    is_unusable = ~(np.isfinite(weights) & (weights >= 0))
    if is_unusable.any():
        raise InputError(
            f"{_place(column, int(is_unusable.argmax()), reading)}, column {shown(name)}: a weight "
            f"must be a number from 0 up, and {is_unusable.sum():,} of the rows have none. Fill "
            "them in; a weight of 0 leaves a row out."
        )
    if not weights.any():
        raise InputError(f"Every weight in {shown(name)} is 0. Choose another weight column.")
    return weights / weights.mean()


def _place(column: pd.Series, position: int, reading: Reading) -> str:
    if reading.from_file:
        return f"{str(column.index.name).capitalize()} {column.index[position]}"
    return f"Row {reading.row_number(int(column.index[position]))}"
