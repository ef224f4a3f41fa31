import math

import pytest
import torch

from benchmarks.plain import PlainTabTranSELU
from tabtranselu import TabTranSELUClassifier
from tabtranselu.nn.network import Head


def paper(churn, **changes):
    model = TabTranSELUClassifier.paper(epochs=1, random_state=0, **changes)
    model.fit(churn[["amount", "branch", "country", "code"]], churn["Churn"])
    numbers, codes = map(torch.from_numpy, model.encode(churn))
    return model, numbers[None], codes[None].long()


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


@pytest.mark.parametrize("ablated", [False, True])
def test_layer_norm_and_relu_only_in_the_ablation(churn, ablated):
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


def test_network_equals_the_plain_one(churn, agree):
    torch.manual_seed(0)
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
        copy(f"attention.{i}.in_proj_", *list(layer.children())[:-2])
        copy(f"attention.{i}.out_proj.", layer.out.project)
    for i, layer in enumerate([ours.feed_forward, ours.decoder.feed_forward]):
        copy(f"feed_forward.{i}.0.", layer.expand)
        copy(f"feed_forward.{i}.2.", layer.out.project)
    copy("head.", ours.head.layers[0])
    theirs = torch.func.functional_call(plain, weights, (numbers[0], codes[0]), strict=True)
    agree(ours(numbers, codes)[0, :, 0], theirs, list(ours.parameters()))


def test_each_head_copy_reads_its_own_member_only():
    head = Head(members=2, copies=3, sizes=[8, 16, 1], dropout=0)
    x = torch.randn(2, 5, 8, generator=torch.Generator().manual_seed(0))
    before, after = head(x), head(x * torch.tensor([1, 2])[:, None, None])
    assert before.shape == (2, 5, 3, 1)
    assert before[0].equal(after[0])
    assert (before[1] != after[1]).all()
    assert before[0, 0].unique().numel() == 3


def test_without_encoder_and_decoder_the_tokens_go_straight_into_the_head(churn):
    model, *inputs = paper(churn, encoder=False, decoder=False)
    network = model.network_
    assert network(*inputs).equal(network.head(network.tokens(*inputs).flatten(2)))
    assert not [name for name, _ in network.named_parameters() if "attention" in name]
    assert model.unit_activity(churn) == {}


def test_the_tutorials_reading(churn):
    model, numbers, codes = paper(churn, full_heads=True, embedding_gain=8.0, layer_dropout=0.1)
    network, layer = model.network_, model.network_.self_attention
    tokens, values = network.tokens(numbers, codes), network.values(numbers, codes)
    scaled = values * torch.tensor([1, 1, 8, 8])[:, None] + 8 * network.column_names[:, None]
    torch.testing.assert_close(tokens, scaled)
    heads = layer.query_key_value(tokens).unflatten(-1, (3, 4, 64)).permute(3, 0, 1, 4, 2, 5)
    read = torch.nn.functional.scaled_dot_product_attention(*heads).transpose(2, 3).flatten(3)
    expected = torch.selu(tokens + layer.out.project(read))
    torch.testing.assert_close(layer(tokens), expected, rtol=1e-4, atol=1e-4)
    for part in (layer, network.feed_forward):
        assert part(tokens).equal(part(tokens)) and not part.train()(tokens).equal(part(tokens))
