import pytest
import torch
from torch.nn import functional

from benchmarks.plain import PlainTabTransformer
from tabtranselu.baselines.tabtransformer import Block, TabTransformerClassifier


@pytest.mark.parametrize(("keras", "head"), [(False, 4), (True, 16)])
def test_a_block_against_stock_operations(keras, head):
    torch.manual_seed(0)
    block, x = Block(16, heads=4, dropout=0.2, keras=keras).eval(), torch.randn(1, 9, 5, 16)
    for parameter in block.parameters():
        parameter.data.normal_(0, 0.5)

    def norm(layer, x):
        return functional.layer_norm(x, [16], layer.weight[0], layer.bias[0])

    parts = block.query_key_value(x).unflatten(-1, (3, 4, head)).permute(3, 0, 1, 4, 2, 5)
    read = functional.scaled_dot_product_attention(*parts).transpose(2, 3).flatten(3)
    middle = norm(block.first_norm, x + block.project(read))
    update = functional.gelu(block.feed_forward(norm(block.feed_forward_norm, middle)))
    torch.testing.assert_close(
        block(x), norm(block.second_norm, middle + update), atol=1e-4, rtol=0
    )


def test_the_network_equals_the_plain_one(churn, kernels, agree):
    X = churn[["amount", "branch", "country", "code"]].assign(half=churn["amount"] % 2 / 2)
    model = TabTransformerClassifier(epochs=1, scaling="standard", random_state=0)
    ours = model.fit(X, churn["Churn"]).network_
    weights = {"categories.table.weight": ours.table[0]}
    layers = {"head.1.": ours.first_layer, "head.5.": ours.second_layer, "head.8.": ours.out}
    for i, block in enumerate(ours.blocks):
        layers[f"attention.{i}.in_proj_"] = block.query_key_value
        layers[f"attention.{i}.out_proj."] = block.project
        layers[f"feed_forward.{i}."] = block.feed_forward
        for j, norm in enumerate([block.first_norm, block.feed_forward_norm, block.second_norm]):
            layers[f"norms.{3 * i + j}."] = norm
    for prefix, layer in layers.items():
        weights |= {f"{prefix}weight": layer.weight[0].t(), f"{prefix}bias": layer.bias[0]}
    stock = {"number_norm": ours.number_norm, "head.0": ours.first_norm, "head.4": ours.second_norm}
    for name, layer in stock.items():
        weights |= layer.state_dict(prefix=f"{name}.", keep_vars=True)
    numbers, codes = map(torch.from_numpy, model.encode(X))
    plain = PlainTabTransformer(model.encoding_, 2).eval()
    theirs = torch.func.functional_call(plain, weights, (numbers, codes.long()), strict=True)
    agree(ours(numbers[None], codes[None].long())[0], theirs, list(ours.parameters()))
