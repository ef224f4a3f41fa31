import numpy as np
import pytest
import rtdl_num_embeddings
import tabm
import torch
from sklearn.preprocessing import QuantileTransformer
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook

from tabtranselu.baselines.rtdl import RtdlRegressor
from tabtranselu.runners.trials import config


@pytest.fixture
def skewed():
    values = np.random.default_rng(0).lognormal(size=3000)
    return np.column_stack([values, values.round(), np.where(values < 2, 0, values), values > 3])


def first_step(name, X, y):
    """The fitted model of this config, its optimiser's groups, and the norm of its gradient."""
    with config.composer() as composer:
        params = composer.job([f"model={name}"]).model.params
    seen = []

    def watch(optimizer, *_):
        gradients = [p.grad.flatten() for group in optimizer.param_groups for p in group["params"]]
        seen.append((optimizer.param_groups, float(torch.cat(gradients).norm())))

    with register_optimizer_step_pre_hook(watch):
        return RtdlRegressor(**params, epochs=1, random_state=0).fit(X, y), *seen[0]


def test_numbers_are_those_of_the_authors_noisy_quantile_transformer(skewed):
    noisy = skewed + np.random.default_rng(1).normal(0, 1e-5, skewed.shape)
    theirs = QuantileTransformer(n_quantiles=100, output_distribution="normal").fit(noisy)
    for scale in 1, 1e-9:
        ours = RtdlRegressor(epochs=0).fit(scale * skewed, skewed[:, 0]).encode(scale * skewed)[0]
        gaps = np.abs(ours[:, :, 0] - theirs.transform(skewed))
        assert gaps.mean(0) == pytest.approx(0, abs=0.06)


def test_tabm_has_the_authors_bins(skewed):
    model = RtdlRegressor(network="tabm", epochs=0, validation_fraction=0)
    numbers = torch.from_numpy(model.fit(skewed[:, :3], skewed[:, 0]).encode(skewed[:, :3])[0])
    theirs = rtdl_num_embeddings.PiecewiseLinearEmbeddings(
        rtdl_num_embeddings.compute_bins(numbers[..., 0], 48), 16, activation=False, version="B"
    )
    ours = model.network_.network.num_module
    torch.testing.assert_close(dict(ours.named_buffers()), dict(theirs.named_buffers()))


def test_gradients_are_clipped_for_tabm_alone(planted, monkeypatch):
    backward = torch.Tensor.backward
    monkeypatch.setattr(torch.Tensor, "backward", lambda loss: backward(1000 * loss))
    X, y = (part[:8] for part in planted)
    assert first_step("tabm", X, y)[2] == pytest.approx(1, rel=1e-3)
    assert first_step("resnet", X, y)[2] > 10


def test_ft_transformer_has_the_authors_optimiser(planted):
    model, groups, _ = first_step("ft_transformer", *(part[:8] for part in planted))
    theirs = model.network_.network.make_default_optimizer().param_groups
    for one, other in zip(groups, theirs, strict=True):
        assert set(one["params"]) == set(other["params"])
        assert all(one[key] == other[key] for key in ("lr", "weight_decay", "eps", "betas"))


def test_each_member_of_tabm_sees_every_row_in_its_own_order():
    X = np.arange(40.0)[:, None]
    inputs = []

    def watch(module, arguments):
        if isinstance(module, tabm.TabM) and module.training:
            inputs.append(arguments[0][..., 0])

    with register_module_forward_pre_hook(watch):
        model = RtdlRegressor(network="tabm", batch_size="auto", epochs=1, validation_fraction=0)
        model.fit(X, X[:, 0])
    assert [batch.shape for batch in inputs] == [(32, 32), (8, 32)]
    by_member = torch.cat(inputs).T
    assert len(by_member.unique(dim=0)) == 32
    assert len(by_member.sort().values.unique(dim=0)) == 1
