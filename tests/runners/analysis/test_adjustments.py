"""The allowances for the number of models, against SciPy and values by hand."""

import numpy as np
import pytest
from scipy import stats

from tabtranselu.runners.analysis.adjustments import by_pairs, by_range, range_tail
from tabtranselu.runners.analysis.statistics import Estimate


@pytest.mark.parametrize(
    ("t", "models", "degrees"), [(6.5, 9, 3.1), (2.5, 3, 150), (4, 30, 10), (30, 5, 1)]
)
def test_the_tail_of_the_range_is_scipys(t, models, degrees):
    expected = stats.studentized_range.sf(np.sqrt(2) * t, models, degrees)
    assert range_tail(t, models, degrees) == pytest.approx(expected, rel=2e-3)


def test_the_range_steps_down_and_its_levels_agree_with_its_verdicts():
    # With 10 degrees of freedom, 5, 4 and 3 models need a t of 3.29, 3.06 and 2.74.
    estimates = [Estimate(t, 11, error=1) for t in (3.1, 2.7, 9, 0.5)]
    adjusted = by_range(estimates)
    assert [test.p < 0.05 for test in adjusted] == [True, False, True, False]
    needed = [e.margin(test.level) for e, test in zip(estimates, adjusted, strict=True)]
    assert needed == pytest.approx([3.06, 2.74, 3.29, 2.74], abs=0.01)


def test_holms_level_eases_only_after_a_step_that_passes():
    estimates = [Estimate(stats.t.isf(p / 2, 10), 11, error=1) for p in (0.001, 0.02, 0.04)]
    *tested, untested = by_pairs([*estimates, Estimate(1, 1, error=None)])
    assert untested is None
    assert [test.p for test in tested] == pytest.approx([0.01, 0.12, 0.12])
    assert [test.level for test in tested] == pytest.approx([0.05 / 10, 0.05 / 6, 0.05 / 6])
