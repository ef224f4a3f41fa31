import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tabtranselu.runners.data.dataset import Dataset
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.data.splits import split_of


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(20, 300), st.integers(100, 999))
def test_splits(rows, seed):
    y, column = (np.arange(rows) % 5 == 0).astype(int), pd.Series(np.arange(rows) % 7)
    dataset = Dataset(pd.DataFrame({"by": column * 1.0, "y": y}), "y", "classification", ["by"])
    columns = {"random": None, "stratified": None, "group": "by", "time": "by"}
    parts = {
        kind: split_of(dataset, SplitSpec(kind=kind, column=name), seed)
        for kind, name in columns.items()
    }
    for train, test in parts.values():
        assert len(test) and sorted([*train, *test]) == list(range(rows))
    assert abs(y[parts["stratified"][1]].sum() - 0.2 * y.sum()) <= 1.2
    assert not set(column[parts["group"][0]]) & set(column[parts["group"][1]])
    assert column[parts["time"][0]].max() < column[parts["time"][1]].min()


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.integers(60, 300), st.integers(2, 5), st.integers(100, 999))
def test_folds(rows, folds, repeat):
    by = np.arange(rows) % 23.0
    table = pd.DataFrame({"by": by, "y": (np.arange(rows) % 5 == 0).astype(int)})
    dataset = Dataset(table, "y", "classification", ["by"])

    def splits(kind, repeat=repeat):
        spec = SplitSpec(kind=kind, folds=folds, column="by" if kind in ("group", "time") else None)
        return [split_of(dataset, spec, repeat * folds + fold) for fold in range(folds)]

    for kind in ("random", "stratified", "group"):
        tested = np.concatenate([test for _, test in splits(kind)])
        assert sorted(tested) == list(range(rows))
        assert all(sorted([*train, *test]) == list(range(rows)) for train, test in splits(kind))
        assert (tested != np.concatenate([test for _, test in splits(kind, repeat + 1)])).any()
    assert np.ptp([dataset.y[test].sum() for _, test in splits("stratified")]) <= 2
    assert not any(set(by[train]) & set(by[test]) for train, test in splits("group"))
    windows = splits("time")
    assert all(by[train].max() < by[test].min() for train, test in windows)
    for (train, test), (later, _) in zip(windows, windows[1:], strict=False):
        assert sorted([*train, *test]) == list(later)
    assert sum(map(len, windows[-1])) == rows
