"""A number's roughness says how far its exact values tell more of the target than their order."""

import numpy as np
import pandas as pd
import pytest

from tabtranselu.table.encoding import Encoding

CODES = np.tile(np.arange(40.0), 40)
IS_FIRST_HALF = np.arange(len(CODES)) < len(CODES) / 2


def roughness(targets, weights=None):
    return Encoding.fit(pd.DataFrame({"code": CODES}), targets, weights).numbers[0].roughness


@pytest.mark.parametrize("dtype", [float, int])
def test_roughness_follows_the_rows_that_have_the_weight(dtype):
    """In the first half, odd codes have the target 1. In the second, the target is noise."""
    noise = np.random.default_rng(100).integers(2, size=len(CODES))
    targets = np.where(IS_FIRST_HALF, CODES % 2, noise).astype(dtype)
    # Each mean is 1 from its neighbours', where 20 rows of variance 1/4 would give 1.5 / 80.
    by_hand = 80 / 1.5
    assert roughness(targets, np.where(IS_FIRST_HALF, 1e6, 1)) == pytest.approx(by_hand, rel=1e-3)
    assert roughness(targets, np.where(IS_FIRST_HALF, 1, 1e6)) == pytest.approx(1, abs=0.5)


def test_a_column_whose_spread_underflows_is_standardised_to_zeros():
    table = pd.DataFrame({"p": [1e-200, 2e-200, 3e-200]})
    numbers, _ = Encoding.fit(table).apply(table, ("standard",))
    assert numbers.ravel().tolist() == [0, 0, 0]
