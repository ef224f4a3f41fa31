import math

import numpy as np
import pytest
import torch
from scipy import special

from tabtranselu.engine import portable


def test_softmax_equals_scipys(kernels):
    logits = np.random.default_rng(100).normal(scale=8, size=(3, 41, 5)) + 1e4
    transposed = torch.from_numpy(logits).transpose(0, 1)
    probabilities = portable.softmax(transposed).transpose(0, 1)
    np.testing.assert_allclose(probabilities, special.softmax(logits, -1), rtol=5e-6)
    np.testing.assert_allclose(probabilities.sum(-1), 1, rtol=1e-15)
    assert logits.min() > 9e3  # they are left as they were


def test_log_equals_numpys_down_to_its_floor(kernels):
    probabilities = np.geomspace(1e-30, 1, 999)
    logs = portable.log(torch.from_numpy(probabilities))
    np.testing.assert_allclose(logs, np.log(probabilities), rtol=2e-7, atol=1e-7)
    assert float(portable.log(torch.zeros(1).double())) == pytest.approx(math.log(1e-30))


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_diverged_output_stays_visible(bad, kernels):
    logits = torch.tensor([[0, bad], [bad, 0], [0, 0]], dtype=torch.float64)
    logs = portable.log(portable.softmax(logits))
    assert logs.isnan().any(1).tolist() == [True, True, False]


def test_mean_and_total():
    values = torch.tensor([[1.0, 2.0], [3.0, 5.0], [8.0, 2.0]])
    assert portable.mean(values, 0).tolist() == [4, 3]
    assert portable.total(values) == 21
