"""The test by which features are chosen, against what chance and SciPy give."""

import numpy as np
import pytest
from scipy import stats

from tabtranselu.training.evidence import bins_of, evidence, linear_evidence

ROWS = 600


@pytest.mark.parametrize("level_count", [3, 12, 150])
def test_by_chance_it_is_about_standard_normal_even_where_some_levels_are_noisier(level_count):
    random = np.random.default_rng(100)
    scores = []
    for _ in range(500):
        levels = random.integers(level_count, size=ROWS)
        residuals = random.normal(size=(1, ROWS)) * (1 + levels % 3)
        scores.append(evidence(levels, residuals))
    assert np.mean(np.array(scores) > 1.645) == pytest.approx(0.05, abs=0.025)


def test_a_real_effect_gets_about_the_z_score_of_an_analysis_of_variance():
    random = np.random.default_rng(100)
    levels = random.integers(6, size=ROWS)
    residuals = random.normal(size=ROWS) + 0.5 * (levels == 2)
    residuals -= residuals.mean()
    p_value = stats.f_oneway(*(residuals[levels == level] for level in range(6))).pvalue
    assert evidence(levels, residuals[None]) == pytest.approx(stats.norm.isf(p_value), abs=0.4)


def test_one_telling_column_among_many_is_found_and_none_is_made_up():
    random = np.random.default_rng(100)
    columns = list(random.normal(size=(30, ROWS)))
    noise = random.normal(size=(1, ROWS))
    assert linear_evidence(columns, noise) < 2
    assert linear_evidence(columns, noise + 0.4 * columns[7]) > 4


def test_a_very_common_value_and_the_missing_ones_each_get_a_bin():
    values = np.concatenate([np.zeros(50), np.linspace(-1, 1, 100), np.full(5, np.nan)])
    bins = bins_of(values)
    assert np.array_equal(bins == bins[0], values == 0)
    assert np.array_equal(bins == bins[-1], np.isnan(values))
