import numpy as np
import torch

from tabtranselu.baselines.saint import Block, SaintRegressor


def test_block_against_stock_attention():
    block, x = Block(64, head_width=16, dropout=0.0), torch.randn(3, 5, 64)
    stock = torch.nn.MultiheadAttention(64, 4, batch_first=True)
    stock.in_proj_weight, stock.out_proj = block.query_key_value.weight, block.project
    torch.nn.init.zeros_(block.narrow.weight), torch.nn.init.zeros_(block.narrow.bias)
    normal = torch.layer_norm(x, [64])
    expected = torch.layer_norm(normal + stock(normal, normal, normal)[0], [64])
    torch.testing.assert_close(block(x), expected)


def test_a_prediction_is_that_of_a_batch_filled_with_training_rows(planted):
    X, y = planted
    model = SaintRegressor(epochs=1, dropout=0, validation_fraction=0, random_state=0)
    model.fit(X[:40], y[:40])
    numbers, codes = map(torch.from_numpy, model.encode(X[:41]))

    def in_training(rows):
        outputs = model.network_.train()(numbers[None, rows], codes[None, rows].long())
        return outputs[0, -1].item() * y[:40].std() + y[:40].mean()

    predicted = model.predict(X[40:])[0]
    assert abs(predicted - in_training(slice(41))) < 1e-5 < abs(predicted - in_training([40]))


def test_a_missing_number_is_not_its_median(planted):
    X, y = planted
    model = SaintRegressor(epochs=0, random_state=0).fit(X, y)
    assert np.ptp(model.predict(X.iloc[[0, 0]].assign(size=[np.nan, X["size"].median()]))) > 1e-4


def test_wide_tables_get_narrow_tokens_and_small_batches():
    X = np.random.default_rng(0).random((100, 101))
    network = SaintRegressor(epochs=0).fit(X, X[:, 0]).network_
    assert (len(network.class_token), len(network.context_codes) + 1) == (8, 64)
