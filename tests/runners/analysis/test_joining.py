"""One experiment out of several, or out of loose records."""

import numpy as np

from tabtranselu.runners.analysis.joining import gathered, joined
from tabtranselu.runners.data.specs import SplitSpec
from tabtranselu.runners.records.store import Store
from tests.made_up import stored_experiment

TARGET = np.arange(8.0)


def test_records_on_other_folds_are_never_paired(results):
    store = Store(results)
    stored_experiment(store, TARGET, {"a": TARGET, "b": TARGET, "c": TARGET})
    folds = {"a": 3, "b": 5, "c": 10}
    records = []
    for key in store.all_keys():
        record = store.read(key)
        cell = record.cell.model_copy(update={"split": SplitSpec(folds=folds[record.cell.model])})
        records.append(record.model_copy(update={"cell": cell}))
    assert len({cell.dataset for cell in gathered("all", records).cells}) == 3


def test_one_tables_flags_are_not_suggested_for_another(results):
    first = stored_experiment(Store(results), TARGET, {"a": TARGET}, table_flags=("t.csv",))
    other_cell = first.cells[0].model_copy(update={"dataset": "other"})
    second = first.model_copy(update={"cells": (other_cell,)})
    assert joined("both", [first, first]).table_flags == ("t.csv",)
    assert joined("both", [first, second]).table_flags == ()
