import numpy as np
import pytest
from scipy import stats

from tabtranselu.runners.analysis.statistics import corrected, holm, verdict


def test_corrected_t_by_hand():
    # mean 3, variance 2.5, so the error is sqrt((1/5 + 1/4) * 2.5) = 1.06066, and t = 2.8284
    estimate = corrected([1, 2, 3, 4, 5], 0.25)
    assert estimate.interval == pytest.approx(
        (3 - 2.77645 * 1.06066, 3 + 2.77645 * 1.06066), abs=1e-4
    )
    assert estimate.p == pytest.approx(0.04742, abs=1e-5)
    assert corrected([1, 2, 4], 0).p == pytest.approx(stats.ttest_1samp([1, 2, 4], 0).pvalue)


def test_no_spread_gives_no_false_certainty():
    assert corrected([0.1], 0.25).p is None
    assert corrected([0.1, 0.1, 0.1], 0.25).interval is None
    assert corrected([0.0, 0.0], 0.25).p == 1


def test_holm_by_hand():
    assert holm([0.01, None, 0.04, 0.03, 0.9]) == pytest.approx([0.04, None, 0.09, 0.09, 0.9])


@pytest.mark.parametrize("shift", np.linspace(-0.008, 0.008, 17))
def test_verdict_is_welchs_interval(shift):
    base = stats.zscore(np.arange(10), ddof=1)
    ours, theirs = 0.8 + shift + 0.003 * base[:7], 0.8 + 0.004 * base
    low, high = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    expected = "higher" if low > 0.0005 else "lower" if high < -0.0005 else "matches"
    assert verdict(list(ours), (0.8, 0.004)) == expected
    assert verdict([0.8], (0.8, 0.004)) == verdict(list(ours), None) == ""


@pytest.mark.parametrize(
    ("mean", "std", "expected"),
    [
        (0.730, 0.027, "matches"),  # the interval is 2.262 * 0.027 / sqrt(10) + 0.0005 = 0.0198
        (0.730, 0.028, "cannot tell"),  # 0.0205 either way
        (0.735, 0.027, "cannot tell"),  # narrow enough, but it reaches 0.0248
        (0.725, 0.027, "cannot tell"),
        (0.633, 0.218, "cannot tell"),  # the unstable MLP
        (0.500, 0.218, "lower"),
    ],
)
def test_noise_earns_no_match(mean, std, expected):
    ours = mean + std * stats.zscore(np.arange(10), ddof=1)
    assert verdict(list(ours), (0.730, 0.0)) == expected
