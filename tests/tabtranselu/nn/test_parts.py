"""The stock parts, with their axis of members, against torch's own."""

import pytest
import torch
from scipy import stats
from torch.nn import functional

from tabtranselu.nn import parts, randomness


@pytest.mark.parametrize(("tokens", "width", "heads"), [(1, 8, 1), (14, 64, 4)])
def test_attention_equals_torchs(agree, tokens, width, heads):
    torch.manual_seed(0)
    packed = torch.randn(3, 2, 5, tokens, width, requires_grad=True)
    by_head = packed.unflatten(-1, (heads, -1)).transpose(-2, -3)
    stock = functional.scaled_dot_product_attention(*by_head).transpose(-2, -3).flatten(-2)
    agree(parts.attend(*packed, heads=heads), stock, packed)


def test_each_member_looks_up_its_own_table():
    table = torch.tensor([[[1.0], [2.0]], [[30.0], [40.0]]])
    index = torch.tensor([[1, 0, 1], [0, 0, 1]])
    assert parts.lookup(table, index)[..., 0].tolist() == [[2, 1, 2], [30, 30, 40]]


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    kept = parts.Dropout(0.2)(torch.ones(100_000))
    assert float((kept == 0).float().mean()) == pytest.approx(0.2, abs=0.005)
    assert float(kept.max()) == pytest.approx(1.25, abs=1e-4)


def test_initial_weights_follow_their_distributions():
    with randomness.seeded(100):
        assert stats.kstest(randomness.normal(20_000), "norm").pvalue > 0.01
        assert stats.kstest(randomness.uniform(-1, 3, 20_000), "uniform", (-1, 4)).pvalue > 0.01
