import pytest
import torch
from torch import nn

from tabtranselu.nn.kernels import attend, dense, lookup, native
from tabtranselu.nn.kernels.nearest import nearest


@pytest.mark.parametrize(
    ("rows", "tokens", "width", "heads"),
    [(1, 1, 8, 1), (13, 14, 64, 4), (16, 5, 16, 4), (3, 37, 24, 2)],
)
@pytest.mark.parametrize("cross", [False, True])
def test_attention_equals_stock_torch(kernels, agree, rows, tokens, width, heads, cross):
    packed = torch.randn(2, rows, tokens, 3 * width, requires_grad=True)
    parts = (p.unflatten(-1, (heads, -1)).transpose(2, 3) for p in packed.split(width, -1))
    stock = nn.functional.scaled_dot_product_attention(*parts).transpose(2, 3).flatten(3)
    agree(
        attend(heads, *packed.split([width, 2 * width] if cross else 3 * width, -1)), stock, packed
    )


@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"), [(1, 8, 8), (203, 64, 40), (11, 24, 16), (5, 7, 3)]
)
@pytest.mark.parametrize(("selu", "summed"), [(True, True), (True, False), (False, True)])
def test_dense_equals_stock_torch(kernels, agree, rows, inputs, outputs, selu, summed):
    shapes = [(2, rows, inputs), (2, inputs, outputs), (2, outputs), (2, rows, outputs)]
    x, weight, bias, residual = (torch.randn(shape, requires_grad=True) for shape in shapes)
    stock = x @ weight + bias[:, None] + (residual if summed else 0)
    ours = dense(x, weight, bias, residual if summed else None, selu)
    agree(ours, torch.selu(stock) if selu else stock, [x, weight, bias] + [residual] * summed)


def test_lookup_equals_stock_torch(kernels, agree):
    table = torch.randn(1, 9, 16, requires_grad=True)
    index, share = torch.randint(9, (1, 20, 1, 3)), torch.rand(1, 20, 1, 3, requires_grad=True)
    stock = nn.functional.embedding_bag(
        index[0, :, 0], table[0], mode="sum", per_sample_weights=share[0, :, 0]
    )
    agree(lookup(table, index, share)[0, :, 0], stock, [table, share])
    with pytest.raises(IndexError):
        lookup(table, index + 9, share)


def test_without_a_compiler_torch_takes_over(monkeypatch, tmp_path):
    monkeypatch.setenv("TABTRANSELU_CACHE", str(tmp_path))
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.warns(UserWarning, match="C compiler"):
        assert native._load.__wrapped__() is None


@pytest.mark.parametrize(("rows", "stored", "wanted"), [(1, 4, 9), (17, 40, 2), (150, 1000, 32)])
def test_nearest_finds_what_sorting_finds(kernels, rows, stored, wanted):
    queries, keys = torch.randn(3, rows, 19), torch.randn(3, stored, 19)
    found, distances = nearest(queries, keys, keys.square().sum(-1)[:, None] / 2, wanted)
    every = torch.cdist(queries.double(), keys.double())
    sorted_by_distance = every.argsort()[..., :wanted]
    torch.testing.assert_close(distances, every.gather(-1, found).float())
    assert (found.sort().values == sorted_by_distance.sort().values).all()
    assert nearest(queries * torch.nan, keys, keys[..., 0][:, None], wanted)[0].max() < stored
