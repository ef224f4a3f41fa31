import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tabtranselu.runners.data.splits import split_rows


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(20, 300), st.integers(100, 999))
def test_splits(rows, seed):
    y, column = (np.arange(rows) % 5 == 0).astype(int), pd.Series(np.arange(rows) % 7)
    parts = {
        k: split_rows(k, 0.2, seed, y, column) for k in ("random", "stratified", "group", "time")
    }
    for train, test in parts.values():
        assert len(test) and sorted([*train, *test]) == list(range(rows))
    assert abs(y[parts["stratified"][1]].sum() - 0.2 * y.sum()) <= 1.2
    assert not set(column[parts["group"][0]]) & set(column[parts["group"][1]])
    assert column[parts["time"][0]].max() < column[parts["time"][1]].min()
