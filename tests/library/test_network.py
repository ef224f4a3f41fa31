import math

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.plain import PlainTabTranSELU
from tabtranselu import TabTranSELUClassifier
from tabtranselu.nn.kernels import attend, dense, lookup, native
from tabtranselu.nn.network import Head
from tabtranselu.training.optimizer import FlatOptimizer, Treatment, orthogonalise


@pytest.fixture(params=["compiled", "torch"])
def kernels(request, monkeypatch):
    monkeypatch.setenv("TABTRANSELU_KERNELS", request.param)
    if request.param == "compiled" and not native.available():
        pytest.skip("no C compiler")
    torch.manual_seed(0)


def paper(churn, **changes):
    model = TabTranSELUClassifier.paper(epochs=1, random_state=0, **changes)
    model.fit(churn[["amount", "branch", "country", "code"]], churn["Churn"])
    numbers, codes = map(torch.from_numpy, model.encode(churn))
    return model, numbers[None], codes[None].long()


def agree(ours, theirs, inputs):
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=2e-5)
    direction = torch.randn_like(ours)
    gradients = (torch.autograd.grad(out, inputs, direction) for out in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=2e-4)


def test_equation_1(churn):
    token = paper(churn)[0].network_.values.sinusoids(torch.tensor([2.0]))
    by_hand = {0: 0.9092974, 1: math.sin(2 / 1.1139739), 32: 0.0632034, 63: 0.0022279}
    assert token[list(by_hand)].tolist() == pytest.approx(list(by_hand.values()), abs=1e-6)
    token = paper(churn, waves="sine_cosine")[0].network_.values.sinusoids(torch.tensor([2.0]))
    assert token[:2].tolist() == pytest.approx([math.sin(2), math.cos(2)])


def test_noise_only_in_training(churn):
    model, numbers, codes = paper(churn)
    tokens = model.network_.values
    zeros = torch.zeros_like(numbers)
    torch.manual_seed(0)
    assert not tokens.eval()(zeros, codes)[:, :, :2].any()
    assert float(tokens.train()(zeros, codes).detach()[:, :, :2, 0].asin().std()) == pytest.approx(
        0.2, abs=0.03
    )


def test_published_schedule():
    schedule = TabTranSELUClassifier.paper()._schedule(1000)
    assert (schedule.epochs, schedule.batch_size) == (3, 64)
    rates = [schedule.rate(step) for step in (0, 10, 20, 40)]
    assert rates == pytest.approx([0.005, 0.005 * math.sqrt(0.9), 0.0045, 0.00405])


@pytest.mark.parametrize("ablated", [False, True])
def test_layer_norm_and_relu_only_in_the_ablation(churn, ablated, monkeypatch):
    monkeypatch.setenv("TABTRANSELU_KERNELS", "torch")
    changes = {"activation": "relu", "norm": "layer_norm"} if ablated else {}
    model, *inputs = paper(churn, **changes)
    called = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            called.append(function.__name__)
            return function(*args, **(kwargs or {}))

    with Watch():
        model.network_(*inputs)
    counts = [called.count(name) for name in ("selu", "relu", "layer_norm")]
    assert counts == ([0, 2, 5] if ablated else [7, 0, 0])
    assert not {"masked_fill", "triu", "tril"} & set(called)


def test_network_equals_the_plain_one(churn, kernels):
    model, numbers, codes = paper(churn)
    ours, plain = model.network_, PlainTabTranSELU(model.encoding_, 2).eval()
    weights = {
        "column_names": ours.column_names[0],
        "categories.table.weight": ours.values.table[0],
    }

    def copy(prefix, *layers):
        weights[f"{prefix}weight"] = torch.cat([layer.weight[0].T for layer in layers])
        weights[f"{prefix}bias"] = torch.cat([layer.bias[0] for layer in layers])

    for i, layer in enumerate([ours.self_attention, *list(ours.decoder.children())[:2]]):
        copy(f"attention.{i}.in_proj_", *list(layer.children())[:-1])
        copy(f"attention.{i}.out_proj.", layer.out.project)
    for i, layer in enumerate([ours.feed_forward, ours.decoder.feed_forward]):
        copy(f"feed_forward.{i}.0.", layer.expand)
        copy(f"feed_forward.{i}.2.", layer.out.project)
    copy("head.", ours.head.layers[0])
    theirs = torch.func.functional_call(plain, weights, (numbers[0], codes[0]), strict=True)
    agree(ours(numbers, codes)[0, :, 0], theirs, list(ours.parameters()))


