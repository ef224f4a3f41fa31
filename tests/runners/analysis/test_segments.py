"""The ranges into which a column of numbers is cut."""

import numpy as np
import pandas as pd
import pytest

from tabtranselu.runners.analysis.segments import segments_of
from tabtranselu.table.reading import Reading


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        (range(1, 51), {f"{start} to {start + 9}": 10 for start in range(1, 51, 10)}),
        ([0] * 270 + list(range(1, 31)), {"0 to 0": 270, "1 to 30": 30}),
        (list(range(1, 31)) + [99] * 270, {"1 to 30": 30, "99 to 99": 270}),
    ],
)
def test_a_very_common_value_gets_a_range_of_its_own(values, sizes):
    column = pd.Series(list(values), name="amount", dtype=float)
    segments = segments_of(column, Reading(), np.zeros(len(column)), is_category=False)
    assert segments.astype(str).value_counts().to_dict() == sizes
