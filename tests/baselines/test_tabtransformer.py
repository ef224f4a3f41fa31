import pytest
import torch
from torch.nn import functional

from tabtranselu.baselines.tabtransformer import Block


@pytest.mark.parametrize(("keras", "head"), [(False, 4), (True, 16)])
def test_a_block_against_stock_operations(keras, head):
    torch.manual_seed(0)
    block, x = Block(16, 4, 0.2, keras).eval(), torch.randn(1, 9, 5, 16)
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
