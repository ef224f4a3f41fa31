import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from tabtranselu.runners.analysis.statistics import Estimate, corrected, holm, verdict
from tabtranselu.runners.data.splits import split_rows
from tabtranselu.runners.paper import claims
from tabtranselu.runners.records.metrics import score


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


def test_claim_rules():
    lead = Estimate(0.01, 10, 0.001)  # 0.0077 to 0.0123
    assert [claims.condition(lead, m) for m in (0, 0.012, 0.02)] == [True, True, False]
    assert claims.condition(Estimate(0.0, 10, 0.01), 0.004) is None
    assert claims.condition(Estimate(-0.0005, 10, 0.0001), -0.002) is True
    statuses = [claims.status(c) for c in ([True, True], [True, None], [None, False])]
    assert statuses == ["supported", "not supported", "contradicted"]


def test_metrics_equal_scikit_learn():
    generator = np.random.default_rng(0)
    y, p = generator.integers(0, 3, 50), generator.dirichlet([1] * 3, 50)
    assert score(y, p) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, p.argmax(1)),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p.argmax(1)),
            "log_loss": metrics.log_loss(y, p),
            "roc_auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        }
    )
    assert "roc_auc" not in score(y * 0, p)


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