@pytest.mark.parametrize(
    ("rows", "tokens", "width", "heads"),
    [(1, 1, 8, 1), (13, 14, 64, 4), (16, 5, 16, 4), (3, 37, 24, 2)],
)
@pytest.mark.parametrize("cross", [False, True])
def test_attention_equals_stock_torch(kernels, rows, tokens, width, heads, cross):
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
def test_dense_equals_stock_torch(kernels, rows, inputs, outputs, selu, summed):
    shapes = [(2, rows, inputs), (2, inputs, outputs), (2, outputs), (2, rows, outputs)]
    x, weight, bias, residual = (torch.randn(shape, requires_grad=True) for shape in shapes)
    stock = x @ weight + bias[:, None] + (residual if summed else 0)
    ours = dense(x, weight, bias, residual if summed else None, selu)
    agree(ours, torch.selu(stock) if selu else stock, [x, weight, bias] + [residual] * summed)


def test_lookup_equals_stock_torch(kernels):
    table = torch.randn(1, 9, 16, requires_grad=True)
    index, share = torch.randint(9, (1, 20, 1, 3)), torch.rand(1, 20, 1, 3)
    stock = nn.functional.embedding_bag(
        index[0, :, 0], table[0], mode="sum", per_sample_weights=share[0, :, 0]
    )
    agree(lookup(table, index, share)[0, :, 0], stock, table)
    with pytest.raises(IndexError):
        lookup(table, index + 9, share)


def test_without_a_compiler_torch_takes_over(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.warns(UserWarning, match="C compiler"):
        assert native._load.__wrapped__() is None


def test_flat_adam_equals_adamw():
    ours, theirs = (nn.Parameter(torch.linspace(-1, 2, 7)) for _ in range(2))
    flat = FlatOptimizer([ours], [Treatment(2.0, 0.1)], 0.95, 1e-7)
    stock = torch.optim.AdamW([theirs], 0.02, (0.9, 0.95), 1e-7, 0.1)
    for _ in range(20):
        flat.step(ours.sin().sum(), 0.01)
        stock.zero_grad()
        theirs.sin().sum().backward()
        stock.step()
    np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=1e-5)


@pytest.mark.parametrize("shape", [(2, 24, 6), (2, 6, 24)])
def test_orthogonalise_keeps_the_directions_and_evens_out_their_sizes(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    uneven = left * torch.logspace(0, -1.5, 6) @ right * torch.tensor([1e-6, 1e3])[:, None, None]
    in_own_axes = left.mT @ orthogonalise(uneven) @ right.mT
    np.testing.assert_allclose(in_own_axes, torch.eye(6).expand(2, 6, 6), atol=0.35)
    np.testing.assert_allclose(in_own_axes * (1 - torch.eye(6)), 0, atol=1e-3)
    assert not orthogonalise(torch.zeros(shape)).any()


def test_muon_equals_torchs_and_leaves_the_other_parameters_to_adam():
    start = torch.randn(12, 5, generator=torch.Generator().manual_seed(0))
    ours = [nn.Parameter(start[None].clone()), nn.Parameter(torch.ones(5))]
    theirs = [nn.Parameter(start.clone()), nn.Parameter(torch.ones(5))]
    flat = FlatOptimizer(ours, [Treatment(decay=0.5, muon=0.2), Treatment()], 0.95, 1e-7)
    stock = [
        torch.optim.Muon(
            theirs[:1], 0.01, 0.5, 0.9, False, ns_steps=4, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.Adam(theirs[1:], 0.01, (0.9, 0.95), 1e-7),
    ]
    for _ in range(20):
        flat.step(sum(parameter.sin().sum() for parameter in ours), 0.01)
        sum(parameter.sin().sum() for parameter in theirs).backward()
        for optimizer in stock:
            optimizer.step()
            optimizer.zero_grad()
    np.testing.assert_allclose(ours[0][0].detach(), theirs[0].detach(), atol=3e-3)  # bfloat16 there
    np.testing.assert_allclose(ours[1].detach(), theirs[1].detach(), atol=1e-5)


def test_each_head_copy_reads_its_own_member_only():
    head = Head(members=2, copies=3, sizes=[8, 16, 1], dropout=0)
    x = torch.randn(2, 5, 8, generator=torch.Generator().manual_seed(0))
    before, after = head(x), head(x * torch.tensor([1, 2])[:, None, None])
    assert before.shape == (2, 5, 3, 1)
    assert before[0].equal(after[0])
    assert (before[1] != after[1]).all()
    assert before[0, 0].unique().numel() == 3
