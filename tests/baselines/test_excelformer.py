import numpy as np
import pandas as pd
import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from tabtranselu.baselines.excelformer import ExcelFormerClassifier, ExcelFormerRegressor
from tabtranselu.baselines.neural import Batch

SMALL = {"width": 16, "blocks": 1, "heads": 2, "validation_fraction": 0, "random_state": 0}


def inputs(model, X):
    numbers, codes = map(torch.from_numpy, model.encode(X))
    return numbers, codes.long()


def test_columns_attend_only_to_more_informative_ones(planted):
    X, y = planted
    model = ExcelFormerRegressor(epochs=1, **SMALL).fit(X, y)
    ranked = [model.encoding_.names[i] for i in model.network_.columns.order]
    assert set(ranked[:2]) == {"size", "colour"}
    tokens = []
    model.network_.network.excelformer_convs[0].register_forward_hook(
        lambda module, arguments, output: tokens.append(output)
    )
    model.predict(X.iloc[[0, 0]].assign(noise=[-1.0, 1.0]))
    changed = (tokens[0][0] != tokens[0][1]).any(1).tolist()
    assert changed.index(True) == ranked.index("noise")


def test_categories_are_smoothed_means_of_training_targets_alone():
    X = pd.DataFrame({"c": [*"aaabbc"]})
    model = ExcelFormerClassifier(epochs=0, **SMALL)
    model.fit(X, [1, 1, 0, 0, 0, 1], X_val=X, y_val=[1] * 6)
    encoded = model.network_.columns(*inputs(model, pd.DataFrame({"c": [*"abc", None]})))
    assert encoded[:, 0].tolist() == pytest.approx([2.5 / 4, 0.5 / 3, 0.5, 0.5])


def test_feature_mixup_takes_the_target_from_the_informative_column(planted):
    X = planted[0][["noise", "size"]]
    y = torch.tensor(X["size"].to_numpy() > 0).long()
    for mixup, share in ("feature", 0), ("hidden", 0.36):
        model = ExcelFormerClassifier(epochs=0, mixup=mixup, **SMALL).fit(X, y.numpy())
        with torch.random.fork_rng():
            torch.manual_seed(0)
            numbers, codes = inputs(model, X)
            batch = Batch(numbers=numbers, codes=codes, targets=y, weights=torch.ones(240))
            targets = model.network_.mixed(batch)[1][:, 1]
        assert ((targets - y).abs() > 0.5).float().mean() == pytest.approx(0.25, abs=0.1)
        # Half of all pairs differ in class, and 72% of Beta(0.5, 0.5) lies from 0.05 to 0.95.
        assert ((targets - 0.5).abs() < 0.45).float().mean() == pytest.approx(share, abs=0.1)


def test_attention_starts_at_a_hundredth_of_the_usual_scale(planted):
    block = ExcelFormerRegressor(epochs=0, **SMALL).fit(*planted).network_.network.excelformer_convs
    attention, usual = block[0].DiaM, torch.nn.Linear(16, 16).weight.abs().max().item()
    assert attention.lin_q.weight.abs().max().item() == pytest.approx(usual / 100, rel=0.1)
    assert attention.lin_out.weight.abs().max().item() == pytest.approx(usual, rel=0.1)


def test_learning_rate_warms_up_then_follows_a_cosine(planted):
    rates = []
    with register_optimizer_step_pre_hook(lambda o, *_: rates.append(o.param_groups[0]["lr"])):
        ExcelFormerRegressor(epochs=14, **SMALL).fit(*(part[:8] for part in planted))
    expected = [*np.arange(1, 11) / 10, 0.853553, 0.5, 0.146447, 0]
    assert np.array(rates) / 1e-4 == pytest.approx(expected, abs=1e-5)


def test_the_mean_target_of_a_category_is_weighted():
    X = pd.DataFrame({"c": [*"aabb"]})
    model = ExcelFormerClassifier(epochs=0, **SMALL)
    model.fit(X, [1, 0, 1, 0], sample_weight=[5, 1, 1, 1])  # scaled: 2.5, 0.5, 0.5 and 0.5
    encoded = model.network_.columns(*inputs(model, pd.DataFrame({"c": [*"ab"]})))
    prior = 0.75
    assert encoded[:, 0].tolist() == pytest.approx([(2.5 + prior) / 4, (0.5 + prior) / 2])
