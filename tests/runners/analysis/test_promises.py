import numpy as np
import pytest

from tabtranselu.deploy.thresholds import Threshold
from tabtranselu.predicted import PredictedRows
from tabtranselu.rows import Rows
from tabtranselu.runners.analysis.promises import checked_promise


def outcome(goal, *, found, missed, false_alarms=0, **row_details):
    target = np.repeat([1, 1, 0], [found, missed, false_alarms])
    risks = np.repeat([0.9, 0.1, 0.9], [found, missed, false_alarms])
    rows = Rows(features=None, target=target, **row_details)
    predicted = PredictedRows(rows=rows, predictions=np.column_stack([1 - risks, risks]))
    threshold = Threshold(positive=1, probability=0.3, goal=goal, promised=0.8)
    return checked_promise(threshold, predicted).outcome


# The exact 95% interval ends at 0.804 for 72 of 100, at 0.796 for 71, and at 0.975 for 0 of 1.
@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [(80, 20, "kept"), (72, 28, "cannot tell"), (71, 29, "broken"), (0, 1, "cannot tell")],
)
def test_a_shortfall_breaks_the_promise_only_beyond_chance(right, wrong, expected):
    assert outcome("recall=0.9", found=right, missed=wrong, false_alarms=500) == expected
    assert outcome("precision=0.9", found=right, missed=500, false_alarms=wrong) == expected


def test_weights_and_groups_count():
    weights = np.repeat([9.0, 1.0], 50)
    assert outcome("recall=0.8", found=50, missed=50) == "broken"
    assert outcome("recall=0.8", found=50, missed=50, weights=weights) == "kept"
    assert outcome("recall=0.8", found=50, missed=50, groups=np.arange(100) // 25) == "cannot tell"


def test_rows_without_the_positive_class_have_no_recall():
    assert outcome("recall=0.8", found=0, missed=0, false_alarms=9) == "cannot tell"
