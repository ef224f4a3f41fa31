import numpy as np
import pandas as pd
import pytest
import torch

from tabtranselu.baselines.transtab import GatedLayer, TransTabRegressor, phrases
from tabtranselu.table.encoding import CategoryColumn


def test_phrases_by_hand():
    job = CategoryColumn("job_Type", ["<1 year", "Nurse"], [0, 0, 1, 5])
    said = [" ".join(phrase).removeprefix("job _ type") for phrase in phrases(job)]
    assert said == ["", " nurse", " < 1 year", " nurse"]
    smokes = CategoryColumn("smokes", ["No", "Yes"], [0, 0, 5, 1])
    assert phrases(smokes) == [[], [], [], ["smokes"]]


def test_half_open_gates_give_the_stock_layer():
    ours, x = GatedLayer(16, 2), torch.randn(2, 4, 16)
    torch.nn.init.zeros_(ours.gate.weight)
    stock = torch.nn.TransformerEncoderLayer(
        16, 2, 32, dropout=0, activation=lambda h: (h / 2).relu(), batch_first=True
    )
    stock.self_attn, stock.linear1, stock.linear2 = ours.attention, ours.widen, ours.narrow
    padding = torch.tensor([[False] * 4, [False, False, True, True]])
    torch.testing.assert_close(ours(x, padding), stock(x, src_key_padding_mask=padding))


@pytest.mark.filterwarnings("ignore::tabtranselu.errors.TableWarning")
def test_a_row_is_a_bag_of_words_whatever_its_padding():
    X = pd.DataFrame(
        {"eyes": ["brown", "grey", "very dark blue"], "hair": ["grey", "brown", "red"]}
    )
    model = TransTabRegressor(epochs=0, random_state=0).fit(X, [0.0, 1, 2])
    answers = model.predict(X)
    assert answers[0] == pytest.approx(answers[1], abs=1e-5) != answers[2]
    np.testing.assert_allclose(model.predict(X[:1]), answers[:1], atol=1e-5)
